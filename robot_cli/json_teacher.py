"""The dialogue with another program, on standard input and output."""

import sys
from collections.abc import Callable
from contextlib import suppress

from robot_cli.output import emit
from robot_cli.pictures import PictureFiles
from robot_cli.prompt import OutdatedError, interrupted_when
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

    def read(self) -> str | None:
        return sys.stdin.readline() or "q"

    def poll(self) -> None:
        """A line that is sent early is meant for the next question."""


class _SharedPipes(Pipes):
    """Beside the page, which may settle a question first."""

    def __init__(self, files: PictureFiles, teaching: Teaching) -> None:
        super().__init__(files)
        self._teaching = teaching

    def read(self) -> str | None:
        teaching, asked = self._teaching, self._teaching.question
        with suppress(OutdatedError), interrupted_when(lambda: teaching.question is not asked):
            return super().read()
        return None


class JsonTeacher:
    def __init__(self, teaching: Teaching, files: PictureFiles, *, is_shared: bool) -> None:
        self._teaching = teaching
        self._pipes = _SharedPipes(files, teaching) if is_shared else Pipes(files)

    def teach(self) -> None:
        teach(self._teaching, self._pipes)

    def finish(self) -> None:
        emit(event="done", answers=self._teaching.answers, asked=self._teaching.asked)
