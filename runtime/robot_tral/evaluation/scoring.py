"""Score a classifier's beliefs about the test pictures."""

from collections.abc import Sequence

import numpy as np

from robot_tral.arrays import Array
from robot_tral.evaluation import metrics
from robot_tral.evaluation.recording import Shot
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.finding import settle_rivals
from robot_tral.learning.heads import best_guess
from robot_tral.perception.features import joined


def features_of(shots: Sequence[Shot], dtype: np.dtype[np.void]) -> Array:
    return joined([np.zeros(0, dtype), *(s.features for shot in shots for s in shot.sightings)])


def truths_of(shots: Sequence[Shot], teacher: SimulatedTeacher) -> Array:
    return np.array(
        [teacher.truth(shot.item, s.box) for shot in shots for s in shot.sightings], int
    )


def score_pictures(truth: Array, probabilities: Array) -> dict[str, float]:
    classes = probabilities.shape[1] - 1
    best, confidence, is_accepted = best_guess(probabilities)
    return {
        "naming": metrics.naming_accuracy(truth, best, classes),
        "open": metrics.open_accuracy(truth, best, is_accepted, classes),
        "calibration_error": metrics.calibration_error(confidence, best == truth),
    }


def score_scenes(
    shots: Sequence[Shot], teacher: SimulatedTeacher, truth: Array, probabilities: Array
) -> dict[str, float]:
    ends = np.cumsum([len(shot.sightings) for shot in shots])
    frames = zip(shots, np.split(probabilities, ends[:-1]), strict=True)
    probabilities = np.concatenate([settle_rivals(shot.sightings, rows) for shot, rows in frames])
    boxes = [(shot.item.name, sighting.box) for shot in shots for sighting in shot.sightings]
    best, confidence, _ = best_guess(probabilities)
    order, precisions = np.argsort(-confidence, kind="stable"), []
    for column in range(probabilities.shape[1] - 1):
        labelled = {
            shot.item.name: np.array(
                [label.box for label in shot.item.labels if teacher.column_of(label.name) == column]
            )
            for shot in shots
        }
        if count := sum(map(len, labelled.values())):
            is_right = metrics.match_boxes(
                [boxes[row] for row in order[best[order] == column]], labelled
            )
            precisions.append(metrics.average_precision(is_right, count))
    return {
        "ap50": float(np.mean(precisions)),
        "calibration_error": metrics.calibration_error(confidence, best == truth),
    }
