"""One line of a person's answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from robot_tral.errors import AnswerError, TaskError
from robot_tral.tasks.names import ANSWER_KEYS, checked_name, tidy

_MAX_LINE_LENGTH = 1000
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
    def line(self) -> str:
        """Its shortest spelling."""
        start = {Reply.NAME: "", Reply.NEEDED: "+"}.get(self.reply, f"{self.reply.value} ")
        return (start + (self.name or "")).strip()


def parse_answer(line: str, names: Iterable[str] = ()) -> Answer:
    """One of the known `names` is a name, even if it could be a reply, as "ok" could."""
    if len(line) > _MAX_LINE_LENGTH:
        raise AnswerError("That line is too long. Type one key or one name.")
    text = tidy(line)
    if text.casefold() in ("", "?", "h", "help"):
        raise AnswerError("Type y if the guess is right, the object's name, or n, x, b, s, u or q.")
    word = text.casefold().strip("\"'[].,;! ")
    if (reply := _KEYS.get(word)) and word not in map(str.casefold, names):
        return Answer(reply)
    if _YES_AND_MORE.match(text):
        raise AnswerError("Type y alone if the guess is right, or else the name alone.")
    if _CORRECTION.sub("", text).casefold().startswith("not "):
        raise AnswerError("Type n if the guess is wrong, or else say what it is.")
    try:
        if text.startswith("+"):
            return Answer(Reply.NEEDED, checked_name(text[1:]))
        if text[:2].casefold() in ("x ", "x,", "x:"):
            return Answer(Reply.NOT_NEEDED, checked_name(text[2:]))
        return Answer(Reply.NAME, checked_name(_CORRECTION.sub("", text)))
    except TaskError as error:
        raise AnswerError(str(error)) from error
