"""A lesson: questions go out, and answers are saved and learned."""

import math
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from robot_tral.errors import AnswerError, SourceError, StorageError, TaskError
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.learning.candidates import Candidates
from robot_tral.learning.heads import Head
from robot_tral.learning.knowledge import Knowledge
from robot_tral.learning.learner import Learner, Method
from robot_tral.learning.report import Report, make_report
from robot_tral.learning.stopping import MOST_QUESTIONS
from robot_tral.memory import edits
from robot_tral.perception.perceiver import Eye
from robot_tral.progress import Progress
from robot_tral.questions.answers import Answer, Reply, parse_answer
from robot_tral.questions.meaning import save_answer
from robot_tral.questions.question import Question
from robot_tral.records import Example, Exchange, Run, Task
from robot_tral.sources.frame import Source
from robot_tral.tasks.editing import with_objects, without_objects
from robot_tral.tasks.names import task_key
from robot_tral.teaching.asker import Asker, Manner, Turn
from robot_tral.teaching.lookout import Lookout

_FINITE_CAPACITY = 100_000
_LIVE_CAPACITY = 2_000


@dataclass(frozen=True)
class Outcome:
    reply: Reply
    example: Example | None
    """The answer that was saved, or undone."""
    answers: int
    """How many answers the memory now holds."""


