"""The re-identification score: about 0 for two unrelated objects, and 1 for the very same view."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.perception.features import embedder_names


class Part(NamedTuple):
    weight: float
    stranger_cosine: float
    """The mean between unrelated boxes."""


@dataclass(frozen=True)
class ReidSettings:
    """Chosen on the pool splits. The last four are scores."""

    detector: Part = Part(0.24, 0.35)
    clip: Part = Part(0.22, 0.75)
    other_embedder: Part = Part(0.23, 0.6)  # ResNet-18, and any other.
    colours: Part = Part(0.28, 0.45)
    proportions: Part = Part(0.03, 0.5)
    shrinkage: int = 10  # Zero vectors added to the mean, since a few objects say little of a room.
    ridge: float = 0.15  # Added to every variance before whitening, as a share of a typical one.
    ridge_rows: int = 300  # With this few objects seen, the ridge is twice as large.

    related: float = 0.4  # In a stream, a box where a track was expected continues it.
    same_object: float = 0.85  # Two boxes anywhere are taken for one object.
    same_picture: float = 0.88  # The same for whole frames, which share their background.
    same_view: float = 0.93  # Not even a label can differ.


REID = ReidSettings()


class ReidSpace:
    """The score is a weighted mean of cosines, over the parts that both objects have.

    Given what the robot has `seen`, each part is first centred and whitened. What sets one object
    apart from the rest of the room then counts for more than what they share.
    """

    def __init__(self, seen: Array) -> None:
        self.names = (*embedder_names(seen), "detector", "colours", "proportions")
        parts = [getattr(REID, name, REID.other_embedder) for name in self.names]
        self.weights = np.array([part.weight for part in parts], np.float32)
        self.widths = np.array([seen.dtype[name].shape[0] for name in self.names])
        self._whitenings = []
        shared = []
        for name, part in zip(self.names, parts, strict=True):
            rows = seen[name][seen[name].any(axis=1)]
            self._whitenings.append(_whitening(rows) if len(rows) else None)
            left = part.stranger_cosine * (REID.shrinkage / (len(rows) + REID.shrinkage)) ** 2
            shared.append(left / (1 - part.stranger_cosine))
        # Rescaled so that the cosine which is left between strangers scores 0.
        self._offsets = self.weights * np.array(shared, np.float32)
        self._lengths = np.sqrt(self.weights + self._offsets)

    def transform(self, features: Array) -> tuple[Array, Array]:
        """Return (n, width) joint vectors, and (n, parts) ones for the parts that each has."""
        joint = np.zeros((len(features), self.widths.sum()), np.float32)
        has = np.column_stack([features[name].any(axis=1) for name in self.names])
        for index, part in enumerate(np.split(joint, np.cumsum(self.widths)[:-1], axis=1)):
            rows = features[self.names[index]][has[:, index]]
            if whitening := self._whitenings[index]:
                rows = unit((rows - whitening[0]) @ whitening[1])
            part[has[:, index]] = rows * self._lengths[index]
        return joint, has.astype(np.float32)

    def scores(self, dots: Array, first_has: Array, second_has: Array) -> Array:
        """Return (n, m) scores, from the dot products of joint vectors and the parts they have."""
        offsets = first_has @ (second_has * self._offsets).T
        weights = first_has @ (second_has * self.weights).T
        return np.asarray((dots - offsets) / np.maximum(weights, 1e-6))

    def scores_by_part(self, first: Array, second: Array, both_have: Array) -> Array:
        """Return (n, parts) scores between matching rows. A missing part gets the overall score."""
        dots = np.add.reduceat(first * second, np.cumsum(self.widths) - self.widths, axis=1)
        dots -= both_have * self._offsets
        weights = both_have * self.weights
        overall = dots.sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-6)
        return np.where(weights > 1e-6, dots / np.maximum(weights, 1e-6), overall[:, None])


def reid_score(first: Array, second: Array) -> Array:
    """Return the (first, second) scores of two feature arrays, by no room's statistics."""
    space = _plain_space(first.dtype)
    (one, one_has), (other, other_has) = space.transform(first), space.transform(second)
    return space.scores(one @ other.T, one_has, other_has)


def reid_margin(first: Array, second: Array) -> Array:
    """Return a (first, second) array that is positive where two views seem to show one object."""
    are_boxes = first["has_box"][:, None] & second["has_box"]
    least = np.where(are_boxes, REID.same_object, REID.same_picture)
    return np.asarray(reid_score(first, second) - least)


def is_same_view(first: Array, second: Array) -> Array:
    """Return a (first, second) array that is true where two views cannot be told apart."""
    return np.asarray(reid_score(first, second) > REID.same_view)


@lru_cache(maxsize=4)
def _plain_space(feature_type: np.dtype[Any]) -> ReidSpace:
    return ReidSpace(np.zeros(0, feature_type))


def _whitening(rows: Array) -> tuple[Array, Array]:
    """Return the (width,) mean to subtract, and the (width, width) matrix to multiply by."""
    centred = rows - rows.mean(axis=0)
    covariance = centred.T @ centred
    # Each variance weighted by itself. It is large for a sample that spans few directions.
    typical = (covariance**2).sum() / max(np.trace(covariance), 1e-6)
    ridge = REID.ridge * (1 + REID.ridge_rows / len(rows)) * typical + 1e-4
    factor = np.linalg.cholesky(covariance / ridge + np.eye(len(covariance), dtype=np.float32))
    mean = rows.sum(axis=0) / np.float32(len(rows) + REID.shrinkage)
    return mean, np.linalg.inv(factor).T.astype(np.float32)
