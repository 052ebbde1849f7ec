"""Ask again about the answers that are most at odds with the rest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from robot_tral.errors import AnswerError
from robot_tral.imaging import read_picture
from robot_tral.learning.heads import HEADS, best_guess
from robot_tral.learning.knowledge import Knowledge
from robot_tral.questions.answers import Answer, Reply, parse_answer
from robot_tral.questions.meaning import save_answer
from robot_tral.questions.question import Question
from robot_tral.records import Example, Task, Verdict
from robot_tral.tasks.names import task_key
from robot_tral.teaching.teaching import Outcome

_FOLDS = 10
_SHARE = 0.2
_NAMELESS = {
    Reply.NO: Verdict.WRONG_GUESS,
    Reply.NOT_NEEDED: Verdict.NOT_NEEDED,
    Reply.BAD_BOX: Verdict.BAD_BOX,
}


@dataclass(frozen=True)
class Doubt:
    example: Example
    agreement: float
    """The probability of its answer, by a head that was taught without it."""
    guess: str
    confidence: float


class Review:
    """Iterate over it for the questions, and call `answer` for each. Made by `Robot.review`."""

    def __init__(self, knowledge: Knowledge, tasks: tuple[Task, ...], top: int | None) -> None:
        self._store = knowledge.store
        classes = (known.name for known in self._store.contents().classes)
        self.names = tuple(dict.fromkeys([*(n for task in tasks for n in task.objects), *classes]))
        doubts = [doubt for task in tasks for doubt in _doubts(knowledge, task)]
        count = math.ceil(_SHARE * len(doubts)) if top is None else top
        unreviewed = (doubt for doubt in doubts if not doubt.example.reviewed)
        self.doubts = sorted(unreviewed, key=lambda doubt: doubt.agreement)[:count]
        self.doubt: Doubt | None = None
        """The one that is being asked about."""
        self._place = 0
        self._changed: list[tuple[int, Example]] = []

    def __iter__(self) -> Iterator[Question]:
        while self._place < len(self.doubts):
            self.doubt = doubt = self.doubts[self._place]
            self._place += 1
            example, picture = doubt.example, read_picture(self._store.jpeg(doubt.example))
            thought = doubt.guess if doubt.confidence > 0.5 else f"something else, or {doubt.guess}"
            text = f'You said "{example.describe()}". I think: {thought}. What is it?'
            yield Question(
                number=self._place,
                budget=len(self.doubts),
                text=text,
                frame=example.frame,
                box=example.box,
                guess=doubt.guess,
                confidence=doubt.confidence,
                picture=picture,
                in_view=False,
            )

    def keep(self) -> Outcome:
        """The answer was right. It is not asked about again."""
        example = self._open().example
        return self._replace(Reply.NAME, example, example.name, example.verdict)

    def answer(self, line: str | Answer) -> Outcome:
        """As in teaching. `y` takes the robot's guess, and `s` leaves the answer in doubt."""
        answer = parse_answer(line, self.names) if isinstance(line, str) else line
        doubt = self._open()
        if answer.reply is Reply.UNDO:
            if not self._changed:
                raise AnswerError("There is nothing to undo. Answer the question, or type q.")
            self._place, earlier = self._changed.pop()
            with self._store.changing() as change:
                change.put_example(earlier := replace(earlier, revision=earlier.revision + 2))
            self.doubts[self._place] = replace(self.doubts[self._place], example=earlier)
            return Outcome(answer.reply, earlier, self._store.answer_count())
        if answer.reply in (Reply.SKIP, Reply.QUIT):
            self._place = len(self.doubts) if answer.reply is Reply.QUIT else self._place
            return Outcome(answer.reply, None, self._store.answer_count())
        name = doubt.guess if answer.reply is Reply.YES else answer.name
        example = replace(doubt.example, guess=doubt.guess)
        return self._replace(
            answer.reply, example, name, _NAMELESS.get(answer.reply, Verdict.NAMED)
        )

    def _replace(
        self, reply: Reply, example: Example, name: str | None, verdict: Verdict
    ) -> Outcome:
        kept = {v: k for k, v in _NAMELESS.items()}.get(verdict, reply)
        with self._store.changing() as change:
            answer = Answer(Reply.NAME if name else kept, name)
            after = save_answer(self._store, change, answer, replace(example, reviewed=True))
        self._changed.append((self._place - 1, self._open().example))
        return Outcome(reply, after, self._store.answer_count())

    def _open(self) -> Doubt:
        if self.doubt is None:
            raise AnswerError("No question is open. Take the next one before answering.")
        return self.doubt


def _doubts(knowledge: Knowledge, task: Task) -> Iterator[Doubt]:
    head, key = knowledge.head(task, HEADS["default"]), task_key(task.text)
    examples, features, allowed = head.examples, head.known.features, head.allowed
    own = [row for row, example in enumerate(examples) if example.task == key]
    for held in filter(None, (own[fold::_FOLDS] for fold in range(_FOLDS))):
        rest = np.setdiff1d(np.arange(len(examples)), held)
        head.fit([examples[row] for row in rest], features[rest])
        for row, beliefs in zip(held, head.probabilities(head.place(features[held])), strict=True):
            column, confidence, _ = best_guess(beliefs)
            agreement = float(beliefs[allowed[row]].sum())
            yield Doubt(examples[row], agreement, task.objects[int(column)], float(confidence))
