"""Decide which of a frame's boxes are kept, and which are worth the costly embedders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from robot_tral.arrays import Array
from robot_tral.perception.detector import Prompts
from robot_tral.perception.nms import clear_objects, nested_pairs, suppress_nested


@dataclass(frozen=True)
class AttentionSettings:
    """Chosen on the pool splits. A probability is that of being one of the task's objects."""

    kept: float = 0.01  # The probability by cheap features that a box needs to be kept.
    embedded: float = 0.05  # The same, to be embedded.
    reportable: float = 0.1  # The same after soft NMS, to have any real chance of a report.
    explored: int = 64  # The best boxes that are embedded in any case while teaching.
    explored_live: int = 24  # The same for a camera, which has to keep up.
    explored_objectness: float = -3.6  # That those need.


ATTENTION = AttentionSettings()
Judge: TypeAlias = Callable[[Array], Array]
"""Returns (n, objects + 1) probabilities for n rows of incomplete features."""


class Selection(NamedTuple):
    """The rows that are kept, and two booleans for each of those."""

    rows: Array
    is_likely: Array
    """Whether it is worth the embedders, since it may be one of the task's objects."""
    is_possible: Array
    """The same by a lower bar, for a box whose track has evidence that must stay fresh."""


@dataclass(frozen=True)
class Attention:
    """What the readers of a source are looking for."""

    prompts: Prompts
    judges: tuple[Judge, ...] = ()
    explored: int = 0
    """How many of the best boxes are embedded, whatever the judges say."""
    only_reports: bool = False
    """Whether the work may be left undone for whatever will not be reported."""

    def __or__(self, other: "Attention") -> "Attention":
        only_reports = all(each.only_reports or each.explored for each in (self, other))
        limits = max(self.explored, other.explored), only_reports
        return Attention(self.prompts | other.prompts, self.judges + other.judges, *limits)

    def select(self, boxes: Array, features: Array) -> Selection:
        """Return which boxes to keep and to embed. They come best first."""
        if not features["has_box"].any():
            return Selection(np.arange(len(boxes)), *np.ones((2, len(boxes)), bool))
        judged = [judge(features) for judge in self.judges]
        wanted = _likeliest(judged, len(boxes))
        is_object = features["objectness"] > ATTENTION.explored_objectness
        is_explored = is_object & (np.cumsum(is_object) <= self.explored)
        is_kept = (wanted > ATTENTION.kept) | clear_objects(boxes, features["objectness"])
        rows = np.flatnonzero(is_kept | is_explored)
        is_likely = is_possible = wanted[rows] > ATTENTION.embedded
        if self.only_reports:
            nested = np.argwhere(nested_pairs(boxes[rows]))
            settled = [suppress_nested(nested, each[rows]) for each in judged]
            is_likely = _likeliest(settled, len(rows)) > ATTENTION.reportable
        return Selection(rows, is_likely, is_possible)

    def to_embed(self, is_likely: Array) -> Array:
        """Return the indices to embed. While teaching, any box that is kept may be asked about."""
        return np.flatnonzero(is_likely | bool(self.explored))

    def needs_more(self, features: Array) -> Array:
        """Return (n,) booleans: the whole pictures that CLIP alone does not rule out."""
        if not (self.only_reports and self.judges):
            return np.ones(len(features), bool)
        judged = [judge(features) for judge in self.judges]
        return np.asarray(_likeliest(judged, len(features)) > ATTENTION.reportable)


def _likeliest(judged: list[Array], count: int) -> Array:
    """Return the (count,) highest probability that any judge gives any of its objects."""
    return np.asarray(np.hstack([np.zeros((count, 1)), *(each[:, :-1] for each in judged)]).max(1))
