"""Read a line from the person, with completion of names at a terminal."""

import re
import select
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from robot_cli.output import say
from robot_tral.tasks.vocabulary import vocabulary

_BEFORE_A_NAME = re.compile(r"(?:#\d+ +)?(?:/\w+ +|\+ *|x +)?", re.IGNORECASE)
# Over a slow link, the terminal's answers to questions about graphics arrive as typing.
_TERMINAL_REPLY = re.compile(r"(?<!\x1b_)Gi=\d+;OK")


def complete_with(names: Callable[[], Iterable[str]]) -> None:
    """Tab offers `names`, or else the vocabulary's."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return
    with suppress(ImportError):  # Python can be built without it.
        import readline

        readline.set_auto_history(False)
        readline.set_completer_delims("")
        readline.set_completer(lambda line, index: [*completions(line, names()), None][index])
        if "libedit" in (readline.__doc__ or ""):
            readline.parse_and_bind("bind ^I rl_complete")
        else:
            settings = ("set completion-ignore-case on", "set show-all-if-ambiguous on")
            for setting in ("tab: complete", r'"\e[": skip-csi-sequence', *settings):
                readline.parse_and_bind(setting)


def completions(line: str, names: Iterable[str]) -> list[str]:
    if re.fullmatch(r"/\w*", line):
        verbs = ("add", "drop", "kind", "particular", "show")
        return [f"/{verb} " for verb in verbs if verb.startswith(line[1:])]
    lead = next(_BEFORE_A_NAME.finditer(line))[0]
    typed = line[len(lead) :].casefold()
    own, everyday = (
        sorted({lead + name for name in pool if name.casefold().startswith(typed)})
        for pool in (names, vocabulary().entries)
    )
    return own or everyday


def read_line(prompt: str) -> str | None:
    """None at the end of input."""
    try:
        line = _TERMINAL_REPLY.sub("", input(prompt))
    except EOFError:
        line = None
    if line is None or not sys.stdin.isatty():
        say(line or "")
    return line


def has_typed_a_line() -> bool:
    """Never for piped input, whose lines are meant for the questions to come."""
    return sys.stdin.isatty() and bool(select.select([sys.stdin], [], [], 0)[0])
