"""All the lessons for one task."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.evaluation import scoring
from robot_tral.evaluation.datasets import Dataset, Item
from robot_tral.evaluation.recording import Replay, Shot, record
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.evaluation.trained_head import TrainedHead, Trainer
from robot_tral.learning.heads import HEADS, Head, HeadMaker
from robot_tral.learning.heads.linear import LinearClassifier
from robot_tral.learning.knowledge import Knowledge
from robot_tral.learning.strategies import Strategy, uses_budget
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from robot_tral.perception.models import ImageModels
from robot_tral.perception.perceiver import Perceiver
from robot_tral.perception.texts import TaskTexts, Texts
from robot_tral.progress import Progress
from robot_tral.records import Example, Task, Verdict
from robot_tral.teaching import Manner, Method, Teaching

# Each seed sees a different part of the pool, or a strategy with no chance in it would never vary.
_POOL_SHARE = 0.9
_TASK = "evaluation"
_MOST_LABELLED_BOXES = 5000

Scores = dict[str, float]


@dataclass(frozen=True)
class Lesson:
    strategy: Strategy
    head: HeadMaker | Trainer
    budgets: Sequence[int | None]
    """Ascending. The lesson is scored as it passes each; None lets the robot stop by itself."""
    seed: int
    error_rate: float


class Laboratory:
    """The data set as the models see it."""

    def __init__(
        self, dataset: Dataset, texts: Texts, models: ImageModels, progress: Progress
    ) -> None:
        self.dataset, self.texts, self.models, self._progress = dataset, texts, models, progress
        self._shots: dict[int, tuple[object, list[Shot]]] = {}

    def shots(self, items: Sequence[Item], task: TaskTexts, taught: Array) -> list[Shot]:
        """Boxes depend on the task and on what was taught. Whole pictures do not."""
        key = (task.objects, taught.tobytes()) if self.dataset.has_boxes else ()
        if id(items) not in self._shots or self._shots[id(items)][0] != key:
            perceiver = Perceiver(self.models, whole_frame=not self.dataset.has_boxes)
            progress = Progress() if len(taught) else self._progress
            self._shots[id(items)] = key, record(items, perceiver, task, taught, progress)
        return self._shots[id(items)][1]


class Trial:
    def __init__(self, laboratory: Laboratory, objects: tuple[str, ...]) -> None:
        self._lab, self._task = laboratory, Task(_TASK, objects)
        self._texts = TaskTexts(laboratory.texts, objects)
        self._truthful = SimulatedTeacher(objects)
        self._nothing = np.zeros(0, laboratory.models.feature_type)
        self._pool = laboratory.shots(laboratory.dataset.pool, self._texts, self._nothing["box"])

    def zero_shot(self) -> Scores:
        """From the names alone, having seen nothing."""
        return self._score(HEADS["default"](self._task, self._texts, self._nothing))

    def whole_pool(self) -> Scores:
        """With every label: a linear head on CLIP for pictures, and the default one for boxes."""
        features = scoring.features_of(self._pool, self._nothing.dtype)
        truth, objects = scoring.truths_of(self._pool, self._truthful), self._task.objects
        if not self._lab.dataset.has_boxes:
            classifier = LinearClassifier(
                features["clip"], truth[:, None] == np.arange(len(objects) + 1)
            )
            _, test, test_truth = self._test(self._nothing["box"])
            return scoring.score_pictures(test_truth, classifier.probabilities(test["clip"]))
        rows = np.random.default_rng(0).permutation(len(truth))[:_MOST_LABELLED_BOXES]
        head = HEADS["default"](self._task, self._texts, features[rows])
        head.fit([_example(row, [*objects, None][truth[row]]) for row in rows], features[rows])
        return self._score(head)

    def run(self, lesson: Lesson) -> Iterator[tuple[int | None, Scores]]:
        """Teach through the real loop, into a memory that is thrown away."""
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Store(Path(folder))) as store,
            closing(Cache(Path(folder))) as cache,
        ):
            knowledge = Knowledge(store, cache, self._lab.texts, self._lab.models, Progress())
            shots = self._draw(lesson.seed)
            replay = Replay(shots, whole_frame=not self._lab.dataset.has_boxes)
            method = Method(
                lesson.strategy, self._maker(lesson.head), lesson.budgets[-1], lesson.seed
            )
            teaching = Teaching(
                knowledge, self._task, replay.source, replay, method, Manner(), Progress()
            )
            yield from self._teach(teaching, shots, lesson)

    def _teach(
        self, teaching: Teaching, shots: list[Shot], lesson: Lesson
    ) -> Iterator[tuple[int | None, Scores]]:
        teacher = SimulatedTeacher(self._task.objects, lesson.error_rate, lesson.seed)
        due = list(lesson.budgets)
        hits: list[bool] = []

        def scores() -> Scores:
            if isinstance(teaching.head, TrainedHead):
                teaching.head.train()
            relevant = {"relevant_rate": float(np.mean(hits))} if hits else {}
            return {**self._score(teaching.head), **relevant, "questions": len(hits)}

        for question in teaching:
            if due[0] == len(hits):
                yield due.pop(0), scores()
            item = shots[int(question.frame)].item
            hits.append(teacher.truth(item, question.box) < len(self._task.objects))
            teaching.answer(teacher.answer(item, question.box))
            # The paper's uncertainty sampling trains once, on the random half of its budget.
            is_halfway = len(hits) == teaching.budget // 2 and uses_budget(lesson.strategy)
            if is_halfway and isinstance(teaching.head, TrainedHead):
                teaching.head.train()
        final = scores()
        yield from ((budget, final) for budget in due)

    def _draw(self, seed: int) -> list[Shot]:
        size = max(round(_POOL_SHARE * len(self._pool)), 1)
        rows = np.random.default_rng(seed).permutation(len(self._pool))[:size]
        # Scenes may follow each other. The order of whole pictures would give their class away.
        return [self._pool[row] for row in (np.sort(rows) if self._lab.dataset.has_boxes else rows)]

    def _maker(self, head: HeadMaker | Trainer) -> HeadMaker:
        if not isinstance(head, Trainer):
            return head
        shots = (*self._pool, *self._test(self._nothing["box"])[0])
        pictures = {
            shot.sightings[0].features["resnet"].tobytes(): shot.item.picture for shot in shots
        }
        return partial(TrainedHead, trainer=head, pictures=pictures)

    def _test(self, taught: Array) -> tuple[list[Shot], Array, Array]:
        shots = self._lab.shots(self._lab.dataset.test, self._texts, taught)
        features = scoring.features_of(shots, self._nothing.dtype)
        return shots, features, scoring.truths_of(shots, self._truthful)

    def _score(self, head: Head) -> Scores:
        shots, features, truth = self._test(head.taught_boxes)
        probabilities = head.probabilities(head.place(features))
        if self._lab.dataset.has_boxes:
            return scoring.score_scenes(shots, self._truthful, truth, probabilities)
        return scoring.score_pictures(truth, probabilities)


def _example(number: int, name: str | None) -> Example:
    verdict = Verdict.NAMED if name else Verdict.BAD_BOX
    return Example(str(number), _TASK, "", Box(0, 0, 0, 0), False, "", verdict, name)
