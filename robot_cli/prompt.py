"""Read a line from the person, with completion of names at a terminal."""

import re
import select
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from robot_cli.output import say
from robot_tral.tasks.vocabulary import vocabulary

_BEFORE_A_NAME = re.compile(r"(?:(?:#\d+|@[\d,]+) +)?(?:/\w+ +|\+ *|x +)?", re.IGNORECASE)
_CHECK_SECONDS = 0.1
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


class OutdatedError(Exception):
    """What a line was awaited for has been settled elsewhere."""


@contextmanager
def interrupted_when(is_outdated: Callable[[], bool] | None) -> Iterator[None]:
    """Raise `OutdatedError` in the block once that holds. Only a signal can end a readline."""
    if is_outdated is None:
        yield
        return

    def check(*_: object) -> None:
        if is_outdated():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise OutdatedError

    signal.signal(signal.SIGALRM, check)
    try:
        signal.setitimer(signal.ITIMER_REAL, _CHECK_SECONDS, _CHECK_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)


def read_line(prompt: str, is_outdated: Callable[[], bool] | None = None) -> str | None:
    """None at the end of input."""
    try:
        # The rest of a line that has been begun must not answer the next question.
        with interrupted_when(is_outdated and (lambda: is_outdated() and not _is_typing())):
            typed = input(prompt)
        line = _TERMINAL_REPLY.sub("", typed)
    except EOFError:
        line = None
    if line is None or not sys.stdin.isatty():
        say(line or "")
    return line


def _is_typing() -> bool:
    readline = sys.modules.get("readline")
    return bool(readline and readline.get_line_buffer())


def has_typed_a_line() -> bool:
    """Never for piped input, whose lines are meant for the questions to come."""
    return sys.stdin.isatty() and bool(select.select([sys.stdin], [], [], 0)[0])
