"""Class-balanced logistic regression on one encoder's frozen features. It knows no names."""

import numpy as np

from robot_tral.arrays import Array, softmax
from robot_tral.learning.heads.head import Head
from robot_tral.learning.heads.solver import fit_linear_weights
from robot_tral.learning.points import Points
from robot_tral.perception.texts import TaskTexts
from robot_tral.records import Task

# Unit vectors are short, so the penalty is this many times weaker than the textbook one.
_INVERSE_PENALTY = 100


class LinearClassifier:
    def __init__(self, vectors: Array, allowed: Array) -> None:
        shares = allowed / allowed.sum(axis=1, keepdims=True)
        counts = shares.sum(axis=0)
        balance = len(allowed) / max(int(np.count_nonzero(counts)), 1) / np.maximum(counts, 1)
        importance = (_INVERSE_PENALTY * shares @ balance).astype(np.float32)
        inputs = np.column_stack([vectors, np.ones(len(vectors), np.float32)])
        self._weights = fit_linear_weights(inputs, allowed, importance)

    def probabilities(self, vectors: Array) -> Array:
        return softmax((vectors @ self._weights[:-1] + self._weights[-1]).astype(float))


class LinearHead(Head):
    def __init__(self, task: Task, texts: TaskTexts, seen: Array, *, encoder: str) -> None:
        self._encoder = encoder
        super().__init__(task, texts, seen[:0])

    def probabilities(self, points: Points) -> Array:
        return self._classifier.probabilities(points.features[self._encoder])

    def _learn(self) -> None:
        self._classifier = LinearClassifier(self.known.features[self._encoder], self.allowed)
