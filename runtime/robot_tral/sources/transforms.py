"""The tree of frames that tf2 publishes. It needs no ROS, so bags and live topics share it."""

import bisect
import threading
from collections import deque
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.errors import SourceError
from robot_tral.pose import Pose
from robot_tral.sources.messages import seconds

_KEPT = 2000  # Transforms of each frame: two seconds of the fastest odometry.
_MOST_GAP = 10  # Seconds between two transforms that are interpolated, as in tf2.
_MOST_AGE = 0.05  # Seconds for which the nearest transform stands in. By judgement.


class _Link(NamedTuple):
    time: float
    parent: str
    transform: Any


class Transforms:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._static: dict[str, _Link] = {}
        self._moving: dict[str, deque[_Link]] = {}
        self._lock = threading.Lock()

    def add(self, message: Any, arrived: float, *, is_static: bool) -> None:
        """Take in a TFMessage. `arrived` stands in for a stamp of 0."""
        with self._lock:
            for each in message.transforms:
                child, parent = each.child_frame_id.strip("/"), each.header.frame_id.strip("/")
                link = _Link(seconds(each.header) or arrived, parent, each.transform)
                if is_static:
                    self._static[child] = link
                    continue
                links = self._moving.setdefault(child, deque())
                if links and link.time < links[0].time - _MOST_AGE:  # The clock was set back.
                    links.clear()
                bisect.insort(links, link, key=attrgetter("time"))
                if len(links) > _KEPT:
                    links.popleft()

    def ancestors(self, frame: str) -> list[str]:
        """Return `frame`, its parent, and so on up to the root."""
        chain = [frame.strip("/")]
        with self._lock:
            latest = self._static | {child: links[-1] for child, links in self._moving.items()}
        while (link := latest.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def pose(self, frame: str, fixed: str, time: float) -> Pose | None:
        """Return the pose of `frame` in `fixed`, or None if it is not known for that time."""
        own, other = self.ancestors(frame), self.ancestors(fixed)
        if shared := next((name for name in own if name in other), None):
            with suppress(LookupError, SourceError):
                up, down = (self._matrix(each[: each.index(shared)], time) for each in (own, other))
                return Pose.from_matrix(np.linalg.inv(down) @ up, other[0])
        return None

    def _matrix(self, chain: list[str], time: float) -> Array:
        """Return the 4x4 matrix from the first frame of `chain` to the parent of its last."""
        matrix = np.eye(4)
        with self._lock:
            for frame in chain:
                if links := self._moving.get(frame):
                    numbers = _interpolated(links, time)
                else:
                    numbers = _numbers(self._static[frame])
                matrix = Pose(numbers[:3].tolist(), unit(numbers[3:]).tolist()).matrix @ matrix
        return matrix


def _interpolated(links: deque[_Link], time: float) -> Array:
    after = bisect.bisect(links, time, key=attrgetter("time"))
    first, second = links[max(after - 1, 0)], links[min(after, len(links) - 1)]
    if 0 < second.time - first.time < _MOST_GAP:
        start, end = _numbers(first), _numbers(second)
        end[3:] *= 1 if start[3:] @ end[3:] >= 0 else -1  # q and -q are the same rotation.
        return np.asarray(start + (end - start) * (time - first.time) / (second.time - first.time))
    nearest = min(first, second, key=lambda link: abs(link.time - time))
    if abs(nearest.time - time) > _MOST_AGE:
        raise LookupError
    return _numbers(nearest)


def _numbers(link: _Link) -> Array:
    """Return the translation's x, y and z, and then the quaternion's x, y, z and w."""
    shift, turn = link.transform.translation, link.transform.rotation
    return np.array([shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w], float)
