"""One line of a person's answer."""

from dataclasses import dataclass
from enum import Enum

from robot_tral.errors import AnswerError, TaskError
from robot_tral.tasks.names import checked_name, tidy

_MAX_LINE_LENGTH = 1000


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
    **{reply.value: reply for reply in Reply if len(reply.value) == 1},
    "yes": Reply.YES,
    "no": Reply.NO,
    "not needed": Reply.NOT_NEEDED,
    "bad box": Reply.BAD_BOX,
    "skip": Reply.SKIP,
    "undo": Reply.UNDO,
    "quit": Reply.QUIT,
    "done": Reply.QUIT,
}


@dataclass(frozen=True)
class Answer:
    reply: Reply
    name: str | None = None


def parse_answer(line: str) -> Answer:
    if len(line) > _MAX_LINE_LENGTH:
        raise AnswerError("That line is too long. Type one key or one name.")
    text = tidy(line)
    if not text:
        raise AnswerError("The answer is empty. Type y, n, x, b, s, u, q or the object's name.")
    if reply := _KEYS.get(text.casefold().strip("\"'[].,;! ")):
        return Answer(reply)
    try:
        if text.startswith("+"):
            return Answer(Reply.NEEDED, checked_name(text[1:]))
        if text[:2].casefold() in ("x ", "x,", "x:"):
            return Answer(Reply.NOT_NEEDED, checked_name(text[2:]))
        return Answer(Reply.NAME, checked_name(text))
    except TaskError as error:
        raise AnswerError(str(error)) from error
