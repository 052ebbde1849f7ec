"""Give a ROS camera's frames their depth and pose, whether they are live or from a bag."""

import re
from collections import deque
from dataclasses import replace
from typing import Any

from robot_tral.depth import Depth, checked_depth
from robot_tral.errors import SourceError
from robot_tral.pose import Pose
from robot_tral.progress import Progress
from robot_tral.sources.depth_messages import depth_of, intrinsics_of
from robot_tral.sources.frame import Frame
from robot_tral.sources.messages import seconds
from robot_tral.sources.transforms import Transforms

# In seconds, by judgement, for 15 to 30 frames a second.
_MOST_GAP = 0.05  # Between the stamps of an image and its depth.
_CLOSE_GAP = 0.01  # Depth that lags by less than this will not be bettered.
_KEPT_DEPTHS = 30  # A second's worth, since the images may be the later ones.
# `odom` is not among them: it starts anew with the robot, so remembered places would be wrong.
_FIXED_FRAMES = ("map", "world")


class Placer:
    """One thread may give it messages while another places frames."""

    def __init__(self, topic: str, map_frame: str | None, progress: Progress) -> None:
        self.transforms = Transforms()
        self._topic = topic
        self._map_frame = map_frame
        self._progress = progress
        self._depths: deque[tuple[float, Any]] = deque(maxlen=_KEPT_DEPTHS)
        self._info: Any = None
        self._notes: set[str] = set()

    @property
    def newest_depth_time(self) -> float | None:
        return self._depths[-1][0] if self._depths else None

    @property
    def has_info(self) -> bool:
        return self._info is not None

    def keep_depth(self, message: Any, arrived: float) -> None:
        """`arrived` stands in for a stamp of 0."""
        self._depths.append((seconds(message.header) or arrived, message))

    def keep_info(self, message: Any, _: float) -> None:
        self._info = message

    def has_depth_for(self, time: float) -> bool:
        """Return whether later depth would fit an image of that time no better."""
        return bool(self._depths) and self._depths[-1][0] > time - _CLOSE_GAP

    def awaits_pose(self, frame_id: str, time: float) -> bool:
        """Return whether the camera is linked to the map, but not yet for that time."""
        fixed = self._fixed_frame(frame_id)
        return fixed is not None and self.transforms.pose(frame_id, fixed, time) is None

    def placed(self, frame: Frame, frame_id: str) -> Frame:
        """Return `frame` with what is known. Each cause of a lack is noted once."""
        if self._depths and frame.time is not None:
            try:
                frame = replace(frame, depth=self._depth(frame.time, frame.size))
                frame = replace(frame, pose=self._pose(frame_id, frame.time or 0))
            except SourceError as error:
                self._note(str(error))
        return frame

    def note_unaligned(self, topic: str) -> None:
        self._note(
            f"{topic} is not aligned with {self._topic}, so objects get no position. "
            "Use aligned depth, which RealSense's ROS driver gives with align_depth.enable:=true."
        )

    def _depth(self, time: float, size: tuple[int, int]) -> Depth | None:
        stamp, nearest = min(self._depths.copy(), key=lambda pair: abs(pair[0] - time))
        if self._info is None:
            raise SourceError(
                "There is depth but no camera_info, so objects get no position. "
                "Record or remap that topic."
            )
        if abs(stamp - time) > _MOST_GAP:
            raise SourceError(
                "Some images have no depth with a stamp within 50 ms, so their objects get no "
                "position. Check that depth is synchronised and arrives."
            )
        intrinsics = intrinsics_of(self._info, self._topic, size)
        return checked_depth(Depth(depth_of(nearest), *intrinsics), size)

    def _pose(self, frame_id: str, time: float) -> Pose | None:
        if fixed := self._fixed_frame(frame_id):
            if pose := self.transforms.pose(frame_id, fixed, time):
                return pose
            raise SourceError(
                f"tf does not reach {fixed} at the time of some images, so they have no pose. "
                "Check that localisation runs, on the camera's clock."
            )
        if (above := self.transforms.ancestors(frame_id)[1:]) or self._map_frame:
            raise SourceError(
                f'tf does not link "{frame_id}" to {self._map_frame or "map"}, so the object map '
                "gets no places. Start localisation"
                + (f", or give --map-frame with one of: {', '.join(above)}" if above else ".")
            )
        return None

    def _fixed_frame(self, frame_id: str) -> str | None:
        root = self.transforms.ancestors(frame_id)[-1]
        names = [self._map_frame] if self._map_frame else _FIXED_FRAMES
        return next((name for name in names if self.transforms.ancestors(name)[-1] == root), None)

    def _note(self, message: str) -> None:
        if message not in self._notes:
            self._notes.add(message)
            self._progress.note(message)


def raw_topic_of(topic: str) -> str:
    """Return the topic without its image transport, such as /compressed."""
    return re.sub("/(compressed|compressedDepth|ffmpeg|foxglove|h264|h265)$", "", topic)


def info_topic_of(topic: str) -> str:
    """Return where ROS's convention puts the camera info of an image topic."""
    return raw_topic_of(topic).rpartition("/")[0] + "/camera_info"
