"""The objects on which the library's tasks agree for an activity."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from robot_tral.arrays import softmax
from robot_tral.tasks.language import grammar
from robot_tral.tasks.language.clauses import Act, Clause
from robot_tral.tasks.language.lexicon import (
    actions_of,
    is_gerund,
    is_verb,
    leading_verb,
    remedies_for,
    stem,
)
from robot_tral.tasks.language.phrases import Phrase
from robot_tral.tasks.library import LibraryTask, library_tasks, not_objects
from robot_tral.tasks.meanings import Meanings
from robot_tral.tasks.vocabulary import vocabulary


@dataclass(frozen=True)
class VotingSettings:
    """Chosen by judgement. benchmarks/plan_phrasings.py measures their joint effect."""

    neighbours: int = 30
    """How many of the nearest phrasings are examined."""
    least_cosine: float = 0.5
    """The least cosine at which a phrasing with the same action and topic may vote."""
    least_cosine_of_analogy: float = 0.4
    """The same, for a phrasing that has only the action or only the topic in common."""
    paraphrase_cosine: float = 0.8
    """From this cosine, a phrasing with the same action says the same, whatever its nouns."""
    identical_cosine: float = 0.9
    """From this cosine, it says the same whatever its verb too."""
    synonym_cosine: float = 0.67
    """From this cosine, two nouns are one topic. "Cat" and "dog" have 0.66."""
    sharpness: float = 25
    """The softmax scale on the voters' cosines."""
    sharpness_of_analogy: float = 8
    """The same for analogies, where no one task may decide."""
    rank_decay: float = 0.98
    """The vote for each later object in a library task, relative to the one before."""
    sure_vote: float = 0.4
    """The share of the vote that makes an object sure."""


SETTINGS = VotingSettings()


@dataclass(frozen=True)
class Vote:
    shares: dict[str, float]
    """Each sure object's share of the vote, the greatest first."""
    source: LibraryTask | None = None
    """The nearest task with the same action and topic."""


@dataclass(frozen=True)
class _Neighbour:
    task: LibraryTask
    phrasing: str
    cosine: float

    @property
    def words(self) -> list[str]:
        texts = " ".join(self.task.phrasings).split()
        return [word for word in texts if word not in grammar.SMALL_WORDS]

    @property
    def actions(self) -> frozenset[str]:
        """A phrasing with no verb, such as "tomato soup", is about making that."""
        starts = (text.split() for text in self.task.phrasings)
        verbs = [leading_verb(keys)[0] for keys in starts if is_verb(keys[0])]
        own = is_verb(self.phrasing.split()[0])
        return frozenset(() if own else ("make",)).union(*map(actions_of, verbs))


def vote(part: Clause, meanings: Meanings, *, names_a_thing: bool, only_paraphrases: bool) -> Vote:
    """Return the objects that `part` surely needs.

    A library task votes if it is near, and has the same action and topic. So "book a flight" gets
    nothing from "catch a flight". If none does, the tasks with the same action vote on tools alone.
    """
    near = _neighbours(part, meanings)
    actions, topics = _actions(part), _topics(part)
    alike = [n for n in near if actions is None or actions & n.actions]
    voters = [n for n in near if n.cosine >= SETTINGS.identical_cosine]
    if only_paraphrases:
        paraphrases = (n for n in alike if n.cosine >= SETTINGS.paraphrase_cosine)
        voters = voters or [n for n in paraphrases if _covers(n, topics, meanings)]
    elif not voters:
        voters = _same_in_kind(part, alike, meanings)
    if voters or only_paraphrases:
        return Vote(_shares(voters, part, is_analogy=False), voters[0].task if voters else None)
    analogies = [n for n in alike if n.cosine >= SETTINGS.least_cosine_of_analogy]
    if with_tool := [n for n in analogies if _has_tool_for(n, part.verb)]:
        return Vote(_shares(with_tool, part, is_analogy=True))
    is_physical = names_a_thing or any(phrase.head.entry for phrase in topics)
    if actions and is_physical and len(analogies) > 2:
        return Vote(_shares(analogies, part, is_analogy=True))
    return Vote({})


