"""The objects that could be asked about: one candidate for each physical object."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box, normalised
from robot_tral.imaging import to_jpeg
from robot_tral.perception.features import Detection, concatenate
from robot_tral.perception.nms import clear_objects, nested_pairs
from robot_tral.perception.reid import is_same_view, reid_margin
from robot_tral.records import Example
from robot_tral.sources.frame import Frame, Source


@dataclass(frozen=True)
class PoolSettings:
    """The limits bound memory and time. The rest was set by trial on the tabletop sequences."""

    finite_capacity: int = 100_000  # Candidates from a folder or recording.
    live_capacity: int = 2_000  # Candidates from a live source.
    max_jpeg_bytes: int = 200_000_000  # Of frames that cannot be read again.
    max_views: int = 8  # Feature rows kept for re-identifying one object.
    max_closed: int = 200  # Answers whose objects are re-identified after they were dropped.
    reid_shortlist: int = 50  # Nearest candidates that are compared with an answered one.
    history_frames: int = 1024  # For which it is known which objects were seen together.
    drop_sample: int = 32  # Random candidates among which one is dropped from a full pool.
    drop_references: int = 2000  # Candidates that those are compared with.
    steady_detections: int = 5  # A candidate with this many is no flicker.
    edge: float = 0.01  # A box within this fraction of the frame's edge is cut off.
    current_seconds: float = 3  # For which a camera's last frame shows what is there now.


POOL = PoolSettings()


@dataclass(frozen=True, slots=True)
class View:
    """A frame, kept so that a question can show it."""

    frame: str
    picture: Path | bytes
    boxes: dict[int, Box]
    """Of every object in the frame, by track."""
    size: tuple[int, int]
    number: int
    """Counts the frames from 1."""


@dataclass(eq=False, slots=True)
class Candidate:
    track: int
    row: int
    """Its index in the pool's features."""
    view: View
    """The clearest so far."""
    detections: int = 0
    last_frame: int = 0
    seen_in: int = 0
    """A bit for each frame, going back from the last that it was seen in."""
    other_features: tuple[Array, ...] = ()
    differing_view: tuple[View, Array] | None = None
    """The last view that differed from the clearest, and its features. It may show a swap."""
    nested_with: tuple["Candidate", ...] = ()
    closed_by: str | None = None
    """The id of the answer or skip that settled it."""
    was_asked_again: bool = False
    is_clear: bool = False
    """Whether it has ever been plainly an object, and no part or group of others."""
    relevance: float = 1
    """The last probability that it is one of the task's objects."""

    def note_seen(self, frame: int) -> None:
        gap = min(frame - self.last_frame, POOL.history_frames)
        self.seen_in = (self.seen_in << gap | 1) % (1 << POOL.history_frames)
        self.detections += 1
        self.last_frame = frame

    def was_beside(self, other: "Candidate") -> bool:
        """Return whether both were seen at once and apart, which makes them two objects."""
        earlier, later = sorted((self, other), key=lambda candidate: candidate.last_frame)
        together = later.seen_in >> (later.last_frame - earlier.last_frame) & earlier.seen_in
        return bool(together) and self not in other.nested_with and other not in self.nested_with

    @property
    def flickers(self) -> bool:
        """Whether it comes and goes within a steady box, or around one, as parts and groups do."""
        if not self.nested_with or self.detections >= POOL.steady_detections:
            return False
        return any(other.detections > 2 * self.detections for other in self.nested_with)

    @property
    def is_open(self) -> bool:
        return self.closed_by is None and not self.flickers


