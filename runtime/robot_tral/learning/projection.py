"""Turn features into points, and compare them. docs/method.md and scenes.md have the formulas."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from robot_tral.arrays import Array, log_sum_exp, unit
from robot_tral.learning.centring import CENTRING, Centring
from robot_tral.learning.points import CHUNK, Points, Vectors
from robot_tral.perception.models import Models
from robot_tral.perception.reid import ReidSpace
from robot_tral.perception.texts import CLIP_SCALE, TaskTexts

_TASK_ADVANTAGE = 5  # In logits: a task's object is likelier than any everyday name.
_UNEMBEDDED = 0.8  # Cheap features alone overstate a resemblance. Chosen on the pool splits.


class NameCues(NamedTuple):
    """A weight for each cue that a box is what a name says. All cues are in logits."""

    constant: float
    named: float  # The detector's score for the name.
    objectness: float
    rival: float  # Its best score for an unrelated everyday name.
    part: float  # Its best score for a part, such as a handle.
    clip_lead: float  # CLIP's score for the name, over all unrelated ones.


@dataclass(frozen=True)
class NameSettings:
    """The weights are fitted on the pool splits, by benchmarks/fit_scene_head.py."""

    with_crop: NameCues = NameCues(-1.4, 1.3, 0.59, -0.81, -0.48, 0.2)
    without_crop: NameCues = NameCues(-1.37, 1.63, 0.64, -1, -0.54, 0)
    misnamed: float = -7  # Plus objectness: the log-odds that it is meant, whatever its looks.
    nameless: float = -3  # The same for a name that mentions no everyday kind, such as "part 7".


NAMES = NameSettings()


class Projection(ABC):
    """For one list of objects, and one sample of what was seen."""

    sharpness: ClassVar[float]
    """Of the kernel. Chosen by cross-validation within the pool splits."""

    def __init__(self, models: Models, objects: tuple[str, ...]) -> None:
        self.objects = objects
        self.texts = TaskTexts(models.texts, objects)
        self._other_names = models.texts.clip_vocabulary[self.texts.is_other]

    def __call__(self, features: Array) -> Points:
        starts = range(0, max(len(features), 1), CHUNK)
        parts = [self._project(features[start : start + CHUNK]) for start in starts]
        return Points.concatenate(features, parts)

    def similarity(self, dots: Array, first_has: Array, second_has: Array) -> Array:
        """Return (n, m) similarities up to 1, from the dot products of joint vectors."""
        return dots

    def kernel(self, dots: Array, first_has: Array, second_has: Array) -> Array:
        return np.asarray(
            np.exp(self.sharpness * (self.similarity(dots, first_has, second_has) - 1))
        )

    def kernel_among(self, points: Points, rows: Array) -> Array:
        """Return the (rows, rows) kernel between some of the points."""
        vectors, has = points.joint.rows(rows), points.has[rows]
        return self.kernel(vectors @ vectors.T, has, has)

    def _other(self, clip: Array) -> Array:
        return log_sum_exp(CLIP_SCALE * clip @ self._other_names.T) - _TASK_ADVANTAGE

    @abstractmethod
    def _project(self, features: Array) -> Points: ...


class PictureProjection(Projection):
    sharpness = 1.5

    def __init__(self, models: Models, objects: tuple[str, ...], seen: Array) -> None:
        super().__init__(models, objects)
        self.centring = Centring(seen)

    def _project(self, features: Array) -> Points:
        joint, clip = self.centring.transform(features)
        none = np.zeros((len(features), 0), np.float32)
        return Points(features, Vectors.of(joint), none, Vectors.of(clip), self._other(clip), none)


class BoxProjection(Projection):
    sharpness = 2.7

    def __init__(self, models: Models, objects: tuple[str, ...], seen: Array) -> None:
        super().__init__(models, objects)
        self.space = ReidSpace(seen)
        self._detector = models.detector
        self._clip_mean = seen["clip"].sum(axis=0) / (len(seen) + CENTRING.shrinkage)
        self._names = unit(self.texts.descriptions.mean(axis=1))
        self._floors = np.where(self.texts.is_nameless, NAMES.nameless, NAMES.misnamed)

    def similarity(self, dots: Array, first_has: Array, second_has: Array) -> Array:
        first, second = (
            np.where(has[:, self.space.names.index("clip")] > 0, 1, _UNEMBEDDED).astype("f4")
            for has in (first_has, second_has)
        )
        return np.asarray(self.space.scores(dots, first_has, second_has) * first[:, None] * second)

    def cues(self, features: Array) -> Array:
        """Return the (n, objects, cues) that `NameCues` lists."""
        return self._cues(features, *self._clip(features))

    def _project(self, features: Array) -> Points:
        joint, has = self.space.transform(features)
        clip, other = self._clip(features)
        weights = np.where(features["is_embedded"][:, None], NAMES.with_crop, NAMES.without_crop)
        by_name = np.einsum("noc,nc->no", self._cues(features, clip, other), weights)
        by_name = np.logaddexp(by_name, features["objectness"][:, None] + self._floors)
        return Points(
            features, Vectors.of(joint), has, Vectors.of(clip), other, by_name.astype("f4")
        )

    def _clip(self, features: Array) -> tuple[Array, Array]:
        clip = unit(features["clip"] - CENTRING.text_centring * self._clip_mean)
        other = np.zeros(len(features), np.float32)
        other[features["is_embedded"]] = self._other(clip[features["is_embedded"]])
        return clip, other

    def _cues(self, features: Array, clip: Array, other: Array) -> Array:
        named, everyday = self._detector.text_scores(
            features["detector"], features["detector_state"], self.objects
        )
        groups = (self.texts.is_other, self.texts.all.kinds == "part")
        rival, part = (everyday.compress(group, axis=1).max(axis=1, initial=-9) for group in groups)
        by_box = (each[:, None] for each in (features["objectness"], rival, part))
        lead = CLIP_SCALE * clip @ self._names.T - other[:, None]
        return np.stack(np.broadcast_arrays(np.float32(1), named, *by_box, lead), axis=-1)
