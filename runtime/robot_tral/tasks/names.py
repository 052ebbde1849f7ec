"""Object and task names as people type them."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import inflection

from robot_tral.errors import TaskError

MAX_NAME_LENGTH = 80
MAX_TASK_LENGTH = 500
MAX_TASK_OBJECTS = 500
_KEY_WORDS = ("yes", "no", "bad box", "skip", "undo", "quit")
ANSWER_KEYS = {
    **{spelling: word[0] for word in _KEY_WORDS for spelling in (word, word[0])},
    **{"x": "x", "not needed": "x", "done": "q"},
}
"""Each spelling of an answer's key. None of them can be a name."""

_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O[@-~]|[_P\]].*?(?:\x1b\\|\a))")
_UNDECODED = re.compile("[\udc80-\udcff]+")  # Arguments' UTF-8 bytes, under an ASCII locale.
_ARTICLE = re.compile(r"^(?:a|an|the) (?=\S{2})", re.IGNORECASE)


def tidy(text: str) -> str:
    """One line of printable text, without what arrow keys and terminal replies leave behind."""
    text = _UNDECODED.sub(lambda found: os.fsencode(found[0]).decode(errors="ignore"), text)
    text = unicodedata.normalize("NFC", _ESCAPE_SEQUENCE.sub("", text)).translate(_QUOTES)
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())


def words(text: str) -> list[str]:
    """Lower-case words, without Latin accents or punctuation."""
    plain = re.sub("[\u0300-\u036f']", "", unicodedata.normalize("NFKD", text.translate(_QUOTES)))
    return (
        "".join(" " if unicodedata.category(c)[0] in "PZC" else c for c in plain).casefold().split()
    )


@lru_cache(maxsize=16384)
def name_key(name: str) -> str:
    """Names that differ only in case, accents, spacing or number have the same key."""
    *first, last = words(name) or [""]
    # "part 1.2" is not "part 12".
    joined = "".join(f"{word}." if word[-1].isdigit() else word for word in first)
    # Through the plural, because the singular is often misjudged: "cookies" gives "cooky".
    is_word = len(last) > 2 and last.isalpha()
    return joined + (inflection.pluralize(inflection.singularize(last)) if is_word else last)


def find_name(name: str, known: Iterable[str]) -> str | None:
    """Return the one of `known` that `name` spells, or None if there is none."""
    return next((other for other in known if name_key(other) == name_key(name)), None)


def task_key(task: str) -> str:
    return " ".join(words(task))


def spoken(name: str) -> str:
    """A name as it would stand in a sentence."""
    return name.replace("_", " ")


def checked_name(typed: str) -> str:
    name = _ARTICLE.sub("", tidy(typed).strip("\"' ").rstrip(".,;!?").strip())
    if len(name) > MAX_NAME_LENGTH:
        raise TaskError(f"That name is too long. Use at most {MAX_NAME_LENGTH} characters.")
    if not any(character.isalnum() for character in name):
        raise TaskError("A name needs a letter or a digit. Type one such as: bowl")
    if name.casefold() in ANSWER_KEYS:
        raise TaskError(
            f'"{name}" is an answer key, so it cannot name an object. Use another name.'
        )
    return name


def checked_names(typed: str | Iterable[str]) -> tuple[str, ...]:
    """Names in order, each once. One string is a list separated by commas or semicolons."""
    parts = re.split(r"[,;\t\r\n]", typed) if isinstance(typed, str) else typed
    names: dict[str, str] = {}
    for name in (checked_name(part) for part in parts if tidy(part)):
        names.setdefault(name_key(name), name)
        if len(names) > MAX_TASK_OBJECTS:
            raise TaskError(f"A task takes at most {MAX_TASK_OBJECTS} objects. Split it in two.")
    return tuple(names.values())


def checked_task(typed: str) -> str:
    task = tidy(typed)
    if len(task) > MAX_TASK_LENGTH:
        raise TaskError(f"The task is too long. Say it in at most {MAX_TASK_LENGTH} characters.")
    if not task_key(task):
        raise TaskError('The task is empty. Give it in words, such as --task "cereal breakfast".')
    return task
