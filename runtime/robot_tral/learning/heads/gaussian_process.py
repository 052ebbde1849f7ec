"""The default head for whole pictures: a prior from text, corrected by a Gaussian process."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robot_tral.arrays import Array, log_sum_exp, softmax, unit
from robot_tral.learning.classifier import MAX_BASIS, Classifier, Earlier
from robot_tral.learning.heads.scene import SceneHead
from robot_tral.learning.heads.solver import fit_basis_weights, fit_kernel_weights
from robot_tral.learning.open_set import OpenSetLimit
from robot_tral.learning.points import Points, weighted_sum
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.texts import CLIP_SCALE


@dataclass(frozen=True)
class ProcessSettings:
    """Chosen by cross-validation within the pool splits. Variances are of logits."""

    clip_weight: float = 0.8  # Of CLIP's logit, in the prior.
    answered_name_weight: float = 0.3  # Of an everyday name that came up in an answer.
    variance: float = 60  # Of the correction.
    bias_variance: float = 1  # Of the correction's constant part.
    doubted_name_lag: float = 4  # The most that a name which CLIP may not know trails the leader.
    balanced_answers: int = 10  # Added to both counts in the odds of "anything else".
    label_shift_share: float = 0.75  # How much of other tasks' effect on those odds is undone.
    max_label_shift: float = 1.5  # The most that is undone, in logits.
    fitted_descriptions: int = 5  # That `fitted-descriptions` keeps for each class.
    max_recent: int = 200  # Answers that correct a large fit, before all are fitted afresh.


PROCESS = ProcessSettings()
_LEAST_CURVATURE = 1e-3  # Answers that are all fitted surely must still hold a later one back.


class GaussianProcessHead(Classifier):
    _large: "GaussianProcessHead | None" = None
    """The fit that this one corrects. With thousands of answers, a new one would take seconds."""
    _weights: Array
    _names: Array
    _answered_names: Array
    _is_doubted: Array
    _label_shift: float
    _curvature: float
    """Of a large fit's log-likelihood in one logit, for each example of the basis."""

    @classmethod
    def for_boxes(cls) -> type[Classifier]:
        return SceneHead

    def predict(self, points: Points) -> Array:
        return softmax(self._logits(points))

    @property
    def attention(self) -> Attention:
        return Attention(Prompts(self.task.objects), (self._judge,))

    def _judge(self, features: Array) -> Array:
        return self.predict(self.project(features))

    def _cautious(self, points: Points) -> Array:
        """Return `predict` within the open-set limit, as examples lift their class everywhere."""
        logits = self._logits(points)
        if self._limit.weights.any():
            by_name = self._prior(points)[:, :-1]
            ceilings = self._limit.ceilings(self, points, by_name, self._is_doubted[:-1])
            best = np.arange(len(logits)), logits[:, :-1].argmax(axis=1)
            excess = logits[best] - logits[:, -1] - ceilings[best]
            logits[:, -1] += self._limit.weights[best[1]] * np.maximum(excess, 0)
        return softmax(logits)

    @cached_property
    def _limit(self) -> OpenSetLimit:
        return OpenSetLimit(self)

    def _logits(self, points: Points) -> Array:
        local = weighted_sum(self.kernel_rows(points), self._weights, len(points.features))
        correction = PROCESS.variance * local + PROCESS.bias_variance * self._weights.sum(axis=0)
        correction[:, -1] -= self._label_shift
        return np.asarray(self._prior(points) + correction, float)

    def _fit(self, earlier: Earlier | None) -> None:
        if earlier and isinstance(earlier.classifier, GaussianProcessHead):
            large = earlier.classifier._large or earlier.classifier
            settled = len(large.examples)
            recent = len(self.examples) - settled
            if MAX_BASIS < settled <= earlier.shared and recent <= PROCESS.max_recent:
                self._correct(large)
                return
        self._fit_afresh()

    def _correct(self, large: "GaussianProcessHead") -> None:
        """Take a fit to the first answers as the prior, and fit only the few that came after.

        The covariance is what its basis has left, so a new answer moves little that is known.
        """
        self._large = large
        self._answered_names, self._names = large._answered_names, large._names
        self._is_doubted, self._label_shift = large._is_doubted, large._label_shift
        recent = np.arange(len(large.examples), len(self.examples))
        points = self.known.take(recent)
        across = _covariance(np.array(large.kernel_rows(points)))
        explained = large._noisy_inverse @ across
        left = _covariance(self.project.kernel_among(self.known, recent)) - across.T @ explained
        prior = large._prior(points) + across.T @ large._weights
        weights = fit_kernel_weights(left, prior, self.allowed[recent])
        self.basis = np.r_[large.basis, recent]
        self._weights = np.vstack([large._weights - explained @ weights, weights])

    @cached_property
    def _noisy_inverse(self) -> Array:
        """Of the covariance of the basis, as in Laplace's method with one curvature for all."""
        covariance = _covariance(self.basis_kernel)
        noise = 1 / max(self._curvature, _LEAST_CURVATURE)
        return np.linalg.inv(covariance + noise * np.eye(len(covariance), dtype=np.float32))

    def _fit_afresh(self) -> None:
        everyday = self.texts.all
        rows = {everyday.row_of(name) for name in self.other_names}
        answered = sorted(row for row in rows if row is not None and self.texts.is_other[row])
        self._answered_names = everyday.clip_vocabulary[answered]
        self._names = self._name_embeddings()
        self._is_doubted = self._names_to_doubt()
        self._label_shift = self._label_shift_from_other_tasks()
        prior = self._prior(self.known)
        covariance = _covariance(self.basis_kernel)
        if len(self.basis) == len(prior):
            self._weights = fit_kernel_weights(covariance, prior, self.allowed)
        else:
            across = _covariance(np.array(self.kernel_rows(replace(self.known))).T)
            self._weights = fit_basis_weights(covariance, across, prior, self.allowed)
            fitted = softmax(prior + across @ self._weights)
            self._curvature = float((fitted * (1 - fitted)).mean()) * len(prior) / len(self.basis)

    def _label_shift_from_other_tasks(self) -> float:
        """Return the logits by which other tasks' answers have inflated "anything else"."""
        is_other = ~self.is_example.any(axis=1)
        extra = PROCESS.balanced_answers
        overall, own = (
            np.log((rows.sum() + extra) / ((~rows).sum() + extra))
            for rows in (is_other, is_other[self.is_from_this_task])
        )
        shift = PROCESS.label_shift_share * (overall - own)
        return float(np.clip(shift, 0, PROCESS.max_label_shift))

    def _name_embeddings(self) -> Array:
        """Return the (objects, width) CLIP embeddings that stand for the task's names."""
        return unit(self.texts.descriptions.mean(axis=1))

    def _prior(self, points: Points) -> Array:
        logits = self._by_name(points)
        floor = logits.max(axis=1, keepdims=True) - PROCESS.doubted_name_lag
        logits[:, self._is_doubted] = np.logaddexp(logits[:, self._is_doubted], floor)
        return logits

    def _by_name(self, points: Points) -> Array:
        """Return CLIP's (n, objects + 1) logits, of which the last is for anything else."""
        texts = np.concatenate([self._names, self._answered_names])
        own, answered = np.hsplit(CLIP_SCALE * points.text_cosines(texts), [len(self._names)])
        rivals = np.column_stack([points.other, answered + np.log(PROCESS.answered_name_weight)])
        lead = own - log_sum_exp(rivals.astype("f4"))[:, None]
        return np.column_stack([PROCESS.clip_weight * lead, np.zeros(len(lead))]).astype("f4")

    def _names_to_doubt(self) -> Array:
        """Return which names are outside the vocabulary, or do not fit their own examples."""
        logits = self._by_name(self.known)
        lag = logits.max(axis=1, keepdims=True) - logits
        is_unfitting = ((lag - PROCESS.doubted_name_lag) * self.is_example).sum(axis=0) > 0
        return np.asarray(is_unfitting | [*self.texts.is_unfamiliar, False])


def _covariance(kernel: Array) -> Array:
    return np.asarray(PROCESS.variance * kernel + np.float32(PROCESS.bias_variance))


class FittedDescriptionsHead(GaussianProcessHead):
    """Stands for each class by those of its descriptions that best fit its examples."""

    def _name_embeddings(self) -> Array:
        names = super()._name_embeddings()
        clip = self.known.clip.rows()
        for column, descriptions in enumerate(self.texts.descriptions):
            if (is_own := self.is_example[:, column]).any():
                order = np.argsort(-(descriptions @ clip[is_own].mean(axis=0)))
                names[column] = unit(
                    descriptions[order[: PROCESS.fitted_descriptions]].mean(axis=0)
                )
        return names
