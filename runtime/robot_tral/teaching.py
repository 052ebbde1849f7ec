"""The one teaching loop. The console, the JSON stream, the API and the evaluation all drive it."""

import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robot_tral.arrays import Array
from robot_tral.errors import AnswerError, SourceError
from robot_tral.learning.candidates import Candidate, Candidates
from robot_tral.learning.heads import HeadMaker, best_guess
from robot_tral.learning.knowledge import Knowledge
from robot_tral.learning.points import Points
from robot_tral.learning.report import Report, make_report
from robot_tral.learning.stopping import MOST_QUESTIONS, StoppingRule
from robot_tral.learning.strategies import Situation, Strategy
from robot_tral.memory.records import Example, Task, Verdict
from robot_tral.perception.perceiver import Eye
from robot_tral.progress import Progress
from robot_tral.questions.answers import Answer, Reply, parse_answer
from robot_tral.questions.meaning import interpret
from robot_tral.questions.question import Question, phrase
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.pictures import read_picture, to_jpeg
from robot_tral.tasks.names import task_key

_FINITE_CAPACITY = 100_000
_LIVE_CAPACITY = 2_000
_LIVE_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Method:
    strategy: Strategy
    head: HeadMaker
    budget: int | None
    """None lets the robot stop when more would not help."""
    seed: int


@dataclass(frozen=True)
class Outcome:
    reply: Reply
    example: Example | None
    """The answer that was saved, or undone."""
    answers: int
    """How many answers the memory now holds."""


@dataclass(frozen=True)
class _Turn:
    candidate: Candidate
    picture: bytes
    features: Array
    blank: Example
    asked_at: float


