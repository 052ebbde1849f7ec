"""A head that trains a whole network on the pictures, as the CLIP-Sim paper does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.imaging import read_picture
from robot_tral.learning.heads import Head
from robot_tral.learning.points import Points
from robot_tral.perception.texts import TaskTexts
from robot_tral.records import Task

Predictor: TypeAlias = Callable[[Sequence[Image.Image]], Array]
_PICTURES_AT_ONCE = 256


@dataclass(frozen=True)
class Trainer:
    train: Callable[[Sequence[Image.Image], Sequence[int], int], Predictor]
    """From pictures, their class numbers and the number of classes, to class probabilities."""


class TrainedHead(Head):
    """Training takes too long to follow each answer, so it waits for `train`.

    As in the paper, only the task's classes are learned, so it rejects nothing.
    """

    def __init__(
        self,
        task: Task,
        texts: TaskTexts,
        seen: Array,
        *,
        trainer: Trainer,
        pictures: Mapping[bytes, Path | bytes],
    ) -> None:
        """`pictures` is keyed on the bytes of each one's ResNet features."""
        self._trainer, self._pictures = trainer, pictures
        self._predict: Predictor | None = None
        self._last: tuple[Points, Array] | None = None
        super().__init__(task, texts, seen[:0])

    def train(self) -> None:
        rows, columns = np.nonzero(self.is_example)
        if len(rows):
            pictures = self._read(self.known.features[rows])
            self._predict = self._trainer.train(pictures, columns.tolist(), len(self.task.objects))
            self._last = None

    def probabilities(self, points: Points) -> Array:
        if self._last is None or self._last[0] is not points:
            probabilities = np.zeros((len(points.features), len(self.task.objects) + 1))
            probabilities[:, :-1] = 1 / len(self.task.objects)
            for start in range(0, len(probabilities), _PICTURES_AT_ONCE):
                chunk = slice(start, start + _PICTURES_AT_ONCE)
                if self._predict:
                    probabilities[chunk, :-1] = self._predict(self._read(points.features[chunk]))
            self._last = points, probabilities
        return self._last[1]

    def _learn(self) -> None:
        """See `train`."""

    def _read(self, features: Array) -> list[Image.Image]:
        return [read_picture(self._pictures[row.tobytes()]) for row in features["resnet"]]
