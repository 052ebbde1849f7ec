"""What every classifier shares: the task, the answers, and the kernel between them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import ClassVar, NamedTuple

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.labels import Labeller
from robot_tral.learning.points import Points
from robot_tral.learning.projection import BoxProjection, PictureProjection, Projection
from robot_tral.perception.attention import ATTENTION, Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.models import Models
from robot_tral.records import Example, Scope, Task
from robot_tral.tasks.names import task_key

MAX_BASIS = 1000  # Examples that the kernel is built on. The fit is cubic in this.


class Earlier(NamedTuple):
    """A classifier for the same task, whose work a new one may reuse."""

    classifier: "Classifier"
    shared: int
    """Their answers are the same up to this row."""


class Classifier(ABC):
    """Immutable. Taking an answer back gives the classifier that there was before it.

    Each subclass is a head that `--head` can name.
    """

    uses_unlabelled: ClassVar[bool] = True
    """Whether features are centred on what the robot has seen."""
    least_confidence: ClassVar[float] = 0
    """That a report needs, besides being likelier than anything else."""

    def __init__(
        self,
        labeller: Labeller,
        project: Projection,
        examples: Sequence[Example],
        known: Points,
        earlier: Earlier | None = None,
    ) -> None:
        self.labeller = labeller
        self.task = labeller.task
        self.project = project
        self.texts = project.texts
        self.examples = examples
        self.known = known
        """The examples, as points."""
        shared = earlier.classifier.allowed[: earlier.shared] if earlier else ()
        new = [labeller.allowed(example) for example in examples[len(shared) :]]
        width = len(self.task.objects) + 1
        self.allowed: Array = np.vstack(
            [np.array(p, bool).reshape(-1, width) for p in (shared, new)]
        )
        """(examples, objects + 1): the classes that each answer leaves possible."""
        self.is_example = self.allowed & ~self.allowed[:, -1:]
        self.is_member = labeller.with_kinds(self.is_example[:, :-1])
        """(examples, objects): also true of "mug" for an example of "Sam's mug"."""
        self.is_refused = ~labeller.with_kinds(self.allowed[:, :-1])
        """(examples, objects): whether the answer rules the class out."""
        self.is_taught = self.is_member.any(axis=0)
        self.lacks_example = labeller.needs_example & ~self.is_taught
        """(objects,): whether it cannot be reported yet."""
        is_own = self.is_example.any(axis=1)
        names = (example.name for example, own in zip(examples, is_own, strict=True) if not own)
        self.other_names = tuple(dict.fromkeys(filter(None, names)))
        # Ids are random, so this order is fair, and one that a new answer seldom changes.
        self._by_id = np.argsort(np.array([example.id for example in examples], str))
        self.basis = np.sort(self._by_id[:MAX_BASIS])
        """The rows of the answers that kernels are computed with."""
        self._fit(earlier)

    @classmethod
    def for_boxes(cls) -> type["Classifier"]:
        """Return the head that stands in for this one in scenes."""
        return cls

    @classmethod
    def untaught(
        cls, models: Models, task: Task, seen: Array, scopes: Mapping[str, Scope] | None = None
    ) -> "Classifier":
        """Return a classifier with no answers. `seen` holds the features of unlabelled objects."""
        projection = PictureProjection if task.whole_frame else BoxProjection
        project = projection(models, task.objects, seen if cls.uses_unlabelled else seen[:0])
        head = cls if task.whole_frame else cls.for_boxes()
        return head(Labeller(task, scopes or {}), project, (), project(seen[:0]))

    def refit(self, examples: Sequence[Example], features: Array) -> "Classifier":
        """Return a new classifier for the same task, fitted to `examples` and their features."""
        pairs = list(zip(examples, self.examples, strict=False))
        kept = _leading(new.id == old.id for new, old in pairs)
        shared = _leading(new is old or new == old for new, old in pairs)
        parts = [self.known.take(slice(kept)), self.project(features[kept:])]
        known = Points.concatenate(features, parts)
        return type(self)(self.labeller, self.project, examples, known, Earlier(self, shared))

    def fitted_to(self, examples: Sequence[Example], known: Points) -> "Classifier":
        """Return `refit` for examples that have been projected already."""
        return type(self)(self.labeller, self.project, examples, known)

    @abstractmethod
    def predict(self, points: Points) -> Array:
        """Return (n, objects + 1) probabilities, of which the last is for anything else."""

    def predict_for_report(self, points: Points) -> Array:
        """Return `predict`, made cautious: a question may follow a hunch, but a report may not."""
        probabilities = self._cautious(points).copy()
        unknown = np.flatnonzero(self.lacks_example)
        probabilities[:, -1] += probabilities[:, unknown].sum(axis=1)
        probabilities[:, unknown] = 0
        return probabilities

    def held_out(self) -> Array:
        """Return (examples, objects) probabilities by the other answers, or NaN where unknown.

        A head that cannot leave an answer out cheaply takes each at its word.
        """
        return np.asarray(self.is_member, float)

    def look_alikes(self, points: Points) -> Array:
        """Return (n, objects) booleans: whether each could be mistaken for the object."""
        return np.ones((len(points.has), len(self.task.objects)), bool)

    def support(self, points: Points) -> Array:
        """Return the (n, objects) kernel value with each class's nearest example, or 0."""
        nearest = np.zeros((len(self.task.objects), len(points.has)), np.float32)
        rows = self.kernel_rows(points)
        for row, column in np.argwhere(self.is_member[self.basis]).tolist():
            np.maximum(nearest[column], rows[row], out=nearest[column])
        return nearest.T

    @cached_property
    def is_from_this_task(self) -> Array:
        """(examples,): whether each answer was given for this task, and not for another."""
        task = task_key(self.task.text)
        return np.array([example.task == task for example in self.examples], bool)

    @property
    def attention(self) -> Attention:
        """What to look for in a frame, and which of its boxes to embed.

        It is not kept, since a head that refers to itself would outlive its use by megabytes.
        """
        return Attention(Prompts(self.task.objects), explored=ATTENTION.explored_live)

    @cached_property
    def basis_kernel(self) -> Array:
        return self.project.kernel_among(self.known, self.basis)

    def kernel_rows(self, points: Points) -> list[Array]:
        """Return, for each example of the basis, its (n,) kernel values with `points`."""

        def compute(indices: list[int]) -> Array:
            rows = self.basis[indices]
            dots = points.joint.dot(self.known.joint.rows(rows)).T.copy()
            return self.project.kernel(dots, self.known.has[rows], points.has)

        return points.kernel_rows([self.examples[row].id for row in self.basis], compute)

    def _cautious(self, points: Points) -> Array:
        return self.predict(points)

    @abstractmethod
    def _fit(self, earlier: Earlier | None) -> None:
        """Fit to `known` and `allowed`. It is called once, while the classifier is made."""


def _leading(are_true: Iterable[bool]) -> int:
    return sum(takewhile(bool, are_true))


def best_guess(probabilities: Array) -> tuple[Array, Array, Array]:
    """Return each row's likeliest object, its probability, and whether it beats anything else."""
    objects = probabilities[..., :-1]
    confidence = objects.max(axis=-1)
    return objects.argmax(axis=-1), confidence, confidence >= probabilities[..., -1]
