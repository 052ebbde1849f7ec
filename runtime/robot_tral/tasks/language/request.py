"""Put a task's clauses together: what is asked for in the end, and what is ruled out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from robot_tral.tasks.language.clauses import Act, Clause, clauses
from robot_tral.tasks.language.lexicon import actions_of, remedies_for, stem
from robot_tral.tasks.language.lists import with_lists_completed
from robot_tral.tasks.language.phrases import Phrase
from robot_tral.tasks.language.spelling import Correction, corrected
from robot_tral.tasks.language.tokens import Token, join_names, split_words

_ASKING = (Act.FETCH, Act.DO, Act.WISH, Act.NAME)


@dataclass(frozen=True)
class Request:
    parts: tuple[Clause, ...]
    """What is asked for, each with its verb, and with nouns in place of its pronouns."""
    unwanted: tuple[Phrase, ...]
    remarks: tuple[Clause, ...]
    """All else that was said, which explains a task that asks for nothing outright."""
    words: tuple[str, ...]
    corrections: tuple[Correction, ...]


def read_request(task: str, own_words: Collection[str] = ()) -> Request:
    """Return what `task` asks for. None of the person's `own_words` is taken for a typo."""
    typed, corrections = corrected(split_words(task), own_words)
    listener = _Listener()
    for clause in with_lists_completed(clauses(join_names(typed))):
        listener.hear(clause)
    return Request(
        tuple(listener.parts),
        tuple(phrase for phrase in listener.unwanted if not phrase.is_pronoun),
        tuple(listener.remarks),
        tuple(token.key for token in typed if token.key.isalpha()),
        tuple(corrections),
    )


class _Listener:
    """Takes the clauses in order, so that a later one can undo an earlier one."""

    def __init__(self) -> None:
        self.parts: list[Clause] = []
        self.unwanted: list[Phrase] = []
        self.remarks: list[Clause] = []
        self._previous: Clause | None = None
        self._topic: list[Clause] = []  # The last clauses that named something, for a pronoun.

    def hear(self, spoken: Clause) -> None:
        previous, topic = self._previous, self._topic
        if previous and previous.act is Act.LACK and not spoken.link and len(spoken.tokens) == 2:
            return  # The end of "it is not the pliers I want".
        clause = _with_pronouns_resolved(spoken, topic)
        self._take_back_for(clause)
        if topic and _cures(spoken, topic[-1]):
            self.parts.append(topic[-1])
        elif clause.act in _ASKING:
            self.parts.append(clause)
        elif clause.act is Act.REFUSE:
            self._refuse(spoken, clause)
        elif clause.act is not Act.RETRACT:
            self.unwanted += clause.things if clause.act is Act.LACK else []
            self.remarks.append(clause)
        self.unwanted += [_free_of(word) for word in clause.tokens if word.key.endswith("-free")]
        if any(not phrase.is_pronoun for phrase in spoken.things):
            goes_on = bool(topic) and topic[-1] is previous and spoken.is_listed
            self._topic = [*topic, clause] if goes_on else [clause]
        self._previous = clause

    def _take_back_for(self, clause: Clause) -> None:
        """Drop the last part if `clause` replaces it."""
        if not self.parts or not self._previous or self._previous.act not in _ASKING:
            return
        replaces = clause.act in _ASKING and clause.tokens[-1].key == "instead"
        if replaces or clause.act is Act.RETRACT:
            self.unwanted += self.parts.pop().things
        elif clause.act is Act.FETCH and self.parts[-1].verb in ("open", "check", "try"):
            self.parts.pop()  # "Open the fridge and get a beer" only says where the beer is.

    def _refuse(self, spoken: Clause, resolved: Clause) -> None:
        is_of_wanted = bool(self._topic) and self._topic[-1].act in _ASKING
        if is_of_wanted and any(phrase.is_pronoun for phrase in spoken.things):
            return  # "Do not drop it" is about a thing that is still wanted.
        self.unwanted += resolved.things
        self.parts = _without(self.parts, resolved.things)


def _cures(order: Clause, remark: Clause) -> bool:
    """In "I spilled coffee, clean it up", it is the remark that says what the job is."""
    remedies = {action for token in remark.tokens for action in remedies_for(token.key)}
    refers = order.act is Act.DO and all(phrase.is_pronoun for phrase in order.phrases)
    return refers and remark.act is Act.REMARK and bool(remedies & actions_of(order.verb))


def _free_of(token: Token) -> Phrase:
    lacked = token.key.removesuffix("-free")
    return Phrase("", "", (Token(lacked, lacked),))


def _without(parts: Sequence[Clause], refused: Sequence[Phrase]) -> list[Clause]:
    """Return `parts` less the things that are `refused`, and less those that had no others."""

    def key(phrase: Phrase) -> list[str]:
        return [stem(token.key) for token in (*phrase.words, *phrase.description)]

    keys = list(map(key, refused))
    kept = []
    for part in parts:
        rest = replace(part, phrases=tuple(p for p in part.phrases if key(p) not in keys))
        kept += [rest] if rest.things or not part.things else []
    return kept


def _with_pronouns_resolved(clause: Clause, topic: Sequence[Clause]) -> Clause:
    """Return `clause` with the things of the `topic` in place of "it", "them" or "the red one"."""
    named = [phrase for earlier in topic for phrase in earlier.things if not phrase.is_pronoun]
    if not named:
        return clause
    phrases: list[Phrase] = []
    tokens = list(clause.tokens)
    for phrase in clause.phrases:
        if phrase.is_pronoun and not phrase.description and not phrase.is_place:
            meant = named if phrase.head.text.lower() in ("them", "those") else named[-1:]
            phrases += [replace(each, preposition=phrase.preposition) for each in meant]
            noun = [Token("the", "the"), *meant[-1].words]
            tokens = [new for t in tokens for new in (noun if t.text == phrase.head.text else [t])]
        elif phrase.head.key in ("one", "ones"):
            phrases.append(replace(phrase, words=(*phrase.words[:-1], named[-1].head)))
        else:
            phrases.append(phrase)
    return replace(clause, tokens=tuple(tokens), phrases=tuple(phrases))
