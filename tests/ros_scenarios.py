"""The other side of the ROS node: a camera and a front end. test_ros.py runs these."""

import array
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header, String

from robot_tral import Robot
from robot_tral.imaging import to_jpeg
from robot_tral.sources.demo import demo_pictures
from support import BOXES, name_at, wait_until
from vision_msgs.msg import Detection2DArray

TABLE = next(demo_pictures())
COMMAND = (sys.executable, "-c", "from robot_cli.app import main; main()")


class Rig:
    def __init__(self):
        rclpy.init()
        self.node, self.heard, self.stamps = rclpy.create_node("rig"), defaultdict(list), set()
        self.is_filming, self._publishers = True, {}
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for kind, name, qos in [
            (Detection2DArray, "detections", 10),
            (Image, "annotated", qos_profile_sensor_data),
            (Image, "question_image", latched),
            (String, "question", latched),
            (String, "events", latched),
        ]:
            self.node.create_subscription(kind, f"/eye/{name}", self.heard[name].append, qos)
        self._said = {
            n: self.node.create_publisher(String, f"/eye/{n}", 10) for n in ("answer", "task")
        }
        threading.Thread(target=rclpy.spin, args=[self.node], daemon=True).start()

    def film(self, messages, qos=qos_profile_sensor_data):
        """Publish these ten times a second, as a camera's driver does."""
        publishers = {t: self.node.create_publisher(type(m), t, qos) for t, m in messages.items()}

        def publish():
            header = Header(stamp=self.node.get_clock().now().to_msg(), frame_id="optical")
            self.stamps.add((header.stamp.sec, header.stamp.nanosec))
            for topic, message in messages.items() if self.is_filming else ():
                message.header = header
                publishers[topic].publish(message)

        self.node.create_timer(0.1, publish)

    def say(self, topic, line):
        wait_until(self._said[topic].get_subscription_count)
        self._said[topic].publish(String(data=line))

    def events(self, kind):
        events = (json.loads(message.data) for message in self.heard["events"])
        return [event for event in events if event["event"] == kind]

    def next_detections(self, are_right=lambda found: True):
        self.heard["detections"].clear()
        return wait_until(lambda: [m for m in self.heard["detections"] if are_right(by_name(m))])[0]


def by_name(message):
    return {found.results[0].hypothesis.class_id: found for found in message.detections}


def box_of(found):
    centre, half = found.bbox.center.position, np.array([found.bbox.size_x, found.bbox.size_y]) / 2
    return np.tile((centre.x, centre.y), 2) + np.r_[-half, half]


