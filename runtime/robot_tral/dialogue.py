"""The dialogue with another program: events out, one line in. `--json` and ROS use it."""

from dataclasses import asdict
from typing import Protocol

import msgspec

from robot_tral.errors import AnswerError
from robot_tral.questions.answers import Reply
from robot_tral.questions.question import Question
from robot_tral.records import ClassScope, Task
from robot_tral.teaching.commands import Outcome
from robot_tral.teaching.conversation import Conversation
from robot_tral.teaching.teaching import Teaching

_QUESTION_KEYS = ("id", "kind", "number", "budget", "text", "frame", "box", "guess", "in_view")


class Channel(Protocol):
    def emit(self, **event: object) -> None: ...

    def present(self, question: Question) -> dict[str, object]:
        """Make the question's picture available, and return what to add to its event."""

    def read(self) -> str | None:
        """Return the next line: "q" at the end of input, or None if it is no longer awaited."""

    def poll(self) -> str | None:
        """Return a line that came while no question was open, if there is one."""


class _Addressed(msgspec.Struct):
    question: str
    answer: str


def teach(teaching: Teaching, channel: Channel) -> None:
    """Announce the plan, ask all questions, and report."""
    plan = asdict(teaching.plan) if teaching.plan and teaching.plan.notes else {}
    reading = {key: plan[key] for key in ("corrections", "follows") if plan.get(key)}
    _announce_task(teaching.task, teaching, channel, **reading)
    converse(teaching, channel)
    channel.emit(event="report", **asdict(teaching.report()))


def converse(conversation: Conversation, channel: Channel) -> None:
    """Ask all questions. Each is sent again after an error or a command."""

    def take(line: str | None) -> None:
        try:
            for event in conversation.say(*_unwrap(line)) if line is not None else ():
                _announce(event, conversation, channel)
        except AnswerError as error:
            channel.emit(event="error", message=str(error))

    conversation.while_waiting = lambda: take(channel.poll())
    for _ in conversation:
        presented = None
        while question := conversation.question:
            if question is not presented:
                extra = channel.present(presented := question)
            channel.emit(
                event="question",
                **{key: getattr(question, key) for key in _QUESTION_KEYS},
                confidence=round(question.confidence, 4),
                others=[mark._asdict() for mark in question.others],
                **extra,
            )
            take(channel.read())


def _unwrap(line: str) -> tuple[str, str | None]:
    """Return the line's text, and the id of the question that it names, if it is JSON."""
    if not line.lstrip().startswith("{"):
        return line, None
    try:
        addressed = msgspec.json.decode(line, type=_Addressed)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise AnswerError(
            f'That line cannot be read ({error}). Send {{"question": ID, "answer": "y"}}.'
        ) from error
    return addressed.answer, addressed.question


def _announce(event: object, conversation: Conversation, channel: Channel) -> None:
    if isinstance(event, ClassScope) and isinstance(conversation, Teaching):
        event = conversation.task
    if isinstance(event, Task):
        _announce_task(event, conversation, channel)
    elif isinstance(event, Outcome) and event.reply is Reply.UNDO:
        channel.emit(event="undone", answers=event.answers)
    elif isinstance(event, Outcome) and event.example:
        follow_ups = [{"text": each.text, "amend": each.amend} for each in event.follow_ups]
        extra: dict[str, object] = {"follow_ups": follow_ups} if follow_ups else {}
        extra |= {"box": event.shown.box} if event.shown else {}
        channel.emit(event="saved", answers=event.answers, **extra)


def _announce_task(
    task: Task, conversation: Conversation, channel: Channel, **extra: object
) -> None:
    particular = conversation.particular(task.objects)
    channel.emit(event="plan", task=task.text, objects=task.objects, particular=particular, **extra)
