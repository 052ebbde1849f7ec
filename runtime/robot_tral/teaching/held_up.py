"""Tell which object a person is holding up to the camera."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance

from robot_tral.arrays import Array, sigmoid
from robot_tral.boxes import iou, normalised
from robot_tral.perception.features import Detection
from robot_tral.perception.motion import Thumbnail, shrink
from robot_tral.perception.nms import NMS
from robot_tral.perception.reid import reid_margin
from robot_tral.sources.frame import Frame


@dataclass(frozen=True)
class HeldUpSettings:
    """Chosen by judgement, and tried with changes of light, pans and objects taken away."""

    recent_seconds: int = 20  # For which an object counts as new: time to type its name.
    history_seconds: int = 120  # For which the objects that belong to the scene are remembered.
    new_fraction: float = 0.2  # Of a box's pixels that must be new. A thin object fills this much.
    max_changed: float = 0.7  # If more of the frame is new, the camera has turned elsewhere.
    same_iou: float = 0.5  # An object that re-identifies with this IoU was there before.


HELD_UP = HeldUpSettings()


class _Snapshot(NamedTuple):
    time: float
    picture: Image.Image
    detections: Sequence[Detection]


class RecentFrames:
    """A small picture and its detections for each of the last seconds."""

    def __init__(self) -> None:
        self._snapshots: deque[_Snapshot] = deque(maxlen=HELD_UP.history_seconds)

    def add(self, frame: Frame, detections: Sequence[Detection]) -> None:
        if not self._snapshots or time.monotonic() - self._snapshots[-1].time >= 1:
            self._snapshots.append(_Snapshot(time.monotonic(), shrink(frame.picture), detections))

    def held_up(self, frame: Frame, detections: Sequence[Detection]) -> Detection | None:
        """Return the largest and most central object that has just been put into the scene."""
        since = time.monotonic() - HELD_UP.recent_seconds
        earlier = [each for each in self._snapshots if each.time < since] or [self._snapshots[0]]
        is_new, shift = _new_pixels(earlier[-1].picture, shrink(frame.picture))
        known = [each for snapshot in earlier for each in snapshot.detections]
        boxes = np.reshape([each.box for each in known], (-1, 4)) + np.tile(shift * frame.size, 2)

        def was_there(detection: Detection) -> bool:
            nearby = np.flatnonzero(iou(np.array([detection.box]), boxes)[0] > HELD_UP.same_iou)
            return any(reid_margin(known[i].features, detection.features) > 0 for i in nearby)

        def prominence(detection: Detection) -> float:
            x1, y1, x2, y2 = normalised(detection.box, frame.size)
            height, width = is_new.shape
            rows = slice(int(y1 * height), math.ceil(y2 * height))
            fraction = float(is_new[rows, int(x1 * width) : math.ceil(x2 * width)].mean())
            if fraction < HELD_UP.new_fraction or was_there(detection):
                return 0
            centrality = 1 - math.hypot(x1 + x2 - 1, y1 + y2 - 1) / 2
            clarity = float(sigmoid(detection.features["objectness"])[0])
            return fraction * clarity * centrality**2 * math.sqrt((x2 - x1) * (y2 - y1))

        plain = (each for each in detections if each.features["objectness"] > NMS.clear_objectness)
        return max(filter(prominence, plain), key=prominence, default=None)


def _new_pixels(before: Image.Image, now: Image.Image) -> tuple[Array, Array]:
    """Return a coarse mask of what neither light nor camera motion explains, and that motion."""
    gain = float(np.median((np.asarray(now) + 1.0) / (np.asarray(before) + 1.0)))
    new = Thumbnail(now)
    options = []
    for picture in (before, ImageEnhance.Brightness(before).enhance(gain)):
        old = Thumbnail(picture)
        # A large object on a plain background defeats the estimate, so no motion is tried too.
        for shift in (np.zeros(2), old.shift_to(new)):
            if shift is not None:
                options.append((old.unexplained(new, shift), old, shift))
    changed, old, shift = min(options, key=lambda option: option[0].mean())
    is_same_scene = changed.mean() < HELD_UP.max_changed
    return old.unexplained(new, shift, beyond_edge=False) & is_same_scene, shift
