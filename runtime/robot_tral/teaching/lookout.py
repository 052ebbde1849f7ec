"""Turn a source's frames into candidates. A camera is watched even while a question waits."""

import math
import threading
import time
from collections.abc import Callable

from robot_tral.arrays import Array
from robot_tral.boxes import normalised
from robot_tral.learning.candidates import Candidate, Candidates, View
from robot_tral.learning.heads import Head
from robot_tral.perception.perceiver import Eye, Sighting
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source

_CURRENT_SECONDS = 3
_DETECTION_SECONDS = 2
_NEW_SECONDS = 15
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.1


class Lookout:
    def __init__(
        self, source: Source, eye: Eye, candidates: Candidates, head: Callable[[], Head]
    ) -> None:
        self.is_live, self.whole_frame = source.is_live, eye.whole_frame
        self.lock = threading.Condition()
        """Hold it to use the candidates or the head."""
        self._source, self._eye, self._candidates, self._head = source, eye, candidates, head
        self._latest: tuple[Frame, list[Sighting], float] | None = None
        self._view: View | None = None
        self._watcher: threading.Thread | None = None
        self._has_ended = False
        self._error: Exception | None = None

    @property
    def is_seeing(self) -> bool:
        """Whether a live source's last frame still shows what is there."""
        if not self.is_live or self._latest is None:
            return False
        return not self._watcher or time.monotonic() - self._latest[2] < _CURRENT_SECONDS

    def read_to_end(self, progress: Progress) -> None:
        count, total = 0, self._source.count
        progress.step("Looking", 0, total)
        for count, frame in enumerate(self._source.frames, 1):
            self._look(frame)
            progress.step("Looking", count, total)
        if count != total:
            progress.step("Looking", count, count)
        if dropped := self._candidates.dropped:
            progress.note(f"The source is too long: {dropped} of its objects were let go.")

    def look_on(self) -> bool:
        """Take a live source's next frame, or wait a moment for one. False once it has ended."""
        if self._source.interrupt is None:
            if frame := next(self._source.frames, None):
                self._look(frame)
            return frame is not None
        if self._watcher is None:
            self._watcher = threading.Thread(target=self._watch, name="lookout", daemon=True)
            self._watcher.start()
        with self.lock:
            self.lock.wait(0 if self._has_ended else _POLL_SECONDS)
            if self._error:
                raise self._error
            return not self._has_ended

    def held_up(self) -> Candidate | None:
        """The object in view that has just appeared, is large, and is near the middle."""
        until = time.monotonic() + (_DETECTION_SECONDS if self._source.interrupt else 0)
        while self.is_live and self.look_on() and time.monotonic() < until:
            pass
        with self.lock:
            if self._latest is None or not self.is_seeing:
                return None
            (frame, sightings, _), by_track = self._latest, self._candidates.by_track

            def prominence(sighting: Sighting) -> tuple[bool, float]:
                x1, y1, x2, y2 = normalised(sighting.box, frame.size)
                candidate, closeness = (
                    by_track[sighting.track],
                    1 - math.hypot(x1 + x2 - 1, y1 + y2 - 1) / 2,
                )
                is_new = candidate.first_frame > 1 and until - candidate.appeared < _NEW_SECONDS
                return is_new, closeness**2 * math.sqrt((x2 - x1) * (y2 - y1))

            held = max((s for s in sightings if s.track in by_track), key=prominence, default=None)
            return by_track[held.track] if held else None

    def best_view(self, candidate: Candidate) -> tuple[View, Array, bool]:
        """The present one if it is in view, or else the clearest; its features; and which it is."""
        if self._latest and self.is_seeing:
            frame, sightings, _ = self._latest
            for sighting in (s for s in sightings if s.track == candidate.track):
                boxes = {other.track: other.box for other in sightings}
                self._view = self._view or self._candidates.view_of(frame, boxes)
                return self._view, sighting.features, True
        is_last = not self.is_live and candidate.view.number == self._candidates.frames
        return candidate.view, self._candidates.features[[candidate.row]], is_last

    def close(self) -> None:
        self._source.close()
        if self._watcher:
            self._watcher.join()

    def _watch(self) -> None:
        try:
            for frame in self._source.frames:
                self._look(frame)
                time.sleep(_WATCH_SECONDS)  # Questions do not need every frame.
        except Exception as error:  # Raised again in the thread that teaches.
            self._error = error
        finally:
            with self.lock:
                self._has_ended = True
                self.lock.notify_all()

    def _look(self, frame: Frame) -> None:
        with self.lock:
            texts, taught = self._head().texts, self._head().taught_boxes
        sightings = self._eye.see(frame, texts, taught)
        with self.lock:
            head = self._head()
            self._candidates.add(frame, sightings, head.example_ids, head.known.features)
            self._latest, self._view = (frame, sightings, time.monotonic()), None
            self.lock.notify_all()
