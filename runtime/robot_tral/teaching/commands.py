"""What goes into a session and what comes out. All are plain records that msgspec can serialise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from msgspec import Struct

from robot_tral.boxes import Place
from robot_tral.errors import AnswerError
from robot_tral.questions.answers import Answer, Reply, parse_answer
from robot_tral.questions.question import Question
from robot_tral.records import SCOPES, ClassScope, Example, Scope, Shot, Task
from robot_tral.tasks.names import find_name, tidy

_VERBS = ("add", "amend", "drop", "kind", "particular", "show")
_VERB = re.compile(r"/ ?([a-z]+)\b\s*(.*)", re.IGNORECASE)
_NUMBERED = re.compile(r"# ?(\d{1,4})\b[\s:=,.]*(?:is )?(.*)")
_PIXEL = r"-?\d{1,6}(?:\.\d+)?"
_PLACE = rf"[(\[]? ?{_PIXEL}(?:(?: ?[,;] ?{_PIXEL})+|(?: {_PIXEL}){{3}}| {_PIXEL}) ?[)\]]?"
_POINTED = re.compile(rf"@ ?({_PLACE})(?![\d.])[\s:=,]*(?:is )?(.*)")
_BARE_NUMBER = re.compile(r"(\d{1,4})(?:(?: *[:=] *| +is +| +)(.+))?")


class Command(Struct, frozen=True, tag=True, kw_only=True):
    question: str | None = None
    """The id of the question that it is meant for. None stands for whichever is open."""
    step: str | None = None
    """For an undo or amendment, the `step` that it is meant for. None stands for the last."""


class Ask(Command, frozen=True):
    """Open the next question, if there is one now."""


class Respond(Command, frozen=True):
    """Answer the open question. Undo and quit also work while none is open."""

    answer: Answer


class Keep(Command, frozen=True):
    """Confirm the earlier answer that a review asks about."""


class Amend(Command, frozen=True):
    """Replace the answer just given."""

    answer: Answer


class Volunteer(Command, frozen=True):
    """Answer for one of the open question's `others`."""

    number: int
    answer: Answer


class Point(Command, frozen=True):
    """Answer for the object at a place in a picture, which by default is the open question's."""

    place: Place | None
    """None stands for the object that the picture is a photo of."""
    answer: Answer
    shot: Shot | None = None


class Show(Command, frozen=True):
    """Learn the object that is held up to the camera."""

    name: str


class EditTask(Command, frozen=True):
    """Add objects to the task, or drop them. Each is a list with commas."""

    add: str = ""
    drop: str = ""


class SetScope(Command, frozen=True):
    """Make a class a kind or a particular object, or with None, leave that to its name."""

    name: str
    scope: Scope | None


@dataclass(frozen=True)
class FollowUp:
    """A question about an answer that is already saved, so it may be ignored."""

    text: str
    amend: str | None = None
    """The amendment that a yes stands for. If None, the reply itself is the amendment."""
    is_likely: bool = False


@dataclass(frozen=True)
class Outcome:
    reply: Reply
    example: Example | None
    """The answer that was saved, or undone."""
    answers: int
    """How many answers the memory now holds."""
    follow_ups: tuple[FollowUp, ...] = ()
    shown: Question | None = None
    """The object that was taken to be held up, or pointed at."""
    step: str | None = None
    """Names this answer or skip, so that a later undo or amendment cannot hit another."""


Event: TypeAlias = Question | Outcome | Task | ClassScope
"""A question was opened, an answer was taken, or the task's objects or a scope were changed."""


def parse_line(line: str, names: Sequence[str], others: int) -> Command:
    """Return the command that a typed line stands for, on any interface.

    `names` are the known classes, and `others` counts the numbered objects in the picture.
    """
    text = tidy(line[:2000])
    if not text:
        return Keep()
    if text.casefold() in map(str.casefold, names):
        return Respond(parse_answer(line, names))
    if text.startswith("@"):
        if not ((pointed := _POINTED.fullmatch(text)) and pointed[2]):
            raise AnswerError("Give a place in pixels and a name: @x,y NAME or @x1,y1,x2,y2 NAME.")
        return Point(parse_place(pointed[1]), parse_answer(pointed[2], names))
    # "3 mm bolt" is a name, but "3 bowl" is about object 3.
    bare = _BARE_NUMBER.fullmatch(text)
    if bare and 1 <= int(bare[1]) <= others and not find_name(text, names):
        text = f"#{text}" if not bare[2] or find_name(bare[2], (*names, "x", "b")) else text
    if numbered := _NUMBERED.fullmatch(text):
        return Volunteer(int(numbered[1]), parse_answer(numbered[2] or "y", names))
    if (command := _VERB.fullmatch(text)) is None:
        return Respond(parse_answer(line, names))
    verb, rest = command[1].lower(), command[2]
    if verb not in _VERBS or not rest:
        raise AnswerError(
            "A command needs a known verb and a name. "
            "Type /add NAME, /drop NAME, /show NAME, /kind NAME, /particular NAME or /amend NAME."
        )
    if verb in SCOPES:
        return SetScope(rest, SCOPES[verb])
    if verb == "amend":
        return Amend(parse_answer(rest, names))
    return Show(rest) if verb == "show" else EditTask(**{verb: rest})


def parse_place(text: str) -> tuple[int, ...]:
    """Return the pixels in "x,y" or "x1,y1,x2,y2", or raise `AnswerError`."""
    numbers = re.findall(_PIXEL, text) if re.fullmatch(_PLACE, tidy(text)) else []
    if len(numbers) not in (2, 4):
        raise AnswerError(f'"{text}" is not a place. Give pixels, as x,y or x1,y1,x2,y2.')
    return tuple(round(float(number)) for number in numbers)
