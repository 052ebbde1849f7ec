"""The objects that could be asked about: one candidate for each physical object."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box, shares_inside
from robot_tral.perception.features import sameness
from robot_tral.perception.perceiver import Sighting
from robot_tral.sources.frame import Frame
from robot_tral.sources.pictures import to_jpeg

_MOST_HELD_BYTES = 200_000_000
_MOST_LOOKS = 8
_EDGE = 0.01
_STEADY_SIGHTINGS = 5
_NESTED_SHARE = 0.8
_CLOSER_LOOKS = 50


@dataclass(frozen=True, slots=True)
class View:
    frame: str
    picture: Path | bytes
    box: Box
    clarity: float


@dataclass(eq=False, slots=True)
class Candidate:
    track: int
    row: int
    """Its place in the pool's features."""
    view: View
    """The clearest so far."""
    first_frame: int
    seen_in: int = 0
    """A bit for each frame since the first."""
    other_looks: tuple[Array, ...] = ()
    nested_with: tuple["Candidate", ...] = ()
    closed_by: str | None = None
    """The id of the answer, or skip, that settled it."""

    @property
    def sightings(self) -> int:
        return self.seen_in.bit_count()

    def was_beside(self, other: "Candidate") -> bool:
        """Seen at once and apart, they are two objects however alike they look."""
        earlier, later = sorted((self, other), key=lambda candidate: candidate.first_frame)
        together = earlier.seen_in >> (later.first_frame - earlier.first_frame) & later.seen_in
        return bool(together) and self not in other.nested_with and other not in self.nested_with

    @property
    def is_open(self) -> bool:
        if self.closed_by or not self.nested_with or self.sightings >= _STEADY_SIGHTINGS:
            return self.closed_by is None
        # A box that flickers within a steady one, or around it, is a part or a group.
        return all(other.sightings <= 2 * self.sightings for other in self.nested_with)


class Candidates:
    def __init__(self, feature_type: np.dtype[Any], capacity: int) -> None:
        self._features = np.zeros(capacity, feature_type)  # Untouched pages cost no memory.
        self._by_track: dict[int, Candidate] = {}
        self._frames = 0
        self.all: list[Candidate] = []
        self.dropped = 0

    @property
    def features(self) -> Array:
        return self._features[: len(self.all)]

    def add(
        self,
        frame: Frame,
        sightings: Sequence[Sighting],
        answer_ids: Sequence[str],
        answered: Array,
    ) -> None:
        """An object that looks like one of `answered` comes in closed."""
        self._frames += 1
        picture, in_view = frame.stored, []
        for sighting in sightings:
            candidate = self._by_track.get(sighting.track)
            clarity = _clarity(sighting.box, frame.picture.size)
            spare = sighting.features if sighting.is_new_view else None
            if candidate is None or (sighting.is_new_view and clarity >= candidate.view.clarity):
                picture = picture or to_jpeg(frame.picture)
                view = View(frame.name, picture, sighting.box, clarity)
                spare = self._features[[candidate.row]] if candidate else None
                candidate = candidate or self._new_candidate(sighting.track, view)
                candidate.view, self._features[candidate.row] = view, sighting.features[0]
            if spare is not None:
                candidate.other_looks = (*candidate.other_looks[1 - _MOST_LOOKS :], spare)
            candidate.seen_in |= 1 << (self._frames - candidate.first_frame)
            in_view.append(candidate)
        if len(sightings) > 1:
            _note_nesting(in_view, np.array([sighting.box for sighting in sightings]))
        if sightings and len(answered):
            likeness = sameness(np.concatenate([s.features for s in sightings]), answered)
            # Two look-alikes side by side are two objects, so an answer closes only the closer.
            for column in np.flatnonzero(likeness.max(axis=0) > 0).tolist():
                closest = in_view[int(likeness[:, column].argmax())]
                closest.closed_by = closest.closed_by or answer_ids[column]
        while picture is not frame.stored and self._held_bytes() > _MOST_HELD_BYTES:
            self._drop_oldest()

    def close(self, asked: Candidate, answer_id: str) -> None:
        """Close `asked`, and the same object wherever it was lost from view and found again."""
        asked.closed_by = answer_id
        looks, resnet = self._looks(asked), self.features["resnet"]
        for row in np.argsort(-(resnet @ resnet[asked.row]))[:_CLOSER_LOOKS]:
            other = self.all[row]
            is_ruled_out = other.closed_by or other.was_beside(asked)
            if not is_ruled_out and sameness(self._looks(other), looks).max() > 0:
                other.closed_by = answer_id

    def reopen(self, answer_id: str) -> list[Candidate]:
        reopened = [candidate for candidate in self.all if candidate.closed_by == answer_id]
        for candidate in reopened:
            candidate.closed_by = None
        return reopened

    def _looks(self, candidate: Candidate) -> Array:
        rows = (self._features[candidate.row], *candidate.other_looks)
        return np.frombuffer(b"".join(row.tobytes() for row in rows), self._features.dtype)

    def _new_candidate(self, track: int, view: View) -> Candidate:
        if len(self.all) == len(self._features):
            self._drop_oldest()
        self.all.append(Candidate(track, len(self.all), view, self._frames))
        return self._by_track.setdefault(track, self.all[-1])

    def _drop_oldest(self) -> None:
        oldest, last = self._by_track.pop(next(iter(self._by_track))), self.all.pop()
        oldest.nested_with = ()
        if oldest is not last:
            self.all[oldest.row], self._features[oldest.row] = last, self._features[last.row]
            last.row = oldest.row
        self.dropped += 1

    def _held_bytes(self) -> int:
        held = (candidate.view.picture for candidate in self.all)
        return sum({id(jpeg): len(jpeg) for jpeg in held if isinstance(jpeg, bytes)}.values())


def _note_nesting(candidates: Sequence[Candidate], boxes: Array) -> None:
    inside = shares_inside(boxes)
    for row, column in np.argwhere(np.maximum(inside, inside.T) > _NESTED_SHARE).tolist():
        first, second = candidates[row], candidates[column]
        if first.sightings < _STEADY_SIGHTINGS and second not in (first, *first.nested_with):
            first.nested_with += (second,)


def _clarity(box: Box, size: tuple[int, int]) -> float:
    """Any whole view beats any that the frame's edge cuts; then the larger one wins."""
    x1, y1, x2, y2 = (value / side for value, side in zip(box, size * 2, strict=True))
    is_whole = min(x1, y1, 1 - x2, 1 - y2) > _EDGE
    return is_whole + (x2 - x1) * (y2 - y1)
