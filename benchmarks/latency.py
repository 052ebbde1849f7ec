"""From a frame's capture to its result, through the Python API and the ROS node.

Usage: python benchmarks/latency.py   (with ROS 2 and robot_tral_interfaces sourced)

The camera swings slowly over the demo's table. It runs on the same cores, as a driver would.
"""

import array
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from itertools import cycle

import numpy as np
import rclpy
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from robot_tral_interfaces.srv import Find
from sensor_msgs.msg import Image

from robot_tral import Feed, Robot
from robot_tral.imaging import as_picture
from robot_tral.sources.demo import demo_pictures
from robot_tral.sources.frame import Frame, Source
from vision_msgs.msg import Detection2DArray

RATE = 30
CALLS = 12  # They must end before the film does.
WARM_UP_SECONDS, SECONDS = 10, 20
COMMAND = (sys.executable, "-c", "from robot_cli.app import main; main()")


def swing(size, reach=30):
    table, lefts = next(demo_pictures()), [*range(reach), *range(reach, -1, -1)]
    return [np.asarray(table.resize(size, box=(left, 0, left + 600, 450))) for left in lefts]


def film(frames, send):
    start = time.monotonic()
    for number, frame in zip(range((WARM_UP_SECONDS + SECONDS) * RATE), cycle(frames)):
        time.sleep(max(start + number / RATE - time.monotonic(), 0))
        send(frame)


def report(title, moments):
    if not moments:
        print(f"{title}: no result")
        return
    captured, delivered = np.transpose(moments)
    delays = 1000 * (delivered - captured)[captured > captured[-1] - SECONDS]
    typical, slow = np.percentile(delays, (50, 95))
    print(f"{title}: {len(delays) / SECONDS:.1f} a second, {typical:.0f} ms, 95% in {slow:.0f} ms")


def through_python(robot, frames):
    feed = Feed()
    threading.Thread(target=lambda: (film(frames, feed.push), feed.close())).start()
    return [(result.time, time.time()) for result in robot.find(source=feed)]


def through_ros(memory, frames, qos, meanwhile=lambda camera: None):
    camera, moments = rclpy.create_node("camera"), []
    publisher = camera.create_publisher(Image, "image", qos)
    height, width = frames[0].shape[:2]
    layout = {"height": height, "width": width, "encoding": "rgb8", "step": 3 * width}

    def send(message):
        message.header.stamp = camera.get_clock().now().to_msg()
        publisher.publish(message)

    def hear(message):
        moments.append((Time.from_msg(message.header.stamp).nanoseconds / 1e9, time.time()))

    camera.create_subscription(Detection2DArray, "robot_tral/detections", hear, 10)
    (executor := rclpy.executors.SingleThreadedExecutor()).add_node(camera)
    threading.Thread(target=executor.spin, daemon=True).start()
    with subprocess.Popen([*COMMAND, "ros", "--memory", memory]) as node:
        (beside := threading.Thread(target=meanwhile, args=[camera])).start()
        film([Image(**layout, data=array.array("B", f.tobytes())) for f in frames], send)
        beside.join()
        node.terminate()
    executor.shutdown()
    camera.destroy_node()
    return moments


def by_service(robot, frame, camera):
    """Calls of `~/find` and of `Robot.find` take turns. Each searches the frame afresh."""
    client, differences = camera.create_client(Find, "robot_tral/find"), []
    time.sleep(WARM_UP_SECONDS / 2)
    for _ in range(CALLS):
        started = time.perf_counter()
        assert client.call(Find.Request(names=["bowl"])).objects
        between = time.perf_counter()
        assert next(robot.find("bowl", source=Source(f for f in [frame]), remember=True)).objects
        differences.append((between - started) - (time.perf_counter() - between))
    print(f"find by a ROS service: {1000 * np.median(differences):.0f} ms beyond Python")


def main():
    rclpy.init()
    with tempfile.TemporaryDirectory() as memory, Robot(memory=memory) as robot:
        list(robot.teach("cereal breakfast", budget=0))
        for size in ((640, 480), (1920, 1080)):
            frames, title = swing(size), "{}x{}".format(*size)
            report(f"Python, {title}", through_python(robot, frames))
            for name, qos in (("reliable", 5), ("best-effort", qos_profile_sensor_data)):
                report(f"ROS, a {name} camera, {title}", through_ros(memory, frames, qos))
            report(f"ROS, a still reliable camera, {title}", through_ros(memory, swing(size, 0), 5))
        (still,) = swing((640, 480), 0)
        frame = Frame("still", as_picture(still), time=time.time())
        through_ros(memory, [still], 5, partial(by_service, robot, frame))


if __name__ == "__main__":
    main()
