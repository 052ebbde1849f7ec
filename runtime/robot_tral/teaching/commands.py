"""What a person may say besides answering. None of it costs a question."""

import re
from dataclasses import dataclass

from robot_tral.errors import AnswerError
from robot_tral.questions.question import Question
from robot_tral.tasks.names import tidy
from robot_tral.teaching.teaching import Outcome, Teaching

VERBS = ("add", "drop", "show")
_NUMBERED = re.compile(r"# ?(\d{1,4})\b[\s:=,.]*(?:is )?(.*)")
_VERB = re.compile(r"/ ?([a-z]+)\b\s*(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Obeyed:
    outcome: Outcome | None = None
    """None when the task's list was changed."""
    shown: Question | None = None
    """The object that was taken to be held up."""


def obey(teaching: Teaching, line: str) -> Obeyed | None:
    """Carry out `#3 bowl`, `/add fork`, `/drop milk` or `/show mug`. None for any other line."""
    text = tidy(line[:2000])
    if numbered := _NUMBERED.fullmatch(text):
        return Obeyed(teaching.volunteer(int(numbered[1]), numbered[2] or "y"))
    if (command := _VERB.fullmatch(text)) is None:
        return None
    verb, names = command[1].lower(), command[2]
    if verb not in VERBS or not names:
        raise AnswerError(
            "A command needs a known verb and a name. Type /add NAME, /drop NAME or /show NAME."
        )
    if verb == "show":
        return Obeyed(*teaching.show(names))
    (teaching.add if verb == "add" else teaching.drop)(names)
    return Obeyed()
