"""What every classifier head shares: the task, the answers, and its view of objects."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning import prior
from robot_tral.learning.labels import Labeller
from robot_tral.learning.points import Points, Vectors, kernel
from robot_tral.learning.surroundings import Surroundings
from robot_tral.perception.features import is_boxed
from robot_tral.perception.texts import TaskTexts
from robot_tral.records import Example, Task

_CHUNK = 512
_MOST_IN_BASIS = 1000


class Head(ABC):
    """Fitted afresh from all answers each time, so undo is exact and order does not matter."""

    def __init__(self, task: Task, texts: TaskTexts, seen: Array) -> None:
        self.task = task
        self.texts = texts
        self.labeller = Labeller(task)
        self._surroundings = Surroundings(seen)
        self.examples: Sequence[Example] = ()
        self.known = self.place(seen[:0])
        """The examples, as points."""
        self.example_ids: list[str] = []
        self.fit([], seen[:0])

    @abstractmethod
    def probabilities(self, points: Points) -> Array:
        """A column for each of the task's objects, and a last one for anything else."""

    @abstractmethod
    def _learn(self) -> None:
        """Fit to `known` and `allowed`."""

    def place(self, features: Array) -> Points:
        starts = range(0, max(len(features), 1), _CHUNK)
        return Points.joined(features, [self._place(features[at : at + _CHUNK]) for at in starts])

    def fit(self, examples: Sequence[Example], features: Array) -> None:
        ids = [example.id for example in examples]
        self._update_known(ids, features)
        self.examples, self.example_ids = examples, ids
        allowed = np.array([self.labeller.allowed(example) for example in examples], bool)
        self.allowed = allowed.reshape(len(examples), len(self.task.objects) + 1)
        """For each example, the columns that its answer leaves possible."""
        self.is_example = self.allowed & ~self.allowed[:, -1:]
        self.is_taught = self.is_example[:, :-1].any(axis=0)
        is_own = self.is_example.any(axis=1)
        self.taught_boxes = features["box"][is_own & is_boxed(features)]
        names = (example.name for example, own in zip(examples, is_own, strict=True) if not own)
        self.other_names = tuple(dict.fromkeys(filter(None, names)))
        self._learn()

    def kernel_rows(self, points: Points) -> list[Array]:
        """A row for each example of the basis."""
        return points.kernel_rows([self.example_ids[row] for row in self.basis], self._basis_at)

    def _place(self, features: Array) -> Points:
        coordinates, clip = self._surroundings.place(features)
        other = prior.other_logit(self.texts, clip)
        detector = prior.detector_evidence(self.texts, features)
        return Points(features, Vectors.of(coordinates), Vectors.of(clip), other, detector)

    def _update_known(self, ids: list[str], features: Array) -> None:
        """Answers mostly come one at a time, so the work for the earlier ones is kept."""
        kept = len(self.example_ids)
        if ids[:kept] != self.example_ids:
            kept, self.known = 0, self.place(features[:0])
        self.known = Points.joined(features, [self.known, self.place(features[kept:])])
        # Ids are random, so this is a fair sample, and one that a new answer seldom changes.
        self.basis = np.sort(np.argsort(np.array(ids, str))[:_MOST_IN_BASIS])
        """The rows of the examples that the kernel is built on: all, up to a limit."""
        self._basis_at = self.known.coordinates.rows(self.basis)
        self.basis_kernel = kernel(self._basis_at @ self._basis_at.T)


def best_guess(probabilities: Array) -> tuple[Array, Array, Array]:
    """The likeliest object's column, its probability, and whether it beats "anything else"."""
    objects = probabilities[..., :-1]
    confidence = objects.max(axis=-1)
    return objects.argmax(axis=-1), confidence, confidence >= probabilities[..., -1]


HeadMaker: TypeAlias = Callable[[Task, TaskTexts, Array], Head]
