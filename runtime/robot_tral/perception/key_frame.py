"""A frame that the detector has seen, and its objects followed into later frames."""

from dataclasses import dataclass, replace

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.perception.motion import Thumbnail


@dataclass(frozen=True)
class Sighting:
    track: int
    """The same for one physical object for as long as it is followed."""
    box: Box
    features: Array
    """One row. It is the same array for as long as nothing in it changes."""
    is_new_view: bool
    """False when CLIP's and ResNet's features were carried over from an earlier frame."""


class KeyFrame:
    def __init__(self, thumbnail: Thumbnail, time: float | None, sightings: list[Sighting]) -> None:
        self.thumbnail, self.time, self.sightings = thumbnail, time, sightings
        self.carried = [replace(sighting, is_new_view=False) for sighting in sightings]
        self._boxes = np.reshape([sighting.box for sighting in sightings], (-1, 4))
        self._own_motion = np.zeros((len(sightings), 2))

    def follow(self, later: Thumbnail, shift: Array) -> list[Sighting]:
        """Those of its objects that are still there, where they are now."""
        size = np.tile(later.size, 2)
        motions = self.thumbnail.follow(later, self._boxes / size, shift + self._own_motion)
        self._own_motion = np.where(np.isnan(motions), self._own_motion, motions - shift)
        boxes = np.round(self._boxes + np.tile(motions, 2) * size).clip(0, size)
        rows = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
        return [replace(self.carried[row], box=Box(*map(int, boxes[row]))) for row in rows]
