"""The dialogue with another program: events out, one answer a line in. `--json` and ROS use it."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Protocol

from robot_tral.errors import AnswerError
from robot_tral.questions.answers import Reply
from robot_tral.questions.question import Question
from robot_tral.teaching.commands import obey
from robot_tral.teaching.teaching import Outcome, Teaching


class Channel(Protocol):
    def emit(self, **event: object) -> None: ...

    def present(self, question: Question) -> dict[str, object]:
        """Make the question's picture available. Returns what to add to its event."""

    def read(self) -> str:
        """Wait for a line. At the end of input, "q"."""

    def poll(self) -> str | None:
        """A line that came while no question was open."""


def converse(teaching: Teaching, channel: Channel) -> None:
    def answer(line: str) -> Outcome | None:
        if (obeyed := obey(teaching, line)) is None:
            return teaching.answer(line)
        if obeyed.outcome:
            _announce(obeyed.outcome, channel)
        else:
            _announce_plan(teaching, channel)
        return None

    def take_unasked() -> None:
        if (line := channel.poll()) is not None:
            try:
                answer(line)
            except AnswerError as error:
                channel.emit(event="error", message=str(error))

    _announce_plan(teaching, channel)
    teaching.while_waiting = take_unasked
    for question in teaching:
        ask(question, answer, channel)
    channel.emit(event="report", **asdict(teaching.report()))


def ask(
    question: Question, answer: Callable[[str], Outcome | None], channel: Channel, **extra: object
) -> None:
    """Repeat the question until `answer` returns an outcome."""
    extra |= channel.present(question)
    while True:
        channel.emit(
            event="question",
            kind=question.kind,
            number=question.number,
            budget=question.budget,
            text=question.text,
            frame=question.frame,
            box=question.box,
            guess=question.guess,
            confidence=round(question.confidence, 4),
            in_view=question.in_view,
            others=[mark._asdict() for mark in question.others],
            **extra,
        )
        try:
            if outcome := answer(channel.read()):
                return _announce(outcome, channel)
        except AnswerError as error:
            channel.emit(event="error", message=str(error))


def _announce(outcome: Outcome, channel: Channel) -> None:
    if outcome.reply is Reply.UNDO or outcome.example:
        channel.emit(
            event="undone" if outcome.reply is Reply.UNDO else "saved", answers=outcome.answers
        )


def _announce_plan(teaching: Teaching, channel: Channel) -> None:
    channel.emit(event="plan", task=teaching.task.text, objects=teaching.task.objects)
