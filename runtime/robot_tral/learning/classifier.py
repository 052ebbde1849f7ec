"""What every classifier shares: the task, the answers, and the kernel between them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.labels import Labeller
from robot_tral.learning.points import Points, kernel
from robot_tral.learning.prior import Projection
from robot_tral.perception.detector import Prompts
from robot_tral.perception.models import Models
from robot_tral.records import Example, Task
from robot_tral.tasks.names import task_key

MAX_BASIS = 1000  # Examples that the kernel is built on. The fit is cubic in this.


class Classifier(ABC):
    """Immutable, and fitted to all answers at once, so undo is exact and order does not matter.

    Each subclass is a head that `--head` can name.
    """

    uses_unlabelled: ClassVar[bool] = True
    """Whether features are centred on what the robot has seen."""

    def __init__(
        self,
        labeller: Labeller,
        project: Projection,
        examples: Sequence[Example],
        known: Points,
    ) -> None:
        self.labeller = labeller
        self.task = labeller.task
        self.project = project
        self.texts = project.texts
        self.examples = examples
        self.known = known
        """The examples, as points."""
        allowed = np.array([labeller.allowed(example) for example in examples], bool)
        self.allowed = allowed.reshape(len(examples), len(self.task.objects) + 1)
        """(examples, objects + 1): the classes that each answer leaves possible."""
        self.is_example = self.allowed & ~self.allowed[:, -1:]
        self.is_taught = self.is_example[:, :-1].any(axis=0)
        is_own = self.is_example.any(axis=1)
        names = (example.name for example, own in zip(examples, is_own, strict=True) if not own)
        self.other_names = tuple(dict.fromkeys(filter(None, names)))
        # Ids are random, so this is a fair sample, and one that a new answer seldom changes.
        self.basis = np.sort(np.argsort(np.array([e.id for e in examples], str))[:MAX_BASIS])
        self.basis_vectors = known.joint.rows(self.basis)
        self.basis_kernel = kernel(self.basis_vectors @ self.basis_vectors.T)
        self._fit()

    @classmethod
    def untaught(cls, models: Models, task: Task, seen: Array) -> "Classifier":
        """Return a classifier with no answers. `seen` holds the features of unlabelled objects."""
        project = Projection(models, task.objects, seen if cls.uses_unlabelled else seen[:0])
        return cls(Labeller(task), project, (), project(seen[:0]))

    def refit(self, examples: Sequence[Example], features: Array) -> "Classifier":
        """Return a new classifier for the same task, fitted to `examples` and their features."""
        kept = len(self.examples)
        if [e.id for e in examples[:kept]] == [e.id for e in self.examples]:
            known = Points.concatenate(features, [self.known, self.project(features[kept:])])
        else:
            known = self.project(features)
        return type(self)(self.labeller, self.project, examples, known)

    @abstractmethod
    def predict(self, points: Points) -> Array:
        """Return (n, objects + 1) probabilities, of which the last is for anything else."""

    def predict_for_report(self, points: Points) -> Array:
        """Return `predict`, made cautious: a question may follow a hunch, but a report may not."""
        return self.predict(points)

    @cached_property
    def is_from_this_task(self) -> Array:
        """(examples,): whether each answer was given for this task, and not for another."""
        task = task_key(self.task.text)
        return np.array([example.task == task for example in self.examples], bool)

    @cached_property
    def prompts(self) -> Prompts:
        """What the detector should look for: the task's names, and their examples with a box."""
        features = self.known.features
        taught = features["detector"][self.is_example.any(axis=1) & features["has_box"]]
        return Prompts(self.task.objects, tuple(row.tobytes() for row in taught))

    def kernel_rows(self, points: Points) -> list[Array]:
        """Return, for each example of the basis, its (n,) kernel values with `points`."""
        return points.kernel_rows([self.examples[row].id for row in self.basis], self.basis_vectors)

    @abstractmethod
    def _fit(self) -> None:
        """Fit to `known` and `allowed`. It is called once, while the classifier is made."""


def best_guess(probabilities: Array) -> tuple[Array, Array, Array]:
    """Return each row's likeliest object, its probability, and whether it beats anything else."""
    objects = probabilities[..., :-1]
    confidence = objects.max(axis=-1)
    return objects.argmax(axis=-1), confidence, confidence >= probabilities[..., -1]
