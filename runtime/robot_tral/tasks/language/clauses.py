"""Split a task into clauses, and tell what each of them does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.lexicon import actions_of, is_gerund, is_verb, leading_verb, verbs
from robot_tral.tasks.language.phrases import Phrase, noun_phrases
from robot_tral.tasks.language.tokens import Token, keys_of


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
    """The words and marks before it, such as ", and"."""
    act: Act
    tokens: tuple[Token, ...]
    """Its words, without the courtesies that they start with."""
    verb: str = ""
    phrases: tuple[Phrase, ...] = ()


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Return a pattern for keys, each of which is followed by a space."""
    return re.compile(f"(?:{'|'.join(patterns)}) ")


_I = r"(?:(?:i|we) (?:(?:will|would|also|really|just|still|only|do|might|now) )*)"
_COURTESY = _any_of(
    r"please|thanks(?: so much| a lot)?|hey|hi|hello|ok|okay|oh|like(?= get| bring| grab)|well|yes|sorry|excuse me",
    r"robot|just|only|also|now|first|next(?! to)|finally|lastly|quickly|actually|anyway|maybe",
    r"otherwise|afterwards|later|you are at it|you (?:get|have) an? (?:sec|second|minute|moment|chance)|carefully|gently|simply|good (?:morning|afternoon|evening)",
    r"(?:could|would|will) (?:you|someone)(?: mind| be able to| be so kind as to| possibly)?",
    r"do you (?:mind|think)|you (?:could|should|must|need to|have to|will need to)",
    rf"{_I}(?:need|want|like) you to|i (?:wonder|was wondering)|any chance(?: of)?",
    r"(?:do not forget|remember|make sure|be sure|try|time|it is time)(?: to| you)",
    r"(?:go|come|run)(?= (?:get|fetch|find|grab|bring|look|pick|buy) )|let us|time for(?= [^ ]+ing)",
    r"(?:help|give (?:me|us) a hand)(?: me| us)?(?: to| with)?(?= \S)|(?:how|what) about",
    r"what (?:do|would|will|should|could) (?:i|we|you) (?:need|use) (?:to|for)",
    r"what (?:do|could|should) (?:i|we)(?= \S+ .*with $)|what is needed (?:to|for)|how (?:(?:do|could|should) (?:i|we|you)|to)|why do not you",
    r"(?:(?:get|bring|fetch|find|grab|gather)(?: me| us)? )?"
    r"(?:what|whatever|everything|all|the things) (?:i|we|you) (?:will )?need (?:to|for)",
)
_WISH = _any_of(
    rf"{_I}?(?:need|want|like|have|have got|plan|(?:am|are) (?:going|about|trying|planning)) to",
    r"(?:i am|we are)(?= \w+ing (?!for ))|(?:i|we) (?:should|must|will)(?! (?:also )?(?:need|have))",
    r"(?:could|shall|should) (?:i|we)(?! (?:please )?(?:have|get|borrow|use|trouble))",
)
_RETRACT = _any_of(
    r"no wait|wait no|i meant?|make that|on second thoughts?|i changed my mind|correction|rather",
    r"(?:no|nope|never mind|nevermind)(?= $)",
    r"(?:scratch|cancel|forget|skip|ignore|never mind) (?:that|it)(?: one)?(?= $)",
)
_REMINDER = _any_of(r"(?:do not|never) forget|not forgetting|remember|time for")
_REFUSE = _any_of(
    r"(?:there is )?no need (?:for|to)|never mind|(?:do )?not (?:bother with|worry about)",
    r"(?:do )?not|no|never|without|neither|nor|except|than|nothing with|anything but",
    r"leave(?! (?:the house|home|for))(?: out| behind)?|skip|avoid|omit|scratch|cancel|exclude|ignore|nevermind",
    r"forget(?: about)?|(?:stay|keep) (?:away from|off|clear of)|steer clear of|ditch",
    r"(?:keep your )?hands off|go easy on|let(?= (?:\S+ ){1,4}be )|none of",
    r"hold(?= the (?:mayo|onions?|pickles?|sugar|milk|cheese|ice|salt|mustard|ketchup|tomato))",
    rf"{_I}(?:not|no longer) (?:need|want)|you (?:do|must|should|need|will) not(?: need| have to)?",
)
_LACK = _any_of(
    r"not|no|never|(?:am|are|is|ran|run|all) out of|allergic to|already|enough|hates?|stays?"
)
_SEEK = _any_of(
    r"(?:could|may) (?:i|we) (?:please )?(?:have|get|borrow|use)|(?:i|we) will have|got(?= an?y? )",
    r"(?:\S+ ){0,5}?(?<!not )(?:needs?|wants?|requires?|fancy|would (?:like|love|rather have|not mind)|prefer)",
    r"(?:\S+ ){0,3}?(?:could (?:really )?(?:use|do with)|(?:looking|searching|asking|asked) for)",
    r"(?:\S+ ){0,3}?(?:could not (?:seem to )?(?:find|locate|reach)|misplaced|mislaid)",
    r"(?:(?:i|we) (?:\S+ ){0,2}?)?(?:lost|forgot|dropped|am after|am missing|are missing)",
    r"(?:i|we) (?:have )?left|i said|you will find|there (?:should|might|must) be",
    r"any sign of|(?:any|no) (?:idea|clue) where",
)
_MISSING = _any_of(
    r"(?:is|are|has|have|went) (?:(?!not )\S+ )?(?:missing|lost|gone|disappeared|vanished|needed)",
    r"would be (?:nice|great|good|lovely|handy|useful)|will do",
)
_WHERE = _any_of(
    r"(?:.* )?(?:where(?! it is| they are)|whereabouts)|(?:in )?(?:which|what) (?:room|drawer|shelf)",
    r"what (?:is |has )?happened to|what (?:did|have) \S+ (?:do|done) with|who|how many|why (?:is|are) not",
    r"(?:is|are|was|were|has|have|had|do|does|did) (?:there|you|we|i|anyone|anybody|someone)",
    r"(?:is|are|has|did)(?= (?:the|my|our|your|that|this|those|these|\S+'s) )|you have not seen",
    r"seen|see|(?:anyone|anybody|you) seen?",
)
_SEARCH = _any_of(
    r"(?:look|have a look|check|search|hunt|rummage|could i trouble)(?: \S+){0,6}? for"
)
_ASIDE = _any_of(
    r"be|hurry|wait|come|stop|listen|tell me|let me know|watch out|mind|look(?! for| after| out)",
    r"(?:check|search|try)(?= in | under | behind | on )",
)
_GOING = _any_of(r"(?:go|walk|run|head|drive|pop|nip)(?= $| (?:to|into|in|over|up\w*|down\w*) )")
_WHENS = ("when", "before", "after", "as")


