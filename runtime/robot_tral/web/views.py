"""What the robot sees, with what it finds there: a camera's newest frame, or one of a recording."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from robot_tral.errors import RobotTralError, SourceError
from robot_tral.finding.results import Result
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.progress import Progress
from robot_tral.records import Shot
from robot_tral.robot import Robot
from robot_tral.sources.feed import STALL_SECONDS, Feed
from robot_tral.sources.frame import Frame, Source

_FRAME_SECONDS = 0.05  # Between the frames that are taken from a camera.
_RESULT_SECONDS = 0.1  # Between results: smooth enough for a person, and light on the robot.
_IDLE_SECONDS = 10  # Without a viewer, after which finding pauses.

Opener = Callable[[Progress], Source]
"""Opens the source from its start."""


class Camera:
    """Shares one camera between teaching and any number of viewers, who never hold it up."""

    def __init__(self, source: Source, robot: Robot, progress: Progress) -> None:
        self.feed = Feed()
        self.problem: str | None = None
        self._source = source
        self._robot = robot
        self._progress = progress
        self._arrived: float | None = None
        self._wanted = ("", 0.0)
        """The task that was last asked for, and when."""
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
        self._wanted = task, time.monotonic()
        newest = self._newest
        return newest[0] if newest and newest[1] == task and newest[2] > since else None

    def close(self) -> None:
        if self._source.interrupt:
            self._source.interrupt()
        for thread in self._threads:
            thread.join()
        self._source.close()

    def _share(self) -> None:
        try:
            for frame in self._source.frames:
                self._arrived = time.monotonic()
                self.feed.offer(partial(_as_named, frame))
                time.sleep(_FRAME_SECONDS)
        except SourceError as error:
            self.problem = str(error)
            self.feed.close(error)
        finally:
            self.feed.close()

    def _is_wanted(self, task: str) -> bool:
        return self._wanted[0] == task and time.monotonic() - self._wanted[1] < _IDLE_SECONDS

    def _find(self) -> None:
        while not self.feed.has_ended:
            if (task := self._wanted[0]) and self._is_wanted(task):
                try:
                    self._follow(task)
                except RobotTralError as error:
                    if not self.feed.has_ended and self.problem != str(error):
                        self.problem = str(error)
                        self._progress.note(self.problem)
            time.sleep(_RESULT_SECONDS)

    def _follow(self, task: str) -> None:
        results = self._robot.find(source=self.feed, task=task, include_rejected=True)
        with closing(results):
            for result in results:
                self.problem = None
                self._newest = result, task, time.monotonic()
                if not self._is_wanted(task):
                    break
                time.sleep(_RESULT_SECONDS)


class Recording:
    """The frames that teaching reads, in any order. Any thread may use it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._frames: list[tuple[str, Path | bytes]] = [(str(path), path) for path in source.files]
        self._is_read = bool(source.files)
        self._lock = threading.Lock()

    @property
    def count(self) -> int | None:
        return len(self._frames) if self._is_read else self._source.count

    def shot(self, index: int) -> tuple[int, Shot]:
        """Return the frame with that index or else the last one, and which index it has."""
        with self._lock:
            while len(self._frames) <= index and not self._is_read:
                if frame := next(self._source.frames, None):
                    self._frames.append((frame.name, frame.stored or to_jpeg(frame.picture)))
                self._is_read = frame is None
        if not self._frames:
            raise SourceError("The recording has no frame that can be read. Copy it again.")
        name, stored = self._frames[index := min(index, len(self._frames) - 1)]
        return index, Shot(name, to_jpeg(read_picture(stored)))  # Just as a question stores it.

    def close(self) -> None:
        self._source.close()


def _as_named(frame: Frame, _: str) -> Frame:
    return frame
