"""Active learning: the current classifier, its predictions for the pool, and what to ask next."""

from dataclasses import dataclass, replace

import numpy as np

from robot_tral.learning.askable import is_askable
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.fitter import Fitter
from robot_tral.learning.stopping import StoppingRule
from robot_tral.learning.strategies import STRATEGIES, Situation
from robot_tral.perception.nms import suppress_nested
from robot_tral.records import Task
from robot_tral.teaching.candidates import Candidate, CandidatePool
from robot_tral.teaching.options import TeachingOptions


@dataclass(frozen=True)
class LearnerSettings:
    """Chosen by judgement."""

    near_best: float = 0.9  # The fraction of the best score at which a candidate is as good.
    max_near_best: int = 5  # Of those, how many are compared by how clearly they can be described.
    similar: float = 0.5  # Above this score, an answer about one object teaches about another.
    new_fraction: float = 0.25  # Features are centred again when this much of the pool is new.


LEARNER = LearnerSettings()


class ActiveLearner:
    """Only `follow_memory`, `update` and `save_seen` replace the classifier."""

    def __init__(
        self, fitter: Fitter, task: Task, options: TeachingOptions, pool: CandidatePool
    ) -> None:
        self._fitter = fitter
        self._options = options
        self._pool = pool
        self._stopping = StoppingRule() if options.budget is None else None
        self._revision: object = fitter.store.revision()
        self._seen = self._shared = fitter.seen(task)
        self._arrivals_when_centred = 0
        self.classifier = fitter.fit(self._stored(task), options.head, self._seen)
        self.lexicon = fitter.lexicon()
        self._points = self.classifier.project(pool.features)
        self._projected = (self.classifier.project, pool.revision)
        self._predicted_by: Classifier | None = None
        self.probabilities = np.zeros((0, len(task.objects) + 1))
        """(candidates, objects + 1), as of the last `update`."""

    def follow_memory(self) -> None:
        """Refit to the task and the answers as they are stored now."""
        if self._revision == (revision := self._fitter.store.revision()):
            return
        task = self._stored(self.classifier.task)
        is_same = self._fitter.is_current(self.classifier, task)
        self._refit(self.classifier if is_same else self._untaught(task))
        self.lexicon = self._fitter.lexicon()
        self._revision = revision

    def update(self) -> None:
        """Bring `probabilities` up to date with the pool and the classifier."""
        self._centre_again(LEARNER.new_fraction)
        if self._projected != (state := (self.classifier.project, self._pool.revision)):
            self._points = self.classifier.project(self._pool.features)
            self._projected = state
        elif self._predicted_by is self.classifier:
            return
        predicted = self.classifier.predict(self._points)
        self.probabilities = suppress_nested(self._pool.nested_pairs(), predicted)
        self._predicted_by = self.classifier
        for candidate, other in zip(
            self._pool.all, self.probabilities[:, -1].tolist(), strict=True
        ):
            candidate.relevance = 1 - other

    def save_seen(self) -> None:
        """Store a sample of the pool's features, which later commands centre on."""
        if self._pool.all:
            self._centre_again(0)
            self.share_seen()

    def share_seen(self) -> None:
        """Store the sample as it is, if it has changed, so that `find` judges as teaching does."""
        if self._seen is not self._shared:
            self._fitter.save_seen(self.classifier.task, self._seen)
            self._shared = self._seen

    def embed_answers(self) -> None:
        """Embed all answers that lack features, for the next `follow_memory`. It may take long."""
        self._fitter.refit(self.classifier)
        self._revision = None

    def best_candidates(self, asked: int) -> list[Candidate]:
        """Return the candidate to ask about next, and for boxes those that are nearly as good."""
        options = self._options
        features = self._points.features
        is_open = np.array([candidate.is_open for candidate in self._pool.all], bool)
        is_clear = np.array([candidate.is_clear for candidate in self._pool.all], bool)
        answers = {None, *(example.id for example in self.classifier.examples)}
        is_skipped = np.array([each.closed_by not in answers for each in self._pool.all], bool)
        nested = self._pool.nested_pairs()
        nested = nested[(is_open | is_skipped)[nested[:, 1]]]
        is_open &= is_askable(self.classifier, self.probabilities, is_clear, is_skipped, nested)
        state = (asked, options.max_questions, options.seed, self._points, self.classifier)
        situation = Situation(features, self.probabilities, is_open, *state)
        if self._stopping and is_open.any():
            situation = replace(situation, is_open=self._stopping.useful(situation))
        if not (rows := np.flatnonzero(situation.is_open)).size:
            return []
        scores = np.asarray(options.strategy(situation))[rows]
        best = [scores.argmax()]
        if (
            options.strategy is STRATEGIES["default"]
            and features["has_box"][0]
            and scores.max() > 0
        ):
            near = np.flatnonzero(scores >= LEARNER.near_best * scores.max())
            best = list(near[np.argsort(-scores[near])][: LEARNER.max_near_best])
        return [self._pool.all[row] for row in rows[best]]

    def count_similar(self, candidates: list[Candidate]) -> list[int]:
        """Return how many objects, itself included, an answer about each would teach about."""
        points, rows = self._points, [candidate.row for candidate in candidates]
        dots = points.joint.dot(points.joint.rows(rows))
        scores = self.classifier.project.similarity(dots, points.has, points.has[rows])
        return list((scores > LEARNER.similar).sum(axis=0))

    def _centre_again(self, new_fraction: float) -> None:
        arrivals = len(self._pool.all) + self._pool.dropped
        if arrivals - self._arrivals_when_centred > new_fraction * len(self._pool.all):
            self._arrivals_when_centred = arrivals
            self._seen = self._fitter.seen(self.classifier.task, self._pool.features)
            self._refit(self._untaught(self.classifier.task))

    def _stored(self, task: Task) -> Task:
        """Return the task with its objects as stored now. Its mode is this run's own."""
        return replace(task, objects=(self._fitter.store.task(task.text) or task).objects)

    def _untaught(self, task: Task) -> Classifier:
        return self._fitter.untaught(task, self._options.head, self._seen)

    def _refit(self, classifier: Classifier) -> None:
        self.classifier = self._fitter.refit(classifier, quickly=True)
