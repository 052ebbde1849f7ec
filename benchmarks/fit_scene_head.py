"""Fit the scene head's weights on the pool splits: python fit_scene_head.py DATA

It teaches each task through the real loop, and fits the weights to the pictures that were held out.
The questions depend on the weights, so copy the result into the source and run it once more.
Each set's loss is given twice: with the weights from all sets, and with that set left out.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from robot_tral import Progress, Task
from robot_tral.arrays import Array
from robot_tral.evaluation.recording import Recorded, Recorder
from robot_tral.evaluation.scoring import labelled_features
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.evaluation.trial import TaskTrials, Trial, labelled_example
from robot_tral.learning.heads import HEADS
from robot_tral.learning.heads.scene import SCENE, SceneHead
from robot_tral.learning.projection import NAMES
from robot_tral.learning.strategies import STRATEGIES
from robot_tral.perception.attention import ATTENTION, Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.models import Models
from robot_tral.perception.nms import nested_pairs, suppress_nested
from scene_folds import PARTICULAR_SETS, SETS, cached_models, folds

ROWS = ("everyday", "described", "particular")
BUDGETS = (5, 10, 17, 25, 50)
ELSEWHERE_WEIGHT = 2  # Of a frame from another place, against one from home.
ELSEWHERE_BOXES = 4000
EASY, EASY_SHARE = -7, 0.05  # Only a sample of the boxes with a lower logit is kept.


class Lesson(NamedTuple):
    """What one task was taught, and the held-out boxes with their class numbers."""

    objects: tuple[str, ...]
    seen: Array
    answered: Array
    answers: Array
    features: Array
    truth: Array
    nested: Array
    frames: int


class Rows(NamedTuple):
    """The inputs of a logistic regression."""

    inputs: Array
    is_true: Array
    weights: Array


def teach(models: Models, data: Path, name: str, seed: int = 0) -> Iterator[Lesson]:
    for dataset in folds(data, name):
        recorder = Recorder(dataset, models, Progress())
        for objects in dataset.tasks:
            trial = Trial(STRATEGIES["default"], HEADS["default"], BUDGETS[-1:], seed, 0)
            head = next(TaskTrials(recorder, objects).teach(trial))[1].head
            teacher = SimulatedTeacher(objects)
            held = recorder.test(Attention(Prompts(objects), explored=ATTENTION.explored))
            seen = labelled_features(recorder.pool(objects), teacher, recorder)[0]
            answers = head.known.features, head.allowed.argmax(axis=1)
            nested = np.concatenate(list(nested_rows(held)))
            features, truth = labelled_features(held, teacher, recorder)
            yield Lesson(objects, seen, *answers, features, truth, nested, len(held))


def nested_rows(scenes: list[Recorded]) -> Iterator[Array]:
    """Yield each scene's (pairs, 2) nested boxes, as rows of all the scenes' detections."""
    start = 0
    for scene in scenes:
        boxes = np.reshape([each.box for each in scene.detections], (-1, 4))
        yield start + np.argwhere(nested_pairs(boxes))
        start += len(boxes)


def survival(lesson: Lesson, probabilities: Array) -> Array:
    """Return the (n, objects) share that soft NMS leaves. A box that yields hardly matters."""
    return (suppress_nested(lesson.nested, probabilities) / (probabilities + 1e-12))[:, :-1]


def name_rows(models: Models, lesson: Lesson) -> Rows:
    untaught = SceneHead.untaught(models, Task("t", lesson.objects), lesson.seen)
    cues = untaught.project.cues(lesson.features)
    is_true = lesson.truth[:, None] == np.arange(len(lesson.objects))
    weights = survival(lesson, untaught.predict(untaught.project(lesson.features))) / is_true.sum()
    return Rows(np.concatenate(cues), is_true.ravel(), weights.ravel())


def variants(lesson: Lesson, is_particular: bool) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Yield other names for the lesson's objects, and smaller samples of what was seen."""
    yield lesson.objects, lesson.seen
    if is_particular:
        owned = tuple(f"Sam's {name}" for name in lesson.objects)
        yield owned, lesson.seen
        yield owned, lesson.seen[:100]
        yield tuple(f"part {number}" for number in range(len(owned))), lesson.seen


