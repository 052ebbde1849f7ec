"""Detect, track and embed the objects in one camera's frames, doing no work twice."""

import math
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

from robot_tral.boxes import Box
from robot_tral.perception.change import Patch
from robot_tral.perception.detector import Detector, Prompts
from robot_tral.perception.features import Detection
from robot_tral.perception.key_frame import KeyFrame
from robot_tral.perception.models import Models
from robot_tral.perception.motion import Thumbnail
from robot_tral.perception.tracker import Tracker
from robot_tral.sources.frame import Frame


@dataclass(frozen=True)
class ScheduleSettings:
    """When the detector runs in a stream, in seconds. All follow from the promised `max_age`."""

    max_age: float = 1.5  # No result rests on a frame older than this, unless nothing has changed.
    interval: float = 0.95  # Between detections in a changing recording.
    background_interval: float = 0.3  # The same for a camera, which leaves time for the models.
    confirm_interval: float = 0.5  # Between close looks at the objects of a still scene.
    sudden_change: float = 0.5  # If this fraction of the frame is new, it is detected at once.


SCHEDULE = ScheduleSettings()


class Perception(Protocol):
    """A `Pipeline`, or a replay of one."""

    def process(self, frame: Frame, prompts: Prompts, reader: object) -> list[Detection]: ...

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
        self._prompts: dict[object, Prompts] = {}
        self._lock = threading.Lock()

    def process(self, frame: Frame, prompts: Prompts, reader: object = None) -> list[Detection]:
        """Return the objects in `frame`, reusing an earlier detection where that is safe.

        Threads that share a camera each pass their own `reader`. The frame is searched for all
        readers' prompts, so that one detection serves them all.
        """
        thumbnail = Thumbnail(frame.picture)
        with self._lock:
            self._prompts[reader] = prompts
            prompts = reduce(Prompts.__or__, self._prompts.values())
            while True:
                if self._next_key and self._next_key.done():
                    finished, self._next_key = self._next_key, None
                    self._key = finished.result()
                if (reused := self._reuse(frame, thumbnail, prompts)) is not None:
                    return reused
                if self._next_key is None:
                    self._key = self._detect(frame, thumbnail, prompts)
                    return self._key.detections
                wait([self._next_key])  # That newer frame may serve.

    def leave(self, reader: object) -> None:
        """Stop searching for this reader's prompts."""
        with self._lock:
            self._prompts.pop(reader, None)

    def _reuse(
        self, frame: Frame, thumbnail: Thumbnail, prompts: Prompts
    ) -> list[Detection] | None:
        """Return the key frame's objects as they are in `frame`, or None if it must be detected."""
        key = self._key
        if key is None or key.thumbnail.size != thumbnail.size:
            return None
        age = _elapsed(key.confirmed_at, frame.time)
        # A new name or example can bring out a box that was passed over.
        is_still = key.prompts == prompts and key.thumbnail.is_still_in(thumbnail)
        if is_still and (age < SCHEDULE.confirm_interval or key.confirm(frame)):
            return key.reused
        if age >= SCHEDULE.max_age or not self._detector.finds_boxes:
            return None
        shift = key.thumbnail.shift_to(thumbnail)
        if shift is None:
            return None
        if key.thumbnail.unexplained(thumbnail, shift).mean() >= SCHEDULE.sudden_change:
            return None
        if _elapsed(key.time, frame.time) >= self._interval and self._next_key is None:
            if self._worker is None:
                return None
            self._next_key = self._worker.submit(self._detect, frame, thumbnail, prompts)
        return key.follow(thumbnail, shift)

    def _detect(self, frame: Frame, thumbnail: Thumbnail, prompts: Prompts) -> KeyFrame:
        picture = frame.picture
        before = self._key.thumbnail if self._key and self._detector.finds_boxes else None
        shift = before.shift_to(thumbnail) if before and before.size == picture.size else None
        objects = self._detector.detect(picture, prompts)
        tracks = self._tracker.update(objects, None if shift is None else shift * picture.size)
        changed = [row for row, track in enumerate(tracks) if not track.looks_the_same_in(picture)]
        embedded = self._models.extract(self._detector, [(picture, objects.take(changed))])
        patches = [Patch(picture, track.box) for track in tracks]
        for index, row in enumerate(changed):
            tracks[row].features = embedded[[index]]
            tracks[row].patch = patches[row]

        detections = []
        for row, track in enumerate(tracks):
            assert track.features is not None
            features = track.features.copy()
            if row not in changed:
                features["detector"] = track.embedding
                features["detector_state"] = objects.state[row]
            box = Box(*map(int, track.box))
            detections.append(Detection(track.id, box, features, row in changed))
        return KeyFrame(frame.time, thumbnail, prompts, detections, patches)


def _elapsed(earlier: float | None, now: float | None) -> float:
    """Return the seconds between two frames, or infinity if their times say nothing of that."""
    # A clock may stand still, and a second reader of the camera may be a frame behind.
    return math.inf if earlier is None or now is None or earlier == now else abs(now - earlier)