def clauses(tokens: Sequence[Token]) -> list[Clause]:
    """Return the clauses in order. A list of things gives a clause for each thing."""
    found: list[Clause] = []
    for link, piece in _pieces(tokens):
        follows_errand = bool(found) and found[-1].act is not Act.DO and "." not in link
        found += _read(link, piece, prefers_noun=follows_errand)
    return found


def _pieces(tokens: Sequence[Token]) -> Iterator[tuple[str, list[Token]]]:
    """Yield each run of words between two links, after the link that leads to it."""
    link: list[str] = []
    piece: list[Token] = []
    for at, token in enumerate(tokens):
        is_link = _is_link(piece, tokens[at:])
        if piece and (is_link or _starts_clause(piece, tokens[at:])):
            yield " ".join(link), piece
            link, piece = [], []
        if is_link:
            link.append(token.key)
        else:
            piece.append(token)
    if piece:
        yield " ".join(link), piece


def _is_link(piece: Sequence[Token], ahead: Sequence[Token]) -> bool:
    key, keys = ahead[0].key, keys_of(piece)
    after = ahead[1].key if len(ahead) > 1 else ""
    if key == "and" and "between " in keys and " and " not in keys:
        return False
    if key == "so" and after in ("much", "kind"):
        return False
    is_when = key in _WHENS and after in (*grammar.SUBJECTS, "it")
    return key in grammar.JOINERS or key in grammar.CLAUSE_BREAKS or is_when


def _starts_clause(piece: Sequence[Token], ahead: Sequence[Token]) -> bool:
    """Return whether a new clause starts here, though no link or mark says so."""
    if not _without(_COURTESY, piece):
        return False
    key, before, keys = ahead[0].key, piece[-1].key, keys_of(ahead)
    after_verb = before in (*grammar.AUXILIARIES, *grammar.SUBJECTS, *grammar.NEGATIONS, "got")
    if key in grammar.NEGATIONS:
        return not after_verb and before not in ("wait", "need", "why")
    if keys.startswith(("do not ", "could you ", "would you ")):
        return not after_verb and before not in grammar.QUESTION_WORDS
    is_after_place = key in grammar.SUBJECTS and piece[0].key in grammar.PREPOSITIONS
    if key == "with":  # "Without sugar with lemon".
        return piece[0].key in grammar.NEGATIONS and piece[-1].entry is not None
    if key in ("i", "we") or is_after_place or keys.startswith(("it is ", "they are ")):
        return before not in grammar.SMALL_WORDS - grammar.PRONOUNS - {"please"} and (
            before not in grammar.PAST_VERBS
        )
    has_object = len(ahead) > 1 and ahead[1].key in (
        *grammar.DETERMINERS,
        "me",
        "it",
        "them",
        "out",
        "up",
    )
    is_new_order = key in ("just", "where") or (
        key in verbs() and has_object and not ahead[0].entry
    )
    return is_new_order and (
        piece[-1].entry is not None or before in ("please", "thanks", "that", *grammar.PRONOUNS)
    )


