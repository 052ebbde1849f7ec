"""Parse one line of a person's answer."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum

from robot_tral.errors import AnswerError, TaskError
from robot_tral.tasks.names import ANSWER_KEYS, checked_name, matching_names, tidy

_MAX_LINE_LENGTH = 1000  # Characters. By judgement, far more than a key and a name take.
_COMMAND = re.compile(r"# ?\d{1,4}\b|/ ?[a-z]+\b|@ ?\d", re.IGNORECASE)
_YES_AND_MORE = re.compile(r"yes[ ,]|y,|y+$", re.IGNORECASE)
_CORRECTION = re.compile(
    r"^(?:no?, ?|no (?=it's |that's ))?"
    r"(?:(?:it|that|this)(?:'?s| is) |(?:they|these|those)(?:'re| are) )?",
    re.IGNORECASE,
)


class Reply(Enum):
    YES = "y"
    NO = "n"
    NAME = "name"
    NEEDED = "+name"
    NOT_NEEDED = "x"
    BAD_BOX = "b"
    SKIP = "s"
    UNDO = "u"
    QUIT = "q"


NO_LABEL = (Reply.SKIP, Reply.UNDO, Reply.QUIT)
"""The replies that say nothing about the object."""
ANSWER_HINT = "Type y if the guess is right, the object's name, or n, x, b, s, u or q."

_KEYS = {
    **{word: Reply(key) for word, key in ANSWER_KEYS.items()},
    **dict.fromkeys(("yeah", "yep", "yup", "ok", "okay", "correct", "that's right"), Reply.YES),
    **dict.fromkeys(("exit", "stop"), Reply.QUIT),
    **dict.fromkeys(("nope", "wrong", "incorrect"), Reply.NO),
    **dict.fromkeys(("not sure", "i don't know", "don't know", "no idea", "dunno"), Reply.SKIP),
}


@dataclass(frozen=True)
class Answer:
    reply: Reply
    name: str | None = None

    @property
    def stands_alone(self) -> bool:
        """Whether it says what an object is, with no question or guess to refer to."""
        return self.name is not None or self.reply in (Reply.NOT_NEEDED, Reply.BAD_BOX)

    @property
    def line(self) -> str:
        """The shortest line that gives this answer."""
        start = {Reply.NAME: "", Reply.NEEDED: "+"}.get(self.reply, f"{self.reply.value} ")
        return (start + (self.name or "")).strip()


def parse_answer(line: str, names: Iterable[str] = ()) -> Answer:
    """Return the answer that `line` gives, or raise `AnswerError`.

    A line that spells one of `names` is that name, even if it reads as a reply, as "ok" and
    "X Box controller" do.
    """
    if len(line) > _MAX_LINE_LENGTH:
        raise AnswerError("That line is too long. Type one key or one name.")
    names = tuple(names)
    text = tidy(line)
    word = text.casefold().strip("\"'[].,;! ")
    if word not in map(str.casefold, names):
        if word in ("", "?", "h", "help"):
            raise AnswerError(ANSWER_HINT)
        if word in _KEYS:
            return Answer(_KEYS[word])
    corrected = _CORRECTION.sub("", text)
    with suppress(TaskError):
        for name in map(checked_name, (text, corrected, re.sub("^an? ", "", corrected))):
            # With a comma or colon after it, as in "no, cap" or "x: ray", a key stays a key.
            if name in names or (matching_names(name, names) and not re.match(r"\w+[,:]", name)):
                return Answer(Reply.NAME, name)
    if _COMMAND.match(text):
        raise AnswerError(f"That is a command, which cannot be used here. For a name, type +{text}")
    if _YES_AND_MORE.match(text):
        raise AnswerError("Type y alone if the guess is right, or else the name alone.")
    if corrected.casefold().startswith("not "):
        raise AnswerError("Type n if the guess is wrong, or else say what it is.")
    try:
        if text.startswith("+"):
            return Answer(Reply.NEEDED, checked_name(text[1:]))
        if text[:2].casefold() in ("x ", "x,", "x:"):
            return Answer(Reply.NOT_NEEDED, checked_name(text[2:]))
        return Answer(Reply.NAME, checked_name(corrected))
    except TaskError as error:
        raise AnswerError(str(error)) from error
