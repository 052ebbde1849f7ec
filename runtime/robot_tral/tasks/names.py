"""Object and task names as people type them."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import inflection

from robot_tral.errors import TaskError

# Limits in characters and in objects. By judgement, they are far above what a person would type.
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
_SHARP = re.compile(r"(?<=\w)#")  # It is part of "C#", but only punctuation in "bolt #3".
# A hyphen between letters counts as spacing. A space between digits does not.
_SPACING = re.compile(r"(?<!\d)[ _]|[ _](?!\d)|(?<=[^\W\d])-(?=[^\W\d])")


def tidy(text: str) -> str:
    """Return `text` as one printable line, without terminal escape sequences."""
    text = _UNDECODED.sub(lambda found: os.fsencode(found[0]).decode(errors="ignore"), text)
    text = unicodedata.normalize("NFC", _ESCAPE_SEQUENCE.sub("", text)).translate(_QUOTES)
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())


def words(text: str) -> list[str]:
    """Split `text` into lower-case words, without Latin accents or punctuation."""
    return _split(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=16384)
def spelling_key(name: str) -> str:
    """Return a class's identity: its name, ignoring only case and spacing."""
    text = unicodedata.normalize("NFKC", name).translate(_QUOTES).casefold()
    return _SPACING.sub("", " ".join(text.split()))


@lru_cache(maxsize=16384)
def name_key(name: str) -> str:
    """Return a loose key, which also ignores accents, punctuation and plurals."""
    *first, last = words(_SHARP.sub("\u266f", name)) or [""]
    # "part 1.2" is not "part 12".
    joined = "".join(f"{word}." if word[-1].isdigit() else word for word in first)
    # Through the plural, because the singular is often misjudged: "cookies" gives "cooky".
    is_word = len(last) > 2 and last.isalpha()
    return joined + (inflection.pluralize(inflection.singularize(last)) if is_word else last)


@lru_cache(maxsize=16384)
def task_key(task: str) -> str:
    """Return a task's identity: its lower-case words, with their accents."""
    return " ".join(_split(_SHARP.sub("\u266f", unicodedata.normalize("NFKC", task))))


def matching_names(name: str, known: Iterable[str]) -> list[str]:
    """Return the one of `known` that is spelt as `name`, or else all that match it loosely."""
    key = name_key(name)
    loose: dict[str, str] = {}
    for other in known:
        if spelling_key(other) == spelling_key(name):
            return [other]
        if name_key(other) == key and _accents_agree(name, other):
            loose.setdefault(spelling_key(other), other)
    return list(loose.values())


def find_name(name: str, known: Iterable[str]) -> str | None:
    """Return the one of `known` that `name` means, or None if it can mean none or several."""
    matches = matching_names(name, known)
    return matches[0] if len(matches) == 1 else None


def find_task(text: str, known: Iterable[str]) -> str | None:
    """Return the one of `known` with the key of `text`, or else the one that only lacks accents."""
    keyed = {task_key(other): other for other in known}
    if (key := task_key(text)) in keyed:
        return keyed[key]
    loose = [other for other in keyed if words(other) == words(key) and _accents_agree(key, other)]
    return keyed[loose[0]] if len(loose) == 1 else None


def spoken(name: str) -> str:
    """Return `name` as it would stand in a sentence."""
    return name.replace("_", " ")


def checked_name(typed: str) -> str:
    """Return a typed name without its article, quotes or full stop, or raise `TaskError`."""
    name = _ARTICLE.sub("", tidy(typed).strip("\"' ").rstrip(".,;!?").strip())
    if len(name) > MAX_NAME_LENGTH:
        raise TaskError(f'"{name[:20]}..." is too long. Use at most {MAX_NAME_LENGTH} characters.')
    if not any(character.isalnum() for character in name):
        raise TaskError("A name needs a letter or a digit. Type one such as: bowl")
    if name.casefold() in ANSWER_KEYS:
        raise TaskError(
            f'"{name}" is an answer key, so it cannot name an object. Use another name.'
        )
    return name


def checked_names(typed: str | Iterable[str]) -> tuple[str, ...]:
    """Return the names in order, each spelling once. A string is split at commas or semicolons."""
    parts = re.split(r"[,;\t\r\n]", typed) if isinstance(typed, str) else typed
    names: dict[str, str] = {}
    for name in (checked_name(part) for part in parts if tidy(part)):
        names.setdefault(spelling_key(name), name)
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


def _split(text: str) -> list[str]:
    plain = text.translate(_QUOTES).replace("'", "").casefold()
    return "".join(" " if unicodedata.category(c)[0] in "PZC" else c for c in plain).split()


def _accents_agree(first: str, second: str) -> bool:
    """Return whether no letter has one accent in `first` and another in `second`."""
    letters = (
        filter(str.isalpha, unicodedata.normalize("NFKC", t.lower())) for t in (first, second)
    )
    accented = unicodedata.decomposition
    return all(a == b or not (accented(a) and accented(b)) for a, b in zip(*letters, strict=False))