def _read(link: str, piece: Sequence[Token], *, prefers_noun: bool) -> Iterator[Clause]:
    tokens = _without(_COURTESY, piece)
    if (rest := _after(_RETRACT, tokens)) is not None:
        yield Clause(link, Act.RETRACT, ())
        link, tokens = "", _without(_COURTESY, rest)
    if not tokens:
        return
    if {"please", "just", "only"} & {token.key for token in piece}:
        link = f"{link} just".strip()
    is_timing = link.endswith(("after", "before", "once", "when")) and tokens[0].key == "you"
    if (rest := tokens[1:] if is_timing else _after(_WISH, tokens)) is not None:
        if wished := _without(_COURTESY, rest):
            clause = _order(link, wished)
            yield replace(clause, act=Act.WISH) if clause.act is Act.DO else clause
    else:
        yield _clause(link, tokens, prefers_noun=prefers_noun)


def _clause(link: str, tokens: Sequence[Token], *, prefers_noun: bool) -> Clause:
    def clause(act: Act, words: Sequence[Token], *, only_clear: bool = False) -> Clause:
        phrases = (p for p in noun_phrases(words) if p.is_clearly_a_noun or not only_clear)
        return Clause(link, act, tuple(tokens), "", tuple(phrases))

    keys = keys_of(tokens)
    main = _before_relative(tokens)
    if (rest := _after(_REMINDER, tokens)) is not None:
        return clause(Act.FETCH, rest)
    if (rest := _after(_REFUSE, tokens)) is not None:
        refused = _without(_COURTESY, rest)
        has_verb = len(refused) > 1 and _starts_with_verb(refused, prefers_noun=False)
        length = leading_verb(keys_of(refused).split())[1] if has_verb else 0
        return clause(Act.REFUSE, _before_relative(refused[length:]))
    if _GOING.match(keys):
        return replace(_order(link, tokens), act=Act.WISH)
    if (rest := _after(_WHERE, tokens)) is not None:
        asked = tokens if tokens[0].key in grammar.AUXILIARIES else rest
        return clause(Act.FETCH, _before_relative(asked), only_clear=True)
    if (rest := _after(_SEARCH, tokens)) is not None:
        return clause(Act.FETCH, _before_relative(rest))
    if _ASIDE.match(keys):
        return clause(Act.REMARK, ())
    if _starts_with_verb(main, prefers_noun=prefers_noun):
        return _order(link, tokens)
    if (rest := _after(_SEEK, main)) is not None:
        is_chore = rest and (rest[0].key == "to" or is_gerund(rest[-1].key))
        if is_chore and not rest[-1].entry:  # "The plants need watering."
            return _chore(link, main[: len(main) - len(rest)], rest)
        if not rest and not link:  # "It is the charger I need."
            return clause(Act.FETCH, [Token("that", "it")])
        return clause(Act.FETCH, rest)
    if missing := _MISSING.search(keys_of(main)):
        return clause(Act.FETCH, main[: keys[: missing.start()].count(" ")], only_clear=True)
    if len(main) > 1 and main[-1].key in ("is", "are", "went"):  # "Where the cup and the pen are".
        return clause(Act.NAME, main)
    statement_words = (*grammar.AUXILIARIES, *grammar.SUBJECTS, *grammar.QUESTION_WORDS)
    if any(token.key in statement_words for token in main) or _has_verb_inside(main):
        is_lack = re.search(rf"(?<!\S){_LACK.pattern}", keys)
        words = [token for token in main if not (is_lack and token.key in ("out", "of", "to"))]
        return clause(Act.LACK if is_lack else Act.REMARK, words, only_clear=True)
    return clause(Act.NAME, main)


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
    entry = phrase.head.entry
    return not phrase.is_pronoun and (entry is None or "walking" in entry.settings)


def _chore(link: str, subject: Sequence[Token], rest: Sequence[Token]) -> Clause:
    """Turn "the plants need watering" or "need to be watered" into "water the plants"."""
    verb = [token for token in rest if token.key not in ("to", "be", "a", "good")][:1]
    return _order(link, [*verb, *subject[:-1]] if verb else subject)


def _starts_with_verb(tokens: Sequence[Token], *, prefers_noun: bool) -> bool:
    """Return whether the first word is a verb. "Water" and "mop" can also be nouns."""
    first, after = tokens[0], tokens[1].key if len(tokens) > 1 else ""
    is_small = first.key in grammar.SMALL_WORDS or first.key in grammar.QUANTITIES
    if (is_small and first.key not in ("do", "have")) or first.is_owner:
        return False
    if after in (*grammar.AUXILIARIES, "of") or after in ("needs", "wants"):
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
        if is_relative and follows_noun and (at > 1 or tokens[0].entry):
            # "The folder that is red" is the red folder.
            says_looks = len(tokens) == at + 3 and tokens[-1].key in grammar.LOOKS
            return [*tokens[: at - 1], tokens[-1], tokens[at - 1]] if says_looks else tokens[:at]
    return tokens


def _after(pattern: re.Pattern[str], tokens: Sequence[Token]) -> Sequence[Token] | None:
    """Return the tokens after those that `pattern` matches, or None if it does not match."""
    match = pattern.match(keys_of(tokens))
    return tokens[match[0].count(" ") :] if match else None


def _without(pattern: re.Pattern[str], tokens: Sequence[Token]) -> Sequence[Token]:
    while (rest := _after(pattern, tokens)) is not None:
        tokens = rest
    return tokens
