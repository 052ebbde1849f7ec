"""Pass frames between threads. A slow reader gets the newest frame, and misses the others."""

import threading
import time as clock
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from robot_tral.arrays import Array
from robot_tral.depth import Depth, checked_depth
from robot_tral.errors import SourceError
from robot_tral.imaging import PictureLike, as_picture
from robot_tral.pose import Pose, checked_pose
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source

STALL_SECONDS = 1.5  # The age of a stale frame. By judgement, to allow for one frame a second.


@dataclass(frozen=True)
class _Offer:
    number: int
    arrived: float  # Seconds on the monotonic clock.
    make: Callable[[str], Frame]  # Converts the frame, given its name. Most are never converted.


class Feed:
    """Frames that your own code pushes, from any thread. Give it as `source`."""

    def __init__(self, name: str = "frame") -> None:
        self.name = name
        self._changed = threading.Condition()
        self._newest: _Offer | None = None
        self._error: SourceError | None = None
        self.has_ended = False

    def push(
        self,
        frame: PictureLike,
        *,
        time: float | None = None,
        depth: Depth | None = None,
        pose: Pose | Array | None = None,
    ) -> None:
        """Copy in a frame, so that its buffer may be reused. `time` is in seconds, or else now.

        `pose` places the camera for the object map. It may also be a 4x4 matrix.
        """
        picture = as_picture(frame)
        captured = clock.time() if time is None else time
        if depth := checked_depth(depth, picture.size):
            depth = replace(depth, values=depth.values.copy())
        placed = checked_pose(pose)
        self.offer(lambda name: Frame(name, picture, time=captured, depth=depth, pose=placed))

    def offer(self, make: Callable[[str], Frame]) -> None:
        with self._changed:
            number = self._newest.number + 1 if self._newest else 0
            self._newest = _Offer(number, clock.monotonic(), make)
            self._changed.notify_all()

    def close(self, error: SourceError | None = None) -> None:
        """End the feed. Its readers stop after the last frame, or raise `error`."""
        with self._changed:
            self.has_ended = True
            self._error = self._error or error
            self._changed.notify_all()

    def __enter__(self) -> "Feed":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def source(self) -> Source:
        """Return a new reader of this feed. Each reader counts its own dropped frames."""
        is_interrupted = threading.Event()

        def interrupt() -> None:
            with self._changed:
                is_interrupted.set()
                self._changed.notify_all()

        frames = self._frames(is_interrupted, clock.monotonic())
        return Source(frames, is_live=True, interrupt=interrupt, camera=self)

    def _frames(
        self, is_interrupted: threading.Event, opened: float
    ) -> Generator[Frame, None, None]:
        last = None
        dropped = 0
        while offer := self._next(last, is_interrupted):
            dropped += offer.number - last.number - 1 if last else 0
            # Loading the models must not make the one frame that was just pushed too old.
            age = (clock.monotonic() if last else opened) - offer.arrived
            last = offer
            if (age < STALL_SECONDS or self.has_ended) and (frame := self._take(offer)):
                yield replace(frame, dropped=dropped)
            else:
                dropped += 1

    def _next(self, last: _Offer | None, is_interrupted: threading.Event) -> _Offer | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._newest is not last or self.has_ended or is_interrupted.is_set()
            )
            if self._error and not is_interrupted.is_set():
                raise self._error
            return None if is_interrupted.is_set() or self._newest is last else self._newest

    def _take(self, offer: _Offer) -> Frame | None:
        return offer.make(f"{self.name}#{offer.number}")


class WatchedFeed(Feed):
    """A camera's feed. It reports when frames stop, and skips any that cannot be read."""

    def __init__(self, name: str, progress: Progress) -> None:
        super().__init__(name)
        self._progress = progress
        self._is_down = False
        self._last_fault = ""

    @property
    def has_started(self) -> bool:
        return self._newest is not None

    def offer(self, make: Callable[[str], Frame]) -> None:
        if not self.has_started:
            threading.Thread(target=self._watch, name=f"watch {self.name}", daemon=True).start()
        super().offer(make)
        if self._is_down:
            self._is_down = False
            self._progress.note(f"{self.name} is back.")

    def report_down(self, cause: str) -> None:
        with self._changed:
            if self._is_down or self.has_ended:
                return
            self._is_down = True
        self._progress.note(f"{self.name} has stalled ({cause}). Waiting for it to come back.")

    def _watch(self) -> None:
        while not self.has_ended:
            clock.sleep(0.1)
            if self._newest and clock.monotonic() - self._newest.arrived > STALL_SECONDS:
                self.report_down(f"no frame for {STALL_SECONDS} s")

    def _take(self, offer: _Offer) -> Frame | None:
        if clock.monotonic() - offer.arrived > STALL_SECONDS and not self.has_ended:
            return None
        try:
            return super()._take(offer)
        except SourceError as error:
            if str(error) != self._last_fault:
                self._progress.note(f"Skipped: {error}")
            self._last_fault = str(error)
            return None
