"""From each box's probabilities to what is reported of a frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.perception.attention import ATTENTION
from robot_tral.perception.features import Detection
from robot_tral.perception.nms import clear_objects, nested_pairs, suppress_nested

_KEPT_CONFIDENCE = 0.75  # The share of the least confidence that keeps a name which a track has.


class Decisions(NamedTuple):
    """Each array has a row for each box."""

    best: Array
    """The number of the task's object that it would be reported as."""
    confidence: Array
    is_accepted: Array
    is_listed: Array
    """Whether `find --all` has it: it is a clear object, or could be one of the task's."""


def decide(
    classifier: Classifier,
    detections: Sequence[Detection],
    probabilities: Array,
    is_asked_for: Array | None = None,
    named_before: Array | None = None,
    min_confidence: float | None = None,
) -> Decisions:
    """Settle parts and groups, and name each box, given its (n, objects + 1) probabilities.

    `is_asked_for` marks the (objects,) that were named in the search. `named_before` is the (n,)
    object that each box's track was last accepted as, or -1. `min_confidence` replaces the
    classifier's own threshold.
    """
    boxes = np.reshape([each.box for each in detections], (-1, 4))
    within = classifier.labeller.within
    # The probability of "mug" includes that of "Sam's mug".
    totals = np.column_stack([probabilities[:, :-1] @ within, probabilities[:, -1]])
    settled = suppress_nested(np.argwhere(nested_pairs(boxes)), totals)[:, :-1]
    best = settled.argmax(axis=1)
    rows = np.arange(len(best))
    least = np.full(settled.shape, float(classifier.least_confidence))
    if named_before is not None:
        least[named_before[:, None] == np.arange(len(within))] *= _KEPT_CONFIDENCE
    if not classifier.least_confidence:
        least[:] = probabilities[:, -1:]
    if min_confidence is not None:
        least[:] = max(min_confidence, ATTENTION.kept)
    is_accepted = settled >= least
    # Of the names that fit, the narrowest one that was asked for says most.
    wanted = np.ones(len(within), bool) if is_asked_for is None else is_asked_for
    fits = is_accepted & wanted & within[:, best].T
    best = np.where(fits.any(axis=1), (fits * (within.sum(axis=1) + settled)).argmax(axis=1), best)
    objectness = np.array([each.features["objectness"][0] for each in detections])
    is_listed = (settled[rows, best] > ATTENTION.kept) | clear_objects(boxes, objectness)
    is_listed |= classifier.task.whole_frame
    return Decisions(best, settled[rows, best], is_accepted[rows, best], is_listed)
