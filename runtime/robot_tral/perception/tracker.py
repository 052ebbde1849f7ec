"""Give each physical object one track, by its box and its re-identification score."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, greedy_matches
from robot_tral.boxes import iou
from robot_tral.perception.change import Patch
from robot_tral.perception.features import concatenate
from robot_tral.perception.reid import REID, reid_score


@dataclass(frozen=True)
class TrackerSettings:
    """Set by trial on panning video and on the tabletop sequences."""

    max_missed: int = 30  # Detector runs for which an unseen track is kept.
    stayed_iou: float = 0.3  # A box with this IoU continues a track, if it is also related.


TRACKER = TrackerSettings()
new_track_id = itertools.count().__next__
_tick = itertools.count().__next__


@dataclass
class Track:
    box: Array
    glimpse: Array
    """One row of cheap features, from when it was last detected."""
    features: Array
    """One row, from when the object was last embedded."""
    patch: Patch | None = None
    """The object's pixels at that time. None if it never was."""
    id: int = field(default_factory=new_track_id)
    missed: int = 0
    embedded_at: int = 0
    """It rises with each embedding of any track."""

    def note_embedded(self, features: Array, picture: Image.Image) -> None:
        self.features, self.patch = features, Patch(picture, self.box)
        self.embedded_at = _tick()

    def looks_the_same_in(self, picture: Image.Image) -> bool:
        return self.patch is not None and self.patch.is_found_at(picture, self.box)


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []

    def update(
        self, boxes: Array, features: Array, shift: Array | None, *, is_stream: bool = True
    ) -> list[Track]:
        """Return each box's track. `shift` is the view's motion in pixels; None after a cut."""
        if shift is None:
            self._tracks = []
        else:
            self._tracks = [track for track in self._tracks if track.missed < TRACKER.max_missed]
            for track in self._tracks:
                track.box = track.box + np.tile(shift, 2)
                track.missed += 1

        matches = self._match(boxes, features, is_stream)
        for row, box in enumerate(boxes):
            if row not in matches:
                matches[row] = Track(box, features[[row]], features[[row]])
                self._tracks.append(matches[row])
            matches[row].box = box
            matches[row].glimpse = features[[row]]
            matches[row].missed = 0
        return [matches[row] for row in range(len(boxes))]

    def _match(self, boxes: Array, features: Array, is_stream: bool) -> dict[int, Track]:
        """Pair rows with tracks greedily, by the sum of IoU and re-identification score."""
        if not self._tracks:
            return {}
        overlap = iou(boxes, np.stack([track.box for track in self._tracks]))
        score = reid_score(features, concatenate([track.glimpse for track in self._tracks]))
        # Between separate pictures there is time to put a look-alike in an object's place.
        steps = (
            (REID.related, REID.same_object) if is_stream else (REID.same_object, REID.same_view)
        )
        may_match = score > np.where(overlap > TRACKER.stayed_iou, *steps)
        order = np.argsort(-(overlap + score)[may_match], kind="stable")
        matches = greedy_matches(np.argwhere(may_match)[order].tolist())
        return {row: self._tracks[column] for row, column in matches.items()}
