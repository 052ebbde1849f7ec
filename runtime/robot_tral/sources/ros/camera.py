"""A camera's topics as a feed of frames, with depth where there is any."""

import re
import threading
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from robot_tral.depth import Depth, checked_depth
from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources import messages
from robot_tral.sources.feed import WatchedFeed
from robot_tral.sources.frame import Frame
from robot_tral.sources.ros.subscription import SensorSubscription


@dataclass(frozen=True)
class _Pairing:
    """How an image is paired with depth, in seconds. By judgement, for 15 to 30 frames a second."""

    kept: int = 10  # The number of recent depth messages to choose from.
    max_gap: float = 0.05  # The most by which their stamps may differ.
    wait: float = 0.1  # How long to wait for depth, which often comes after the image.
    close_gap: float = 0.01  # Depth that lags by less than this ends the wait.
    stopped_gap: float = 1  # Depth that lags by more than this has stopped, and is not waited for.


_PAIRING = _Pairing()


class Camera:
    def __init__(self, node: Any, topic: str, progress: Progress) -> None:
        """Subscribe to `topic`: as CompressedImage if it ends in `/compressed`, else as Image."""
        self._subscribe = partial(SensorSubscription, node)
        self._progress = progress
        try:
            self.topic = str(node.resolve_topic_name(topic))
        except Exception as error:  # rclpy's kinds differ between releases.
            raise SourceError(
                f'"{topic}" is no topic name. Give one such as /camera/image_raw'
            ) from error
        self.feed = WatchedFeed(self.topic, progress)
        self._depths: deque[Any] = deque(maxlen=_PAIRING.kept)
        self._depth_came = threading.Condition()
        self._info: Any = None
        self._depth_faults: set[str] = set()
        kind = CompressedImage if self.topic.endswith("/compressed") else Image
        self._subscribe(kind, topic, lambda image: self.feed.offer(partial(self._frame, image)))

    def use_depth(self, depth_topic: str, info_topic: str) -> None:
        self._subscribe(Image, depth_topic, self._keep_depth)
        self._subscribe(CameraInfo, info_topic, partial(setattr, self, "_info"))

    def _keep_depth(self, message: Any) -> None:
        with self._depth_came:
            self._depths.append(message)
            self._depth_came.notify_all()

    def _frame(self, image: Any, name: str) -> Frame:
        picture = messages.picture_of(image)
        time = messages.seconds(image)
        try:
            depth = self._depth_at(time, picture.size)
        except SourceError as error:
            if str(error) not in self._depth_faults:
                self._depth_faults.add(str(error))
                self._progress.note(str(error))
            depth = None
        return Frame(name, picture, time=time, depth=depth, header=image.header)

    def _depth_at(self, time: float, size: tuple[int, int]) -> Depth | None:
        """Return the depth stamped nearest to `time`, or None if no depth has ever come."""

        def gap(message: Any) -> float:
            return messages.seconds(message) - time

        with self._depth_came:
            if not self._depths:
                return None
            if gap(self._depths[-1]) > -_PAIRING.stopped_gap:
                self._depth_came.wait_for(
                    lambda: gap(self._depths[-1]) > -_PAIRING.close_gap, _PAIRING.wait
                )
            nearest = min(self._depths, key=lambda message: abs(gap(message)))
        if (info := self._info) is None:
            raise SourceError("Depth has come but no camera_info, so positions are 0. Remap it.")
        if abs(gap(nearest)) > _PAIRING.max_gap:
            raise SourceError(
                "Some images have no depth with a stamp within 50 ms, so their positions are 0. "
                "Check that depth is synchronised and arrives."
            )
        intrinsics = _intrinsics(info, self.topic, size)
        return checked_depth(Depth(messages.depth_of(nearest), *intrinsics), size)


def _intrinsics(info: Any, topic: str, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """Return fx, fy, cx and cy in the pixels of an image of `size` (width, height) on `topic`.

    CameraInfo describes the whole sensor, with K for raw images and P for rectified ones. Only the
    topic's name tells them apart. An image shows the window `roi`, reduced by binning or resizing.
    """
    is_rectified = re.search("(?<![a-z])rect", topic.lower()) and info.p[0] > 0
    fx, _, cx, _, fy, cy = map(float, [*info.p[:3], *info.p[4:7]] if is_rectified else info.k[:6])
    across = size[0] / (info.roi.width or info.width or size[0] * max(info.binning_x, 1))
    down = size[1] / (info.roi.height or info.height or size[1] * max(info.binning_y, 1))
    cx, cy = cx - info.roi.x_offset, cy - info.roi.y_offset
    return fx * across, fy * down, cx * across, cy * down