def trust_rows(
    models: Models, lesson: Lesson, elsewhere: tuple[Array, float] | None
) -> Iterator[tuple[str, Rows]]:
    """Yield the evidence for each taught class at each budget, and with examples alone."""
    count = len(lesson.objects)
    subsets = [np.arange(len(lesson.answers))[:budget] for budget in BUDGETS]
    subsets.append(np.flatnonzero(lesson.answers[:17] < count))
    weight = 1 / (lesson.truth < count).sum()
    for objects, seen in variants(lesson, elsewhere is not None):
        untaught = SceneHead.untaught(models, Task("t", objects), seen)
        places = [(untaught.project(lesson.features), lesson.truth, weight)]
        if elsewhere:
            share = ELSEWHERE_WEIGHT * lesson.frames / elsewhere[1]
            places.append(
                (untaught.project(elsewhere[0]), -np.ones(len(elsewhere[0])), weight * share)
            )
        for rows in subsets:
            examples = [labelled_example(r, [*objects, None][lesson.answers[r]]) for r in rows]
            head = untaught.refit(examples, lesson.answered[rows])
            for index, (points, truth, own_weight) in enumerate(places):
                evidence = head.evidence(points)
                shares = (
                    np.ones(evidence.shape[:2]) if index else survival(lesson, head.predict(points))
                )
                for column in np.flatnonzero(head.is_taught):
                    usual = head.usual_trust(column)
                    row = next(row for row in ROWS if getattr(SCENE, row) is usual)
                    if not index or row == "particular":  # A kind may well be elsewhere too.
                        own = Rows(
                            evidence[:, column], truth == column, own_weight * shares[:, column]
                        )
                        yield row, sampled(own, usual)


def sampled(rows: Rows, weights: tuple[float, ...]) -> Rows:
    is_easy = (rows.inputs @ weights < EASY) & ~rows.is_true
    kept = ~is_easy | (np.random.default_rng(0).random(len(is_easy)) < EASY_SHARE)
    rows = rows._replace(weights=rows.weights / np.where(is_easy, EASY_SHARE, 1))
    return Rows(*(each[kept] for each in rows))


def loss(weights: torch.Tensor, rows: Rows) -> torch.Tensor:
    inputs, is_true, importance = map(torch.as_tensor, rows)
    logits = inputs.double() @ weights
    losses = torch.nn.functional.softplus(torch.where(is_true, -logits, logits))
    return losses @ importance / importance[is_true].sum()


def fit(start: tuple[float, ...], sets: list[Rows]) -> torch.Tensor:
    """Return the weights with the least log loss, where every set counts alike."""
    weights = torch.tensor(start, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        (total := sum(loss(weights, rows) for rows in sets)).backward()
        return total

    optimiser.step(closure)
    return weights.detach()


def report(label: str, start: tuple[float, ...], parts: dict[str, list[Rows]]) -> None:
    sets = {name: Rows(*map(np.concatenate, zip(*own, strict=True))) for name, own in parts.items()}
    weights = fit(start, list(sets.values()))
    print(f"{label} = {tuple(round(each, 2) for each in weights.tolist())}")
    for name, rows in sets.items():
        if rest := [other for other in sets.values() if other is not rows]:
            held_out = loss(fit(start, rest), rows)
            print(f"  {name:15} {loss(weights, rows):.2f}, left out {held_out:.2f}")


def fit_names(models: Models, lessons: dict[str, list[Lesson]]) -> None:
    cues = {name: [name_rows(models, each) for each in own] for name, own in lessons.items()}
    report("with_crop", NAMES.with_crop, cues)
    for rows in (rows for own in cues.values() for rows in own):
        rows.inputs[:, -1] = 0
    report("without_crop", NAMES.without_crop, cues)


def fit_trust(models: Models, lessons: dict[str, list[Lesson]]) -> None:
    parts: dict[str, dict[str, list[Rows]]] = {row: defaultdict(list) for row in ROWS}
    for name, own in lessons.items():
        elsewhere = None
        if name in PARTICULAR_SETS:
            others = [each[0] for other, each in lessons.items() if other != name]
            features = np.concatenate([lesson.features for lesson in others])
            rows = np.random.default_rng(0).permutation(len(features))[:ELSEWHERE_BOXES]
            frames = sum(lesson.frames for lesson in others) * len(rows) / len(features)
            elsewhere = features[rows], frames
        for lesson in own:
            for row, rows in trust_rows(models, lesson, elsewhere):
                parts[row][name].append(rows)
    for row in ROWS:
        report(row, getattr(SCENE, row), parts[row])


if __name__ == "__main__":
    with cached_models() as loaded:
        taught = {name: list(teach(loaded, Path(sys.argv[1]), name)) for name in SETS}
        fit_names(loaded, taught)
        fit_trust(loaded, taught)
