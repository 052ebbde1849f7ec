"""Work out which objects a task needs."""

import csv
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import Stemmer

from robot_tral.errors import TaskError
from robot_tral.tasks.names import checked_task, words
from robot_tral.tasks.vocabulary import Entry, split_list, vocabulary

_FILLER = frozenset(
    words(
        "a an the and or of for to in on at with from into onto by some my our your me us i we it "
        "its this that please can could you would want need help get bring fetch find give hand "
        "grab robot all any is are be do"
    )
)
_LONGEST_NAME = 4
_VOTERS = 8
_LEAST_MATCH = 0.4
_LEAST_SHARE_OF_BEST = 0.5
_LONGEST_PLAN = 8
_USE_WEIGHT = 0.15

_stemmer = Stemmer.Stemmer("english")


@dataclass(frozen=True)
class PlannedObject:
    name: str
    score: float


@dataclass(frozen=True)
class Plan:
    task: str
    understood: bool
    objects: tuple[PlannedObject, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(planned.name for planned in self.objects)


def plan(task: str, top: int | None = None) -> Plan:
    """The objects that `task` needs, best first. `top` gives that many, however unsure.

    Objects that the task names score 1. Similar tasks in the library vote for their objects, and
    what each object is used for breaks ties.
    """
    task = checked_task(task)
    if top is not None and top < 1:
        raise TaskError(f"Cannot list {top} objects. Ask for 1 or more.")
    library = _library()
    named = library.named_in(task)
    votes, match = library.votes(task)
    scores = {name: _USE_WEIGHT * score for name, score in library.uses(task).items()}
    for name, vote in votes.items():
        scores[name] += (1 - _USE_WEIGHT) * vote
    scores.update(dict.fromkeys(named, 1.0))

    ranked = [*named, *sorted(scores.keys() - named, key=lambda name: (-scores[name], name))]
    is_familiar = match >= _LEAST_MATCH
    if top is None:
        least = _LEAST_SHARE_OF_BEST * max(votes.values()) if is_familiar else math.inf
        voted = [name for name in ranked if name not in named and votes.get(name, 0) >= least]
        ranked = [*named, *voted[: max(_LONGEST_PLAN - len(named), 0)]]
    objects = tuple(PlannedObject(name, round(scores[name], 3)) for name in ranked[:top])
    return Plan(task, is_familiar or bool(named), objects)


def _terms(text: str) -> tuple[str, ...]:
    return tuple(_stemmer.stemWords([word for word in words(text) if word not in _FILLER]))


class _Index:
    """Cosine similarity between bags of word stems, in which rare stems count for more."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._bags = [set(_terms(text)) for text in texts]
        self._counts = Counter(term for bag in self._bags for term in bag)

    def similarities(self, text: str) -> list[float]:
        query = set(_terms(text))
        return [
            self._weight(query & bag) / math.sqrt(self._weight(query) * self._weight(bag))
            if query & bag
            else 0.0
            for bag in self._bags
        ]

    def _weight(self, terms: set[str]) -> float:
        return math.fsum(math.log(len(self._bags) / (1 + self._counts[t])) ** 2 for t in terms)


class _Library:
    def __init__(self) -> None:
        table = (files("robot_tral_models") / "tasks.csv").read_text("utf-8")
        rows = list(csv.DictReader(table.splitlines()))
        self._objects = [split_list(row["objects"]) for row in rows]
        self._phrasings = [
            (i, text) for i, row in enumerate(rows) for text in split_list(row["task"])
        ]
        self._tasks = _Index(text for _, text in self._phrasings)
        self._movable = [entry for entry in vocabulary().entries.values() if entry.kind == "object"]
        self._uses = _Index(" ".join(entry.uses) for entry in self._movable)

    def named_in(self, task: str) -> list[str]:
        """Longer names win, so "coffee table" is not coffee."""
        found: list[Entry] = []
        rest = words(task)
        while rest:
            spans = range(min(_LONGEST_NAME, len(rest)), 0, -1)
            matches = ((n, vocabulary().look_up(" ".join(rest[:n]))) for n in spans)
            length, entry = next(((n, entry) for n, entry in matches if entry), (1, None))
            if entry and not (length == 1 and rest[0] in _FILLER):
                found.append(entry)
            rest = rest[length:]
        return list(dict.fromkeys(entry.name for entry in found if entry.kind == "object"))

    def votes(self, task: str) -> tuple[dict[str, float], float]:
        """Each object's share of the nearest tasks' votes, and how near the nearest one is."""
        nearness: dict[int, float] = defaultdict(float)
        for (row, _), value in zip(self._phrasings, self._tasks.similarities(task), strict=True):
            nearness[row] = max(nearness[row], value)
        voters = sorted(nearness, key=lambda row: -nearness[row])[:_VOTERS]
        best = nearness[voters[0]]
        # The high power lets an exact match speak almost alone.
        weights = {row: nearness[row] ** 4 for row in voters if nearness[row]}
        votes: dict[str, float] = defaultdict(float)
        for row, weight in weights.items():
            for place, name in enumerate(self._objects[row]):
                votes[name] += best * weight / sum(weights.values()) * 0.97**place
        return votes, best

    def uses(self, task: str) -> dict[str, float]:
        names = (entry.name for entry in self._movable)
        return dict(zip(names, self._uses.similarities(task), strict=True))


@cache
def _library() -> _Library:
    return _Library()
