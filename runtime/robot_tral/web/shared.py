"""One teaching session that pages, programs and a console all take part in."""

import threading
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from robot_tral.errors import RobotTralError, TaskError
from robot_tral.mapping.store import ObjectMap
from robot_tral.memory_api import Memory
from robot_tral.progress import Progress
from robot_tral.robot import Robot
from robot_tral.sources import SourceLike
from robot_tral.teaching.teaching import Teaching
from robot_tral.web.views import Camera, Opener, Recording

_WAIT_SECONDS = 0.02  # Between looks at whether the open question has been answered.


class WatchedProgress(Progress):
    """Passes everything on, and remembers the unfinished step for the page."""

    def __init__(self, shown: Progress) -> None:
        self.shown = shown
        self.work: tuple[str, int, int | None] | None = None

    def step(self, label: str, done: int, total: int | None) -> None:
        self.work = None if done == total else (label, done, total)
        self.shown.step(label, done, total)

    def inform(self, message: str) -> None:
        self.shown.inform(message)

    def note(self, message: str) -> None:
        self.shown.note(message)


class _Silent(Progress):
    """For a source that is opened again, whose notes have been heard."""

    def note(self, message: str) -> None:
        pass


class SharedSession:
    """Any thread may use it."""

    def __init__(
        self,
        robot: Robot,
        progress: WatchedProgress,
        opener: Opener | None,
        *,
        remembers: bool = False,
        **options: Any,
    ) -> None:
        """`options` are those of `Robot.teach`. With no `opener`, only pictures sent in teach."""
        self.robot = robot
        self.progress = progress
        self.memory = Memory(robot.memory, progress)
        self.object_map = ObjectMap(robot.memory)
        self.remembers = remembers
        self.camera: Camera | None = None
        self.recording: Recording | None = None
        self.teaching: Teaching | None = None
        self.has_console = False
        self.seals = 0
        self.problem: str | None = None
        self._opener = opener
        self._options = options
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        if opener and (source := opener(progress)).is_camera:
            self.camera = Camera(source, robot, progress, remembers=remembers)
        elif opener:
            self.recording = Recording(source)

    @property
    def is_stalled(self) -> bool:
        return self.camera is not None and self.camera.is_stalled

    def source(self) -> SourceLike:
        """Return the source for one more teaching."""
        if self.camera:
            return self.camera.feed
        # The page keeps the usual engines loaded, and a second set would take 0.4 GB more.
        return replace(self._opener(_Silent()), may_read_ahead=False) if self._opener else []

    def attach(self, teaching: Teaching) -> None:
        """Share a teaching whose questions a console iterates over."""
        self.teaching, self.has_console = teaching, True
        if self.camera:
            self.camera.task = teaching.task.text

    def begin(self, task: str, objects: str | Iterable[str] | None) -> None:
        """Teach `task` in place of the present one, which a fault in it leaves as it is."""
        if self.has_console:
            raise TaskError("The console has chosen the task. Change it there, or use `serve`.")
        with self._lock:
            teaching = self.robot.teach(
                task, source=self.source(), objects=objects, **self._options
            )
            self._stop_asking()
            self.teaching, self.problem = teaching, None
            if self.camera:
                self.camera.task = teaching.task.text
            jobs = [self._ask, *[self._survey] * (self.remembers and self.recording is not None)]
            self._threads = [threading.Thread(target=job, args=[teaching]) for job in jobs]
            for thread in self._threads:
                thread.start()

    def current(self) -> Teaching:
        if self.teaching is None:
            raise TaskError("There is no task yet. Choose one first.")
        return self.teaching

    def seal(self) -> None:
        """End what can be undone, after an edit that cannot be."""
        if self.teaching:
            self.teaching.seal()
            self.seals += 1

    def close(self) -> None:
        with self._lock:
            self._stop_asking()
        if view := self.camera or self.recording:
            view.close()
        self.memory.close()

    def _stop_asking(self) -> None:
        if self.teaching and self._threads:
            self.teaching.stop()
            for thread in self._threads:
                thread.join()

    def _survey(self, teaching: Teaching) -> None:
        """Record the recording's objects at the first question, and with the answers at the end."""
        surveyed_with = None
        for is_first in (True, False):
            while not (
                teaching.has_ended or teaching.was_stopped or (is_first and teaching.question)
            ):
                time.sleep(_WAIT_SECONDS)
            try:
                if not teaching.was_stopped and surveyed_with != teaching.answers:
                    surveyed_with, task = teaching.answers, teaching.task.text
                    results = self.robot.find(source=self.source(), task=task, remember=True)
                    with closing(results):
                        any(teaching.was_stopped for _ in results)  # Reading them records them.
            except RobotTralError as error:
                self.progress.note(f"Nothing is remembered for now. {error}")

    def _ask(self, teaching: Teaching) -> None:
        try:
            for _ in teaching:
                while teaching.question and not teaching.was_stopped:
                    time.sleep(_WAIT_SECONDS)
        except RobotTralError as error:
            self.problem = str(error)
            self.progress.note(self.problem)
