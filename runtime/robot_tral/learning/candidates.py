"""The objects that could be asked about: one candidate for each physical object."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box, containment, normalised
from robot_tral.imaging import to_jpeg
from robot_tral.perception.features import joined, sameness
from robot_tral.perception.perceiver import Sighting
from robot_tral.sources.frame import Frame

_MOST_HELD_BYTES = 200_000_000
_MOST_LOOKS = 8
_MOST_SETTLED = 200
_EDGE = 0.01
_STEADY_SIGHTINGS = 5
_NESTED_SHARE = 0.8
_CLOSER_LOOKS = 50
_REMEMBERED_FRAMES = 1024
_WEIGHED_FOR_DROPPING = 32
_COMPARED_FOR_DROPPING = 2000


@dataclass(frozen=True, slots=True)
class View:
    frame: str
    picture: Path | bytes
    boxes: dict[int, Box]
    """Of every object in that frame, by track."""
    size: tuple[int, int]
    number: int
    """Counts the frames from 1."""


@dataclass(eq=False, slots=True)
class Candidate:
    track: int
    row: int
    """Its place in the pool's features."""
    view: View
    """The clearest so far."""
    first_frame: int
    appeared: float = field(default_factory=time.monotonic)
    sightings: int = 0
    last_frame: int = 0
    seen_in: int = 0
    """A bit for each frame, going back from the last that it was seen in."""
    other_looks: tuple[Array, ...] = ()
    nested_with: tuple["Candidate", ...] = ()
    closed_by: str | None = None
    """The id of the answer, or skip, that settled it."""
    relevance: float = 1
    """The last belief that it is one of the task's objects."""

    def note_seen(self, frame: int) -> None:
        gap = min(frame - self.last_frame, _REMEMBERED_FRAMES)
        self.seen_in = (self.seen_in << gap | 1) % (1 << _REMEMBERED_FRAMES)
        self.sightings, self.last_frame = self.sightings + 1, frame

    def was_beside(self, other: "Candidate") -> bool:
        """Seen at once and apart, they are two objects however alike they look."""
        earlier, later = sorted((self, other), key=lambda candidate: candidate.last_frame)
        together = later.seen_in >> (later.last_frame - earlier.last_frame) & earlier.seen_in
        return bool(together) and self not in other.nested_with and other not in self.nested_with

    @property
    def flickers(self) -> bool:
        """A box that comes and goes within a steady one, or around it, is a part or a group."""
        if not self.nested_with or self.sightings >= _STEADY_SIGHTINGS:
            return False
        return any(other.sightings > 2 * self.sightings for other in self.nested_with)

    @property
    def is_open(self) -> bool:
        return self.closed_by is None and not self.flickers


