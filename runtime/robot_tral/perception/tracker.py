"""Give each physical object one track, by its box and the detector's embedding."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import iou
from robot_tral.perception.change import Patch
from robot_tral.perception.detector import Proposals


@dataclass(frozen=True)
class TrackerSettings:
    """Set by trial on panning video and on the tabletop sequences."""

    max_missed: int = 30  # Detector runs for which an unseen track is kept.
    stayed_iou: float = 0.3  # A box with this IoU continues a track, if it is also related.
    related_cosine: float = 0.5  # Between the embeddings of a box and a track that stayed.
    moved_cosine: float = 0.85  # A box with this cosine continues a track from any distance.


TRACKER = TrackerSettings()
new_track_id = itertools.count().__next__


@dataclass
class Track:
    box: Array
    embedding: Array
    id: int = field(default_factory=new_track_id)
    missed: int = 0
    features: Array | None = None
    """One row, from when the object was last embedded."""
    patch: Patch | None = None
    """The object's pixels at that time."""

    def looks_the_same_in(self, picture: Image.Image) -> bool:
        return self.patch is not None and self.patch.is_found_at(picture, self.box)


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []

    def update(self, objects: Proposals, shift: Array | None) -> list[Track]:
        """Return each object's track. `shift` is the view's motion in pixels; None after a cut."""
        if shift is None:
            self._tracks = []
        else:
            self._tracks = [track for track in self._tracks if track.missed < TRACKER.max_missed]
            for track in self._tracks:
                track.box = track.box + np.tile(shift, 2)
                track.missed += 1

        matches = self._match(objects)
        for row, (box, embedding) in enumerate(zip(objects.boxes, objects.embeddings, strict=True)):
            if row not in matches:
                matches[row] = Track(box, embedding)
                self._tracks.append(matches[row])
            matches[row].box = box
            matches[row].embedding = embedding
            matches[row].missed = 0
        return [matches[row] for row in range(len(objects.boxes))]

    def _match(self, objects: Proposals) -> dict[int, Track]:
        """Pair rows with tracks greedily, by the sum of IoU and cosine."""
        if not self._tracks:
            return {}
        overlap = iou(objects.boxes, np.stack([track.box for track in self._tracks]))
        cosine = objects.embeddings @ np.stack([track.embedding for track in self._tracks]).T
        stayed = (overlap > TRACKER.stayed_iou) & (cosine > TRACKER.related_cosine)
        pairs = np.argwhere(stayed | (cosine > TRACKER.moved_cosine)).tolist()
        fit = overlap + cosine
        matches: dict[int, int] = {}
        for row, column in sorted(pairs, key=lambda pair: -fit[tuple(pair)]):
            if row not in matches and column not in matches.values():
                matches[row] = column
        return {row: self._tracks[column] for row, column in matches.items()}