def guess(part: Clause, meanings: Meanings) -> dict[str, float]:
    """Return the shares from the tasks with the same topic, whatever their action."""
    least = SETTINGS.least_cosine_of_analogy
    near = (n for n in _neighbours(part, meanings) if n.cosine >= least)
    voters = [n for n in near if _covers(n, _topics(part), meanings)]
    return _shares(voters, part, is_analogy=False)


def wordings(part: Clause) -> list[str]:
    """Return `part` in the library's style: in full, and as just its verb and nouns."""
    skipped = (*grammar.PEOPLE, "please", "thanks", "now")
    full = " ".join(token.text.lower() for token in part.tokens if token.key not in skipped)
    nouns = " and ".join(p.head.text.lower() for p in part.phrases if not p.preposition)
    if states := _states(part):
        cures = (f"{cure} {s} {nouns}".strip() for s in states for cure in sorted(remedies_for(s)))
        return [*cures, full]
    if _is_open_ended(part):  # "Pack my swimming things" is about swimming.
        empty = (
            *grammar.SMALL_WORDS,
            *grammar.OPEN_NOUNS,
            *part.verb.split(),
            "need",
            "want",
            "ready",
        )
        return [" ".join(word for word in full.split() if word not in empty) or full]
    is_bare = part.verb and nouns and not any(phrase.is_pronoun for phrase in part.phrases)
    return [full, f"{part.verb} {nouns}"] if is_bare else [full]


def _same_in_kind(
    part: Clause, alike: Sequence[_Neighbour], meanings: Meanings
) -> list[_Neighbour]:
    """Return those of the neighbours with the same action that also have the same topic.

    Those with the very verb win: to sweep the kitchen is to sweep the floor, not to clean it.
    """
    topics, states = _topics(part), _states(part)
    near = [n for n in alike if n.cosine >= SETTINGS.least_cosine]
    covering = [n for n in near if _covers(n, topics, meanings) or (states and not topics)]
    if states:
        literal = [n for n in near if stem(states[-1]) in map(stem, n.phrasing.split())]
    else:
        literal = [n for n in near if part.verb and n.phrasing.startswith(f"{part.verb} ")]
    is_general = part.verb in ("make", "clean", "tidy") or "do" in actions_of(part.verb)
    is_any_topic = bool(states) or (
        "move" not in actions_of(part.verb) and all(map(_is_scenery, topics))
    )
    best = [n for n in literal if n in covering] or (literal if is_any_topic else [])
    return covering if is_general else best or covering


def _has_tool_for(neighbour: _Neighbour, verb: str) -> bool:
    """Return whether it has the same verb and a tool named after it: "print" and printer."""
    tools = map(vocabulary().look_up, (verb, f"{verb}r", f"{verb}er", f"{verb}{verb[-1:]}er"))
    has_tool = any(tool and tool.name in neighbour.task.objects for tool in tools)
    return has_tool and stem(verb) == stem(neighbour.phrasing.split()[0])


def _neighbours(part: Clause, meanings: Meanings) -> list[_Neighbour]:
    """Return the nearest library tasks, each with its nearest phrasing."""
    phrasings = [(task, text) for task in library_tasks() for text in task.phrasings]
    cosines = meanings.cosines(wordings(part), [text for _, text in phrasings])
    # The first wording decides, unless its other words have led it astray.
    cosines = cosines.max(axis=0) if _states(part) else np.maximum(cosines[0], cosines.mean(axis=0))
    near: dict[LibraryTask, _Neighbour] = {}
    for row in np.argsort(-cosines, kind="stable")[: SETTINGS.neighbours]:
        task, text = phrasings[int(row)]
        near.setdefault(task, _Neighbour(task, text, float(cosines[row])))
    return list(near.values())


def _states(part: Clause) -> list[str]:
    """Return the words of a remark that call for an action, such as "dirty"."""
    is_remark = part.act in (Act.REMARK, Act.LACK)
    return [token.key for token in part.tokens if is_remark and remedies_for(token.key)]


def _is_open_ended(part: Clause) -> bool:
    is_gathering = not part.verb or not actions_of(part.verb).isdisjoint(("fetch", "pack"))
    return is_gathering and any(phrase.head.key in grammar.OPEN_NOUNS for phrase in part.phrases)


