"""One task's trials: teaching runs with a simulated teacher, and the two reference lines."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robot_tral.boxes import Box
from robot_tral.evaluation.recording import Recorder, Replay
from robot_tral.evaluation.scoring import Scores, labelled_features, score
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.evaluation.trained_head import Network, Trainer
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.fitter import Fitter
from robot_tral.learning.heads import HEADS
from robot_tral.learning.strategies import Strategy, uses_budget
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.models import Models
from robot_tral.progress import Progress
from robot_tral.records import Example, Task, Verdict
from robot_tral.teaching.options import TeachingOptions
from robot_tral.teaching.teaching import Teaching

_POOL_FRACTION = 0.9  # That each seed sees, or a strategy with no chance in it would never vary.
_MAX_LABELLED_BOXES = 5000  # In the whole-pool line. It bounds the time.
_TASK = "evaluation"


@dataclass(frozen=True)
class Trial:
    strategy: Strategy
    head: type[Classifier] | Trainer
    budgets: Sequence[int | None]
    """Ascending. The trial is scored as it passes each; None lets the robot stop by itself."""
    seed: int
    error_rate: float
    points: int = 0
    """The examples of each class that the teacher points at, before any question."""


class TaskTrials:
    def __init__(self, recorder: Recorder, objects: tuple[str, ...]) -> None:
        self._recorder = recorder
        self._has_boxes = recorder.dataset.has_boxes
        self._task = Task(_TASK, objects, not self._has_boxes)
        self._pool = recorder.pool(objects)

    def zero_shot(self) -> Scores:
        """Score the names alone, with nothing seen."""
        models = self._recorder.models
        nothing = np.zeros(0, models.feature_type)
        return score(HEADS["default"].untaught(models, self._task, nothing), self._recorder)

    def whole_pool(self) -> Scores:
        """Score every label: with a linear head on CLIP for pictures, and the default for boxes."""
        teacher = SimulatedTeacher(self._task.objects)
        features, truth = labelled_features(self._pool, teacher, self._recorder)
        limit = _MAX_LABELLED_BOXES if self._has_boxes else None
        rows = np.random.default_rng(0).permutation(len(truth))[:limit].tolist()
        head = HEADS["default" if self._has_boxes else "linear-clip"]
        untaught = head.untaught(self._recorder.models, self._task, features[rows])
        examples = [labelled_example(row, [*self._task.objects, None][truth[row]]) for row in rows]
        return score(untaught.refit(examples, features[rows]), self._recorder)

    def run(self, trial: Trial) -> Iterator[tuple[int | None, Scores]]:
        """Yield the scores at each budget."""
        for budget, teaching, hits in self.teach(trial):
            relevant = {"relevant_rate": float(np.mean(hits))} if hits else {}
            scores = score(teaching.head, self._recorder)
            yield budget, {**scores, **relevant, "questions": len(hits)}

    def teach(self, trial: Trial) -> Iterator[tuple[int | None, Teaching, list[bool]]]:
        """Teach through the real loop, and pause at each budget.

        Also yields whether each question so far was about one of the task's objects.
        """
        size = max(round(_POOL_FRACTION * len(self._pool)), 1)
        rows = np.random.default_rng(trial.seed).permutation(len(self._pool))[:size]
        # Scenes may follow each other. The order of whole pictures would give their class away.
        pictures = [self._pool[row] for row in (np.sort(rows) if self._has_boxes else rows)]
        head = trial.head
        network = None
        if isinstance(head, Trainer):
            test = self._recorder.test(Attention(Prompts(())))
            network = Network(head, [*self._pool, *test])
            head = network.head
        options = TeachingOptions(trial.strategy, head, trial.budgets[-1], trial.seed)
        teacher = SimulatedTeacher(self._task.objects, trial.error_rate, trial.seed)
        replay = Replay(pictures)
        due = list(trial.budgets)
        hits: list[bool] = []

        def trained(teaching: Teaching) -> Teaching:
            if network:
                network.train(teaching.head)
            return teaching

        with temporary_memory(self._recorder.models) as fitter:
            teaching = Teaching(fitter, self._task, replay.source, replay, options, Progress())
            items = [each.item for each in pictures]
            teacher.point(teaching, items, trial.points)
            for question in teaching:
                if due[0] == len(hits):
                    yield due.pop(0), trained(teaching), hits
                item = items[int(question.frame)]
                hits.append(teacher.truth(item, question.box) < len(self._task.objects))
                teaching.answer(teacher.answer(item, question.box))
                # The paper's uncertainty sampling trains once, on the random half of its budget.
                if uses_budget(trial.strategy) and len(hits) == teaching.budget // 2:
                    trained(teaching)
            trained(teaching)
            yield from ((budget, teaching, hits) for budget in due)


@contextmanager
def temporary_memory(models: Models) -> Iterator[Fitter]:
    """Yield a fitter on a new memory, which is deleted afterwards."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store(Path(folder))) as store,
        closing(Cache(Path(folder))) as cache,
    ):
        yield Fitter(store, cache, models, Progress())


def labelled_example(number: int, name: str | None) -> Example:
    """Return an answer that names a box, or refuses it for every task."""
    verdict = Verdict.NAMED if name else Verdict.BAD_BOX
    return Example(str(number), _TASK, "", Box(0, 0, 0, 0), False, "", verdict, name)
