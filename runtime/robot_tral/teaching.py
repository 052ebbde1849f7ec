"""The one teaching loop, which the console, the JSON stream and the Python API all drive."""

import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.errors import AnswerError, SourceError
from robot_tral.learning.candidates import Candidate, Candidates, View
from robot_tral.learning.head import Points
from robot_tral.learning.knowledge import Knowledge
from robot_tral.learning.strategies import Situation, Strategy
from robot_tral.memory.records import Example, Task, Verdict
from robot_tral.perception.perceiver import Perceiver
from robot_tral.progress import Progress
from robot_tral.questions.answers import Answer, Reply, parse_answer
from robot_tral.questions.meaning import interpret
from robot_tral.questions.question import Question, phrase
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.pictures import to_jpeg
from robot_tral.tasks.names import task_key

DEFAULT_BUDGET = 20
_FINITE_CAPACITY = 100_000
_LIVE_CAPACITY = 2_000
_LIVE_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Outcome:
    reply: Reply
    example: Example | None
    """The answer that was saved, or undone."""
    answers: int
    """How many answers the memory now holds."""


@dataclass(frozen=True)
class _Turn:
    question: Question
    candidate: Candidate
    view: View
    blank: Example
    asked_at: float


class Teaching:
    """Iterate over it for the questions, and call `answer` for each. Made by `Robot.teach`."""

    def __init__(
        self,
        knowledge: Knowledge,
        task: Task,
        source: Source,
        progress: Progress,
        *,
        budget: int,
        strategy: Strategy,
        whole_frame: bool,
        seed: int,
    ) -> None:
        self.budget = budget
        self.asked = 0
        self._knowledge, self._source, self._progress = knowledge, source, progress
        self._strategy, self._whole_frame, self._seed = strategy, whole_frame, seed
        self._perceiver = Perceiver(knowledge.models, whole_frame=whole_frame)
        capacity = _LIVE_CAPACITY if source.is_live else _FINITE_CAPACITY
        self._candidates = Candidates(knowledge.models.feature_type, capacity)
        self._head = knowledge.head(task)
        self._run = knowledge.store.start_run(task)
        self._points: Points | None = None
        self._open_turn: _Turn | None = None
        self._history: list[_Turn] = []
        self._ask_again: Candidate | None = None
        self._has_quit = False

    @property
    def task(self) -> Task:
        return self._head.task

    @property
    def examples(self) -> Sequence[Example]:
        """The saved answers that bear on this task, oldest first."""
        return self._head.examples

    @property
    def answers(self) -> int:
        """How many answers the memory holds, from all runs and tasks."""
        return self._knowledge.store.answer_count()

    def __iter__(self) -> Iterator[Question]:
        """A question that is left unanswered is skipped."""
        try:
            if not self._source.is_live:
                self._read_to_end()
            while self.asked < self.budget and not self._has_quit:
                if self._source.is_live:
                    self._look_for_something_new()
                if not self._candidates.is_any_open():
                    break
                self._open_turn = self._choose()
                if self._open_turn:
                    self.asked += 1
                    yield self._open_turn.question
                if self._open_turn:
                    self.answer(Answer(Reply.SKIP))
        finally:
            self._source.frames.close()
        if self._source.is_live:
            self._knowledge.remember_seen(self._candidates.features())

    def answer(self, line: str | Answer) -> Outcome:
        """Answer the open question. On return the answer is on disk and the head has learned it."""
        answer = parse_answer(line) if isinstance(line, str) else line
        turn, example = self._open_turn, None
        if turn is None:
            raise AnswerError("No question is open. Take the next one before answering.")
        if answer.reply is Reply.QUIT:
            self._has_quit = True
        elif answer.reply is Reply.UNDO:
            example = self._undo()
        else:
            if answer.reply is not Reply.SKIP:
                example = self._save(answer, turn)
            self._candidates.close(turn.candidate, turn.blank.id)
            self._history.append(turn)
        self._open_turn = None
        return Outcome(answer.reply, example, self.answers)

    def amend(self, line: str | Answer) -> Outcome:
        """Replace the answer just given, such as `n`, with a fuller one. It costs no question."""
        answer = parse_answer(line) if isinstance(line, str) else line
        if not self._history or answer.reply in (Reply.SKIP, Reply.UNDO, Reply.QUIT):
            raise AnswerError("Only an answer just given can be amended, by a name, y, n, x or b.")
        turn = self._history[-1]
        if (earlier := self._saved(turn)) and earlier.joined_task:
            raise AnswerError("That answer changed the task's objects. Undo it with u instead.")
        return Outcome(answer.reply, self._save(answer, turn), self.answers)

    def _read_to_end(self) -> None:
        label, count = "Looking", 0
        self._progress.step(label, 0, self._source.count)
        for count, frame in enumerate(self._source.frames, 1):
            self._look(frame)
            self._progress.step(label, count, self._source.count)
        self._progress.step(label, count, count)
        if dropped := self._candidates.dropped:
            self._progress.note(f"The source is too long: its first {dropped} objects were let go.")
        if count:
            self._knowledge.remember_seen(self._candidates.features())

    def _look_for_something_new(self) -> None:
        deadline = time.monotonic() + _LIVE_PATIENCE_SECONDS
        for count, frame in enumerate(self._source.frames):
            self._look(frame)
            if self._candidates.is_any_open() or time.monotonic() > deadline:
                return
            if count == 0:
                self._progress.note(
                    f"Nothing new is in view. Show me more within {_LIVE_PATIENCE_SECONDS} s, "
                    "or press Ctrl-C to finish."
                )

    def _look(self, frame: Frame) -> None:
        head = self._head
        sightings = self._perceiver.see(frame.picture, head.texts, head.taught_boxes)
        answer_ids = [example.id for example in head.examples]
        self._candidates.add(frame, sightings, answer_ids, head.example_features)
        self._points = None

    def _choose(self) -> _Turn | None:
        candidates, features = self._candidates.all(), self._candidates.features()
        if self._points is None:
            self._head = self._knowledge.head(self.task, features)
            self._points = self._head.place(features)
        probabilities = self._head.probabilities(self._points)
        is_open = np.array([candidate.is_open for candidate in candidates])
        situation = Situation(
            features, probabilities, is_open, self._points, self._head, self._seed
        )
        again, self._ask_again = self._ask_again, None
        row = next((row for row, candidate in enumerate(candidates) if candidate is again), None)
        if row is None:
            row = np.flatnonzero(is_open)[np.asarray(self._strategy(situation))[is_open].argmax()]
        return self._turn(candidates[row], probabilities[row])

    def _turn(self, candidate: Candidate, probabilities: Array) -> _Turn | None:
        view, answer_id = candidate.view, uuid.uuid4().hex
        try:
            picture = view.open()
        except SourceError as error:  # The file went away after it was read.
            self._progress.note(f"Skipped: {error}")
            candidate.closed_by = answer_id
            return None
        best = int(probabilities[:-1].argmax())
        guess, confidence = self.task.objects[best], float(probabilities[best])
        text = phrase(
            guess, is_likely=confidence >= probabilities[-1], whole_frame=self._whole_frame
        )
        question = Question(
            self.asked + 1, self.budget, text, view.frame, view.box, guess, confidence, picture
        )
        task = task_key(self.task.text)
        blank = Example(
            answer_id, task, view.frame, view.box, self._whole_frame, guess, Verdict.NAMED
        )
        return _Turn(question, candidate, view, blank, time.time())

    def _save(self, answer: Answer, turn: _Turn) -> Example:
        example, held = interpret(answer, turn.blank, self._head), turn.view.picture
        jpeg = held if isinstance(held, bytes) else to_jpeg(turn.question.picture)
        self._knowledge.save(example, turn.view.features, self._run, jpeg, turn.asked_at)
        self._relearn(example)
        return example

    def _undo(self) -> Example | None:
        """Take back this run's last answer or skip, or else the task's last saved answer."""
        if self._history:
            turn = self._history.pop()
            example, self._ask_again = self._saved(turn), turn.candidate
            self._candidates.reopen(turn.blank.id)
        else:
            own = [e for e in self._head.examples if e.task == task_key(self.task.text)]
            if not own:
                raise AnswerError("There is nothing to undo. Answer the question, or type q.")
            example = own[-1]
            self._ask_again = next(iter(self._candidates.reopen(example.id)), None)
        if example:
            self._knowledge.remove(example)
            self._relearn(example)
        return example

    def _saved(self, turn: _Turn) -> Example | None:
        return next((e for e in self._head.examples if e.id == turn.blank.id), None)

    def _relearn(self, changed: Example) -> None:
        if changed.joined_task:
            task = self._knowledge.store.task(self.task.text) or self.task
            self._head, self._points = self._knowledge.head(task), None
        else:
            self._knowledge.refit(self._head)
