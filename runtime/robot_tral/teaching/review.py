"""Ask again about the answers that are most at odds with the rest."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from robot_tral.learning.classifier import best_guess
from robot_tral.learning.fitter import Fitter
from robot_tral.learning.heads import HEADS
from robot_tral.memory.store import ForgottenError
from robot_tral.questions.question import Question
from robot_tral.records import Example, Task
from robot_tral.tasks.names import task_key
from robot_tral.teaching import commands
from robot_tral.teaching.commands import Outcome
from robot_tral.teaching.conversation import Conversation
from robot_tral.teaching.session import QuestionSource, Session
from robot_tral.teaching.turn import Turn

_FOLDS = (2, 10)  # The fewest and the most of the cross-validation. Ten is the usual number.
_FITTED_ANSWERS = 10_000  # In all folds together, which bounds the time for a large memory.
_REVIEWED_FRACTION = 0.2  # By default. It holds most wrong answers, as docs/results.md shows.


@dataclass(frozen=True)
class Doubt:
    example: Example
    agreement: float
    """The probability of its answer, by a classifier that was fitted without it."""
    guess: str
    confidence: float


class Review(Conversation):
    """Iterate over it for the questions, and call `answer` or `keep`. `Robot.review` makes it."""

    def __init__(self, fitter: Fitter, tasks: Sequence[Task], top: int | None) -> None:
        doubts = [doubt for task in tasks for doubt in _cross_validate(fitter, task)]
        count = math.ceil(_REVIEWED_FRACTION * len(doubts)) if top is None else top
        unreviewed = (doubt for doubt in doubts if not doubt.example.reviewed)
        self.doubts = sorted(unreviewed, key=lambda doubt: doubt.agreement)[:count]
        super().__init__(Session(fitter, _ReviewQuestions(fitter, self.doubts), None), fitter.store)

    @property
    def doubt(self) -> Doubt | None:
        """The one that is being asked about."""
        return self.doubts[self.question.number - 1] if self.question else None

    def keep(self) -> Outcome:
        """Confirm the earlier answer, so that it is not asked about again."""
        return self._outcome_of(commands.Keep())


class _ReviewQuestions(QuestionSource):
    """A session's source of questions in a review."""

    def __init__(self, fitter: Fitter, doubts: list[Doubt]) -> None:
        self._fitter = fitter
        self._doubts = doubts
        self._asked = 0

    def next_turn(self, number: int) -> Turn | None:
        while self._asked < len(self._doubts):
            self._asked += 1
            with suppress(ForgottenError):
                return self._pose(self._doubts[self._asked - 1])
        return None

    def ask_again(self, turn: Turn | None, example_id: str) -> None:
        self._asked = [doubt.example.id for doubt in self._doubts].index(example_id)

    def _pose(self, doubt: Doubt) -> Turn:
        store = self._fitter.store
        if (example := store.example(doubt.example.id)) is None:
            raise ForgottenError(doubt.example)
        task = store.task(example.task)
        if task and doubt.guess not in task.objects:  # It has been renamed or dropped since.
            fresh = (d for d in _cross_validate(self._fitter, task) if d.example.id == example.id)
            doubt = next(fresh, doubt)
        said = replace(example, joined_task=False).describe()
        lead = "I think" if doubt.confidence > 0.5 else "A wild guess"
        question = Question(
            number=self._asked,
            budget=len(self._doubts),
            text=f'You said "{said}". {lead}: {doubt.guess}. What is it?',
            frame=example.frame,
            box=example.box,
            guess=doubt.guess,
            confidence=doubt.confidence,
            jpeg=store.jpeg(example),
            in_view=False,
        )
        return Turn(question, example)


def _cross_validate(fitter: Fitter, task: Task) -> Iterator[Doubt]:
    """Yield, for each of the task's own answers, what a classifier fitted without it says."""
    untaught = fitter.untaught(task, HEADS["default"], fitter.seen(task))
    examples, features = fitter.answers_for(untaught)
    known = untaught.project(features)
    own = [row for row, example in enumerate(examples) if example.task == task_key(task.text)]
    own.sort(key=lambda row: examples[row].name or "")  # So that each fold has some of each class.
    folds = int(np.clip(_FITTED_ANSWERS // max(len(examples), 1), *_FOLDS))
    for held in filter(None, (own[fold::folds] for fold in range(folds))):
        rest = np.setdiff1d(np.arange(len(examples)), held)
        partial = untaught.fitted_to([examples[row] for row in rest], known.take(rest))
        for row, predicted in zip(held, partial.predict(known.take(np.array(held))), strict=True):
            column, confidence, _ = best_guess(predicted)
            agreement = float(predicted[untaught.labeller.allowed(examples[row])].sum())
            yield Doubt(examples[row], agreement, task.objects[int(column)], float(confidence))
