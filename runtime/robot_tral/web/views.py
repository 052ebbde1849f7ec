"""What the robot sees, with what it finds there: a camera's newest frame, or one of a recording."""

import io
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from robot_tral.depth import Depth
from robot_tral.errors import RobotTralError, SourceError
from robot_tral.finding.results import Result
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.progress import Progress
from robot_tral.robot import Robot
from robot_tral.sources.feed import STALL_SECONDS, Feed
from robot_tral.sources.frame import Frame, Source

_FRAME_SECONDS = 1 / 16  # Between the frames that are taken: smooth, and light on the robot.
_POLL_SECONDS = 0.1  # Between looks at whether finding is wanted.
_IDLE_SECONDS = 10  # Without a viewer, after which finding pauses.

Opener = Callable[[Progress], Source]
"""Opens the source from its start."""


class Camera:
    """Shares one camera between teaching and any number of viewers, who never hold it up."""

    def __init__(
        self, source: Source, robot: Robot, progress: Progress, *, remembers: bool
    ) -> None:
        """If it `remembers`, finding goes on without a viewer, for the object map."""
        self.feed = Feed()
        self.task = ""
        self.problem: str | None = None
        self._source = source
        self._robot = robot
        self._progress = progress
        self._arrived: float | None = None
        self._remembers = remembers
        self._viewed_at = -math.inf
        self._newest: tuple[Result, str, float] | None = None
        self._threads = [
            threading.Thread(target=work, name=name, daemon=True)
            for name, work in (("share camera", self._share), ("view", self._find))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def is_stalled(self) -> bool:
        return self._arrived is not None and time.monotonic() - self._arrived > STALL_SECONDS

    def result(self, task: str, since: float) -> Result | None:
        """Return the newest result, if it is for `task` and came after the monotonic time `since`.

        It never waits. Finding goes on for as long as somebody calls this.
        """
        self._viewed_at = time.monotonic()
        newest = self._newest
        return newest[0] if newest and newest[1] == task and newest[2] > since else None

    def close(self) -> None:
        if self._source.interrupt:
            self._source.interrupt()
        for thread in self._threads:
            thread.join()
        self._source.close()

    def _share(self) -> None:
        due = 0.0
        try:
            for frame in self._source.frames:
                self._arrived = time.monotonic()
                self.feed.offer(partial(_as_named, frame))
                due = max(due + _FRAME_SECONDS, self._arrived)
                time.sleep(due - self._arrived)
        except SourceError as error:
            self.problem = str(error)
            self.feed.close(error)
        finally:
            self.feed.close()

    def _is_wanted(self, task: str) -> bool:
        is_viewed = time.monotonic() - self._viewed_at < _IDLE_SECONDS
        return self.task == task and (is_viewed or self._remembers)

    def _find(self) -> None:
        while not self.feed.has_ended:
            if (task := self.task) and self._is_wanted(task):
                try:
                    self._follow(task)
                except RobotTralError as error:
                    if not self.feed.has_ended and self.problem != str(error):
                        self.problem = str(error)
                        self._progress.note(self.problem)
            time.sleep(_POLL_SECONDS)

    def _follow(self, task: str) -> None:
        results = self._robot.find(
            source=self.feed, task=task, include_rejected=True, remember=self._remembers
        )
        with closing(results):
            for result in results:
                self.problem = None
                self._newest = result, task, time.monotonic()
                if not self._is_wanted(task):
                    break


@dataclass(frozen=True)
class _Kept:
    """A recording's frame, small enough that hundreds can be held."""

    name: str
    stored: Path | bytes
    rotation: int = 0
    time: float | None = None
    depth: Depth | None = None
    """Its values are in `packed`."""
    packed: bytes = b""

    @classmethod
    def of(cls, frame: Frame) -> "_Kept":
        kept = cls(frame.name, frame.stored or to_jpeg(frame.picture), frame.rotation, frame.time)
        if frame.depth is None:
            return kept
        np.savez_compressed(buffer := io.BytesIO(), values=frame.depth.values)
        emptied = replace(frame.depth, values=np.zeros((1, 1)))
        return replace(kept, depth=emptied, packed=buffer.getvalue())

    def frame(self) -> Frame:
        depth = self.depth and replace(
            self.depth, values=np.load(io.BytesIO(self.packed))["values"]
        )
        return Frame(
            self.name,
            read_picture(self.stored),
            time=self.time,
            depth=depth,
            rotation=self.rotation,
        )


class Recording:
    """The frames that teaching reads, in any order. Any thread may use it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._frames = [_Kept(str(path), path) for path in source.files]
        self._is_read = bool(source.files)
        self._lock = threading.Lock()

    @property
    def count(self) -> int | None:
        return len(self._frames) if self._is_read else self._source.count

    def frame(self, index: int) -> tuple[int, Frame]:
        """Return the frame with that index or else the last one, and which index it has."""
        with self._lock:
            while len(self._frames) <= index and not self._is_read:
                if frame := next(self._source.frames, None):
                    self._frames.append(_Kept.of(frame))
                self._is_read = frame is None
        if not self._frames:
            raise SourceError("The recording has no frame that can be read. Copy it again.")
        index = min(index, len(self._frames) - 1)
        return index, self._frames[index].frame()

    def close(self) -> None:
        self._source.close()


def _as_named(frame: Frame, _: str) -> Frame:
    return frame
