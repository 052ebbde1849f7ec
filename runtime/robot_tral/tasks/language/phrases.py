"""Find the noun phrases in a clause: "the blue pill box", "from the bedroom"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.lexicon import is_brand
from robot_tral.tasks.language.tokens import Token, keys_of, text_of

_LABELLED = ("labelled", "labeled", "marked", "saying", "called", "named")
_FITTINGS = (
    "lid",
    "cap",
    "top",
    "cover",
    "handle",
    "logo",
    "label",
    "sticker",
    "picture",
    "ribbon",
)


@dataclass(frozen=True)
class Phrase:
    preposition: str
    """The word that ties it to the clause, such as "from". It is empty for the verb's object."""
    determiner: str
    words: tuple[Token, ...]
    """The modifiers, and last the noun."""
    description: tuple[Token, ...] = ()
    """What follows the noun and tells it from others of its kind: "with the cat on it"."""

    @property
    def head(self) -> Token:
        return self.words[-1]

    @property
    def text(self) -> str:
        return text_of((*self.words, *self.description))

    @property
    def is_place(self) -> bool:
        """Whether it says where, when or what for, and so is not itself asked for."""
        return self.preposition not in ("", "with", "using")

    @property
    def is_vague(self) -> bool:
        return self.head.key in grammar.VAGUE_NOUNS

    @property
    def is_pronoun(self) -> bool:
        return len(self.words) == 1 and self.head.key in (*grammar.PRONOUNS, "one", "ones")

    @property
    def is_clearly_a_noun(self) -> bool:
        """Whether it can be told from a verb or a greeting without the help of its clause."""
        known = (word.entry or word.is_owner or is_brand(word.text) for word in self.words)
        return bool(self.determiner) or self.is_pronoun or self.is_vague or any(known)


def noun_phrases(tokens: Sequence[Token]) -> list[Phrase]:
    """Return the noun phrases in `tokens`, in order."""
    phrases: list[Phrase] = []
    preposition, at, previous_end = "", 0, -1
    while at < len(tokens):
        phrase, end = _phrase_at(tokens, at, preposition)
        if phrase is None:
            key = tokens[at].key
            if key in grammar.PREPOSITIONS or key == "of":
                # "From under the sink" and "out of the box" go by their first word.
                preposition = preposition or key
            elif key == "and" and phrases:  # "Between the lamp and the clock".
                preposition = phrases[-1].preposition
            elif key in grammar.PEOPLE or key in grammar.AUXILIARIES:
                preposition = ""
            at += 1
            continue
        if at == previous_end + 1 and phrases and preposition in ("of", "with"):
            phrases[-1:] = _attached(phrases[-1], phrase, tokens[previous_end:], end - previous_end)
        elif at == previous_end and phrases[-1].preposition == "to":
            phrases.append(replace(phrase, preposition="to"))  # "To open the wine".
        elif preposition or not phrases or phrase.is_clearly_a_noun:  # Not "plugged" or "lying".
            phrases.append(phrase)
        preposition, at, previous_end = "", end, end
    return phrases


def _phrase_at(tokens: Sequence[Token], start: int, preposition: str) -> tuple[Phrase | None, int]:
    """Return the phrase that begins at `start`, if one does, and where it ends."""
    first = start
    while first < len(tokens) and _is_determiner(tokens, first):
        first += 1
    end = first
    while end < len(tokens) and _continues_name(tokens[first:end], tokens[end : end + 2]):
        end += 1
    if end == first:
        stands_alone = tokens[start].key in (*grammar.PRONOUNS, "some", "more", "one", "those")
        is_part = end < len(tokens) and tokens[end].key == "of"
        pronoun = Phrase(preposition, "", (Token(tokens[start].text, "it"),))
        return (pronoun, max(end, start + 1)) if stands_alone and not is_part else (None, start)
    determiner = tokens[first - 1].key if first > start else ""
    is_labelled = end < len(tokens) and tokens[end].key in _LABELLED
    label = takewhile(lambda token: token.key not in grammar.SMALL_WORDS, tokens[end:])
    description = tuple(label) if is_labelled else ()
    phrase = Phrase(preposition, determiner, tuple(tokens[first:end]), description)
    return phrase, end + len(description)


def _is_determiner(tokens: Sequence[Token], at: int) -> bool:
    key, after = tokens[at].key, tokens[at + 1].key if at + 1 < len(tokens) else ""
    before = tokens[at - 1].key if at else ""
    if key == "of":  # "All of the cups", "two of them".
        return before in grammar.DETERMINERS or before in grammar.QUANTITIES or before.isdecimal()
    is_count = key.isdecimal() and after not in grammar.UNITS and before not in ("the", "a")
    return key in grammar.DETERMINERS or key in grammar.QUANTITIES or is_count


def _continues_name(name: Sequence[Token], ahead: Sequence[Token]) -> bool:
    """Return whether the first token `ahead` belongs to the `name` that has been read so far."""
    token = ahead[0]
    key = token.key
    if key in grammar.SMALL_WORDS or key in _LABELLED:
        return False
    if token.entry:
        return True
    has_noun = bool(name) and not name[-1].is_owner and name[-1].key not in grammar.LOOKS
    is_before_noun = len(ahead) > 1 and ahead[1].entry is not None
    if key in grammar.ADVERBS or key in grammar.PAST_VERBS:
        return not has_noun and is_before_noun and key in ("left", "right", "back", "lost")
    is_verb_or_adverb = key.endswith(("ing", "ed", "ly")) and key not in grammar.VAGUE_NOUNS
    is_known = has_noun and (name[-1].entry or name[-1].key.endswith("s"))
    return not (is_verb_or_adverb and is_known and not is_before_noun)


def _attached(first: Phrase, second: Phrase, tail: Sequence[Token], length: int) -> list[Phrase]:
    """Return what "`first` of `second`" or "`first` with `second`" stands for.

    `tail` is all that follows `first`, and `second` ends after `length` of its tokens.
    """
    described = [replace(first, description=(*first.description, *tail[:length]))]
    if first.description:
        return described if tail[0].key == "of" else [first, second]
    if tail[0].key == "of":
        measure = first.head.key
        forms = {measure, measure.removesuffix("s"), measure.removesuffix("es")}
        content = replace(second, preposition=first.preposition, determiner="some")
        if forms & grammar.VESSELS:
            return [replace(first, words=(*first.words[:-1], _vessel(first.head))), content]
        return [content] if forms & grammar.MEASURES else described
    if re.fullmatch("(on|in) (it |them )?", keys_of(tail[length : length + 2])):
        return [replace(first, description=tuple(tail[: length + 2]))]
    entry = second.head.entry
    is_feature = second.head.key.removesuffix("s") in _FITTINGS or not entry or entry.kind == "part"
    is_definite = first.determiner in ("the", "that", *grammar.OWNERS)
    is_mark = is_definite and is_feature and not second.is_pronoun and not second.is_vague
    return described if is_mark and second.head.text.islower() else [first, second]


def _vessel(token: Token) -> Token:
    """The glasses in "two glasses of water" are not for the eyes."""
    return Token("drinking glass", "drinking_glass") if token.key.startswith("glass") else token