class Teaching:
    """Iterate over it for the questions, and call `answer` for each. Made by `Robot.teach`."""

    def __init__(
        self,
        knowledge: Knowledge,
        task: Task,
        source: Source,
        eye: Eye,
        method: Method,
        progress: Progress,
    ) -> None:
        self.budget = MOST_QUESTIONS if method.budget is None else method.budget
        self.asked = 0
        self.head = knowledge.head(task, method.head)
        self._knowledge, self._source, self._eye = knowledge, source, eye
        self._method, self._progress = method, progress
        capacity = _LIVE_CAPACITY if source.is_live else _FINITE_CAPACITY
        self._candidates = Candidates(knowledge.models.feature_type, capacity)
        self._stopping = StoppingRule() if method.budget is None else None
        self._run = knowledge.store.start_run(task)
        self._points: Points | None = None
        self._open_turn: _Turn | None = None
        self._history: list[_Turn] = []
        self._ask_again: Candidate | None = None
        self.was_stopped = False

    @property
    def task(self) -> Task:
        return self.head.task

    @property
    def examples(self) -> Sequence[Example]:
        """The saved answers that bear on this task, oldest first."""
        return self.head.examples

    @property
    def answers(self) -> int:
        """How many answers the memory holds, from all runs and tasks."""
        return self._knowledge.store.answer_count()

    def __iter__(self) -> Iterator[Question]:
        """A question that is left unanswered is skipped."""
        try:
            if not self._source.is_live:
                self._read_to_end()
            while self.asked < self.budget and not self.was_stopped:
                chosen = self._watch_and_choose() if self._source.is_live else self._choose()
                if chosen is None:
                    break
                if question := self._ask(*chosen):
                    yield question
                if self._open_turn:
                    self.answer(Answer(Reply.SKIP))
        finally:
            self._source.frames.close()
        if self._source.is_live:
            self._knowledge.remember_seen(self._candidates.features)

    def answer(self, line: str | Answer) -> Outcome:
        """Answer the open question. On return the answer is on disk and the head has learned it."""
        answer = parse_answer(line) if isinstance(line, str) else line
        turn, example = self._open_turn, None
        if turn is None:
            raise AnswerError("No question is open. Take the next one before answering.")
        if answer.reply is Reply.QUIT:
            self.stop()
        elif answer.reply is Reply.UNDO:
            example = self.undo()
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

    def stop(self) -> None:
        """Ask no more, as the answer `q` does."""
        self.was_stopped = True

    def report(self) -> Report:
        """Which objects it knows, confuses, or never saw."""
        points = self._placed()
        return make_report(self.head, self.head.probabilities(points))

    def _read_to_end(self) -> None:
        label, count = "Looking", 0
        self._progress.step(label, 0, self._source.count)
        for count, frame in enumerate(self._source.frames, 1):
            self._look(frame)
            self._progress.step(label, count, self._source.count)
        self._progress.step(label, count, count)
        self._knowledge.models.release()
        if dropped := self._candidates.dropped:
            self._progress.note(f"The source is too long: its first {dropped} objects were let go.")
        if count:
            self._knowledge.remember_seen(self._candidates.features)
            self._placed()

    def _watch_and_choose(self) -> tuple[Candidate, Array] | None:
        deadline = time.monotonic() + _LIVE_PATIENCE_SECONDS
        for count, frame in enumerate(self._source.frames):
            self._look(frame)
            if (chosen := self._choose()) or time.monotonic() > deadline:
                return chosen
            if count == 0:
                self._progress.note(
                    f"Nothing new is in view. Show me more within {_LIVE_PATIENCE_SECONDS} s, "
                    "or press Ctrl-C to finish."
                )
        return self._choose()

    def _look(self, frame: Frame) -> None:
        head = self.head
        sightings = self._eye.see(frame.picture, head.texts, head.taught_boxes)
        answer_ids = [example.id for example in head.examples]
        self._candidates.add(frame, sightings, answer_ids, head.known.features)
        if any(sighting.is_new_view for sighting in sightings):
            self._points = None

    def _placed(self) -> Points:
        features = self._candidates.features
        if self._points is None or len(self._points.features) != len(features):
            self.head = self._knowledge.head(self.task, self._method.head, features)
            self._points = self.head.place(features)
        return self._points

    def _choose(self) -> tuple[Candidate, Array] | None:
        """The candidate to ask about, and the head's belief about it."""
        candidates = self._candidates.all
        is_open = np.array([candidate.is_open for candidate in candidates], bool)
        if not is_open.any():
            return None
        points = self._placed()
        probabilities = self.head.probabilities(points)
        again, self._ask_again = self._ask_again, None
        if again and again in candidates:
            return again, probabilities[again.row]
        situation = Situation(
            points.features,
            probabilities,
            is_open,
            self.asked,
            self.budget,
            self._method.seed,
            points,
            self.head,
        )
        if self._stopping:
            situation = replace(situation, is_open=self._stopping.useful(situation))
        if not (rows := np.flatnonzero(situation.is_open)).size:
            return None
        row = rows[np.asarray(self._method.strategy(situation))[rows].argmax()]
        return candidates[row], probabilities[row]

    def _ask(self, candidate: Candidate, probabilities: Array) -> Question | None:
        view, answer_id, whole_frame = candidate.view, uuid.uuid4().hex, self._eye.whole_frame
        try:
            picture = read_picture(view.picture)
        except SourceError as error:  # The file went away after it was read.
            self._progress.note(f"Skipped: {error}")
            candidate.closed_by = answer_id
            return None
        column, probability, is_accepted = best_guess(probabilities)
        guess, confidence = self.task.objects[int(column)], float(probability)
        text = phrase(guess, is_likely=bool(is_accepted), whole_frame=whole_frame)
        task = task_key(self.task.text)
        blank = Example(answer_id, task, view.frame, view.box, whole_frame, guess, Verdict.NAMED)
        features = self._candidates.features[[candidate.row]]
        self._open_turn = _Turn(candidate, to_jpeg(picture), features, blank, time.time())
        self.asked += 1
        return Question(
            self.asked, self.budget, text, view.frame, view.box, guess, confidence, picture
        )

    def _save(self, answer: Answer, turn: _Turn) -> Example:
        example = interpret(answer, turn.blank, self.head)
        self._knowledge.save(example, turn.features, self._run, turn.picture, turn.asked_at)
        self._relearn(example)
        return example

    def undo(self) -> Example | None:
        """Take back this run's last answer or skip, or else the task's last saved answer."""
        if self._history:
            turn = self._history.pop()
            example, self._ask_again = self._saved(turn), turn.candidate
            self._candidates.reopen(turn.blank.id)
        else:
            own = [e for e in self.examples if e.task == task_key(self.task.text)]
            if not own:
                raise AnswerError("There is nothing to undo. Answer the question, or type q.")
            example = own[-1]
            self._ask_again = next(iter(self._candidates.reopen(example.id)), None)
        if example:
            self._knowledge.remove(example)
            self._relearn(example)
        return example

    def _saved(self, turn: _Turn) -> Example | None:
        return next((e for e in self.examples if e.id == turn.blank.id), None)

    def _relearn(self, changed: Example) -> None:
        if changed.joined_task:
            task = self._knowledge.store.task(self.task.text) or self.task
            self.head, self._points = self._knowledge.head(task, self._method.head), None
        else:
            self._knowledge.refit(self.head)
