"""One lesson's head, what it believes about the candidates, and which of them are worth asking."""

from dataclasses import dataclass, replace

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.candidates import Candidate, Candidates
from robot_tral.learning.heads import HeadMaker
from robot_tral.learning.knowledge import Knowledge
from robot_tral.learning.points import Points
from robot_tral.learning.stopping import StoppingRule
from robot_tral.learning.strategies import STRATEGIES, Situation, Strategy
from robot_tral.records import Task

_LIKE_WORTH = 0.9
_MOST_OF_LIKE_WORTH = 5
_LOOK_ALIKE_COSINE = 0.6
# The surroundings are worked out again when this share of the candidates is new.
_NEW_SHARE = 0.25


@dataclass(frozen=True)
class Method:
    strategy: Strategy
    head: HeadMaker
    budget: int | None
    """None lets the robot stop when more would not help."""
    seed: int


class Learner:
    def __init__(
        self, knowledge: Knowledge, task: Task, method: Method, candidates: Candidates
    ) -> None:
        self._knowledge, self._method, self._candidates = knowledge, method, candidates
        self._stopping = StoppingRule() if method.budget is None else None
        self._seen = knowledge.seen(task)
        self.head = knowledge.head(task, method.head, self._seen)
        self.lexicon = knowledge.lexicon()
        self._absorbed = 0
        self._placed: tuple[int, Points] | None = None
        self._beliefs: Array | None = None

    def relearn(self, task: Task) -> None:
        if task.objects == self.head.task.objects:
            self._knowledge.refit(self.head)
        else:
            self.head, self._placed = (
                self._knowledge.head(task, self._method.head, self._seen),
                None,
            )
        self.lexicon, self._beliefs = self._knowledge.lexicon(), None

    def remember_seen(self) -> None:
        """Let later commands gain from what was seen."""
        if self._candidates.all:
            self._absorb(0)
            self._knowledge.remember_seen(self.head.task, self._seen)

    def beliefs(self) -> Array:
        """A row for each candidate."""
        points = self._points()
        if self._beliefs is None:
            self._beliefs = self.head.probabilities(points)
            for candidate, other in zip(
                self._candidates.all, self._beliefs[:, -1].tolist(), strict=True
            ):
                candidate.relevance = 1 - other
        return self._beliefs

    def worth_asking(self, asked: int, budget: int, *, may_vary: bool) -> list[Candidate]:
        """The best candidate. With `may_vary`, the default strategy adds those nearly as good."""
        candidates = self._candidates.all
        is_open = np.array([candidate.is_open for candidate in candidates], bool)
        if not is_open.any():
            return []
        beliefs, points, method = self.beliefs(), self._points(), self._method
        situation = Situation(
            points.features, beliefs, is_open, asked, budget, method.seed, points, self.head
        )
        if self._stopping:
            situation = replace(situation, is_open=self._stopping.useful(situation))
        if not (rows := np.flatnonzero(situation.is_open)).size:
            return []
        scores = np.asarray(method.strategy(situation))[rows]
        if not (may_vary and method.strategy is STRATEGIES["default"] and scores.max() > 0):
            return [candidates[rows[scores.argmax()]]]
        near = np.flatnonzero(scores >= _LIKE_WORTH * scores.max())
        return [
            candidates[row] for row in rows[near[np.argsort(-scores[near])]][:_MOST_OF_LIKE_WORTH]
        ]

    def look_alikes(self, candidates: list[Candidate]) -> list[int]:
        """How many objects, itself included, an answer about each would teach about."""
        coordinates = self._points().coordinates
        cosines = coordinates.dot(coordinates.rows([candidate.row for candidate in candidates]))
        return list((cosines > _LOOK_ALIKE_COSINE).sum(axis=0))

    def _points(self) -> Points:
        self._absorb(_NEW_SHARE)
        if self._placed is None or self._placed[0] != self._candidates.revision:
            self._placed = self._candidates.revision, self.head.place(self._candidates.features)
            self._beliefs = None
        return self._placed[1]

    def _absorb(self, share: float) -> None:
        features = self._candidates.features
        arrivals = len(features) + self._candidates.dropped
        if arrivals - self._absorbed > share * len(features):
            self._absorbed, self._placed = arrivals, None
            self._seen = self._knowledge.seen(self.head.task, features)
            self.head = self._knowledge.head(self.head.task, self._method.head, self._seen)
