"""How well a robot has learned. docs/evaluation.md defines each measure."""

from collections.abc import Mapping, Sequence

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import iou

MATCH_IOU = 0.5  # As in AP50.
_CALIBRATION_BINS = 10  # As is usual for the expected calibration error.


def naming_accuracy(truth: Array, best: Array, classes: int) -> float:
    """Return the mean recall. Arrays hold class numbers, and `classes` is any other object's."""
    return _mean_recall(truth, best == truth, classes)


def open_accuracy(truth: Array, best: Array, is_accepted: Array, classes: int) -> float:
    found = _mean_recall(truth, (best == truth) & is_accepted, classes)
    others = is_accepted[truth == classes]
    return (found + 1 - float(others.mean())) / 2 if len(others) else found


def calibration_error(confidences: Array, is_right: Array) -> float:
    """Return the gap between confidence and accuracy, averaged over the bins by their size."""
    bins = np.minimum((confidences * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - is_right)).sum() / max(len(bins), 1))


def match_boxes(
    found: Sequence[tuple[str, Sequence[float]]], labelled: Mapping[str, Array]
) -> Array:
    """Return whether each (frame, box), best first, is the first to match a labelled box."""
    taken: set[tuple[str, int]] = set()
    is_right = np.zeros(len(found), bool)
    for index, (frame, box) in enumerate(found):
        if len(labelled.get(frame, ())):
            overlap = iou(np.array([box]), labelled[frame])[0]
            label = frame, int(overlap.argmax())
            if overlap.max() >= MATCH_IOU and label not in taken:
                is_right[index] = True
                taken.add(label)
    return is_right


def average_precision(is_right: Array, labelled_count: int) -> float:
    """Return the all-point average precision of boxes that are sorted best first."""
    precision = np.cumsum(is_right) / np.arange(1, len(is_right) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[is_right].sum() / labelled_count)


def _mean_recall(truth: Array, is_hit: Array, classes: int) -> float:
    return float(np.mean([is_hit[truth == c].mean() for c in range(classes) if (truth == c).any()]))
