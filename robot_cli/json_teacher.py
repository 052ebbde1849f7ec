"""The dialogue with another program, on standard input and output."""

import sys
from collections.abc import Callable

from robot_cli.output import emit
from robot_cli.pictures import PictureFiles
from robot_tral import Question, Teaching
from robot_tral.dialogue import teach


class Pipes:
    def __init__(self, files: PictureFiles, extra: Callable[[], dict[str, object]] = dict) -> None:
        """`extra` gives more keys for each question's event."""
        self._files = files
        self._extra = extra

    def emit(self, **event: object) -> None:
        emit(**event)

    def present(self, question: Question) -> dict[str, object]:
        return {**self._extra(), "picture": str(self._files.save(question))}

    def read(self) -> str:
        return sys.stdin.readline() or "q"

    def poll(self) -> None:
        """A line that is sent early is meant for the next question."""


class JsonTeacher:
    def __init__(self, teaching: Teaching, files: PictureFiles) -> None:
        self._teaching = teaching
        self._pipes = Pipes(files)

    def teach(self) -> None:
        teach(self._teaching, self._pipes)

    def finish(self) -> None:
        emit(event="done", answers=self._teaching.answers, asked=self._teaching.asked)
