"""Decide which of a frame's boxes are kept, and which are worth the costly embedders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from robot_tral.arrays import Array
from robot_tral.perception.detector import Prompts
from robot_tral.perception.nms import clear_objects


@dataclass(frozen=True)
class AttentionSettings:
    """Chosen on the pool splits. A probability is that of being one of the task's objects."""

    kept: float = 0.01  # The probability by cheap features that a box needs to be kept.
    embedded: float = 0.05  # The same, to be embedded.
    explored: int = 64  # The best boxes that are embedded in any case while teaching.
    explored_live: int = 24  # The same for a camera, which has to keep up.
    explored_objectness: float = -3.6  # That those need.


ATTENTION = AttentionSettings()
Judge: TypeAlias = Callable[[Array], Array]
"""Returns, for n rows of cheap features, the (n,) probability that each is wanted."""


@dataclass(frozen=True)
class Attention:
    """What the readers of a source are looking for."""

    prompts: Prompts
    judges: tuple[Judge, ...] = ()
    explored: int = 0
    """How many of the best boxes are embedded, whatever the judges say."""

    def __or__(self, other: "Attention") -> "Attention":
        explored = max(self.explored, other.explored)
        return Attention(self.prompts | other.prompts, self.judges + other.judges, explored)

    def select(self, boxes: Array, features: Array) -> tuple[Array, Array]:
        """Return the rows to keep, and for each whether to embed it. Boxes come best first."""
        if not features["has_box"].any():
            return np.arange(len(boxes)), np.ones(len(boxes), bool)
        wanted = np.max([np.zeros(len(boxes)), *(judge(features) for judge in self.judges)], axis=0)
        is_object = features["objectness"] > ATTENTION.explored_objectness
        is_explored = is_object & (np.cumsum(is_object) <= self.explored)
        is_kept = (wanted > ATTENTION.kept) | clear_objects(boxes, features["objectness"])
        rows = np.flatnonzero(is_kept | is_explored)
        if self.explored:  # Any box that is kept may be asked about.
            return rows, np.ones(len(rows), bool)
        return rows, wanted[rows] > ATTENTION.embedded
