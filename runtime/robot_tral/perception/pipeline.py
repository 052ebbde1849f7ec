"""Detect, track and embed the objects in one camera's frames, doing no work twice."""

import math
import threading
import time
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, product
from typing import Protocol

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.heap import trim_now_and_then
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Detector
from robot_tral.perception.features import Detection
from robot_tral.perception.key_frame import KeyFrame
from robot_tral.perception.looking import Ahead, AttentionFor, glance, look_ahead, separate_pictures
from robot_tral.perception.models import Models
from robot_tral.perception.motion import Thumbnail
from robot_tral.perception.tracker import Track, Tracker
from robot_tral.sources.frame import Frame, Source


@dataclass(frozen=True)
class ScheduleSettings:
    """When the detector runs in a stream, in seconds. All follow from the promised `max_age`."""

    max_age: float = 1.5  # No result rests on a frame older than this, unless nothing has changed.
    interval: float = 0.95  # Between detections in a changing recording.
    background_interval: float = 0.3  # The same for a camera, which leaves time for the models.
    confirm_interval: float = 0.5  # Between close looks at the objects of a still scene.
    second_look: float = 0.15  # In the place of those three, when a reader has asked for that.
    fresh: float = 0.2  # A frame that has waited longer leaves the background to the next one.
    sudden_change: float = 0.5  # If this fraction of the frame is new, it is detected at once.


SCHEDULE = ScheduleSettings()


class Perception(Protocol):
    """A `Pipeline`, or a replay of one."""

    def process(self, frame: Frame, attention: Attention, reader: object) -> list[Detection]: ...

    def ahead(self, source: Source, attention_for: AttentionFor) -> Generator[Frame, None, None]:
        """Yield the source's frames for `process`, which may have begun on each by then."""

    def has_new_view(self, reader: object) -> bool:
        """Return whether the reader's last detections rest on pixels that its earlier did not."""

    def leave(self, reader: object) -> None: ...


