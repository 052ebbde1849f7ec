"""Score a classifier on the test pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robot_tral.arrays import Array
from robot_tral.evaluation import metrics
from robot_tral.evaluation.recording import Recorded, Recorder
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.finding.decision import Decisions, decide
from robot_tral.learning.classifier import Classifier, best_guess
from robot_tral.perception.features import concatenate

Scores = dict[str, float]


def score(classifier: Classifier, recorder: Recorder) -> Scores:
    """Return each metric's value on the test split. docs/evaluation.md defines them."""
    test = recorder.test(classifier.attention)
    teacher = SimulatedTeacher(classifier.task.objects)
    alarms = {}
    if recorder.dataset.elsewhere:
        scenes = recorder.test(classifier.attention, elsewhere=True)
        alarms["false_alarms"] = reports(classifier, scenes).is_accepted.sum().item() / len(scenes)
    if recorder.dataset.has_boxes:
        # Precision and recall are those of plain `find`, which embeds fewer boxes than `--all`.
        plain = recorder.test(replace(classifier.attention, only_reports=True))
        listed, reported = (
            _score_scenes(s, teacher, reports(classifier, s)) for s in (test, plain)
        )
        return reported | {key: listed[key] for key in ("ap50", "calibration_error")} | alarms
    features, truth = labelled_features(test, teacher, recorder)
    probabilities = classifier.predict_for_report(classifier.project(features))
    classes = len(classifier.task.objects)
    best, confidence, is_accepted = best_guess(probabilities)
    return {
        "naming": metrics.naming_accuracy(truth, best, classes),
        "open": metrics.open_accuracy(truth, best, is_accepted, classes),
        "calibration_error": metrics.calibration_error(confidence, best == truth),
    } | alarms


def labelled_features(
    pictures: Sequence[Recorded], teacher: SimulatedTeacher, recorder: Recorder
) -> tuple[Array, Array]:
    """Return a row of features for each detection, and (n,) true class numbers."""
    pairs = [(each.item, detection) for each in pictures for detection in each.detections]
    rows = [np.zeros(0, recorder.models.feature_type), *(d.features for _, d in pairs)]
    return concatenate(rows), np.array([teacher.truth(item, d.box) for item, d in pairs], int)


def reports(classifier: Classifier, scenes: Sequence[Recorded]) -> Decisions:
    """Return what `find --all` would say of each detection in each scene, as one list."""
    rows = [classifier.known.features[:0], *(d.features for s in scenes for d in s.detections)]
    probabilities = classifier.predict_for_report(classifier.project(concatenate(rows)))
    ends = np.cumsum([len(scene.detections) for scene in scenes])
    decided = (
        decide(classifier, scene.detections, own)
        for scene, own in zip(scenes, np.split(probabilities, ends[:-1]), strict=True)
    )
    return Decisions(*map(np.concatenate, zip(*decided, strict=True)))


def _score_scenes(scenes: Sequence[Recorded], teacher: SimulatedTeacher, said: Decisions) -> Scores:
    boxes = [(scene.item.name, each.box) for scene in scenes for each in scene.detections]
    order = np.argsort(-said.confidence, kind="stable")
    order = order[said.is_listed[order]]
    is_right = np.zeros(len(boxes), bool)
    precisions = []
    total = 0
    for column in range(teacher.classes):
        labelled = {
            item.name: np.array(
                [it.box for it in item.labels if teacher.column_of(it.name) == column]
            )
            for item in (scene.item for scene in scenes)
        }
        rows = order[said.best[order] == column]
        is_right[rows] = metrics.match_boxes([boxes[row] for row in rows], labelled)
        if count := sum(map(len, labelled.values())):
            precisions.append(metrics.average_precision(is_right[rows], count))
            total += count
    hits, stated = is_right[said.is_accepted], said.confidence[said.is_accepted]
    return {
        "ap50": float(np.mean(precisions)),
        "precision": float(hits.mean()) if len(hits) else 1,
        "recall": float(hits.sum() / total),
        "calibration_error": metrics.calibration_error(said.confidence[order], is_right[order]),
        "report_calibration_error": metrics.calibration_error(stated, hits),
    }