class Teaching:
    """Iterate over it for the questions, and call `answer` for each. Made by `Robot.teach`."""

    def __init__(
        self,
        knowledge: Knowledge,
        task: Task,
        source: Source,
        eye: Eye,
        method: Method,
        manner: Manner,
        progress: Progress,
    ) -> None:
        self.budget = MOST_QUESTIONS if method.budget is None else method.budget
        self.asked = 0
        self.was_stopped = False
        self.while_waiting: Callable[[], None] = lambda: None
        """Called again and again while a live source shows nothing to ask about."""
        self._knowledge, self._store, self._progress = knowledge, knowledge.store, progress
        self._patience = manner.patience
        capacity = _LIVE_CAPACITY if source.is_live else _FINITE_CAPACITY
        self._candidates = Candidates(knowledge.models.feature_type, capacity)
        self._learner = Learner(knowledge, task, method, self._candidates)
        self._lookout = Lookout(source, eye, self._candidates, lambda: self.head)
        self._asker = Asker(self._lookout, self._candidates, self._learner, manner)
        self._run = Run(uuid.uuid4().hex, task, time.time())
        self._open_turn: Turn | None = None
        self._history: list[tuple[Turn, Example | None]] = []
        self._set_task(task)

    @property
    def head(self) -> Head:
        return self._learner.head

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
        return self._store.answer_count()

    def __iter__(self) -> Iterator[Question]:
        """A question that is left unanswered is skipped."""
        is_live = self._lookout.is_live
        try:
            if not is_live:
                self._lookout.read_to_end(self._progress)
                self._learner.remember_seen()
            while question := self._watch_and_ask() if is_live else self._ask():
                yield question
                if self._open_turn:
                    self.answer(Answer(Reply.SKIP))
        finally:
            self._lookout.close()
            if is_live:
                with suppress(StorageError):  # The robot may be closed by now.
                    self._learner.remember_seen()

    def answer(self, line: str | Answer) -> Outcome:
        """Answer the open question. On return the answer is on disk and the head has learned it."""
        answer, turn, example = self._parsed(line), self._open_turn, None
        if turn is None:
            raise AnswerError("No question is open. Take the next one before answering.")
        if answer.reply is Reply.UNDO:
            example = self.undo()
        elif answer.reply is Reply.QUIT:
            self.stop()
        else:
            example = self._settle(answer, turn)
        if answer.reply in (Reply.UNDO, Reply.QUIT, Reply.SKIP):
            self._write(turn, answer, None)
        self._open_turn = None
        return Outcome(answer.reply, example, self.answers)

    def amend(self, line: str | Answer) -> Outcome:
        """Replace the answer just given, such as `n`, with a fuller one. It costs no question."""
        answer = self._parsed(line)
        if not self._history or answer.reply in (Reply.SKIP, Reply.UNDO, Reply.QUIT):
            raise AnswerError("Only an answer just given can be amended, by a name, y, n, x or b.")
        turn, earlier = self._history[-1]
        if earlier and earlier.joined_task:
            raise AnswerError("That answer changed the task's objects. Undo it with u instead.")
        blank = replace(turn.blank, revision=earlier.revision + 1 if earlier else 0)
        with self._lookout.lock:
            self._history[-1] = turn, (example := self._save(answer, replace(turn, blank=blank)))
        return Outcome(answer.reply, example, self.answers)

    def volunteer(self, number: int, line: str | Answer) -> Outcome:
        """Name one of the open question's `others`. It costs no question, and that stays open."""
        answer, asked = self._parsed(line), self._open_turn
        if asked is None or not 1 <= number <= len(asked.others):
            raise AnswerError(f"No object has the number {number}. Give one from the picture.")
        if answer.name is None and answer.reply not in (Reply.NOT_NEEDED, Reply.BAD_BOX):
            raise AnswerError(f"Say what it is, as in: #{number} bowl, #{number} x or #{number} b")
        candidate, features = asked.others[number - 1]
        blank = self._asker.blank(candidate, asked.view, asked.jpeg, "")
        turn = Turn(candidate, asked.view, features, asked.jpeg, blank)
        return Outcome(answer.reply, self._settle(answer, turn), self.answers)

    def show(self, name: str) -> tuple[Outcome, Question]:
        """Learn the object that is being held up as `name`. Also returns which one was taken."""
        answer, candidate = parse_answer(f"+{name}"), self._lookout.held_up()
        if candidate is None:
            raise AnswerError("I see nothing now. Hold it up to a live camera, and try again.")
        with self._lookout.lock:
            view, features, _ = self._lookout.best_view(candidate)
            picture = read_picture(view.picture)
            blank = self._asker.blank(candidate, view, jpeg := to_jpeg(picture), "")
            example = self._settle(answer, Turn(candidate, view, features, jpeg, blank))
        shown = Question(self.asked, self.budget, "", view.frame, blank.box, name, 1, picture)
        return Outcome(answer.reply, example, self.answers), shown

    def add(self, names: str) -> None:
        """The task needs these too, from now on."""
        self._edit_task(with_objects, names)

    def drop(self, names: str) -> None:
        """The task no longer needs these. What was learned about them stays."""
        self._edit_task(without_objects, names)

    def undo(self) -> Example | None:
        """Take back this run's last answer or skip, or else the task's last saved answer."""
        with self._lookout.lock:
            if self._history:
                turn, example = self._history[-1]
                settled_by, kind = turn.blank.id, turn.blank.kind
            else:
                task = task_key(self.task.text)
                if not (own := [e for e in self._store.examples(own_only=True) if e.task == task]):
                    raise AnswerError("There is nothing to undo. Answer the question, or type q.")
                example, settled_by, kind = own[-1], own[-1].id, "object"
            if example:
                edits.undo(self._store, self._knowledge.cache, example)
                self._relearn(example)
            reopened = self._candidates.reopen(settled_by)
            again = (
                self._history.pop()[0].candidate if self._history else next(iter(reopened), None)
            )
            self._asker.again = (again, kind) if again else None
        return example

    def stop(self) -> None:
        """Ask no more, as the answer `q` does. Any thread may call it."""
        self.was_stopped = True

    def report(self) -> Report:
        """Which objects it knows, confuses, or never saw."""
        with self._lookout.lock:
            beliefs = self._learner.beliefs()  # This can replace the head.
            return make_report(self.head, beliefs)

    def _ask(self) -> Question | None:
        with self._lookout.lock:
            while self._may_ask() and (chosen := self._asker.choose(self.asked, self.budget)):
                try:
                    self._open_turn, question = self._asker.put(
                        *chosen, self.asked + 1, self.budget
                    )
                except SourceError as error:  # The file went away after it was read.
                    self._progress.note(f"Skipped: {error}")
                    self._asker.pass_over(*chosen)
                else:
                    self.asked += 1
                    return question
        return None

    def _watch_and_ask(self) -> Question | None:
        deadline, considered, has_said = time.monotonic() + self._patience, None, False
        while self._may_ask():
            goes_on, now = self._lookout.look_on(), time.monotonic()
            state = self._candidates.revision, self._learner.head, len(self.examples)
            if state != considered and (question := self._ask()):
                return question
            if not self._lookout.is_seeing:  # A camera that is away uses up no patience.
                deadline = now + self._patience
            elif not has_said and math.isfinite(deadline) and goes_on:
                has_said = True
                self._progress.note(
                    f"Nothing new is in view. Show me more within {self._patience:.0f} s, "
                    "or press Ctrl-C to finish."
                )
            if not goes_on or now > deadline:
                break
            considered, answers = state, len(self._history)
            self.while_waiting()
            if len(self._history) != answers:
                deadline, considered = time.monotonic() + self._patience, None
        return None

    def _may_ask(self) -> bool:
        return self.asked < self.budget and not self.was_stopped

    def _settle(self, answer: Answer, turn: Turn) -> Example | None:
        with self._lookout.lock:
            example = None if answer.reply is Reply.SKIP else self._save(answer, turn)
            if turn.blank.kind == "object":
                self._candidates.close(turn.candidate, turn.blank.id)
            self._history.append((turn, example))
        return example

    def _save(self, answer: Answer, turn: Turn) -> Example:
        blank = replace(turn.blank, run=self._run.id, answered_at=time.time())
        self._knowledge.remember_features(blank, turn.features)
        example = self._write(turn, answer, blank) or blank
        self._relearn(example)
        return example

    def _write(self, turn: Turn, answer: Answer, example: Example | None) -> Example | None:
        blank, seconds = turn.blank, time.monotonic() - turn.began
        with self._store.changing() as change:
            change.add_run(replace(self._run, task=self.task))  # It may have been forgotten since.
            change.log(
                Exchange(
                    run=self._run.id,
                    example=blank.id,
                    kind=blank.kind,
                    question=turn.text,
                    guess=blank.guess,
                    answer=answer.line,
                    asked_at=blank.asked_at,
                    seconds=seconds,
                )
            )
            if example:
                change.put_picture(turn.jpeg)
                example = save_answer(self._store, change, answer, example)
        return example

    def _relearn(self, changed: Example) -> None:
        stored = self._store.task(self.task.text) if changed.joined_task else None
        self._learner.relearn(stored or self.task)

    def _edit_task(
        self, edit: Callable[[tuple[str, ...], str], tuple[str, ...]], names: str
    ) -> None:
        try:
            task = Task(self.task.text, edit(self.task.objects, names))
        except TaskError as error:
            raise AnswerError(str(error)) from error
        if not task.objects:
            raise AnswerError("A task needs an object. Add another one first.")
        with self._lookout.lock:
            self._set_task(task)
            self._learner.relearn(task)

    def _set_task(self, task: Task) -> None:
        edits.edit_objects(self._store, self._run, lambda _: task.objects)

    def _parsed(self, line: str | Answer) -> Answer:
        return parse_answer(line, self.task.objects) if isinstance(line, str) else line
