"""The other side of the ROS node: a camera and a front end. test_ros.py runs these."""

import array
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import TransformStamped
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from robot_tral_interfaces.action import Teach
from robot_tral_interfaces.srv import Find, Where
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from robot_tral import Robot
from robot_tral.imaging import to_jpeg
from robot_tral.sources.demo import demo_pictures
from support import BOXES, ROOT, name_at, wait_until
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray

TABLE = next(demo_pictures())
BOWL = (-0.048, 0.19, 0.8)
TOPICS = {"image": "/cam/rgb", "depth": "/cam/depth", "camera_info": "/cam/camera_info"}
REMAPS = [part for pair in TOPICS.items() for part in ("-r", ":=".join(pair))]
COMMAND = (sys.executable, "-c", "from robot_cli.app import main; main()")


class Rig:
    def __init__(self):
        rclpy.init()
        self.node, self.heard, self.stamps = rclpy.create_node("rig"), defaultdict(list), set()
        self.is_filming, self._publishers = True, {}
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for kind, name, qos in [
            (Detection2DArray, "detections", 10),
            (Detection3DArray, "detections_3d", 10),
            (MarkerArray, "map", latched),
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
                if isinstance(message, TFMessage):
                    message.transforms[0].header.stamp = header.stamp
                else:
                    message.header = header
                publishers[topic].publish(message)

        self.node.create_timer(0.1, publish)

    def say(self, topic, line):
        wait_until(self._said[topic].get_subscription_count)
        self._said[topic].publish(String(data=line))

    def call(self, kind, name, /, **fields):
        client = self.node.create_client(kind, f"/eye/{name}")
        assert client.wait_for_service(60)
        return result_of(client.call_async(kind.Request(**fields)))

    def events(self, kind):
        events = (json.loads(message.data) for message in self.heard["events"])
        return [event for event in events if event["event"] == kind]

    def next_detections(self, are_right=lambda found: True):
        self.heard["detections"].clear()
        return wait_until(lambda: [m for m in self.heard["detections"] if are_right(by_name(m))])[0]


def result_of(future):
    wait_until(future.done)
    return future.result()


def xyz(point):
    return point.x, point.y, point.z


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


def camera_with_depth():
    """The bowl is at BOWL, before a wall."""
    depth = np.full((240, 320), 2000, np.uint16)
    x1, y1, x2, y2 = np.array(BOXES["bowl"]) // 2
    depth[y1:y2, x1:x2] = 800
    depth[np.random.default_rng(0).random(depth.shape) < 0.5] = 0
    info = CameraInfo(
        width=640, height=480, k=[500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0]
    )
    colour = image(np.asarray(TABLE)[..., ::-1].copy(), "bgr8", padding=12)
    return {"/cam/rgb": colour, "/cam/depth": image(depth, "16UC1"), "/cam/camera_info": info}


def teach_and_find(rig):
    rig.film(camera_with_depth())
    with node("--task", "cereal breakfast", "--ros-args", *REMAPS, "-p", "budget:=2"):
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
        assert np.allclose(xyz(point), BOWL, atol=0.01)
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

    rig.film(camera_with_depth(), QoSProfile(depth=5))
    with Robot() as robot:
        results = robot.find("bowl", source="ros:/cam/rgb")
        (bowl,) = next(results).objects
        assert np.allclose(bowl.position, BOWL, atol=0.01)
        time.sleep(1)
        wait_until(lambda: reliabilities() == [ReliabilityPolicy.RELIABLE])
        assert next(results).dropped > 0
        rig.node.create_publisher(Image, "/cam/rgb", qos_profile_sensor_data)
        wait_until(lambda: reliabilities() == [ReliabilityPolicy.BEST_EFFORT])
    wait_until(lambda: not rig.node.count_subscribers("/cam/rgb"))


def transform(parent, child, shift, turn=(0.0, 0.0, 0.0, 1.0)):
    link = TransformStamped(header=Header(frame_id=parent), child_frame_id=child)
    along, around = link.transform.translation, link.transform.rotation
    (along.x, along.y, along.z), (around.x, around.y, around.z, around.w) = shift, turn
    return TFMessage(transforms=[link])


def launch_arguments():
    """What the launch file gives the node. PyPI has no `ros2 launch` to read it."""
    launch = ElementTree.parse(next(ROOT.glob("runtime/ros2/*/launch/*.xml")))
    values = {each.get("name"): each.get("default") for each in launch.iter("arg")} | TOPICS
    given = [("-r", each.get("from"), each.get("to")) for each in launch.iter("remap")]
    given += [("-p", each.get("name"), each.get("value")) for each in launch.iter("param")]
    for flag, name, value in given:
        yield from (flag, f"{name}:=" + re.sub(r"\$\(var (\w+)\)", lambda v: values[v[1]], value))


def fetch(rig):
    """The base is at (2, 1) in the map, and the camera looks along its x from 1.2 m up."""
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    mount = transform("base", "optical", (0.0, 0.0, 1.2), (-0.5, 0.5, -0.5, 0.5))
    rig.node.create_publisher(TFMessage, "/tf_static", latched).publish(mount)
    filmed = camera_with_depth() | {"/tf": transform("map", "base", (2.0, 1.0, 0.0))}
    rig.film(filmed, QoSProfile(depth=5))
    in_map = (2.8, 1.048, 1.01)
    with node(
        "--task", "t", "--objects", "bowl", "--budget", "0", "--ros-args", *launch_arguments()
    ):
        (seen,) = wait_until(lambda: rig.call(Where, "where", name="Bowls", pictures=True).objects)
        assert seen.header.frame_id == "map"
        assert np.allclose(xyz(seen.position), in_map, atol=0.01)
        assert bytes(seen.picture.data[:2]) == b"\xff\xd8"
        markers = wait_until(lambda: [m for m in rig.heard["map"] if m.markers[1:]])[-1].markers
        assert markers[-1].text == "bowl"
        assert np.allclose(xyz(markers[1].pose.position), in_map, atol=0.01)
        (boxed,) = rig.heard["detections_3d"][-1].detections
        assert np.allclose(xyz(boxed.bbox.size), (0.288, 0.188, 0), atol=0.02)

        reply = rig.call(Find, "find", names=["bowl", "apple"], masks=True)
        found = {each.name: each for each in reply.objects}
        assert (reply.success, reply.header.frame_id, set(found)) == (
            True,
            "optical",
            {"bowl", "apple"},
        )
        mask = np.reshape(found["bowl"].mask.data, (480, 640))
        assert (mask[360, 290], mask[302, 202]) == (255, 0)
        assert np.allclose(xyz(found["bowl"].pose.position), BOWL, atol=0.02)
        assert np.allclose(np.frombuffer(found["bowl"].points.data, "<f4")[2::3], 0.8)
        assert not rig.call(Find, "find", names=["bowl"], min_confidence=1.0).objects
        assert "0 to 1" in rig.call(Find, "find", min_confidence=80.0).message
        assert "letter" in rig.call(Where, "where", name="?").message

        example = [sys.executable, ROOT / "examples/fetch_with_ros.py", "bowl", "/eye"]
        said = subprocess.run(
            example, capture_output=True, text=True, timeout=60, check=True
        ).stdout
        assert "2.80, 1.05, 1.01 in map" in said
        assert "0.80 in optical" in said

        rig.is_filming = False
        time.sleep(2)
        reply = rig.call(Find, "find")
        assert (reply.success, reply.message[:8]) == (False, "No image")


def teach_by_action(rig):
    def send(**goal):
        asked = []
        sent = client.send_goal_async(Teach.Goal(**goal), lambda m: asked.append(m.feedback))
        return result_of(sent), asked

    rig.film({"/image": image(np.asarray(TABLE), "rgb8")}, QoSProfile(depth=5))
    with node("--no-remember", "--ros-args"):
        client = ActionClient(rig.node, Teach, "/eye/teach")
        assert client.wait_for_server(60)
        assert result_of(send(task=" ")[0].get_result_async()).status == GoalStatus.STATUS_ABORTED

        goal, asked = send(task="t", objects=["bowl"], budget=1)
        assert wait_until(lambda: asked)[0].picture.data
        rig.say("answer", json.dumps({"question": "another", "answer": "y"}))
        wait_until(lambda: asked[-1].error)
        rig.say("answer", json.dumps({"question": asked[0].question_id, "answer": "y"}))
        done = result_of(goal.get_result_async())
        assert (done.status, done.result.asked, done.result.answers) == (
            GoalStatus.STATUS_SUCCEEDED,
            1,
            1,
        )

        replaced, asked = send(task="u", objects=["cereal"], budget=5)
        wait_until(lambda: asked)
        cancelled, asked = send(task="v", objects=["spoon"], budget=5)
        assert "took its place" in result_of(replaced.get_result_async()).result.message
        wait_until(lambda: asked)
        result_of(cancelled.cancel_goal_async())
        assert result_of(cancelled.get_result_async()).status == GoalStatus.STATUS_CANCELED
        rig.next_detections(lambda found: "spoon" in found)
        assert not rig.call(Where, "where", include_unsure=True).objects


if __name__ == "__main__":
    rig = Rig()
    globals()[sys.argv[1]](rig)
    print("passed", flush=True)
    os._exit(0)  # The rig's spinning thread would race the interpreter's shutdown.
