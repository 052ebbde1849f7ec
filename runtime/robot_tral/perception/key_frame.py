"""A frame that the detector has seen, and its objects followed into later frames."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.perception.attention import Attention
from robot_tral.perception.change import Patch
from robot_tral.perception.features import Detection
from robot_tral.perception.motion import Thumbnail
from robot_tral.sources.frame import Frame


class KeyFrame:
    def __init__(
        self,
        time: float | None,
        thumbnail: Thumbnail,
        attention: Attention,
        detections: list[Detection],
        picture: Image.Image,
        *,
        is_complete: bool,
    ) -> None:
        self.time = time
        self.thumbnail = thumbnail
        self.attention = attention
        self.is_complete = is_complete
        """False if some of the boxes that `attention` wants have yet to be embedded."""
        self.detections = detections
        self.reused = [replace(detection, is_new_view=False) for detection in detections]
        """The same detections, as a later frame reports them."""
        self.confirmed_at = time
        """The time of the last frame whose objects were checked to be the same, pixel for pixel."""
        self._boxes = np.reshape([detection.box for detection in detections], (-1, 4))
        self._own_motion = np.zeros((len(detections), 2))
        self._picture = picture

    @cached_property
    def _patches(self) -> list[Patch]:
        """The thumbnail is too coarse for a small object, or for the print on a label."""
        return [Patch(self._picture, box) for box in self._boxes.astype(float)]

    def confirm(self, frame: Frame) -> bool:
        """Return whether every object's own pixels are unchanged in `frame`, and note its time."""
        if is_unchanged := all(patch.is_unchanged_in(frame.picture) for patch in self._patches):
            self.confirmed_at = frame.time
        return is_unchanged

    def follow(self, later: Thumbnail, shift: Array) -> list[Detection]:
        """Return the objects that are still there, with their boxes moved to where they are now."""
        size = np.tile(later.size, 2)
        motions = self.thumbnail.follow(later, self._boxes / size, shift + self._own_motion)
        self._own_motion = np.where(np.isnan(motions), self._own_motion, motions - shift)
        boxes = np.round(self._boxes + np.tile(motions, 2) * size).clip(0, size)
        rows = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
        return [replace(self.reused[row], box=Box(*map(int, boxes[row]))) for row in rows]
