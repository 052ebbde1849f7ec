"""Correct typing mistakes, towards the words that the robot knows."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from jellyfish import damerau_levenshtein_distance, metaphone

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.lexicon import is_brand, states, verbs
from robot_tral.tasks.language.tokens import Token, text_of
from robot_tral.tasks.library import library_tasks, not_objects
from robot_tral.tasks.vocabulary import vocabulary

if TYPE_CHECKING:
    from spellchecker import SpellChecker

# Up to this count in the dictionary, a word may be a typo, as "tost" and "calender" mostly are.
_RARE = 150
_LONG = 8  # From this many letters, a word may have two mistakes. By judgement.


@dataclass(frozen=True)
class Correction:
    typed: str
    meant: str


def corrected(
    tokens: Sequence[Token], own_words: Collection[str] = ()
) -> tuple[list[Token], list[Correction]]:
    """Return the tokens with their typos corrected, and the corrections.

    English words, brands, short words with a capital and the person's `own_words` are left alone.
    """
    meant = [_meant_at(tokens, at, own_words) for at in range(len(tokens))]
    for at in range(1, len(tokens)):
        pair = slice(at - 1, at + 1)
        if any(meant[pair]) and _is_foreign(tokens[pair], meant[pair]):
            meant[pair] = None, None
    result: list[Token] = []
    for token, words in zip(tokens, meant, strict=True):
        result += [Token(word, word) for word in words.split()] if words else [token]
    pairs = zip(tokens, meant, strict=True)
    return result, list(dict.fromkeys(Correction(t.text, words) for t, words in pairs if words))


def _meant_at(tokens: Sequence[Token], at: int, own_words: Collection[str]) -> str | None:
    token, before = tokens[at], tokens[at - 1].key if at else "."
    is_proper = before != "." and not token.text.islower()
    spans = ([token], tokens[max(at - 1, 0) : at + 1], tokens[at : at + 2])
    if token.key in own_words or any(is_brand(text_of(span)) for span in spans):
        return None
    if is_proper and len(token.key) < _LONG:
        return None
    is_noun = before in (*grammar.DETERMINERS, "of", "and", "or")
    meant = _meant(token.key, is_noun=is_noun, by_ear=is_proper)
    is_last = at + 1 == len(tokens) or tokens[at + 1].key in grammar.SMALL_WORDS
    if meant and before in grammar.DETERMINERS and is_last and not _is_noun(meant):
        return None  # "The burin" is not "the burn".
    return meant


def _is_noun(word: str) -> bool:
    others = (*grammar.VAGUE_NOUNS, *not_objects("place"), *not_objects("body"))
    ends_a_name = any(name.endswith(f" {word}") for name in vocabulary().entries)
    return word in others or ends_a_name or bool(vocabulary().look_up(word.split()[-1]))


def _is_foreign(pair: Sequence[Token], meant: Sequence[str | None]) -> bool:
    """Return whether two strange words in a row are a name: "bok choy" is not "book chop"."""
    read = [word or token.key for token, word in zip(pair, meant, strict=True)]
    is_strange = (
        word or (token.key.isalpha() and _is_unknown(token.key) and not token.entry)
        for token, word in zip(pair, meant, strict=True)
    )
    is_grammar = set(read) & (grammar.SMALL_WORDS | grammar.LOOKS | grammar.ADVERBS)
    makes_sense = is_grammar or (all(meant) and _is_object(read[1])) or _is_object(" ".join(read))
    return all(is_strange) and not makes_sense


def _is_unknown(word: str) -> bool:
    return word not in _known_words() and _dictionary()[word] <= _RARE


def _meant(word: str, *, is_noun: bool, by_ear: bool) -> str | None:
    """Return the known word of which `word` is most likely a typo, if it is one.

    With `by_ear`, and for a rare word such as "adze", that word must sound the same.
    """
    if not re.fullmatch("[a-z]{3,}", word) or word in _known_words():
        return None
    if vocabulary().look_up(word):
        return None
    near = [known for known in _known_words() if _is_slip(word, known)] or _with_space(word)
    if not near or _dictionary()[word] > _RARE:
        return None
    if by_ear or word in _dictionary():
        near = [known for known in near if _is_homophone(word, known)]

    def unlikeliness(known: str) -> tuple[object, ...]:
        sounds_alike = metaphone(known) == metaphone(word)
        return (
            damerau_levenshtein_distance(word, known) > 1 and not sounds_alike,
            is_noun and not _is_object(known),
            set(known) != set(word),  # Swapping and doubling letters are the commonest slips.
            damerau_levenshtein_distance(word, known),
            not sounds_alike,
            len(known) <= len(word),  # Then comes leaving a letter out.
            -_dictionary()[known],
            known,
        )

    return min(near, key=unlikeliness, default=None)


def _is_homophone(word: str, known: str) -> bool:
    """Return whether they differ by one unheard letter. A "planer" planes, and is no planner."""
    is_tool = word.endswith("er") and not verbs().isdisjoint((word[:-1], word[:-2]))
    is_close = damerau_levenshtein_distance(word, known) == 1
    return is_close and metaphone(known) == metaphone(word) and not is_tool


def _is_object(word: str) -> bool:
    entry = vocabulary().look_up(word)
    return entry is not None and entry.kind != "part"


def _with_space(word: str) -> list[str]:
    """Return the readings of a word that has run into a small one, as "thehammer" has."""
    splits = ((word[:at], word[at:]) for at in range(2, len(word) - 1))
    small, known = ("the", "my", "me", "some", "and"), _known_words()
    return [f"{a} {b}" for a, b in splits if (a in small or b in small) and {a, b} <= known]


def _is_slip(word: str, known: str) -> bool:
    """Return whether fingers or ears could turn `known` into `word`."""
    if abs(len(word) - len(known)) > 2:
        return False
    distance = damerau_levenshtein_distance(word, known)
    if distance > (3 if len(word) >= _LONG else 2):
        return False
    # People rarely get the first letter wrong, and this keeps "xbox" from becoming "box".
    starts_alike = word[0] == known[0] or word[1::-1] == known[:2]
    is_near = distance <= (2 if len(word) >= _LONG else 1)
    return (starts_alike and is_near) or (len(word) > 3 and metaphone(word) == metaphone(known))


@cache
def _dictionary() -> "SpellChecker":
    from spellchecker import SpellChecker  # Most tasks have only known words, and it loads slowly.

    return SpellChecker()


@cache
def _object_words() -> frozenset[str]:
    entries = vocabulary().entries.values()
    singular = _words_in(name for entry in entries for name in (entry.name, *entry.synonyms))
    return singular | {_plural(word) for word in singular if not word.endswith("s")}


@cache
def _known_words() -> frozenset[str]:
    """Return the words that a typo may be corrected to."""
    phrasings = (text for task in library_tasks() for text in task.phrasings)
    small = (words for words in vars(grammar).values() if isinstance(words, frozenset))
    texts = _words_in((*phrasings, *not_objects()))
    return texts.union(_object_words(), verbs(), states(), *small)


def _words_in(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", " ".join(texts)))


def _plural(word: str) -> str:
    """Return the regular plural. `inflection` would take half a second for all the words."""
    return re.sub(r"(?<=[^aeiou])ys$", "ies", re.sub(r"(x|ch|sh|to)s$", r"\1es", f"{word}s"))
