"""The objects for each part of a request, before the memory has its say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.clauses import Act, Clause
from robot_tral.tasks.language.lexicon import actions_of, is_brand, stem
from robot_tral.tasks.language.phrases import Phrase
from robot_tral.tasks.language.request import Request
from robot_tral.tasks.language.tokens import text_of
from robot_tral.tasks.library import LibraryTask
from robot_tral.tasks.meanings import Meanings
from robot_tral.tasks.names import words
from robot_tral.tasks.naming import Namer
from robot_tral.tasks.vocabulary import vocabulary
from robot_tral.tasks.voting import Vote, vote, wordings

_POINTING = ("the", "this", "these", "that", "those", *grammar.OWNERS)
_TOUCHING = ("clean", "cut", "repair", "sand", "saw", "iron", "tidy", "paint")


@dataclass(frozen=True)
class Draft:
    text: str
    """The part as it was said."""
    wording: str
    """The part in the library's style."""
    objects: dict[str, float]
    """A score for each name: 1 if the part names it, and from 0.5 if the library adds it."""
    is_errand: bool = False
    source: LibraryTask | None = None
    """The library task that it is an instance of, if there is one."""


def draft_parts(request: Request, known: Sequence[str], meanings: Meanings) -> list[Draft]:
    """Return a draft for each part that counts. One with no objects was not understood.

    Orders count first. A wish counts unless it is the reason for an errand, and a remark counts
    only where nothing else is asked.
    """
    namer = Namer(request.words, known, meanings)
    orders: list[Draft] = []
    wishes: list[Draft] = []
    for part in request.parts:
        draft = _draft(part, namer, meanings)
        is_order = part.act not in (Act.WISH, Act.NAME) and not _is_open_ended(part, draft)
        (orders if is_order or draft.is_errand else wishes).append(draft)
    if not any(draft.is_errand for draft in orders):
        orders += [draft for draft in wishes if draft.objects]
    if not any(draft.objects for draft in orders):
        remarks = [_draft(remark, namer, meanings) for remark in request.remarks if remark.tokens]
        orders = [*orders, *(draft for draft in remarks if draft.objects)] or wishes or remarks
    ruled_out = ruled_out_by(request)
    return [
        replace(d, objects={n: s for n, s in d.objects.items() if s == 1 or n not in ruled_out})
        for d in orders
    ]


def ruled_out_by(request: Request) -> set[str]:
    """Return the entries that `request` rules out, with more general and more specific ones."""
    namer = Namer(request.words, (), None)
    plain = (replace(phrase, description=()) for phrase in request.unwanted)
    return vocabulary().related_to(name for phrase in plain for name in namer.whole_names(phrase))


def _is_open_ended(part: Clause, draft: Draft) -> bool:
    """Return whether it leaves what is meant to the rest of the task, as "sort it out" does."""
    return not draft.objects and all(
        p.is_pronoun or p.text in grammar.OPEN_NOUNS for p in part.things
    )


def _draft(part: Clause, namer: Namer, meanings: Meanings) -> Draft:
    things = part.things
    actions = actions_of(part.verb)
    draft = Draft(text_of(part.tokens), wordings(part)[0], {})
    if part.act is Act.NAME and not things:  # "In the kitchen", "thanks for the tea".
        return draft
    if part.act is not Act.FETCH:
        things = [phrase for phrase in things if _is_surely_a_thing(phrase, part)]
    whole = [name for phrase in things for name in namer.whole_names(phrase)]
    errand = replace(draft, objects=dict.fromkeys(whole, 1.0), is_errand=True)
    is_shown = part.act is Act.NAME and all(p.determiner in _POINTING for p in things)
    if whole and (part.act is Act.FETCH or is_shown):
        return errand
    # To carry a thing, or just to name it, takes nothing else, unless the library has that task.
    is_handled = bool(whole) and (part.act is Act.NAME or "move" in actions)
    has_other_senses = bool(actions - {"move", f"to {stem(part.verb)}"})
    if has_other_senses and all(p.head.entry and p.head.entry.kind == "surface" for p in things):
        is_handled = False  # To set a table is not to move it.
    is_idiom = part.act is Act.FETCH and not any(phrase.is_vague for phrase in things)
    result = vote(
        part, meanings, names_a_thing=bool(whole), only_paraphrases=is_handled or is_idiom
    )
    if is_handled and not result.source:
        return errand
    if part.act in (Act.REMARK, Act.LACK) and not result.shares:
        return draft
    is_made = not part.verb or "make" in actions
    things = [phrase for phrase in things if not _is_only_a_topic(phrase, result.source)]
    named = [name for phrase in things for name in namer.plain_names(phrase, is_made=is_made)]
    return replace(draft, objects=_scores(named, result), source=result.source)


def _is_surely_a_thing(phrase: Phrase, part: Clause) -> bool:
    """Outside an errand, an unknown noun needs more evidence: "a backflip" is not a thing."""
    if entry := phrase.head.entry:
        return bool(part.verb) or entry.kind == "object" or part.tokens[-1].key == "please"
    # With no verb before it, the last word of "my friends arrive" may be one.
    is_noun = part.verb or all(word.key in grammar.LOOKS for word in phrase.words[:-1])
    if (phrase.determiner in _POINTING and is_noun) or part.tokens[-1].key == "please":
        return True
    is_touched = not actions_of(part.verb).isdisjoint(_TOUCHING)
    return is_touched or any(w.entry or w.is_owner or is_brand(w.text) for w in phrase.words)


def _is_only_a_topic(phrase: Phrase, source: LibraryTask | None) -> bool:
    """Return whether the library has these words, but not as an object: "porch", "flower bed"."""
    known = {stem(word) for text in source.phrasings for word in text.split()} if source else set()
    return known.issuperset(map(stem, words(phrase.text))) and not vocabulary().look_up(phrase.text)


def _scores(named: Sequence[str], result: Vote) -> dict[str, float]:
    """Return the named objects, and then the voted ones that are not the same by another name."""
    entries = {entry.name for entry in map(vocabulary().closest, named) if entry}
    voted = {n: 0.5 + 0.499 * share for n, share in result.shares.items() if n not in entries}
    return dict.fromkeys(named, 1.0) | voted
