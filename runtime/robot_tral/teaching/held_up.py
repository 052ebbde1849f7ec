"""Tell which object a person is holding up to the camera."""

import math
import time
from collections import deque
from collections.abc import Sequence

from robot_tral.boxes import normalised
from robot_tral.perception.features import Detection
from robot_tral.perception.motion import Thumbnail
from robot_tral.sources.frame import Frame

_RECENT_SECONDS = 20  # By judgement: time to pick an object up, and to type its name.
_NEW_FRACTION = 0.2  # Of a box's pixels that must be new. A thin object fills about this much.


class RecentFrames:
    """A thumbnail for each second, back to the time at which an object still counts as new."""

    def __init__(self) -> None:
        self._thumbnails: deque[tuple[float, Thumbnail]] = deque(maxlen=_RECENT_SECONDS)

    def add(self, frame: Frame) -> None:
        if not self._thumbnails or time.monotonic() - self._thumbnails[-1][0] >= 1:
            self._thumbnails.append((time.monotonic(), Thumbnail(frame.picture)))

    def restart(self, frame: Frame) -> None:
        """From now on, nothing in `frame` counts as new."""
        self._thumbnails.clear()
        self.add(frame)

    def held_up(self, frame: Frame, detections: Sequence[Detection]) -> Detection | None:
        """Return the largest and most central object whose pixels are new, if there is one."""
        before = self._thumbnails[0][1]
        now = Thumbnail(frame.picture)
        shift = before.shift_to(now)  # A large object close to the lens hides the whole scene.
        is_new = None if shift is None else before.unexplained(now, shift)

        def prominence(detection: Detection) -> float:
            x1, y1, x2, y2 = normalised(detection.box, frame.size)
            fraction = 1.0
            if is_new is not None:
                height, width = is_new.shape
                rows = slice(int(y1 * height), math.ceil(y2 * height))
                fraction = is_new[rows, int(x1 * width) : math.ceil(x2 * width)].mean()
            centrality = 1 - math.hypot(x1 + x2 - 1, y1 + y2 - 1) / 2
            size = math.sqrt((x2 - x1) * (y2 - y1))
            return float(fraction > _NEW_FRACTION) * fraction * centrality**2 * size

        return max(filter(prominence, detections), key=prominence, default=None)
