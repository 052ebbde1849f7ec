"""The objects that could be asked about: one candidate for each physical object."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box, shares_inside
from robot_tral.perception.features import sameness
from robot_tral.perception.perceiver import Sighting
from robot_tral.sources.frame import Frame
from robot_tral.sources.pictures import read_picture, to_jpeg

_MOST_HELD_BYTES = 200_000_000
_MOST_VIEWS = 8
_EDGE = 0.01
_STEADY_SIGHTINGS = 5
_NESTED_SHARE = 0.8
_WORTH_A_CLOSER_LOOK = -0.1


@dataclass(frozen=True)
class View:
    frame: str
    picture: Path | bytes
    box: Box
    features: Array
    clarity: float

    def open(self) -> Image.Image:
        held = self.picture
        return read_picture(held if isinstance(held, Path) else io.BytesIO(held))


@dataclass(eq=False)
class Candidate:
    view: View
    """The clearest so far."""
    looks: list[Array]
    first_frame: int
    last_frame: int
    closed_by: str | None = None
    """The id of the answer, or skip, that settled it."""
    sightings: int = 0
    nested_with: set["Candidate"] = field(default_factory=set)

    @property
    def is_open(self) -> bool:
        """A box that flickers within a steady one, or around it, is a part or a group."""
        return self.closed_by is None and not (
            self.sightings < _STEADY_SIGHTINGS
            and any(other.sightings > 2 * self.sightings for other in self.nested_with)
        )


class Candidates:
    def __init__(self, feature_type: np.dtype[Any], capacity: int) -> None:
        self._nothing = np.zeros(0, feature_type)
        self._capacity = capacity
        self._by_track: dict[int, Candidate] = {}
        self._features: Array | None = None
        self._frames = 0
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._by_track)

    def all(self) -> list[Candidate]:
        return list(self._by_track.values())

    def is_any_open(self) -> bool:
        return any(candidate.is_open for candidate in self._by_track.values())

    def features(self) -> Array:
        """A row for each candidate. It stays the same array until a view is added or changed."""
        if self._features is None:
            rows = b"".join(candidate.view.features.data for candidate in self._by_track.values())
            self._features = np.frombuffer(rows, self._nothing.dtype)
        return self._features

    def add(
        self,
        frame: Frame,
        sightings: Sequence[Sighting],
        answer_ids: Sequence[str],
        answered: Array,
    ) -> None:
        """An object that looks like one of `answered` comes in closed."""
        self._frames += 1
        picture: Path | bytes | None = frame.file
        for sighting in sightings:
            candidate = self._by_track.get(sighting.track)
            clarity = _clarity(sighting.box, frame.picture.size)
            if candidate is None or (sighting.is_new_view and clarity >= candidate.view.clarity):
                picture = picture or to_jpeg(frame.picture)
                view = View(frame.name, picture, sighting.box, sighting.features, clarity)
                candidate = candidate or Candidate(view, [], self._frames, self._frames)
                self._by_track[sighting.track] = candidate
                candidate.view, self._features = view, None
            candidate.last_frame = self._frames
            candidate.sightings += 1
            if sighting.is_new_view:
                candidate.looks = [*candidate.looks[1 - _MOST_VIEWS :], sighting.features]
        if len(sightings) > 1:
            inside = shares_inside(np.array([sighting.box for sighting in sightings]))
            for pair in np.argwhere(np.maximum(inside, inside.T) > _NESTED_SHARE):
                first, second = (self._by_track[sightings[index].track] for index in pair)
                if first is not second and first.sightings < _STEADY_SIGHTINGS:
                    first.nested_with.add(second)
        if sightings and len(answered):
            likeness = sameness(np.concatenate([s.features for s in sightings]), answered)
            # Two look-alikes side by side are two objects, so an answer closes only the closer.
            for column in np.flatnonzero(likeness.max(axis=0) > 0).tolist():
                candidate = self._by_track[sightings[int(likeness[:, column].argmax())].track]
                candidate.closed_by = candidate.closed_by or answer_ids[column]
        self._keep_within_bounds(holds_more=isinstance(picture, bytes))

    def close(self, asked: Candidate, answer_id: str) -> None:
        """Close `asked`, and the same object wherever it was lost from view and found again."""
        candidates, looks = self.all(), np.concatenate([asked.view.features, *asked.looks])
        rough = sameness(self.features(), asked.view.features)[:, 0]
        asked.closed_by = answer_id
        for row in np.flatnonzero(rough > _WORTH_A_CLOSER_LOOK):
            other = candidates[row]
            was_beside = (
                other.first_frame <= asked.last_frame and asked.first_frame <= other.last_frame
            )
            other_looks = np.concatenate([other.view.features, *other.looks])
            if not (other.closed_by or was_beside) and sameness(other_looks, looks).max() > 0:
                other.closed_by = answer_id

    def reopen(self, answer_id: str) -> list[Candidate]:
        reopened = [candidate for candidate in self.all() if candidate.closed_by == answer_id]
        for candidate in reopened:
            candidate.closed_by = None
        return reopened

    def _keep_within_bounds(self, *, holds_more: bool) -> None:
        while len(self) > self._capacity or (holds_more and self._held_bytes() > _MOST_HELD_BYTES):
            del self._by_track[next(iter(self._by_track))]
            self._features = None
            self.dropped += 1

    def _held_bytes(self) -> int:
        held = (candidate.view.picture for candidate in self._by_track.values())
        return sum({id(jpeg): len(jpeg) for jpeg in held if isinstance(jpeg, bytes)}.values())


def _clarity(box: Box, size: tuple[int, int]) -> float:
    """Any whole view beats any that the frame's edge cuts; then the larger one wins."""
    x1, y1, x2, y2 = np.divide(box, size * 2)
    is_whole = min(x1, y1, 1 - x2, 1 - y2) > _EDGE
    return float(is_whole + (x2 - x1) * (y2 - y1))
