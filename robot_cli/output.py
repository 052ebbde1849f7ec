"""Results go to standard output, and everything else to standard error."""

import json
import sys


def printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def emit(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