def _is_scenery(phrase: Phrase) -> bool:
    if entry := phrase.head.entry:
        return entry.kind == "surface"
    return stem(phrase.head.key) in map(stem, not_objects("place"))


def _actions(part: Clause) -> frozenset[str] | None:
    """Return the actions that `part` can mean, or None if it can mean any."""
    if part.act in (Act.REMARK, Act.LACK):
        return frozenset().union(*map(remedies_for, _states(part)))
    actions = actions_of(part.verb)
    if part.act is Act.FETCH and not _is_open_ended(part):
        return actions | {"make", "serve", "tidy", "dispose"}
    return None if not part.verb or "do" in actions or _is_open_ended(part) else actions


def _topics(part: Clause) -> list[Phrase]:
    """Return the phrases that say what the activity is about."""
    phrases = [p for p in part.phrases if not p.is_pronoun and p.text not in grammar.OPEN_NOUNS]
    return [phrase for phrase in phrases if not phrase.preposition] or phrases[:1]


def _covers(neighbour: _Neighbour, topics: Sequence[Phrase], meanings: Meanings) -> bool:
    """Return whether the neighbour speaks of one of the `topics`, or of a more general thing."""
    own = {stem(word) for word in neighbour.words}
    for phrase in topics:
        entry = phrase.head.entry
        nouns = [phrase.head.text.lower()]
        if entry:
            nouns += [*entry.synonyms, *vocabulary().lineage(entry)]
        else:  # "A camping trip" is about camping too.
            nouns += [
                word.text.lower()
                for word in phrase.words[:-1]
                if is_gerund(word.key) or phrase.is_vague
            ]
        if _is_another_kind(phrase, neighbour):
            continue
        if any(own.issuperset(map(stem, noun.split())) for noun in nouns):
            return True
        is_open = not entry and nouns[0] not in not_objects()
        if is_open and meanings.closest(nouns, neighbour.words) >= SETTINGS.synonym_cosine:
            return True
    return not topics and neighbour.cosine >= SETTINGS.paraphrase_cosine


def _is_another_kind(phrase: Phrase, neighbour: _Neighbour) -> bool:
    """Return whether they qualify one noun differently: "kitchen" and "garden" furniture."""
    plain = (*grammar.LOOKS, *grammar.UNSEEN_QUALITIES)
    kinds = {stem(w.key) for w in phrase.words[:-1] if w.key not in plain and not w.is_owner}
    words = neighbour.phrasing.split()
    return bool(kinds) and any(
        stem(noun) == stem(phrase.head.key)
        and word not in (*grammar.SMALL_WORDS, *grammar.PARTICLES)
        and kinds.isdisjoint(map(stem, neighbour.words))
        for word, noun in pairwise(words[is_verb(words[0]) :])
    )


def _shares(voters: Sequence[_Neighbour], part: Clause, *, is_analogy: bool) -> dict[str, float]:
    """Return the share of the vote of each object that has enough, the greatest first."""
    if not voters:
        return {}
    sharpness = SETTINGS.sharpness_of_analogy if is_analogy else SETTINGS.sharpness
    weights = softmax(sharpness * np.array([voter.cosine for voter in voters]))
    said = {stem(word) for token in part.tokens for word in token.key.split("_")}
    has_own_subject = is_analogy or any(phrase.head.entry for phrase in _topics(part))
    shares: dict[str, float] = defaultdict(float)
    for voter, weight in zip(voters, weights.tolist(), strict=True):
        # "Chop vegetables; dice an onion" has an onion for a reason that "chop leeks" lacks.
        is_same = voter.cosine >= SETTINGS.identical_cosine
        texts = [voter.phrasing] if is_same or is_analogy else voter.task.phrasings
        nouns = (word for text in texts for word in text.split()[is_verb(text.split()[0]) :])
        foreign = set(map(stem, nouns)) - said if has_own_subject else set()
        for rank, name in enumerate(voter.task.objects):
            if stem(name.split()[-1]) not in foreign:
                shares[name] += weight * SETTINGS.rank_decay**rank
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return {name: share for name, share in ranked if share >= SETTINGS.sure_vote}
