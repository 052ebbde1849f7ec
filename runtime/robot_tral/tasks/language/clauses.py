"""Tell what each clause of a task does: ask for a thing, order a job, refuse, or remark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from robot_tral.tasks.language import grammar, openings
from robot_tral.tasks.language.lexicon import actions_of, is_gerund, is_verb, leading_verb
from robot_tral.tasks.language.phrases import Phrase, noun_phrases
from robot_tral.tasks.language.splitting import pieces
from robot_tral.tasks.language.tokens import Token, keys_of

_IN_STATEMENTS = grammar.AUXILIARIES | grammar.SUBJECTS | grammar.QUESTION_WORDS


class Act(Enum):
    FETCH = auto()  # "Bring me the mug", "I need the mug", "where is the mug?"
    DO = auto()  # "Wash the mug."
    WISH = auto()  # "I want to wash the mug", which may only be the reason for an errand.
    NAME = auto()  # "The mug", with no verb.
    REFUSE = auto()  # "Not the mug", "leave the mug."
    LACK = auto()  # "We are out of milk."
    RETRACT = auto()  # "No, wait."
    REMARK = auto()  # "Grandma is coming."


@dataclass(frozen=True)
class Clause:
    link: str
    """The words and marks before it, such as ", and". It ends in "just" if the clause insists."""
    act: Act
    tokens: tuple[Token, ...]
    """Its words, without the courtesies that they start with."""
    verb: str = ""
    phrases: tuple[Phrase, ...] = ()

    @property
    def things(self) -> list[Phrase]:
        """Its phrases other than places."""
        return [phrase for phrase in self.phrases if not phrase.is_place]

    @property
    def is_listed(self) -> bool:
        """Whether "and", "or" or a comma ties it to the clause before."""
        return "." not in self.link and not {"and", "or", ","}.isdisjoint(self.link.split())


def clauses(tokens: Sequence[Token]) -> list[Clause]:
    """Return the clauses in order. A list of things gives a clause for each thing."""
    found: list[Clause] = []
    for link, piece in pieces(tokens):
        # In "get the bucket and mop", the mop is a thing. After "sweep and", it is a verb.
        follows_errand = bool(found) and found[-1].act is not Act.DO and "." not in link
        found += _read(link, piece, prefers_noun=follows_errand)
    return found


def _read(link: str, piece: Sequence[Token], *, prefers_noun: bool) -> Iterator[Clause]:
    """Yield the clause in `piece`, after a retraction if it opens with one."""
    tokens = openings.COURTESY.stripped(piece)
    if (rest := openings.RETRACTION.rest(tokens)) is not None:
        yield Clause(link, Act.RETRACT, ())
        link, tokens = "", openings.COURTESY.stripped(rest)
    if not tokens:
        return
    if {"please", "just", "only"} & {token.key for token in piece}:
        link = f"{link} just".strip()
    is_timing = link.endswith(("after", "before", "once", "when")) and tokens[0].key == "you"
    if (rest := tokens[1:] if is_timing else openings.WISH.rest(tokens)) is not None:
        if wished := openings.COURTESY.stripped(rest):
            clause = _order(link, wished)
            yield replace(clause, act=Act.WISH) if clause.act is Act.DO else clause
    else:
        yield _clause(link, tokens, prefers_noun=prefers_noun)


def _clause(link: str, tokens: Sequence[Token], *, prefers_noun: bool) -> Clause:
    """Return the clause for `tokens`. The order matters: "don't forget" is no refusal."""
    if (rest := openings.REMINDER.rest(tokens)) is not None:
        return _verbless(link, Act.FETCH, tokens, rest)
    if (rest := openings.REFUSAL.rest(tokens)) is not None:
        refused = openings.COURTESY.stripped(rest)
        has_verb = len(refused) > 1 and _starts_with_verb(refused, prefers_noun=False)
        length = leading_verb(keys_of(refused).split())[1] if has_verb else 0
        return _verbless(link, Act.REFUSE, tokens, refused[length:])
    if openings.GOING.rest(tokens) is not None:
        return replace(_order(link, tokens), act=Act.WISH)
    if (rest := openings.QUESTION.rest(tokens)) is not None:
        asked = tokens if tokens[0].key in grammar.AUXILIARIES else rest
        return _verbless(link, Act.FETCH, tokens, asked, has_verbs=True)
    if (rest := openings.SEARCH.rest(tokens)) is not None:
        return _verbless(link, Act.FETCH, tokens, rest)
    if openings.ASIDE.rest(tokens) is not None:
        return _verbless(link, Act.REMARK, tokens, ())
    if _starts_with_verb(_before_relative(tokens), prefers_noun=prefers_noun):
        return _order(link, tokens)
    return _statement(link, tokens)


def _statement(link: str, tokens: Sequence[Token]) -> Clause:
    """Return the clause for words that start with a subject, or are no more than a noun."""
    main = _before_relative(tokens)
    if (rest := openings.NEED.rest(main)) is not None:
        if rest and _is_chore(main[0], rest):
            return _chore(link, main[: len(main) - len(rest)], rest)
        is_cleft = not rest and not link  # "It is the charger I need."
        return _verbless(link, Act.FETCH, tokens, [Token("that", "it")] if is_cleft else rest)
    if (subject := openings.MISSING.before(main)) is not None:
        return _verbless(link, Act.FETCH, tokens, subject, has_verbs=True)
    ends_question = len(main) > 1 and main[-1].key in ("is", "are", "went")  # "... the pen are".
    has_verb = any(token.key in _IN_STATEMENTS for token in main) or _has_verb_inside(main)
    if ends_question or not has_verb:
        return _verbless(link, Act.NAME, tokens, main)
    if openings.LACKING.before(tokens) is None:
        return _verbless(link, Act.REMARK, tokens, main, has_verbs=True)
    # The milk in "out of milk" and "allergic to milk" is no place.
    words = [token for token in main if token.key not in ("out", "of", "to")]
    return _verbless(link, Act.LACK, tokens, words, has_verbs=True)


def _verbless(
    link: str, act: Act, tokens: Sequence[Token], about: Sequence[Token], *, has_verbs: bool = False
) -> Clause:
    """Return a clause with the phrases in `about`. If that `has_verbs`, only clear nouns count."""
    phrases = noun_phrases(_before_relative(about))
    nouns = (phrase for phrase in phrases if phrase.is_clearly_a_noun or not has_verbs)
    return Clause(link, act, tuple(tokens), "", tuple(nouns))


def _order(link: str, tokens: Sequence[Token]) -> Clause:
    """Return the clause for words that start with a verb."""
    verb, length = leading_verb([token.key for token in tokens])
    rest = _before_relative(tokens[length:])
    places = () if verb in ("turn", "switch", "put", "plug", "bring", "try") else ("in", "on")
    if rest and rest[0].key in grammar.PARTICLES and rest[0].key not in places:
        rest = rest[1:]
    phrases = noun_phrases(rest)
    if len(phrases) > 1 and not (phrases[0].preposition or phrases[1].preposition):
        phrases = _without_receiver(verb, phrases)
    if "fetch" in actions_of(verb) and not is_gerund(tokens[0].key):
        return Clause(link, Act.FETCH, tuple(tokens), verb, tuple(phrases))
    return Clause(link, Act.DO, tuple(tokens), verb, tuple(phrases))


def _without_receiver(verb: str, phrases: list[Phrase]) -> list[Phrase]:
    """In "bring Grandma her pills", Grandma is not what is brought."""
    gives = verb == "give" or not actions_of(verb).isdisjoint(("fetch", "make", "serve"))
    if gives and _is_animate(phrases[0]):
        return [replace(phrases[0], preposition="for"), *phrases[1:]]
    return phrases


def _is_animate(phrase: Phrase) -> bool:
    """Return whether it may be a person or a pet: an unknown noun, or one that is seen walking."""
    entry = phrase.head.entry
    return not phrase.is_pronoun and (entry is None or "walking" in entry.settings)


def _is_chore(subject: Token, needed: Sequence[Token]) -> bool:
    """Tell "the hedge needs a trim" from "I need a trimmer"."""
    is_action = needed[0].key == "to" or is_verb(needed[-1].key)
    return is_action and subject.key not in grammar.SUBJECTS and not needed[-1].entry


def _chore(link: str, subject: Sequence[Token], rest: Sequence[Token]) -> Clause:
    """Turn "the plants need watering" or "need to be watered" into "water the plants"."""
    verb = [token for token in rest if token.key not in ("to", "be", "a", "good")][:1]
    return replace(_order(link, [*verb, *subject[:-1]] if verb else subject), act=Act.WISH)


def _starts_with_verb(tokens: Sequence[Token], *, prefers_noun: bool) -> bool:
    """Return whether the first word is a verb. "Water" and "mop" can also be nouns."""
    first, after = tokens[0], tokens[1].key if len(tokens) > 1 else ""
    is_small = first.key in grammar.SMALL_WORDS or first.key in grammar.QUANTITIES
    if (is_small and first.key not in ("do", "have")) or first.is_owner:
        return False
    if after in (*grammar.AUXILIARIES, "of", "needs", "wants"):
        return False
    if after in (*grammar.DETERMINERS, *grammar.PRONOUNS, "me", "us") and after != "that":
        return not first.entry or is_verb(first.key) or after == "the"
    if not is_verb(first.key):  # "Bottling wine", though "bottle" is no verb that it knows.
        is_participle = first.key.endswith("ing") and first.key not in grammar.VAGUE_NOUNS
        is_opening = not prefers_noun and after not in ("", "please", *grammar.VAGUE_NOUNS)
        return is_participle and is_opening and not first.entry
    if first.entry and (not after or after in grammar.SMALL_WORDS or after in grammar.ADVERBS):
        return after in grammar.PARTICLES and after not in ("in", "on")
    is_adjective = first.key in grammar.LOOKS or first.key in grammar.UNSEEN_QUALITIES
    return not (prefers_noun and (is_adjective or is_gerund(first.key)) and bool(after))


def _has_verb_inside(tokens: Sequence[Token]) -> bool:
    """Return whether a subject is followed by a verb: "the cat knocked over the vase"."""
    subject = next(iter(noun_phrases(tokens)), None)
    if not subject or subject.preposition or subject.description or subject.head not in tokens[:-1]:
        return False
    after = tokens[tokens.index(subject.head) + 1].key
    return after in grammar.PAST_VERBS or after.endswith("ed") or after in grammar.DETERMINERS


def _before_relative(tokens: Sequence[Token]) -> Sequence[Token]:
    """Return the words before a clause such as "that is next to the door" or "I bought"."""
    for at, token in enumerate(tokens[1:], 1):
        follows_noun = tokens[at - 1].key not in (*grammar.SMALL_WORDS, *grammar.PAST_VERBS)
        is_relative = token.key in grammar.RELATIVES or token.key in ("you", "he", "she", "they")
        is_place = token.key == "where" and tokens[at - 1].key in grammar.PRONOUNS
        if is_place or (is_relative and follows_noun and (at > 1 or tokens[0].entry)):
            # "The folder that is red" is the red folder.
            says_looks = len(tokens) == at + 3 and tokens[-1].key in grammar.LOOKS
            return [*tokens[: at - 1], tokens[-1], tokens[at - 1]] if says_looks else tokens[:at]
    return tokens
