"""The names under which the things in a task are listed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from robot_tral.errors import TaskError
from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.lexicon import is_brand, stem
from robot_tral.tasks.language.phrases import Phrase
from robot_tral.tasks.language.tokens import Token, text_of
from robot_tral.tasks.library import movable_objects, not_objects
from robot_tral.tasks.meanings import Meanings
from robot_tral.tasks.names import checked_name, find_name
from robot_tral.tasks.vocabulary import read_table, split_list, vocabulary

_CUE_COSINE = 0.65  # The least at which a word counts as a sense's cue. By judgement.


class Namer:
    def __init__(
        self, context: Sequence[str], known: Sequence[str], meanings: Meanings | None
    ) -> None:
        """`context` is the task's words, and `known` the names that the memory has.

        Without `meanings`, a cue counts only as it is written, and every noun is a thing.
        """
        self._context = context
        self._known = known
        self._meanings = meanings

    def whole_names(self, phrase: Phrase) -> list[str]:
        """Return the name of the thing that an errand asks for, with its modifiers.

        There is none if it is not a thing, and there are several for "milk eggs bread".
        """
        if phrase.is_pronoun and not phrase.description:
            return []
        if own := self._own_name(phrase):
            return [own]
        if phrase.is_vague or not self._is_thing(phrase):
            return []
        words = [w for w in phrase.words[:-1] if w.key not in grammar.UNSEEN_QUALITIES]
        if not phrase.determiner and len(words) > 1 and all(w.entry for w in phrase.words):
            return self._nouns(phrase.words)
        if not words and not phrase.description and (noun := self._noun(phrase.head)):
            return [noun]
        try:
            return [checked_name(text_of((*words, phrase.head, *phrase.description)))]
        except TaskError:  # It is too long, or it is an answer's key.
            return self._nouns([phrase.head])

    def plain_names(self, phrase: Phrase, *, is_made: bool) -> list[str]:
        """Return the movable objects that an activity names.

        Modifiers are kept where they single out one object. What `is_made` does not exist yet, so
        "chicken soup" then gives chicken and soup.
        """
        if own := self._own_name(phrase):
            return [own]
        entry = phrase.head.entry
        if phrase.is_vague or (entry and entry.kind != "object"):
            return []
        if any(is_brand(word.text) for word in phrase.words):
            return self.whole_names(phrase)
        if is_made:
            return self._nouns(phrase.words)
        singles_out = any(w.is_owner or w.key in grammar.LOOKS for w in phrase.words[:-1])
        if not entry or singles_out or phrase.description:
            return self.whole_names(phrase)
        return self._nouns([phrase.head])

    def _own_name(self, phrase: Phrase) -> str | None:
        """Return the memory's name for it, where that is more than an everyday name."""
        owned = f"{phrase.determiner} {phrase.text}"
        texts = [owned] if phrase.determiner in grammar.OWNERS else []
        texts += [] if vocabulary().look_up(phrase.text) else [phrase.text]
        return next(filter(None, (find_name(text, self._known) for text in texts)), None)

    def _nouns(self, words: Sequence[Token]) -> list[str]:
        movable = (word for word in words if not word.entry or word.entry.kind == "object")
        return list(filter(None, map(self._noun, movable)))

    def _noun(self, word: Token) -> str | None:
        """Return the vocabulary's name for one word, in the sense that the task gives it."""
        sense = self._sense(word)
        name = vocabulary().spelling_of(word.text) if sense is None and word.entry else sense
        entry = vocabulary().look_up(name) if name else None
        # What was taught as "remote control" must not come back as a rival class, "remote".
        return entry.name if entry and entry.name in self._known else name

    def _sense(self, word: Token) -> str | None:
        """Return the sense of a word with several, "" if that is no object, or else None."""
        senses = _senses().get(word.key) or _senses().get(word.key.removesuffix("s"))
        if not senses:
            return None
        context = [other for other in self._context if other != word.key]
        stems = set(map(stem, context))
        nouns = [other for other in context if other not in grammar.SMALL_WORDS]

        def evidence(sense: str) -> float:
            cues = senses[sense]
            if written := stems.intersection(map(stem, cues)):
                return len(written)
            near = self._meanings.closest(nouns, cues) if self._meanings else 0
            return near if near >= _CUE_COSINE else 0

        best = max(senses, key=evidence)  # The first is the usual one, and wins a tie.
        # With no cue, "the mat" stays a mat, since its one listed sense is not its usual one.
        return best if evidence(best) or not senses[best] or len(senses) > 1 else None

    def _is_thing(self, phrase: Phrase) -> bool:
        """Return whether it can be seen and moved, unlike "a minute" or "the doctor"."""
        if self._sense(phrase.head) == "" or phrase.head.key in ("one", "ones"):
            return False
        if phrase.head.entry or any(is_brand(word.text) for word in phrase.words):
            return True
        if phrase.determiner and not phrase.head.text.islower():  # "The Yeti" is a brand.
            return True
        if stem(phrase.head.key) in _not_object_stems():
            return False
        if self._meanings is None or any(map(str.isdigit, phrase.text)):
            return True
        nouns = [phrase.head.text.lower(), text_of(phrase.words).lower()]
        objects = [entry.name for entry in movable_objects()]
        as_object = self._meanings.closest(nouns, objects)
        return as_object >= self._meanings.closest(nouns, not_objects())


@cache
def _senses() -> dict[str, dict[str, tuple[str, ...]]]:
    """Return the cues of each sense of each word."""
    senses: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for row in read_table("language/senses.csv"):
        senses[row["word"]][row["sense"]] = split_list(row["cues"])
    return dict(senses)


@cache
def _not_object_stems() -> frozenset[str]:
    return frozenset(stem(word.lower()) for word in not_objects())