class Candidates:
    def __init__(self, feature_type: np.dtype[Any], capacity: int) -> None:
        self._features = np.zeros(capacity, feature_type)  # Untouched pages cost no memory.
        self._settled: dict[str, list[Array]] = {}
        self._random = np.random.default_rng(0)
        self._answers_checked = 0
        self.by_track: dict[int, Candidate] = {}
        self.all: list[Candidate] = []
        self.frames = 0
        self.dropped = 0
        self.revision = 0
        """Rises whenever `features` changes."""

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
        """An object that looks like one of `answered`, or like one that was closed, is closed."""
        self.frames += 1
        boxes, revision = {sighting.track: sighting.box for sighting in sightings}, self.revision
        view, in_view = None, []
        for sighting in sightings:
            candidate = self.by_track.get(sighting.track)
            spare = sighting.features if sighting.is_new_view else None
            if candidate is None or (sighting.is_new_view and _is_clearer(sighting, candidate)):
                view = view or self.view_of(frame, boxes)
                spare = self._features[[candidate.row]] if candidate else None
                candidate = candidate or self._new_candidate(sighting.track, view)
                candidate.view, self._features[candidate.row] = view, sighting.features[0]
                self.revision += 1
            if spare is not None:
                candidate.other_looks = (*candidate.other_looks[1 - _MOST_LOOKS :], spare)
            if sighting.is_new_view and candidate.closed_by:
                self._settle(candidate.closed_by, [sighting.features])
            candidate.note_seen(self.frames)
            in_view.append(candidate)
        if len(sightings) > 1 and min(c.sightings for c in in_view) < _STEADY_SIGHTINGS:
            _note_nesting(in_view, np.array(list(boxes.values())))
        has_news = revision != self.revision or any(s.is_new_view for s in sightings)
        if sightings and (has_news or len(answer_ids) != self._answers_checked):
            self._answers_checked = len(answer_ids)
            self._close_known(in_view, sightings, answer_ids, answered)
        while view and frame.stored is None and self._held_bytes() > _MOST_HELD_BYTES:
            self._drop_one(spared=())

    def view_of(self, frame: Frame, boxes: dict[int, Box]) -> View:
        return View(
            frame.name, frame.stored or to_jpeg(frame.picture), boxes, frame.size, self.frames
        )

    def close(self, asked: Candidate, answer_id: str) -> None:
        """Close `asked`, and the same object wherever it was lost from view and found again."""
        asked.closed_by = answer_id
        if self.by_track.get(asked.track) is not asked:
            return
        looks, resnet = self._looks(asked), self.features["resnet"]
        self._settle(answer_id, looks)
        for row in np.argsort(-(resnet @ resnet[asked.row]))[:_CLOSER_LOOKS]:
            other = self.all[row]
            is_ruled_out = other.closed_by or other.was_beside(asked)
            if not is_ruled_out and sameness(joined(self._looks(other)), joined(looks)).max() > 0:
                other.closed_by = answer_id

    def reopen(self, answer_id: str) -> list[Candidate]:
        self._settled.pop(answer_id, None)
        reopened = [candidate for candidate in self.all if candidate.closed_by == answer_id]
        for candidate in reopened:
            candidate.closed_by = None
        return reopened

    def _close_known(
        self,
        in_view: Sequence[Candidate],
        sightings: Sequence[Sighting],
        answer_ids: Sequence[str],
        answered: Array,
    ) -> None:
        features, best = joined([s.features for s in sightings]), dict[str, tuple[float, int]]()
        settled = [(key, look) for key, looks in self._settled.items() for look in looks]
        for ids, known in (
            (answer_ids, answered),
            ([key for key, _ in settled], joined([features[:0], *(look for _, look in settled)])),
        ):
            likeness = sameness(features, known)
            for row, column in np.argwhere(likeness > 0).tolist():
                best[ids[column]] = max(best.get(ids[column], (0, 0)), (likeness[row, column], row))
        # Two look-alikes side by side are two objects, so an answer closes only the closer.
        for key, (_, row) in best.items():
            in_view[row].closed_by = in_view[row].closed_by or key

    def _settle(self, answer_id: str, looks: list[Array]) -> None:
        """Kept apart from the candidates, so that an object is known again after it was let go."""
        self._settled[answer_id] = [*self._settled.pop(answer_id, ()), *looks][-_MOST_LOOKS:]
        if len(self._settled) > _MOST_SETTLED:
            del self._settled[next(iter(self._settled))]

    def _looks(self, candidate: Candidate) -> list[Array]:
        return [*candidate.other_looks, self._features[[candidate.row]]]

    def _new_candidate(self, track: int, view: View) -> Candidate:
        if len(self.all) == len(self._features):
            self._drop_one(spared=view.boxes)
        self.all.append(Candidate(track, len(self.all), view, self.frames))
        return self.by_track.setdefault(track, self.all[-1])

    def _drop_one(self, spared: Collection[int]) -> None:
        """Of a random few, the one that is most like another and least worth a question."""
        count, resnet = len(self.all), self.features["resnet"]
        rows = self._random.choice(count, min(_WEIGHED_FOR_DROPPING, count), replace=False)
        stride = -(-count // _COMPARED_FOR_DROPPING)
        cosines = resnet[rows] @ resnet[::stride].T
        cosines[rows[:, None] == np.arange(0, count, stride)] = 0
        weighed = [self.all[row] for row in rows]
        worth = np.array(
            [c.is_open * (1 + c.relevance) / 4 + 9 * (c.track in spared) for c in weighed]
        )
        dropped, last = weighed[int((cosines.max(axis=1) - worth).argmax())], self.all.pop()
        del self.by_track[dropped.track]
        dropped.nested_with = dropped.other_looks = ()
        if dropped is not last:
            self.all[dropped.row], self._features[dropped.row] = last, self._features[last.row]
            last.row = dropped.row
        self.dropped += 1
        self.revision += 1

    def _held_bytes(self) -> int:
        held = (candidate.view.picture for candidate in self.all)
        return sum({id(jpeg): len(jpeg) for jpeg in held if isinstance(jpeg, bytes)}.values())


def _note_nesting(candidates: Sequence[Candidate], boxes: Array) -> None:
    inside = containment(boxes)
    for row, column in np.argwhere(np.maximum(inside, inside.T) > _NESTED_SHARE).tolist():
        first, second = candidates[row], candidates[column]
        if first.sightings < _STEADY_SIGHTINGS and second not in (first, *first.nested_with):
            first.nested_with += (second,)


def _is_clearer(sighting: Sighting, candidate: Candidate) -> bool:
    """Any whole view beats any that the frame's edge cuts; then the larger one wins."""

    def clarity(box: Box) -> float:
        x1, y1, x2, y2 = normalised(box, candidate.view.size)
        return (min(x1, y1, 1 - x2, 1 - y2) > _EDGE) + (x2 - x1) * (y2 - y1)

    return clarity(sighting.box) >= clarity(candidate.view.boxes[candidate.track])
