"""Follow objects from frame to frame by place and by the detector's embedding."""

import itertools
from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import iou
from robot_tral.perception.models import Proposals

_PATIENCE_FRAMES = 30
_SAME_PLACE = 0.3
_RELATED_COSINE = 0.5
_MOVED_COSINE = 0.85

_ids = itertools.count()


@dataclass
class Track:
    id: int
    box: Array
    embedding: Array
    missed: int = 0
    features: Array | None = None
    """One row, from when the object was last embedded."""
    reuses: int = 0


def new_track_id() -> int:
    return next(_ids)


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []

    def update(self, objects: Proposals, shift: Array | None) -> list[Track]:
        """The track of each object. `shift` is the view's motion in pixels, or None after a cut."""
        if shift is None:
            self._tracks = []
        else:
            self._tracks = [track for track in self._tracks if track.missed < _PATIENCE_FRAMES]
            for track in self._tracks:
                track.box, track.missed = track.box + np.tile(shift, 2), track.missed + 1

        matches = self._match(objects)
        for row, (box, embedding) in enumerate(zip(objects.boxes, objects.embeddings, strict=True)):
            if row in matches:
                track = matches[row]
                track.box, track.embedding, track.missed = box, embedding, 0
            else:
                matches[row] = Track(new_track_id(), box, embedding)
                self._tracks.append(matches[row])
        return [matches[row] for row in range(len(objects.boxes))]

    def _match(self, objects: Proposals) -> dict[int, Track]:
        if not self._tracks:
            return {}
        overlap = iou(objects.boxes, np.stack([track.box for track in self._tracks]))
        cosine = objects.embeddings @ np.stack([track.embedding for track in self._tracks]).T
        stayed = (overlap > _SAME_PLACE) & (cosine > _RELATED_COSINE)
        pairs = np.argwhere(stayed | (cosine > _MOVED_COSINE)).tolist()
        fit = overlap + cosine
        matches: dict[int, int] = {}
        for row, column in sorted(pairs, key=lambda pair: -fit[tuple(pair)]):
            if row not in matches and column not in matches.values():
                matches[row] = column
        return {row: self._tracks[column] for row, column in matches.items()}
