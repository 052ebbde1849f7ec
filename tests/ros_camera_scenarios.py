"""A ROS camera's subscriptions against real publishers. test_cameras.py runs these."""

import array
import itertools
import os
import sys
import threading

import numpy as np
import rclpy
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest

from robot_tral import Progress
from robot_tral.sources.ros.camera import Camera
from support import wait_until

POINT = (0.2, -0.1, 2.0)
K = [500.0, 0.0, 320.0, 0.0, 520.0, 240.0, 0.0, 0.0, 1.0]
P = [400.0, 0.0, 300.0, 0.0, 0.0, 440.0, 250.0, 0.0, 0.0, 0.0, 1.0, 0.0]
WINDOW = RegionOfInterest(x_offset=200, y_offset=100, width=320, height=160)
# The topic, more of its CameraInfo, the image's size, and the pixel at which POINT appears.
CASES = [
    ("/a/image_raw", {"p": P}, (640, 480), (370, 214)),
    ("/b/image_rect_color", {"p": P}, (640, 480), (340, 228)),
    ("/c/image_rect", {}, (640, 480), (370, 214)),
    ("/direct/image", {"p": P, "binning_x": 2, "binning_y": 2}, (320, 240), (185, 107)),
    ("/e/image_raw", {"p": P, "roi": WINDOW}, (320, 160), (170, 114)),
    ("/f/rect/image", {"p": P, "roi": WINDOW, "binning_x": 2, "binning_y": 2}, (160, 80), (70, 64)),
]


def image(size, value, encoding):
    pixels = np.full(size[::-1], value)
    data = array.array("B", pixels.tobytes())
    return Image(width=size[0], height=size[1], encoding=encoding, step=pixels[0].nbytes, data=data)


def spin(node):
    threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()


def intrinsics():
    node, cameras = rclpy.create_node("rig"), {}
    for topic, more, size, _ in CASES:
        cameras[topic] = Camera(node, topic, None, Progress())
        cameras[topic].use_depth(f"{topic}_depth", f"{topic}_info")
        for name, message in [
            (f"{topic}_info", CameraInfo(width=640, height=480, k=K, **more)),
            (f"{topic}_depth", image((size[0] // 4, size[1] // 4), np.uint16(2000), "16UC1")),
            (topic, image(size, np.uint8(90), "mono8")),
        ]:
            publisher = node.create_publisher(type(message), name, 1)
            node.create_timer(0.3, lambda p=publisher, m=message: p.publish(m))
    spin(node)
    errors = {}
    for topic, _, size, (u, v) in CASES:
        depth = next(frame.depth for frame in cameras[topic].feed.source().frames if frame.depth)
        position = depth.points_at(np.array([u, v]), size)
        errors[topic] = float(np.abs(np.subtract(position, POINT)).max())
    assert max(errors.values()) < 0.003, errors


def late_depth():
    """Each depth comes four images after its own."""
    node, ticks = rclpy.create_node("rig"), itertools.count(100)
    camera = Camera(node, "/image", None, Progress())
    camera.use_depth("/depth", "/info")
    messages = {
        "/info": CameraInfo(width=64, height=48, k=K),
        "/image": image((64, 48), np.uint8(90), "mono8"),
        "/depth": image((64, 48), np.uint16(2000), "16UC1"),
    }
    publishers = {name: node.create_publisher(type(m), name, 5) for name, m in messages.items()}

    def publish():
        tick = next(ticks)
        for name, message in messages.items():
            seconds, tenths = divmod(tick - 4 * (name == "/depth"), 10)
            message.header.stamp.sec, message.header.stamp.nanosec = seconds, tenths * 10**8
            publishers[name].publish(message)

    node.create_timer(0.1, publish)
    spin(node)
    frames = itertools.dropwhile(lambda frame: not frame.depth, camera.feed.source().frames)
    assert sum(bool(frame.depth) for frame in itertools.islice(frames, 10)) >= 8


def simulated_time():
    """Nothing publishes /clock, so the node's time stands still."""
    node = rclpy.create_node("rig", parameter_overrides=[Parameter("use_sim_time", value=True)])
    node.create_publisher(Image, "/image", 1)
    Camera(node, "/image", None, Progress())
    spin(node)

    def reliabilities():
        subscribers = node.get_subscriptions_info_by_topic("/image")
        return [subscriber.qos_profile.reliability for subscriber in subscribers]

    wait_until(lambda: reliabilities() == [ReliabilityPolicy.RELIABLE], seconds=20)


if __name__ == "__main__":
    rclpy.init()
    globals()[sys.argv[1]]()
    print("passed", flush=True)
    os._exit(0)  # The spinning thread would race the interpreter's shutdown.
