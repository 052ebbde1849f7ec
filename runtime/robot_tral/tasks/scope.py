"""What a name stands for: any object of a kind, or one particular object."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import dropwhile

from inflection import singularize

from robot_tral.records import Scope
from robot_tral.tasks.names import spelling_key, spoken, words
from robot_tral.tasks.vocabulary import Entry, vocabulary

COLOUR_WORDS = (
    *("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown"),
    *("black", "white", "grey", "gray", "silver"),
)
SIZE_WORDS = ("big", "large", "little", "small", "tiny", "tall", "short", "narrow", "wide")
_STATE_WORDS = ("clean", "dirty", "empty", "full", "new", "old", "open", "spare", "left", "right")
# With one of these, the last word is not what the object is: "toy cat", "lid of the jar".
_OTHER_THING = {"toy", "model", "fake", "plush", "stuffed", "of", "for", "with", "in", "on"}
_OWNER = re.compile(
    r"^(?:.*(?:\w['\u2019]s|s['\u2019])|my|our|your|his|her|their) (?=\S)", re.IGNORECASE
)


def scope_of(name: str, chosen: Mapping[str, Scope]) -> Scope:
    """Return the scope that the person has `chosen`, by spelling key, or else the name's own."""
    return chosen.get(spelling_key(name)) or inferred_scope(name)


def particular_among(names: Iterable[str], chosen: Mapping[str, Scope]) -> tuple[str, ...]:
    """Return those of `names` that stand for a particular object."""
    return tuple(name for name in names if scope_of(name, chosen) == "particular")


def safest_scope(*choices: Scope | None) -> Scope | None:
    """Return the choice that accepts the fewest objects, or None if none was made."""
    return "particular" if "particular" in choices else next(filter(None, choices), None)


@lru_cache(maxsize=16384)  # The classes are listed again after each answer.
def inferred_scope(name: str) -> Scope:
    """Return "kind" for a name made of everyday words, such as "mug" or "blue can"."""
    if vocabulary().look_up(name):
        return "kind"
    return "kind" if _is_everyday(name) and not is_proper(name) else "particular"


def is_proper(name: str) -> bool:
    """Return whether the name has an owner, a number or a brand's capital: words cannot find it."""
    if vocabulary().look_up(name):
        return False
    has_brand = any(word != word.lower() and not _is_everyday(word) for word in name.split())
    return has_brand or without_owner(name) != spoken(name) or any(map(str.isdigit, name))


def without_owner(name: str) -> str:
    """Return the words that say what it looks like: "blue mug" for "Sam's blue mug"."""
    return spoken(name) if vocabulary().look_up(name) else _OWNER.sub("", spoken(name))


def with_article(name: str) -> str:
    """Return the name as a sentence would have it: "the mug", but "Sam's mug" and "your mug"."""
    first, _, rest = name.partition(" ")
    if rest and first.lower() in ("my", "our"):
        return f"your {rest}"
    return name if _OWNER.match(name) or first.lower() == "the" else f"the {name}"


@lru_cache(maxsize=16384)
def kind_of(name: str) -> Entry | None:
    """Return the everyday kind that the name belongs to: a mug for "Sam's mug" and for "mug 2"."""
    lettered = " ".join(word for word in words(name) if word.isalpha())
    return vocabulary().closest(name) or vocabulary().closest(lettered)


def is_within(name: str, general: str) -> bool:
    """Return whether `name` narrows the everyday name `general`, as "Sam's mug" does "cup"."""
    entry = vocabulary().look_up(general) if (wider := _wider_kinds(name)) else None
    return entry is not None and entry.name in wider


@lru_cache(maxsize=16384)  # Every name of a task is compared with every other.
def _wider_kinds(name: str) -> frozenset[str]:
    own = kind_of(name)
    if own is None or vocabulary().look_up(name) or not _OTHER_THING.isdisjoint(words(name)):
        return frozenset()
    return frozenset(vocabulary().lineage(own))


def colour_in(name: str) -> str | None:
    """Return the colour that the name demands: "blue can" has one, but "orange juice" has none."""
    first, *rest = list(dropwhile(SIZE_WORDS.__contains__, words(without_owner(name)))) or [""]
    starts = (" ".join([first, *rest[:length]]) for length in range(1, len(rest) + 1))
    is_compound = any(map(vocabulary().look_up, starts))
    describes = first in COLOUR_WORDS and vocabulary().look_up(" ".join(rest))
    return first if describes and not is_compound else None


def _is_everyday(text: str) -> bool:
    return all({word, singularize(word)} & _everyday_words() for word in words(text))


@cache
def _everyday_words() -> frozenset[str]:
    texts = (
        text
        for entry in vocabulary().entries.values()
        for text in (entry.name, *entry.synonyms, *entry.uses, *entry.looks)
    )
    return frozenset(
        (*COLOUR_WORDS, *SIZE_WORDS, *_STATE_WORDS, *re.findall("[a-z]+", " ".join(texts).lower()))
    )
