"""The services that find by name now, and that ask the object map."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from PIL import Image
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from robot_tral_interfaces.msg import FoundObject, RememberedObject
from robot_tral_interfaces.srv import Find, Where
from sensor_msgs.msg import RegionOfInterest

from robot_tral.errors import RobotTralError, SourceError, TaskError
from robot_tral.finding.results import Found, Result
from robot_tral.mapping.entry import Remembered
from robot_tral.robot import Robot
from robot_tral.ros import outputs
from robot_tral.sources.feed import STALL_SECONDS

_MOST_WAIT = 600  # Seconds. A service call cannot be cancelled.
_AT_ONCE = 4  # Calls of `~/find`. They share the cores, so more would only slow each other.

Search = Callable[..., Generator[Result, None, None]]
"""`Robot.find` on the node's camera and task."""


class Services:
    """A call is served on another thread, so that the node goes on taking images."""

    def __init__(self, node: Any, robot: Robot, search: Search) -> None:
        self._node = node
        self._robot = robot
        self._search = search
        self._pools = [ThreadPoolExecutor(count, "service") for count in (_AT_ONCE, 1)]
        served = ((Find, "~/find", self._find), (Where, "~/where", self._where))
        for pool, (kind, name, work) in zip(self._pools, served, strict=True):
            callback = self._on_thread(pool, work)
            node.create_service(kind, name, callback, callback_group=ReentrantCallbackGroup())

    def close(self) -> None:
        """Wait for the calls that are under way. Close the camera's feed first."""
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def _on_thread(self, pool: ThreadPoolExecutor, work: Callable[[Any, Any], None]) -> Any:
        async def serve(request: Any, response: Any) -> Any:
            done = Future(executor=self._node.executor)
            working = pool.submit(work, request, response)
            working.add_done_callback(partial(finish, done, self._node))
            await done
            try:
                working.result()
                response.success = True
            except RobotTralError as error:
                response.message = str(error)
            return response

        return serve

    def _find(self, request: Any, response: Any) -> None:
        if not 0 <= request.wait <= _MOST_WAIT:
            raise TaskError(f"Cannot wait for {request.wait:g} seconds. Give 0 to {_MOST_WAIT}.")
        results = self._search(
            *request.names,
            min_confidence=round(request.min_confidence, 6) or None,
            timeout=max(request.wait, STALL_SECONDS),
        )
        result, deadline = None, time.monotonic() + request.wait
        with closing(results):
            for result in results:
                if result.objects or time.monotonic() > deadline:
                    break
        if result is None:
            raise SourceError("No image came. Check that the camera's driver is running.")
        if request.masks:
            result = self._robot.with_masks(result)
        if result.origin.depth is None:
            response.message = "This image has no depth, so its objects have no positions."
        response.header = result.origin.header
        response.objects = [_found_object(found, result) for found in result.objects]

    def _where(self, request: Any, response: Any) -> None:
        objects = self._robot.where(request.name or None, include_unsure=request.include_unsure)
        response.objects = [_remembered_object(each, request.pictures) for each in objects]


def finish(future: Any, node: Any, result: object = None) -> None:
    """Let the coroutine that awaits `future` go on, from any thread."""
    future.set_result(result)
    if executor := node.executor:
        executor.wake()


def _found_object(found: Found, result: Result) -> Any:
    frame = result.origin
    x1, y1, x2, y2 = frame.camera_box(found.box)
    box = RegionOfInterest(x_offset=x1, y_offset=y1, width=x2 - x1, height=y2 - y1)
    message = FoundObject(name=found.best, confidence=found.confidence, box=box)
    if found.mask is not None:
        levels = frame.camera_mask(found.mask) * np.uint8(255)
        message.mask = outputs.image(Image.fromarray(levels), frame.header)
    if found.size and found.points is not None:
        message.has_position = True
        message.pose, message.size = outputs.pose(found), outputs.xyz(Vector3, found.size)
        message.points = outputs.point_cloud(found.points, frame.header)
    return message


def _remembered_object(seen: Remembered, with_picture: bool) -> Any:
    same = ("id", "name", "confidence", "sightings", "is_sure")
    message = RememberedObject(**{key: getattr(seen, key) for key in same})
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(round(min(max(seen.time, 0), 2**31 - 1) * 1e9), 10**9)
    if with_picture:
        message.picture = outputs.compressed_image(seen.jpeg)
    if seen.position and seen.size:
        message.has_position, message.header.frame_id = True, seen.frame_id
        message.position = outputs.xyz(Point, seen.position)
        message.size = outputs.xyz(Vector3, seen.size)
    return message
