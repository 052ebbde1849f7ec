"""The default head: the prior from text, corrected by a Gaussian process on the answers."""

import numpy as np

from robot_tral.arrays import Array, softmax, unit
from robot_tral.learning.heads.head import Head
from robot_tral.learning.heads.solver import fit_basis_weights, fit_kernel_weights
from robot_tral.learning.points import Points, kernel
from robot_tral.learning.prior import prior_logits
from robot_tral.perception.features import is_boxed
from robot_tral.tasks.names import task_key

_WHOLE_FRAME_VARIANCE = 60
_BOX_VARIANCE = 40
_BIAS_VARIANCE = 1
# How far behind the leader a name that CLIP may not understand can fall, before the correction.
_DOUBTED_NAME_FLOOR = 4.0
_BALANCED_ANSWERS = 10
_DRIFT_SHARE = 0.75
_MOST_DRIFT = 1.5
_EXAMPLES_AT_ONCE = 32
_FITTING_DESCRIPTIONS = 5


class GaussianProcessHead(Head):
    def probabilities(self, points: Points) -> Array:
        rows, weights = self.kernel_rows(points), _scales(self.known)[self.basis] * self._weights
        local = np.zeros((weights.shape[1], len(points.features)), np.float32)
        for start in range(0, len(rows), _EXAMPLES_AT_ONCE):
            chunk = slice(start, start + _EXAMPLES_AT_ONCE)
            local += weights[chunk].T @ np.stack(rows[chunk])
        correction = _scales(points) * local.T + _BIAS_VARIANCE * self._weights.sum(axis=0)
        correction[:, -1] -= self._excess_of_others
        return softmax((self._prior(points) + correction).astype(float))

    def _learn(self) -> None:
        everyday = self.texts.all
        rows = {everyday.row_of(name) for name in self.other_names}
        met = sorted(row for row in rows if row is not None and self.texts.is_other[row])
        self._names, self._met = self._name_embeddings(), everyday.clip_vocabulary[met]
        self._is_doubted = self._names_to_doubt()
        self._excess_of_others = self._drift_from_other_tasks()
        scales, prior = _scales(self.known), self._prior(self.known)
        own, bias = scales[self.basis], np.float32(_BIAS_VARIANCE)
        covariance = own * self.basis_kernel * own.T + bias
        if len(self.basis) == len(prior):
            self._weights = fit_kernel_weights(covariance, prior, self.allowed)
        else:
            across = scales * kernel(self.known.coordinates.dot(self._basis_at)) * own.T + bias
            self._weights = fit_basis_weights(covariance, across, prior, self.allowed)

    def _drift_from_other_tasks(self) -> float:
        """Their answers are mostly "anything else" here, and would make it seem ever likelier."""
        is_other, task = ~self.is_example.any(axis=1), task_key(self.task.text)
        is_own = np.array([example.task == task for example in self.examples], bool)
        overall, own = (
            np.log((rows.sum() + _BALANCED_ANSWERS) / ((~rows).sum() + _BALANCED_ANSWERS))
            for rows in (is_other, is_other[is_own])
        )
        return float(np.clip(_DRIFT_SHARE * (overall - own), 0, _MOST_DRIFT))

    def _name_embeddings(self) -> Array:
        return unit(self.texts.descriptions.mean(axis=1))

    def _prior(self, points: Points) -> Array:
        logits = prior_logits(points, self._names, self._met)
        floor = logits.max(axis=1, keepdims=True) - _DOUBTED_NAME_FLOOR
        logits[:, self._is_doubted] = np.logaddexp(logits[:, self._is_doubted], floor)
        return logits

    def _names_to_doubt(self) -> Array:
        """Names outside the vocabulary ("part 7"), and those that their own examples belie."""
        logits = prior_logits(self.known, self._names, self._met)
        lag = logits.max(axis=1, keepdims=True) - logits
        is_belied = ((lag - _DOUBTED_NAME_FLOOR) * self.is_example).sum(axis=0) > 0
        return np.asarray(is_belied | [*self.texts.is_unfamiliar, False])


class FittedDescriptionsHead(GaussianProcessHead):
    """Stands for each class by those of its descriptions that best fit its examples."""

    def _name_embeddings(self) -> Array:
        names, clip = super()._name_embeddings(), self.known.clip.rows()
        for column, descriptions in enumerate(self.texts.descriptions):
            if (is_own := self.is_example[:, column]).any():
                fit = descriptions @ clip[is_own].mean(axis=0)
                names[column] = unit(
                    descriptions[np.argsort(-fit)[:_FITTING_DESCRIPTIONS]].mean(axis=0)
                )
        return names


def _scales(points: Points) -> Array:
    variance = np.where(is_boxed(points.features), _BOX_VARIANCE, _WHOLE_FRAME_VARIANCE)
    return np.sqrt(variance[:, None], dtype=np.float32)
