"""The classifier: the prior from text, corrected by a Gaussian process on the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from robot_tral.arrays import Array, softmax
from robot_tral.learning import prior
from robot_tral.learning.labels import Labeller
from robot_tral.learning.surroundings import Surroundings
from robot_tral.memory.records import Example, Task
from robot_tral.perception.features import is_boxed
from robot_tral.perception.texts import TaskTexts

_KERNEL_SHARPNESS = 1.5
_WHOLE_FRAME_VARIANCE = 60
_BOX_VARIANCE = 25
_BIAS_VARIANCE = 1
_FIT_STEPS = 60
# How far behind the leader a name that CLIP may not understand can fall before any answer.
_UNKNOWN_NAME_FLOOR = 4.0
_CHUNK = 1024


@dataclass(frozen=True)
class Points:
    """Objects as the head sees them: all that does not change with an answer."""

    coordinates: Array
    clip: Array
    text: Array
    detector: Array
    boxed: Array
    _kernel_rows: dict[str, Array] = field(default_factory=dict, init=False)

    def kernel(self, ids: Sequence[str], coordinates: Array) -> Array:
        """The kernel between examples (rows) and these points, computed once for each example."""
        if new := [row for row, key in enumerate(ids) if key not in self._kernel_rows]:
            rows = kernel(coordinates[new], self.coordinates)
            self._kernel_rows.update(zip((ids[row] for row in new), rows, strict=True))
        stacked = np.array([self._kernel_rows[key] for key in ids], np.float32)
        return stacked.reshape(len(ids), len(self.boxed))


def kernel(first: Array, second: Array) -> Array:
    return np.asarray(np.exp(_KERNEL_SHARPNESS * (first @ second.T - 1)))


class Head:
    """Fitted afresh from all answers each time, so undo is exact and order does not matter."""

    def __init__(self, task: Task, texts: TaskTexts, seen: Array) -> None:
        self.task = task
        self.texts = texts
        self.labeller = Labeller(task)
        self._surroundings = Surroundings(seen)
        self._placed: dict[str, Points] = {}
        self._nothing = self.place(seen[:0])
        self.fit([], seen[:0])

    def place(self, features: Array) -> Points:
        chunks = []
        for start in range(0, max(len(features), 1), _CHUNK):
            chunk = features[start : start + _CHUNK]
            coordinates, clip = self._surroundings.place(chunk)
            text = prior.text_logits(self.texts, clip)
            detector = prior.detector_evidence(self.texts, chunk)
            chunks.append(Points(coordinates, clip, text, detector, is_boxed(chunk)))
        return _join(chunks)

    def fit(self, examples: Sequence[Example], features: Array) -> None:
        classes = len(self.task.objects)
        allowed = np.array([self.labeller.allowed(example) for example in examples], bool)
        allowed = allowed.reshape(len(examples), classes + 1)
        is_positive = ~allowed[:, -1]
        self.examples, self.example_features = examples, features
        self.taught_boxes = features["box"][is_positive & is_boxed(features)]
        self.other_names = tuple(
            dict.fromkeys(
                e.name for e, own in zip(examples, is_positive, strict=True) if e.name and not own
            )
        )
        rows = {self.texts.all.row_of(name) for name in self.other_names}
        met = sorted(row for row in rows if row is not None and self.texts.is_other[row])
        self._met = self.texts.all.clip_vocabulary[met]

        self.known = self._place_examples(examples, features)
        self._is_floored = np.zeros(classes + 1, bool)
        self._is_floored = self._names_to_doubt(
            self._prior(self.known), allowed & is_positive[:, None]
        )
        self._scales = _scales(self.known)
        covariance = kernel(self.known.coordinates, self.known.coordinates).astype(float)
        covariance = np.outer(self._scales, self._scales) * covariance + _BIAS_VARIANCE
        self._weights = fit_weights(covariance, self._prior(self.known), allowed).astype(np.float32)

    def probabilities(self, points: Points) -> Array:
        """A column for each of the task's objects, and a last one for anything else."""
        ids = [example.id for example in self.examples]
        local = points.kernel(ids, self.known.coordinates).T @ (
            self._scales[:, None] * self._weights
        )
        correction = _scales(points)[:, None] * local + _BIAS_VARIANCE * self._weights.sum(axis=0)
        return softmax((self._prior(points) + correction).astype(float))

    def _prior(self, points: Points) -> Array:
        logits = prior.prior_logits(
            points.text, points.detector, points.boxed, points.clip, self._met
        )
        floor = logits.max(axis=1, keepdims=True) - _UNKNOWN_NAME_FLOOR
        logits[:, self._is_floored] = np.logaddexp(logits[:, self._is_floored], floor)
        return logits

    def _names_to_doubt(self, logits: Array, is_example: Array) -> Array:
        """Names outside the vocabulary ("part 7"), and those that their own examples belie."""
        lag = logits.max(axis=1, keepdims=True) - logits
        is_belied = ((lag - _UNKNOWN_NAME_FLOOR) * is_example).sum(axis=0) > 0
        is_unknown = [self.texts.all.row_of(name) is None for name in self.task.objects]
        return np.asarray(is_belied | [*is_unknown, False])

    def _place_examples(self, examples: Sequence[Example], features: Array) -> Points:
        new = [row for row, example in enumerate(examples) if example.id not in self._placed]
        placed = self.place(features[new])
        for index, row in enumerate(new):
            parts = (part[index : index + 1] for part in _parts(placed))
            self._placed[examples[row].id] = Points(*parts)
        return _join([self._nothing, *(self._placed[example.id] for example in examples)])


def fit_weights(covariance: Array, prior_logits: Array, allowed: Array) -> Array:
    """The weights w for which `prior_logits + covariance @ w` is the posterior's mode.

    Softmax's curvature is at most 1/2 (Böhning's bound), so one matrix inverse serves every
    step. Momentum makes up for how loose the bound is.
    """
    identity = np.eye(len(covariance))
    inverse = np.linalg.inv(identity + covariance / 2)
    exclusion = np.where(allowed, 0, -np.inf)
    weights = earlier = np.zeros(allowed.shape)
    for step in range(_FIT_STEPS):
        ahead = weights + step / (step + 3) * (weights - earlier)
        logits = prior_logits + covariance @ ahead
        gradient = softmax(logits + exclusion) - softmax(logits) - ahead
        earlier, weights = weights, ahead + inverse @ gradient
    return weights


def _scales(points: Points) -> Array:
    return np.sqrt(np.where(points.boxed, _BOX_VARIANCE, _WHOLE_FRAME_VARIANCE), dtype=np.float32)


def _parts(points: Points) -> tuple[Array, Array, Array, Array, Array]:
    return points.coordinates, points.clip, points.text, points.detector, points.boxed


def _join(chunks: Sequence[Points]) -> Points:
    return Points(*(np.concatenate(part) for part in zip(*map(_parts, chunks), strict=True)))
