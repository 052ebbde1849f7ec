"""Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import TextIO

_MEANINGS = {
    "kind": "a kind, so any such thing counts",
    "particular": "a particular object, so only what looks like your examples counts",
}


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(line: str = "") -> None:
    _write(printable(line), sys.stdout)


def tell(line: str) -> None:
    _write(printable(line), sys.stderr)


def emit(**fields: object) -> None:
    _write(json.dumps(fields), sys.stdout)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def metres(position: Iterable[float]) -> str:
    return ",".join(f"{round(value, 2) + 0:.2f}" for value in position) + " m"


def centimetres(size: Iterable[float]) -> str:
    return "x".join(f"{100 * length:.0f}" for length in size) + " cm"


def marked(name: str, scope: str) -> str:
    return f"{name}  (particular)" if scope == "particular" else name


def scope_in_words(name: str, scope: str) -> str:
    return f'"{name}" is {_MEANINGS[scope]}.'


def _write(line: str, stream: TextIO) -> None:
    """In one piece, so that another thread's note cannot land inside it."""
    print(f"{line}\n", end="", file=stream, flush=True)
