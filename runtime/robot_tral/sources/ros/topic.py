"""A ROS 2 topic as a source, in a context of its own, so that a program's own node is untouched."""

import os
import threading
import time
from collections.abc import Generator

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.live import TIMEOUTS
from robot_tral.sources.ros import require_ros

_DEPTH_TRIAL_SECONDS = 1.5  # For which each depth topic is listened to. By judgement.
_AWAITED_TRIALS = 2  # After these, frames are given while the search goes on.


def from_topic(topic: str, map_frame: str | None, progress: Progress) -> Source:
    require_ros()
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    from robot_tral.sources.ros.camera import Camera

    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node(f"robot_tral_source_{os.getpid()}", context=context)
    camera = Camera(node, topic, map_frame, progress)
    feed = camera.feed
    newest = feed.source()
    is_ready = threading.Event()

    def spin() -> None:
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        deadline = time.monotonic() + TIMEOUTS.first_data
        next_trial, trials = 0.0, 0
        while not feed.has_ended:
            executor.spin_once(timeout_sec=0.1)
            if feed.has_started and time.monotonic() > next_trial:
                next_trial, trials = time.monotonic() + _DEPTH_TRIAL_SECONDS, trials + 1
                if not camera.look_for_depth() or trials > _AWAITED_TRIALS:
                    is_ready.set()
            if not feed.has_started and time.monotonic() > deadline:
                cause = f"No image came on {camera.topic} in {TIMEOUTS.first_data} s"
                feed.close(SourceError(f"{cause}. Check `ros2 topic list` and ROS_DOMAIN_ID."))
        is_ready.set()
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()

    def frames() -> Generator[Frame, None, None]:
        spinner = threading.Thread(target=spin, name=f"read {topic}", daemon=True)
        spinner.start()
        try:
            is_ready.wait()  # Or the first sighting would have no position.
            yield from newest.frames
        finally:
            feed.close()
            spinner.join()

    def interrupt() -> None:
        feed.close()
        is_ready.set()

    return Source(frames(), is_live=True, interrupt=interrupt)
