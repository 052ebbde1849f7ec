"""Split a task into words, with one spelling for each contraction and shorthand."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.lexicon import is_brand
from robot_tral.tasks.names import spoken, words
from robot_tral.tasks.vocabulary import Entry, vocabulary

_LONGEST_NAME = 4  # The most words in a name of the vocabulary.
_TOKEN = re.compile(
    r"(?i:\b(?:dr|mrs?|ms|st)\.)|(?i:\bw/o?(?!\w))|#?\w+(?:(?:['&-]|(?<=\d)[./](?=\d))\w+)*(?:(?<=s)')?"
    r"|[.,;:!?&+/()\u2013\u2014-]"
)
_NUMBERING = re.compile(r"(?<!\S)\(?\d[.)] (?=[a-zA-Z]+ )")
_MARKS = {**dict.fromkeys(";!?\u2013\u2014-()", "."), ":": ",", "&": "and", "+": "and", "/": "or"}
_REWRITES = {
    r"can'?t|cannot": "could not",
    r"won'?t": "will not",
    r"(do|does|did|is|are|was|were|has|have|had|would|could|should|must|need)n'?t": r"\1 not",
    r"i'?m": "i am",
    r"(i|you|we|they)'?ve": r"\1 have",
    r"(you|they|where|there|what)'?re|(we)'re": r"\1\2 are",
    r"(\w+)'ll": r"\1 will",
    r"(where|how)'?d": r"\1 did",
    r"(i|you|we|he|she|they|that|it)'d": r"\1 would",
    r"(where|what|that|there|here|who)'?s|(it|he|she)'s": r"\1\2 is",
    r"let'?s": "let us",
    r"gimme": "give me",
    r"wanna": "want to",
    r"gonna": "going to",
    r"gotta": "have to",
    r"pl[sz]|plea[sz]e+|kindly": "please",
    r"thx|ty|cheers": "thanks",
    r"u+[hm]+|erm?|hm+": "",
    r"u|ya": "you",
    r"ur": "your",
    r"n": "and",
    r"w/": "with",
    r"w/o|sans|minus": "without",
    r"excluding": "except",
    r"besides": "and",
    r"cos|cuz|coz": "because",
}
_PAIRS = {
    "instead of": "without",
    "in place of": "without",
    "rather than": "without",
    "other than": "except",
    "apart from": "except",
    "aside from": "except",
    "except for": "except",
    "as well as": "and",
    "along with": "and",
    "together with": "and",
    "followed by": "and",
    "but also": "and",
    "not only": "",
    "not just": "",
    "nothing but": "",
    "no one": "nobody",
    "as well": "too",
    "after that": "then",
    "as soon as": "once",
    "thank you": "thanks",
    "in front of": "before",
    "on top of": "on",
    "close to": "near",
    "check if": "where",
    "see if": "where",
    "know if": "where",
    "check whether": "where",
    "why not": "please",
    "were is": "where",
    "were are": "where",
}


@dataclass(frozen=True)
class Token:
    text: str
    """As it was typed."""
    key: str
    """In lower case. The words of one name are joined by underscores."""

    @cached_property
    def entry(self) -> Entry | None:
        """The object that it names in the vocabulary, if any."""
        is_noun = self.key not in grammar.SMALL_WORDS and not self.is_owner
        return vocabulary().look_up(self.text) if is_noun else None

    @property
    def is_owner(self) -> bool:
        return self.key.endswith(("'s", "s'"))


def split_words(task: str) -> list[Token]:
    """Return the words and marks of `task`, with contractions written out."""
    text = _NUMBERING.sub(". ", spoken(task))
    text = text.lower() if text.isupper() or (text.istitle() and text.count(" ") > 1) else text
    return [token for typed in _TOKEN.findall(text) for token in _written_out(typed)]


def join_names(tokens: Sequence[Token]) -> list[Token]:
    """Make one token of each name or linking phrase that has several words."""
    joined: list[Token] = []
    rest = list(_with_verbs_told_apart(tokens))
    while rest:
        length, token = _first_unit(rest)
        joined += [token] if token.key else []
        rest = rest[length:]
    return joined


def text_of(tokens: Sequence[Token]) -> str:
    return " ".join(token.text for token in tokens)


def keys_of(tokens: Sequence[Token]) -> str:
    """Return the keys with a space after each, for patterns to match."""
    return "".join(f"{token.key} " for token in tokens)


def _written_out(typed: str) -> list[Token]:
    key = typed.lower()
    for pattern, full in _REWRITES.items():
        if match := re.fullmatch(pattern, key):
            return [Token(word, word) for word in match.expand(full).split()]
    return [Token(typed, _MARKS.get(key, key))]


def _with_verbs_told_apart(tokens: Sequence[Token]) -> Iterator[Token]:
    """Tell "can you" from "a can", and "the mug's on the table" from "the mug's lid"."""
    keys = ["", *(token.key for token in tokens), ""]
    for before, token, after in zip(keys, tokens, keys[2:], strict=False):
        asks = after in (*grammar.SUBJECTS, "not", "be", "stay", "wait", "go", "someone", "anyone")
        if token.key == "can" and (asks or before in grammar.SUBJECTS):
            yield Token(token.text, "could")
        elif token.key.endswith("'s") and after in (*grammar.PREPOSITIONS, "a", "not", "gone"):
            name = token.text[:-2]
            is_verb = vocabulary().look_up(name) and not is_brand(token.text)
            yield from (Token(name, name.lower()), Token("is", "is")) if is_verb else (token,)
        else:
            yield token


def _first_unit(tokens: Sequence[Token]) -> tuple[int, Token]:
    """Return how many of the first tokens belong together, and the token that stands for them."""
    for length in range(min(_LONGEST_NAME, len(tokens)), 1, -1):
        span = tokens[:length]
        keys = keys_of(span).strip()
        if keys in _PAIRS:
            return length, Token(_PAIRS[keys], _PAIRS[keys])
        if _is_name(span):
            return length, Token(text_of(span), keys.replace(" ", "_"))
    return 1, tokens[0]


def _is_name(span: Sequence[Token]) -> bool:
    keys = [token.key for token in span]
    if {".", ",", "could"} & set(keys) or keys[0] in (*grammar.DETERMINERS, "and"):
        return False
    text = text_of(span)
    if is_brand(text) or re.fullmatch(r"[A-Z]\S+ & [A-Z]\S+", text):
        return True
    spelling = vocabulary().spelling_of(text)
    # Spacing is ignored, as in "tooth brush". But "me at" is not meat.
    is_plain = grammar.SMALL_WORDS.isdisjoint(keys)
    return spelling is not None and (is_plain or len(words(spelling)) == len(span))
