"""Open-set rejection: how far the examples of a class vouch for an object.

Examples of the task's objects say nothing about where those end. They do give a scale: the next
example of a class is a new view, and one of another class is a stranger.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.points import Points, cosine_distance


@dataclass(frozen=True)
class OpenSetSettings:
    """Searched on the pool splits. A distance is 1 - cosine. A pair is for whole frames, boxes."""

    reach: float = 0.85  # As a multiple of the geometric mean of view and stranger distances.
    sharpness: float = 10  # Logits for each factor e that an object is nearer than the reach.
    unlike_cost: float = 1  # Logits that a name loses for an object unlike all its examples.
    stranger: tuple[float, float] = (0.25, 0.5)  # The farthest that a stranger is assumed to be.
    centred_stranger: float = 0.9  # The same once features are fully centred.
    nearest_stranger: float = 0.5  # Of the farthest. Two taught look-alikes are no strangers.
    lone_view: float = 0.7  # A view's distance over a stranger's, with no second example.
    closest_view: float = 0.15  # The least of that ratio.
    enough_refusals: float = 0.2  # This fraction of "not needed" answers lifts the limit.


OPEN_SET = OpenSetSettings()
_LEAST_DISTANCE = 1e-4  # About the rounding of 8-bit vectors.


class OpenSetLimit:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        is_example = classifier.is_example.any(axis=1)
        is_own = classifier.is_from_this_task
        refusals = (is_own & ~is_example).sum() / max((is_own | is_example).sum(), 1)
        self.weight = float(np.clip(2 * (1 - refusals / OPEN_SET.enough_refusals), 0, 1))
        """From 1 down to 0, as this task's own refusals show where its objects end."""
        # Whole frames and boxes are unalike, so each is measured against its own kind.
        self._groups: list[tuple[bool, Array, float]] = []
        for has_box in (False, True) if self.weight else ():
            in_group = classifier.known.features["has_box"][classifier.basis] == has_box
            members = classifier.is_example[classifier.basis, :-1] & in_group[:, None]
            if members.any():
                distances = cosine_distance(classifier.basis_kernel[np.ix_(in_group, in_group)])
                bounds = OPEN_SET.stranger[has_box], OPEN_SET.centred_stranger
                farthest = np.interp(classifier.project.centring.strength[+has_box], (0, 1), bounds)
                self._groups.append(
                    (has_box, members, _reach(distances, members[in_group], farthest))
                )

    def ceilings(self, points: Points, by_name: Array, is_doubted: Array) -> Array:
        """Return the highest (n, objects) log-odds that the names and the examples support.

        `by_name` is the prior's. A name that `is_doubted` is no evidence against a resemblance.
        """
        rows = self._classifier.kernel_rows(points)
        start = np.where(is_doubted, np.maximum(by_name, 0), by_name)
        ceilings = by_name.copy()
        for has_box, members, reach in self._groups:
            own = points.features["has_box"] == has_box
            for column in np.flatnonzero(members.any(axis=0)):
                nearest = reduce(
                    np.maximum, (rows[row] for row in np.flatnonzero(members[:, column]))
                )
                distance = np.maximum(cosine_distance(nearest[own]), _LEAST_DISTANCE)
                vouched = start[own, column] + OPEN_SET.sharpness * np.log(reach / distance)
                ceilings[own, column] = np.maximum(
                    by_name[own, column] - OPEN_SET.unlike_cost, vouched
                )
        return ceilings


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
