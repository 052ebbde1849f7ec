"""Non-maximum suppression (NMS), before and after boxes are classified."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import containment, iou


@dataclass(frozen=True)
class NmsSettings:
    """Chosen on the pool splits."""

    duplicate_iou: float = 0.6  # Above it, the weaker box is dropped unclassified.
    nested: float = 0.65  # Of a box that lies within another, for the two to be rivals.
    clear_objectness: float = -1.7  # The log-odds of a box that a person would call an object.
    max_clear_objects: int = 16  # In one frame.


NMS = NmsSettings()


def without_duplicates(boxes: Array, scores: Array) -> Array:
    """Return the rows that plain NMS keeps, the best first."""
    order = np.argsort(-scores, kind="stable")
    ranked = boxes[order].astype(np.float32)
    return np.asarray(order[_greedy(iou(ranked, ranked) > NMS.duplicate_iou)])


def nested_pairs(boxes: Array) -> Array:
    """Return (n, n) booleans: whether either of two boxes lies within the other."""
    inside = containment(boxes)
    return np.asarray((np.maximum(inside, inside.T) > NMS.nested) & ~np.eye(len(boxes), dtype=bool))


def clear_objects(boxes: Array, objectness: Array) -> Array:
    """Return (n,) booleans: the boxes that are plainly objects, and no part or group of others."""
    order = np.argsort(-objectness, kind="stable")[: (objectness > NMS.clear_objectness).sum()]
    is_clear = np.zeros(len(boxes), bool)
    is_clear[order[_greedy(nested_pairs(boxes[order]))][: NMS.max_clear_objects]] = True
    return is_clear


def suppress_nested(pairs: Array, probabilities: Array) -> Array:
    """Return (n, objects + 1) probabilities after soft NMS between (pairs, 2) rows that are nested.

    Of two nested boxes only one can be the bowl, so the less likely one yields to the other. A
    spoon in the bowl is of another class, and stays.
    """
    rows, others = pairs.T
    own = probabilities[:, :-1]
    is_better = (own[others] > own[rows]) | ((own[others] == own[rows]) & (others < rows)[:, None])
    rival = np.zeros_like(own)
    np.maximum.at(rival, rows, own[others] * is_better)
    yielded = own * rival
    return np.column_stack([own - yielded, probabilities[:, -1] + yielded.sum(axis=1)])


def _greedy(conflicts: Array) -> Array:
    """Return (n,) booleans: the rows that conflict with no earlier row that was kept."""
    is_kept = np.ones(len(conflicts), bool)
    for row, own in enumerate(conflicts):
        if is_kept[row]:
            is_kept[row + 1 :] &= ~own[row + 1 :]
    return is_kept