class Pipeline:
    """In a stream the detector runs only now and then, and objects are followed in between."""

    def __init__(self, models: Models, detector: Detector, *, in_background: bool = False) -> None:
        """With `in_background`, one worker thread detects while frames go on being followed."""
        self._models = models
        self._detector = detector
        self._worker = ThreadPoolExecutor(1, "detect") if in_background else None
        self._interval = SCHEDULE.background_interval if in_background else SCHEDULE.interval
        self._tracker = Tracker()
        self._key: KeyFrame | None = None
        self._next_key: Future[KeyFrame] | None = None
        self._attention: dict[object, Attention] = {}
        self._views: dict[object, tuple[object, bool]] = {}
        self._is_hurried = False
        self._fresh_until = 0.0
        self._ahead: Ahead | None = None
        self._lock = threading.Lock()

    def process(self, frame: Frame, attention: Attention, reader: object = None) -> list[Detection]:
        """Return the objects in `frame`, reusing an earlier detection where that is safe.

        Threads that share a camera each pass their own `reader`. The frame is searched for all
        readers' objects, so that one detection serves them all.
        """
        ahead = self._ahead_of(frame)
        thumbnail = (ahead and ahead.thumbnail) or Thumbnail(frame.picture)
        given_at = time.monotonic()
        with self._lock:
            self._fresh_until = given_at + SCHEDULE.fresh
            self._attention[reader] = attention
            attention = reduce(Attention.__or__, self._attention.values())
            detections = self._detections(frame, thumbnail, attention)
            view = self._key and (self._key, self._key.confirmed_at)
            is_new = frame.time is None or view != self._views.get(reader, [None])[0]
            self._views[reader] = view, is_new
            self._is_hurried &= not is_new
        if frame.full_size:  # Only a whole picture is ever read at a reduced size.
            return [replace(each, box=Box(0, 0, *frame.size)) for each in detections]
        return detections

    def ahead(self, source: Source, attention_for: AttentionFor) -> Generator[Frame, None, None]:
        are_separate, frames = separate_pictures(source)
        if not are_separate:
            yield from frames
            return
        is_whole = not self._detector.finds_boxes
        looks = look_ahead(
            self._models, frames, attention_for, whole_frame=is_whole, is_tracked=True
        )
        with closing(looks):
            for self._ahead in chain.from_iterable(looks):
                yield self._ahead.frame

    def has_new_view(self, reader: object) -> bool:
        return self._views[reader][1]

    def look_again(self) -> None:
        """Check the objects sooner than usual, once."""
        self._is_hurried = True

    def leave(self, reader: object) -> None:
        """Stop searching for this reader's objects."""
        with self._lock:
            self._attention.pop(reader, None)
            self._views.pop(reader, None)

    def _ahead_of(self, frame: Frame) -> Ahead | None:
        return self._ahead if self._ahead and self._ahead.frame is frame else None

    def _detections(
        self, frame: Frame, thumbnail: Thumbnail, attention: Attention
    ) -> list[Detection]:
        while True:
            if self._next_key and self._next_key.done():
                finished, self._next_key = self._next_key, None
                self._key = finished.result()
            if (reused := self._reuse(frame, thumbnail, attention)) is not None:
                return reused
            if self._next_key is None:
                self._key = self._detect(frame, thumbnail, attention)
                return self._key.detections
            wait([self._next_key])  # That newer frame may serve.

    def _reuse(
        self, frame: Frame, thumbnail: Thumbnail, attention: Attention
    ) -> list[Detection] | None:
        """Return the key frame's objects as they are in `frame`, or None if it must be detected."""
        key = self._key
        if key is None or key.thumbnail.size != thumbnail.size:
            return None
        age = _elapsed(key.confirmed_at, frame.time)
        soonest = SCHEDULE.second_look if self._is_hurried else math.inf
        # A new name or example can bring out a box that was passed over.
        is_done = key.is_complete and key.attention == attention
        is_still = is_done and key.thumbnail.is_still_in(thumbnail)
        if is_still and (age < min(SCHEDULE.confirm_interval, soonest) or key.confirm(frame)):
            return key.reused
        if age >= SCHEDULE.max_age or not self._detector.finds_boxes:
            return None
        shift = key.thumbnail.shift_to(thumbnail)
        if shift is None:
            return None
        if key.thumbnail.unexplained(thumbnail, shift).mean() >= SCHEDULE.sudden_change:
            return None
        if (
            _elapsed(key.time, frame.time) >= min(self._interval, soonest)
            and self._next_key is None
        ):
            if self._worker is None:
                return None
            if time.monotonic() < self._fresh_until:  # Or its result would be too old on arrival.
                self._next_key = self._worker.submit(self._detect, frame, thumbnail, attention)
        return key.follow(thumbnail, shift)

    def _detect(self, frame: Frame, thumbnail: Thumbnail, attention: Attention) -> KeyFrame:
        trim_now_and_then()
        picture = frame.picture
        before = self._key.thumbnail if self._key and self._detector.finds_boxes else None
        shift = before.shift_to(thumbnail) if before and before.size == picture.size else None
        ahead = self._ahead_of(frame)
        look = ahead.look if ahead and ahead.attention == attention else None
        look = look or glance(self._models, self._detector, picture, attention)
        boxes, features = look.boxes, look.features
        motion = None if shift is None else shift * picture.size
        tracks = self._tracker.update(boxes, features, motion, is_stream=frame.time is not None)
        # Nested boxes trade places between detections, so one that was embedded goes on being so.
        has_history = np.array(
            [bool(each.patch) and frame.time is not None for each in tracks], bool
        )
        is_likely = look.is_likely | (look.is_possible & has_history)
        wanted = attention.to_embed(is_likely).tolist()
        changed = [row for row in wanted if not tracks[row].looks_the_same_in(picture)]
        is_hurried = self._worker and before and not before.is_still_in(thumbnail)
        put_off = self._put_off(changed, tracks, is_likely) if is_hurried else set()
        wanted, changed = ([r for r in rows if r not in put_off] for rows in (wanted, changed))
        left = [row for row in changed if not features["is_embedded"][row]]
        features[left] = self._models.embed(features[left], [(picture, box) for box in boxes[left]])
        for row in changed:
            tracks[row].note_embedded(features[[row]], picture)
        for row, name in product(wanted, (*self._models.embedders, "is_embedded")):
            features[name][row] = tracks[row].features[name][0]
        detections = [
            Detection(track.id, Box(*map(int, track.box)), features[[row]], row in changed)
            for row, track in enumerate(tracks)
        ]
        return KeyFrame(
            frame.time, thumbnail, attention, detections, picture, is_complete=not put_off
        )

    def _put_off(self, changed: list[int], tracks: list[Track], is_likely: Array) -> set[int]:
        """Return the rows whose new view can wait, so that a moving camera's results do not.

        Unlikely boxes that were embedded before take turns in what room one batch has left.
        """
        may_wait = [row for row in changed if tracks[row].patch and not is_likely[row]]
        room = max(self._models.batch - (len(changed) - len(may_wait)), 1)
        return set(sorted(may_wait, key=lambda row: tracks[row].embedded_at)[room:])


def _elapsed(earlier: float | None, now: float | None) -> float:
    """Return the seconds between two frames, or infinity if their times say nothing of that."""
    # A clock may stand still, and a second reader of the camera may be a frame behind.
    return math.inf if earlier is None or now is None or earlier == now else abs(now - earlier)