def image(pixels, encoding, padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    height, width = pixels.shape[:2]
    data = array.array("B", rows.tobytes())
    return Image(height=height, width=width, encoding=encoding, step=rows.shape[1], data=data)


@contextmanager
def node(*options):
    command = [*COMMAND, "ros", *options, "-r", "__node:=eye"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)
            print(log := process.communicate(timeout=30)[1])
    assert process.returncode == 130
    assert "Traceback" not in log


def teach_and_find(rig):
    depth = np.full((240, 320), 2000, np.uint16)
    x1, y1, x2, y2 = np.array(BOXES["bowl"]) // 2
    depth[y1:y2, x1:x2] = 800
    depth[np.random.default_rng(0).random(depth.shape) < 0.5] = 0
    info = CameraInfo(
        width=640, height=480, k=[500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0]
    )
    colour = image(np.asarray(TABLE)[..., ::-1].copy(), "bgr8", padding=12)
    rig.film({"/cam/rgb": colour, "/depth": image(depth, "16UC1"), "/camera_info": info})

    with node(
        "--task", "cereal breakfast", "--ros-args", "-r", "image:=/cam/rgb", "-p", "budget:=2"
    ):
        for number in (1, 2):
            asked = wait_until(
                lambda n=number: [q for q in rig.events("question") if q["number"] == n]
            )[0]
            wait_until(lambda q=asked: q["text"] in [m.data for m in rig.heard["question"]])
            rig.say("answer", f"That's a {name_at(asked['box'])}")
        assert wait_until(lambda: rig.events("done"))[0]["answers"] == 2
        assert rig.heard["question_image"][0].width > 640

        first = rig.next_detections(lambda found: found["bowl"].results[0].pose.pose.position.z)
        assert (first.header.stamp.sec, first.header.stamp.nanosec) in rig.stamps
        assert first.header.frame_id == "optical"
        bowl = by_name(first)["bowl"]
        assert name_at(box_of(bowl)) == "bowl"
        point = bowl.results[0].pose.pose.position
        assert np.allclose((point.x, point.y, point.z), (-0.048, 0.19, 0.8), atol=0.01)
        assert wait_until(lambda: rig.heard["annotated"])[0].width == 640

        rig.is_filming = False
        wait_until(lambda: [e for e in rig.events("note") if "stalled" in e["message"]])
        rig.is_filming = True
        assert by_name(rig.next_detections())["bowl"].id == bowl.id

        with Robot() as other:
            teaching = other.teach("cereal breakfast", source=TABLE, budget=9)
            for question in teaching:
                teaching.answer("+apple" if name_at(question.box) == "apple" else "s")
        rig.next_detections(lambda found: "apple" in found)

        rig.say("task", '{"task": "snack", "objects": ["apple"], "budget": 0}')
        rig.next_detections(lambda found: set(found) == {"apple"})
        client = rig.node.create_client(SetParameters, "/eye/set_parameters")
        assert client.wait_for_service(30)
        change = [Parameter("task", value="cereal breakfast").to_parameter_msg()]
        assert client.call(SetParameters.Request(parameters=change)).results[0].successful
        rig.next_detections(lambda found: "bowl" in found)
        rig.say("task", " ")
        assert "task is empty" in wait_until(lambda: rig.events("error"))[-1]["message"]


def compressed_and_sideways(rig):
    jpeg = array.array("B", to_jpeg(TABLE.rotate(90, expand=True)))
    rig.film({"/cam/compressed": CompressedImage(format="jpeg", data=jpeg)})
    lesson = ("--task", "t", "--objects", "bowl", "--budget", "0")
    with node(*lesson, "--topic", "/cam/compressed", "--rotate", "90", "--ros-args"):
        x1, y1, x2, y2 = box_of(by_name(rig.next_detections())["bowl"])
        assert name_at((640 - y2, x1, 640 - y1, x2)) == "bowl"


def disk_fills(rig):
    memory = Path(os.environ["ROBOT_TRAL_MEMORY"])
    cache = (memory / "cache.sqlite").read_bytes()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "none", memory], check=True)
    (memory / "cache.sqlite").write_bytes(cache)
    rig.film({"/image": image(np.asarray(TABLE), "rgb8")}, QoSProfile(depth=5))
    with node("--task", "t", "--objects", "bowl", "--ros-args"):
        question = wait_until(lambda: rig.events("question"))[0]
        with suppress(OSError):
            (memory / "filler").write_bytes(bytes(20 << 20))
        rig.say("answer", json.dumps({"question": question.get("id"), "answer": "y"}))
        assert "space" in wait_until(lambda: rig.events("error"))[0]["message"]
        assert wait_until(lambda: rig.events("done"))[0]["answers"] == 0
        rig.next_detections(lambda found: "bowl" in found)


def as_a_source(rig):
    def reliabilities():
        subscribers = rig.node.get_subscriptions_info_by_topic("/cam/rgb")
        return [subscriber.qos_profile.reliability for subscriber in subscribers]

    rig.film({"/cam/rgb": image(np.asarray(TABLE), "rgb8")}, QoSProfile(depth=5))
    with Robot() as robot:
        results = robot.find("bowl", source="ros:/cam/rgb")
        assert [name_at(found.box) for found in next(results).objects] == ["bowl"]
        time.sleep(1)
        wait_until(lambda: reliabilities() == [ReliabilityPolicy.RELIABLE])
        assert next(results).dropped > 0
        rig.node.create_publisher(Image, "/cam/rgb", qos_profile_sensor_data)
        wait_until(lambda: reliabilities() == [ReliabilityPolicy.BEST_EFFORT])
    wait_until(lambda: not rig.node.count_subscribers("/cam/rgb"))


if __name__ == "__main__":
    rig = Rig()
    globals()[sys.argv[1]](rig)
    print("passed", flush=True)
    os._exit(0)  # The rig's spinning thread would race the interpreter's shutdown.
