"""The verbs and brands that the robot knows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from robot_tral.tasks.language.grammar import DETERMINERS, PARTICLES
from robot_tral.tasks.library import library_tasks
from robot_tral.tasks.names import words
from robot_tral.tasks.vocabulary import read_table, split_list

_LONGEST_VERB = 5  # Words, as in "keep an eye out for".


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """Return a key that a word shares with its regular forms: wipe, wipes, wiped and wiping."""
    root = re.sub(r"(?<=\w\w)i(?:es|ed)$", "y", word)
    root = re.sub(r"(?<=\w{3})(?:ing|(?<!e)ed|(?<!s)s)$", "", root)
    return re.sub(r"(.)\1$", r"\1", root.removesuffix("e"))


def is_verb(word: str) -> bool:
    """Return whether `word` is a verb as it stands in an order, or that verb's -ing form."""
    return word in verbs() or is_gerund(word)


def is_gerund(word: str) -> bool:
    """Return whether `word` is a verb's -ing form, which "bring" and "something" are not."""
    return word.endswith("ing") and word not in verbs() and stem(word) in _verb_stems()


def leading_verb(keys: Sequence[str]) -> tuple[str, int]:
    """Return the verb that `keys` start with, such as "put away", and how many words it takes.

    The particle may also come after the object, as in "put the toys away".
    """
    first = keys[0] if keys[0] in verbs() else _verb_stems().get(stem(keys[0]), keys[0])
    for length in range(min(_LONGEST_VERB, len(keys)), 1, -1):
        if (verb := " ".join((first, *keys[1:length]))) in _actions("verbs"):
            return verb, length
    for key, following in zip(keys[2:], (*keys[3:], ""), strict=False):
        is_particle = key in PARTICLES and following not in (*DETERMINERS, "of")
        if is_particle and f"{first} {key}" in _actions("verbs"):
            return f"{first} {key}", 1
    return first, 1


def actions_of(verb: str) -> frozenset[str]:
    """Return what `verb` can mean. Two verbs agree if they share one of these."""
    return frozenset((f"to {stem(verb)}", *_actions("verbs").get(verb, ())))


def remedies_for(word: str) -> frozenset[str]:
    """Return the actions that a state calls for, as "dirty" calls for "clean"."""
    states, root = _actions("states"), stem(word)
    return frozenset(action for state in states if stem(state) == root for action in states[state])


def is_brand(text: str) -> bool:
    return _brand_key(text) in _brand_keys()


@cache
def verbs() -> frozenset[str]:
    """Return the table's verbs, and each word with which a library task starts an order."""
    starts = (text.split() for task in library_tasks() for text in task.phrasings)
    orders = (first for first, *rest in starts if rest and rest[0] in DETERMINERS)
    return frozenset((*orders, *(verb.split()[0] for verb in _actions("verbs"))))


def states() -> frozenset[str]:
    return frozenset(_actions("states"))


@cache
def _verb_stems() -> dict[str, str]:
    return {stem(verb): verb for verb in sorted(verbs())}


@cache
def _actions(column: str) -> dict[str, list[str]]:
    actions: dict[str, list[str]] = defaultdict(list)
    for row in read_table("language/verbs.csv"):
        for word in split_list(row[column]):
            actions[word] += split_list(row["action"])
    return dict(actions)


@cache
def _brand_keys() -> frozenset[str]:
    rows = read_table("language/brands.csv")
    return frozenset(_brand_key(brand) for row in rows for brand in split_list(row["brands"]))


def _brand_key(text: str) -> str:
    return "".join(words(text.replace(" & ", " and "))).removesuffix("s")
