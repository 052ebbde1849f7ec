"""Class-balanced logistic regression on one encoder's frozen features. It knows no names."""

import numpy as np

from robot_tral.arrays import Array, softmax
from robot_tral.learning.classifier import Classifier, Earlier
from robot_tral.learning.heads.solver import fit_linear_weights
from robot_tral.learning.points import Points

_INVERSE_PENALTY = 100  # By judgement: unit vectors are short, so the textbook 1 would underfit.


class LinearClipHead(Classifier):
    uses_unlabelled = False
    embedder = "clip"

    def predict(self, points: Points) -> Array:
        logits = points.features[self.embedder] @ self._weights[:-1] + self._weights[-1]
        return softmax(logits.astype(float))

    def _fit(self, earlier: Earlier | None) -> None:
        fractions = self.allowed / self.allowed.sum(axis=1, keepdims=True)
        counts = fractions.sum(axis=0)
        balance = len(fractions) / max(int(np.count_nonzero(counts)), 1) / np.maximum(counts, 1)
        importance = (_INVERSE_PENALTY * fractions @ balance).astype(np.float32)
        vectors = self.known.features[self.embedder]
        inputs = np.column_stack([vectors, np.ones(len(vectors), np.float32)])
        self._weights = fit_linear_weights(inputs, self.allowed, importance)


class LinearResnetHead(LinearClipHead):
    embedder = "resnet"