class CandidatePool:
    def __init__(self, feature_type: np.dtype[Any], source: Source) -> None:
        self.is_live = source.is_live
        self.by_track: dict[int, Candidate] = {}
        self.all: list[Candidate] = []
        self.latest: tuple[Frame, Sequence[Detection]] | None = None
        self.dropped = 0
        self.revision = 0
        """Rises whenever a candidate's features change."""
        capacity = POOL.live_capacity if source.is_live else POOL.finite_capacity
        self._features = np.zeros(capacity, feature_type)  # Untouched pages cost no memory.
        self._lifetime = POOL.current_seconds if source.is_camera else math.inf
        self._current_until = 0.0
        self._frames = 0
        self._view: View | None = None
        self._closed: dict[str, list[Array]] = {}
        self._random = np.random.default_rng(0)
        self._answers_checked = 0
        self._nested = (0, np.zeros((0, 2), int))

    @property
    def features(self) -> Array:
        return self._features[: len(self.all)]

    @property
    def is_current(self) -> bool:
        """Whether the source is live, and its last frame still shows what is there."""
        return self.is_live and time.monotonic() < self._current_until

    def add(
        self,
        frame: Frame,
        detections: Sequence[Detection],
        examples: Sequence[Example],
        answered: Array,
    ) -> None:
        """Add a frame, and close what re-identifies with `answered`, the `examples`' features."""
        self._frames += 1
        self.latest = frame, detections
        self._view = None
        self._current_until = time.monotonic() + self._lifetime
        revision = self.revision
        in_view = [self._update(detection) for detection in detections]
        boxes = np.reshape([detection.box for detection in detections], (-1, 4))
        if len(in_view) > 1 and min(c.detections for c in in_view) < POOL.steady_detections:
            _note_nesting(in_view, boxes)
        has_news = revision != self.revision or any(each.is_new_view for each in detections)
        if has_news:
            objectness = np.array([each.features["objectness"][0] for each in detections])
            for row in np.flatnonzero(clear_objects(boxes, objectness)):
                in_view[row].is_clear = True
        if detections and (has_news or len(examples) != self._answers_checked):
            self._answers_checked = len(examples)
            self._close_known(in_view, detections, [each.id for each in examples], answered)
        while self._view and frame.stored is None and self._jpeg_bytes() > POOL.max_jpeg_bytes:
            self._drop_one(spared=())

    def best_view(self, candidate: Candidate) -> tuple[View, Array, bool]:
        """Return a view of the candidate, its row of features there, and whether it is the latest.

        That is the live view if it shows the candidate, and otherwise the clearest one.
        """
        for detection in self.latest[1] if self.latest and self.is_current else ():
            if detection.track == candidate.track:
                return self._latest_view(), detection.features, True
        is_latest = not self.is_live and candidate.view.number == self._frames
        return candidate.view, self._features[[candidate.row]], is_latest

    def nested_pairs(self) -> Array:
        """Return the (pairs, 2) rows of candidates that are nested in the first's clearest view."""
        if self._nested[0] != self.revision:
            pairs = [
                (candidate.row, other.row)
                for candidate in self.all
                for other in candidate.nested_with
                if other.track in candidate.view.boxes and other.track in self.by_track
            ]
            self._nested = self.revision, np.array(pairs, int).reshape(-1, 2)
        return self._nested[1]

    def all_features(self, candidate: Candidate) -> list[Array]:
        """Return the candidate's rows from its recent views, and last from its clearest."""
        return [*candidate.other_features, self._features[[candidate.row]]]

    def find(self, features: Array) -> Candidate | None:
        """Return the open candidate that one row of features re-identifies with best."""
        rows = [row for row in self._shortlist(features) if not self.all[row].closed_by]
        margins = reid_margin(self._features[rows], features)[:, 0]
        return self.all[rows[margins.argmax()]] if (margins > 0).any() else None

    def close(self, asked: Candidate, answer_id: str) -> None:
        """Close `asked`, and the same object wherever it was lost from view and found again."""
        asked.closed_by = answer_id
        rows = self.all_features(asked)
        self._remember_closed(answer_id, rows)
        for row in self._shortlist(rows[-1]):
            other = self.all[row]
            if other.closed_by or other.was_beside(asked):
                continue
            if reid_margin(concatenate(self.all_features(other)), concatenate(rows)).max() > 0:
                other.closed_by = answer_id

    def reopen(self, answer_id: str) -> list[Candidate]:
        """Open and return the candidates that this answer closed."""
        self._closed.pop(answer_id, None)
        reopened = [candidate for candidate in self.all if candidate.closed_by == answer_id]
        for candidate in reopened:
            candidate.closed_by = None
        return reopened

    def use_differing_view(self, candidate: Candidate) -> None:
        """Make the candidate's differing view the one that it is asked about in."""
        if candidate.differing_view:
            candidate.view, self._features[[candidate.row]] = candidate.differing_view
            candidate.differing_view = None
            self.revision += 1

    def _shortlist(self, features: Array) -> Array:
        """Return the rows of the candidates that are nearest to one row of features."""
        return np.argsort(-(self.features["resnet"] @ features["resnet"][0]))[: POOL.reid_shortlist]

    def _update(self, detection: Detection) -> Candidate:
        """Return the detection's candidate, made or updated."""
        candidate = self.by_track.get(detection.track)
        if candidate is None:
            candidate = self._new_candidate(detection)
        elif detection.is_new_view:
            held = self._features[[candidate.row]]
            differs = not is_same_view(held, detection.features).item()
            is_clearer = _is_clearer(detection, candidate)
            spare = held if is_clearer else detection.features
            candidate.other_features = (*candidate.other_features[1 - POOL.max_views :], spare)
            if differs:
                candidate.differing_view = (
                    candidate.view if is_clearer else self._latest_view(),
                    spare,
                )
            if is_clearer:
                candidate.view = self._latest_view()
                self._features[candidate.row] = detection.features[0]
            self.revision += is_clearer or differs
            if candidate.closed_by:
                self._remember_closed(candidate.closed_by, [detection.features])
        candidate.note_seen(self._frames)
        return candidate

    def _latest_view(self) -> View:
        if self._view is None:
            assert self.latest is not None
            frame, detections = self.latest
            boxes = {detection.track: detection.box for detection in detections}
            picture = frame.stored or to_jpeg(frame.picture)
            self._view = View(frame.name, picture, boxes, frame.size, self._frames)
        return self._view

    def _close_known(
        self,
        in_view: Sequence[Candidate],
        detections: Sequence[Detection],
        answer_ids: Sequence[str],
        answered: Array,
    ) -> None:
        features = concatenate([detection.features for detection in detections])
        closed_ids = [key for key, rows in self._closed.items() for _ in rows]
        closed = concatenate([features[:0], *(r for rows in self._closed.values() for r in rows)])
        best: dict[str, tuple[float, int]] = {}
        for ids, known in ((answer_ids, answered), (closed_ids, closed)):
            margins = reid_margin(features, known)
            for row, column in np.argwhere(margins > 0).tolist():
                best[ids[column]] = max(best.get(ids[column], (0, 0)), (margins[row, column], row))
        # Two look-alikes side by side are two objects, so an answer closes only the closer.
        for key, (_, row) in best.items():
            in_view[row].closed_by = in_view[row].closed_by or key

    def _remember_closed(self, answer_id: str, rows: list[Array]) -> None:
        """Keep an answered object's features, so that it is known again after it was dropped."""
        self._closed[answer_id] = [*self._closed.pop(answer_id, ()), *rows][-POOL.max_views :]
        if len(self._closed) > POOL.max_closed:
            del self._closed[next(iter(self._closed))]

    def _new_candidate(self, detection: Detection) -> Candidate:
        view = self._latest_view()
        if len(self.all) == len(self._features):
            self._drop_one(spared=view.boxes)
        candidate = Candidate(detection.track, len(self.all), view)
        self._features[candidate.row] = detection.features[0]
        self.all.append(candidate)
        self.by_track[candidate.track] = candidate
        self.revision += 1
        return candidate

    def _drop_one(self, spared: Collection[int]) -> None:
        """Drop, of a random few, the candidate that is most like another and least worth asking."""
        count = len(self.all)
        resnet = self.features["resnet"]
        rows = self._random.choice(count, min(POOL.drop_sample, count), replace=False)
        stride = math.ceil(count / POOL.drop_references)
        cosines = resnet[rows] @ resnet[::stride].T
        cosines[rows[:, None] == np.arange(0, count, stride)] = 0
        sample = [self.all[row] for row in rows]
        worth = [c.is_open * (1 + c.relevance) / 4 + 9 * (c.track in spared) for c in sample]
        dropped = sample[int((cosines.max(axis=1) - worth).argmax())]
        del self.by_track[dropped.track]
        dropped.nested_with = dropped.other_features = ()
        if (last := self.all.pop()) is not dropped:
            self._features[dropped.row] = self._features[last.row]
            self.all[dropped.row] = last
            last.row = dropped.row
        self.dropped += 1
        self.revision += 1

    def _jpeg_bytes(self) -> int:
        views = [
            *(c.view for c in self.all),
            *(c.differing_view[0] for c in self.all if c.differing_view),
        ]
        return sum(
            {v.number: len(v.picture) for v in views if isinstance(v.picture, bytes)}.values()
        )


def _note_nesting(candidates: Sequence[Candidate], boxes: Array) -> None:
    for row, column in np.argwhere(nested_pairs(boxes)).tolist():
        first, second = candidates[row], candidates[column]
        if first.detections < POOL.steady_detections and second not in (first, *first.nested_with):
            first.nested_with += (second,)


def _is_clearer(detection: Detection, candidate: Candidate) -> bool:
    """Return whether the new view is better: whole rather than cut off, and then larger."""

    def clarity(box: Box) -> float:
        x1, y1, x2, y2 = normalised(box, candidate.view.size)
        return (min(x1, y1, 1 - x2, 1 - y2) > POOL.edge) + (x2 - x1) * (y2 - y1)

    return clarity(detection.box) >= clarity(candidate.view.boxes[candidate.track])
