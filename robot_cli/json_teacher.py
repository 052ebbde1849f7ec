"""The dialogue with another program, on standard input and output."""

import sys

from robot_cli.output import emit
from robot_cli.pictures import PictureFiles
from robot_tral import Question, Teaching
from robot_tral.teaching.dialogue import converse


class Pipes:
    def __init__(self, files: PictureFiles) -> None:
        self._files = files

    def emit(self, **event: object) -> None:
        emit(**event)

    def present(self, question: Question) -> dict[str, object]:
        return {"picture": str(self._files.save(question))}

    def read(self) -> str:
        return sys.stdin.readline() or "q"

    def poll(self) -> None:
        """A line that is sent early is meant for the next question."""


class JsonTeacher:
    def __init__(self, teaching: Teaching, files: PictureFiles) -> None:
        self._teaching, self._pipes = teaching, Pipes(files)

    def teach(self) -> None:
        converse(self._teaching, self._pipes)

    def finish(self) -> None:
        emit(event="done", answers=self._teaching.answers, asked=self._teaching.asked)
