"""Open-set rejection for whole pictures: how far the examples of a class vouch for one.

Examples of the task's objects say nothing about where those end. They do give a scale: the next
example of a class is a new view, and one of another class is a stranger.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.points import Points
from robot_tral.learning.projection import PictureProjection


@dataclass(frozen=True)
class OpenSetSettings:
    """Searched on the pool splits. A distance is 1 - cosine."""

    reach: float = 0.85  # As a multiple of the geometric mean of view and stranger distances.
    sharpness: float = 10  # Logits for each factor e that an object is nearer than the reach.
    unlike_cost: float = 1  # Logits that a name loses for an object unlike all its examples.
    stranger: float = 0.25  # The farthest that a stranger is assumed to be.
    centred_stranger: float = 0.9  # The same once features are fully centred.
    nearest_stranger: float = 0.5  # Of the farthest. Two taught look-alikes are no strangers.
    lone_view: float = 0.7  # A view's distance over a stranger's, with no second example.
    closest_view: float = 0.15  # The least of that ratio.
    enough_refusals: float = 0.2  # This fraction of "not needed" answers lifts the limit.


OPEN_SET = OpenSetSettings()
_LEAST_DISTANCE = 1e-4  # About the rounding of 8-bit vectors.


class OpenSetLimit:
    def __init__(self, classifier: Classifier) -> None:
        is_example = classifier.is_example.any(axis=1)
        is_own = classifier.is_from_this_task
        refusals = (is_own & ~is_example).sum() / max(int((is_own | is_example).sum()), 1)
        weight = np.clip(2 * (1 - refusals / OPEN_SET.enough_refusals), 0, 1)
        self.weights = np.where(classifier.labeller.is_particular & classifier.is_taught, 1, weight)
        """(objects,): from 1 down to 0, as this task's own refusals show where its kinds end."""
        self._members = classifier.is_example[classifier.basis, :-1]
        self._reach = 0.0
        if self.weights.any() and self._members.any():
            assert isinstance(classifier.project, PictureProjection)
            bounds = OPEN_SET.stranger, OPEN_SET.centred_stranger
            farthest = np.interp(classifier.project.centring.strength, (0, 1), bounds)
            self._reach = _reach(_distances(classifier.basis_kernel), self._members, farthest)

    def ceilings(
        self, classifier: Classifier, points: Points, by_name: Array, is_doubted: Array
    ) -> Array:
        """Return the highest (n, objects) log-odds that the names and the examples support.

        `by_name` is the prior's. A name that `is_doubted` is no evidence against a resemblance, and
        that of a particular object is none either way.
        """
        rows = classifier.kernel_rows(points)
        start = np.where(is_doubted, np.maximum(by_name, 0), by_name)
        ceilings = by_name.copy()
        for column in np.flatnonzero(self._members.any(axis=0)):
            own = (rows[row] for row in np.flatnonzero(self._members[:, column]))
            distance = np.maximum(_distances(reduce(np.maximum, own)), _LEAST_DISTANCE)
            vouched = OPEN_SET.sharpness * np.log(self._reach / distance)
            if not classifier.labeller.is_particular[column]:
                unlike = by_name[:, column] - OPEN_SET.unlike_cost
                vouched = np.maximum(unlike, start[:, column] + vouched)
            ceilings[:, column] = vouched
        return ceilings


def _distances(kernels: Array) -> Array:
    """Return 1 - cosine, from the kernel's values."""
    return np.asarray(-np.log(kernels) / PictureProjection.sharpness)


def _reach(distances: Array, members: Array, farthest: float) -> float:
    """Return the distance up to which an example vouches, from (n, n) distances between answers.

    `members` is (n, objects): which class each answer is an example of.
    """
    np.fill_diagonal(distances, np.inf)
    rows = members.any(axis=1)
    is_same = members[rows] @ members.T
    views = distances[rows].min(axis=1, where=is_same, initial=np.inf)
    strangers = distances[rows].min(axis=1, where=~is_same, initial=np.inf)
    stranger = np.clip(np.median(strangers), OPEN_SET.nearest_stranger * farthest, farthest)
    ratio = OPEN_SET.lone_view
    if np.isfinite(views).any():
        ratio = np.clip(np.median(views[np.isfinite(views)]) / stranger, OPEN_SET.closest_view, 1)
    return float(OPEN_SET.reach * stranger * np.sqrt(ratio))
