"""Score a classifier on the test pictures."""

from collections.abc import Sequence

import numpy as np

from robot_tral.arrays import Array
from robot_tral.evaluation import metrics
from robot_tral.evaluation.recording import Recorded, Recorder
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.finding.finder import suppress_nested
from robot_tral.learning.classifier import Classifier, best_guess
from robot_tral.perception.features import concatenate

Scores = dict[str, float]


def score(classifier: Classifier, recorder: Recorder) -> Scores:
    """Return each metric's value on the test split. docs/evaluation.md defines them."""
    test = recorder.record(recorder.dataset.test, classifier.prompts)
    teacher = SimulatedTeacher(classifier.task.objects)
    features, truth = labelled_features(test, teacher, recorder)
    probabilities = classifier.predict_for_report(classifier.project(features))
    if recorder.dataset.has_boxes:
        return _score_scenes(test, teacher, truth, probabilities)
    classes = len(classifier.task.objects)
    best, confidence, is_accepted = best_guess(probabilities)
    return {
        "naming": metrics.naming_accuracy(truth, best, classes),
        "open": metrics.open_accuracy(truth, best, is_accepted, classes),
        "calibration_error": metrics.calibration_error(confidence, best == truth),
    }


def labelled_features(
    pictures: Sequence[Recorded], teacher: SimulatedTeacher, recorder: Recorder
) -> tuple[Array, Array]:
    """Return a row of features for each detection, and (n,) true class numbers."""
    pairs = [(each.item, detection) for each in pictures for detection in each.detections]
    rows = [np.zeros(0, recorder.models.feature_type), *(d.features for _, d in pairs)]
    return concatenate(rows), np.array([teacher.truth(item, d.box) for item, d in pairs], int)


def _score_scenes(
    scenes: Sequence[Recorded], teacher: SimulatedTeacher, truth: Array, probabilities: Array
) -> Scores:
    ends = np.cumsum([len(scene.detections) for scene in scenes])
    by_scene = zip(scenes, np.split(probabilities, ends[:-1]), strict=True)
    probabilities = np.concatenate([suppress_nested(s.detections, rows) for s, rows in by_scene])
    boxes = [(scene.item.name, each.box) for scene in scenes for each in scene.detections]
    best, confidence, _ = best_guess(probabilities)
    order = np.argsort(-confidence, kind="stable")
    precisions = []
    for column in range(probabilities.shape[1] - 1):
        labelled = {
            item.name: np.array(
                [it.box for it in item.labels if teacher.column_of(it.name) == column]
            )
            for item in (scene.item for scene in scenes)
        }
        if count := sum(map(len, labelled.values())):
            found = [boxes[row] for row in order[best[order] == column]]
            precisions.append(
                metrics.average_precision(metrics.match_boxes(found, labelled), count)
            )
    return {
        "ap50": float(np.mean(precisions)),
        "calibration_error": metrics.calibration_error(confidence, best == truth),
    }
