"""Teach one requested task after another. Each new request ends the one before."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

import msgspec

from robot_tral.dialogue import teach
from robot_tral.errors import RobotTralError, StorageError
from robot_tral.ros.channel import Listener, Topics
from robot_tral.tasks.names import checked_task
from robot_tral.teaching.teaching import Teaching


class Request(msgspec.Struct):
    task: str
    objects: str | list[str] | None = None
    budget: int | None = None

    @classmethod
    def of(cls, task: str, objects: str | list[str] | None, budget: int) -> "Request":
        """ROS has no None, so it gives no objects as empty, and no budget as -1."""
        return cls(task, objects or None, None if budget == -1 else budget)


class Lessons:
    """One thread calls `serve`, and any may call the rest."""

    def __init__(
        self,
        topics: Topics,
        begin: Callable[[Request], Teaching],
        report: Callable[[RobotTralError], None],
    ) -> None:
        self._teaching: Teaching | None = None
        self._topics = topics
        self._begin = begin
        self._report = report
        self._requests: queue.Queue[tuple[Request, Listener]] = queue.Queue()
        self._wanted: Listener | None = None
        """That of the last request, unless it has been cancelled."""
        self._is_over = threading.Event()

    def request(self, request: Request, listener: Listener | None = None) -> None:
        checked_task(request.task)
        self._wanted = listener = listener or Listener()
        self._interrupt()
        self._requests.put((request, listener))

    def cancel(self, listener: Listener) -> None:
        if listener is self._wanted:
            self._wanted = None
            self._interrupt()

    def close(self) -> None:
        self._is_over.set()
        self._wanted = None
        self._interrupt()

    def serve(self, first: Teaching | None) -> None:
        """Run until `close`. A fault, such as a full disk, ends only that request."""
        if first:
            self._teach(first)
        while not self._is_over.is_set():
            self._topics.refuse_early_lines()
            with suppress(queue.Empty):
                request, listener = self._requests.get(timeout=0.1)
                self._topics.listener = listener
                fault = self._serve(request, listener)
                self._topics.listener = Listener()
                is_replaced = listener is not self._wanted
                listener.end(fault or ("Another task took its place." if is_replaced else None))

    def _serve(self, request: Request, listener: Listener) -> str | None:
        """Return the fault that ended it, if there was one."""
        self._topics.is_interrupted.clear()
        try:
            self._teaching = teaching = self._begin(request)
        except RobotTralError as error:
            self._report(error)
            return str(error)
        if listener is not self._wanted:
            self._interrupt()
        return self._teach(teaching)

    def _teach(self, teaching: Teaching) -> str | None:
        self._teaching, fault = teaching, None
        try:
            teach(teaching, self._topics)
        except StorageError as error:
            self._report(error)
            fault = str(error)
        self._topics.emit(event="done", answers=teaching.answers, asked=teaching.asked)
        return fault

    def _interrupt(self) -> None:
        self._topics.is_interrupted.set()
        if self._teaching:
            self._teaching.stop()
