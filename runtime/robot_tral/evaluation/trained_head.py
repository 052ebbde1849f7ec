"""A head that trains a whole network on the pictures, as the CLIP-Sim paper does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.evaluation.recording import Recorded
from robot_tral.imaging import read_picture
from robot_tral.learning.classifier import Classifier, Earlier
from robot_tral.learning.points import CHUNK, Points

Predictor: TypeAlias = Callable[[Sequence[Image.Image]], Array]


@dataclass(frozen=True)
class Trainer:
    train: Callable[[Sequence[Image.Image], Sequence[int], int], Predictor]
    """From pictures, their class numbers and the number of classes, to class probabilities."""


class Network:
    """Training takes too long to follow each answer, so its `head` changes only with `train`.

    As in the paper, only the task's classes are learned, so it rejects nothing.
    """

    def __init__(self, trainer: Trainer, pictures: Sequence[Recorded]) -> None:
        self._trainer = trainer
        self._files = {_key(d.features[0]): p.item.picture for p in pictures for d in p.detections}
        self._predictor: Predictor | None = None
        self._last: tuple[Points, Array] | None = None
        network = self

        class Head(Classifier):
            uses_unlabelled = False

            def predict(self, points: Points) -> Array:
                return network._predict(points, len(self.task.objects))

            def _fit(self, earlier: Earlier | None) -> None:
                """See `Network.train`."""

        self.head: type[Classifier] = Head

    def train(self, classifier: Classifier) -> None:
        rows, columns = np.nonzero(classifier.is_example)
        if len(rows):
            pictures = self._read(classifier.known.features[rows])
            classes = len(classifier.task.objects)
            self._predictor = self._trainer.train(pictures, columns.tolist(), classes)
            self._last = None

    def _predict(self, points: Points, classes: int) -> Array:
        if self._last is None or self._last[0] is not points:
            probabilities = np.zeros((len(points.features), classes + 1))
            probabilities[:, :-1] = 1 / classes
            for start in range(0, len(probabilities), CHUNK):
                chunk = slice(start, start + CHUNK)
                if self._predictor:
                    probabilities[chunk, :-1] = self._predictor(self._read(points.features[chunk]))
            self._last = points, probabilities
        return self._last[1]

    def _read(self, features: Array) -> list[Image.Image]:
        return [read_picture(self._files[_key(row)]) for row in features]


def _key(row: Array) -> bytes:
    return row["resnet"].tobytes()
