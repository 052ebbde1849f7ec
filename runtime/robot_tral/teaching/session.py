"""The session: it takes commands, changes the memory, and returns events."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from robot_tral.boxes import Place
from robot_tral.errors import AnswerError, OutdatedAnswerError, TaskError
from robot_tral.learning.fitter import Fitter
from robot_tral.memory import edits
from robot_tral.memory.store import ForgottenError
from robot_tral.perception.detector import Prompts
from robot_tral.perception.still import Stills, recent_stills
from robot_tral.questions.answers import ANSWER_HINT, NO_LABEL, Answer, Reply, parse_answer
from robot_tral.questions.meaning import known_names, save_answer
from robot_tral.records import Example, Exchange, Run, Shot, Task, Verdict
from robot_tral.tasks.editing import likely_meant, with_objects, without_objects
from robot_tral.tasks.names import task_key
from robot_tral.teaching import commands
from robot_tral.teaching.commands import Event, FollowUp, Outcome
from robot_tral.teaching.pointing import pointed_turn
from robot_tral.teaching.turn import Turn, earlier_answer, is_same_object

_T = TypeVar("_T")


class _Step(NamedTuple):
    """One answer or skip, with its example as it was stored before and after."""

    turn: Turn
    before: Example | None
    after: Example | None
    id: str
    cost: int = 0
    """In questions: 1 if it answered one, and 0 if the person offered it."""


class QuestionSource:
    """Where a session's questions come from. This one has none, so only pointing teaches."""

    def next_turn(self, number: int) -> Turn | None:
        """Return question `number`, or None if there is nothing to ask now."""
        return None

    def held_up(self, name: str) -> Turn:
        """Return the object that is being shown as `name`, or raise `AnswerError`."""
        raise AnswerError("There is no camera here. Use /show in `robot-tral run`.")

    def prompts(self, task: Task) -> Prompts:
        """Return how to search a picture that is pointed at."""
        return Prompts(task.objects)

    def follow_memory(self) -> None:
        """Learn what this or any other process has stored since the last call."""

    def close(self, turn: Turn) -> None:
        """Ask no more about an object that was answered or skipped."""

    def reopen(self, example_id: str) -> None:
        """Let the objects that this answer or skip closed be asked about again."""

    def ask_again(self, turn: Turn | None, example_id: str) -> None:
        """Ask next about `turn`, or about the object of an example from an earlier run."""


class Session:
    """One thread at a time may use it. After an `AnswerError`, nothing was saved."""

    def __init__(
        self,
        fitter: Fitter,
        questions: QuestionSource,
        run: Run | None,
        stills: Stills | None = None,
    ) -> None:
        """New answers belong to `run`. A review has none, since it replaces earlier answers."""
        self.turn: Turn | None = None
        self.asked = 0
        self.is_stopped = False
        self._fitter = fitter
        self._store = fitter.store
        self._questions = questions
        self._run = run
        self._stills = stills or recent_stills(fitter.models)
        self._is_review = run is None
        self._history: list[_Step] = []
        self._may_amend = False
        self._is_sealed = False
        self._names_when_asked: tuple[str, ...] = ()

    def handle(self, command: commands.Command) -> list[Event]:
        if command.question and not (self.turn and self.turn.question.id == command.question):
            raise OutdatedAnswerError("That question is no longer open. Answer the latest one.")
        if command.step and command.step != self.last_step():
            raise OutdatedAnswerError("That answer is no longer the last one. Nothing was changed.")
        self._questions.follow_memory()
        try:
            return self._dispatch(command)
        except ForgottenError:
            self._fitter.progress.note("That answer has been forgotten meanwhile. Going on.")
            self.turn = None
            return [self._outcome(Answer(Reply.SKIP), None)]

    def names(self) -> tuple[str, ...]:
        """Return the task's objects as stored now, and then the memory's other classes."""
        if self._run:
            return known_names(self._store, self._run.task.text)
        turn = self.turn or (self._history[-1].turn if self._history else None)
        return known_names(self._store, turn.example.task if turn else "")

    def last_step(self) -> str | None:
        """Return the id of what an undo would take back, if there is anything."""
        if self._history:
            return self._history[-1].id
        return saved.id if (saved := self._last_saved()) else None

    def seal(self) -> None:
        """Put the answers so far beyond undo, which after another edit would seem to undo that."""
        self._history.clear()
        self._may_amend, self._is_sealed = False, True

    def pointed_at(self, place: Place | None, shot: Shot) -> Turn:
        """Return the object at `place`. It changes nothing, so any thread may call it."""
        if self._run is None:
            raise AnswerError("A review only corrects earlier answers. Point in `robot-tral run`.")
        task = self._run.task
        return pointed_turn(self._stills, task, self._questions.prompts(task), shot, place)

    def _dispatch(self, command: commands.Command) -> list[Event]:
        match command:
            case commands.Respond(answer):
                return [self._respond(answer)]
            case commands.Keep():
                return [self._keep()]
            case commands.Amend(answer):
                return [self._amend(answer)]
            case commands.Volunteer(number, answer):
                return [self._volunteer(number, answer)]
            case commands.Point(place, answer, shot):
                return [self._point(place, answer, shot)]
            case commands.Show(name):
                answer = parse_answer(f"+{name}")
                turn = self._questions.held_up(name)
                return [replace(self._settle(answer, turn), shown=turn.question)]
            case commands.EditTask(add, drop):
                return [self._edit_task(lambda old: without_objects(with_objects(old, add), drop))]
            case commands.SetScope(name, scope):
                return [self._edit(lambda: edits.set_scope(self._store, name, scope))]
        if self.turn is None and not self.is_stopped:
            self.turn = self._questions.next_turn(self.asked + 1)
            if self.turn:
                self.asked += 1
                self._names_when_asked = self.names()
        return [self.turn.question] if self.turn else []

    def _respond(self, answer: Answer) -> Outcome:
        if answer.reply is Reply.UNDO:
            return self._outcome(answer, self._undo())
        if answer.reply is Reply.QUIT:
            self.is_stopped = True
            if self.turn:
                self._write(self.turn, answer)
            outcome = self._outcome(answer, None)
        else:
            turn = self._open_turn()
            if answer.reply in (Reply.YES, Reply.NO):
                self._require_current_guess(turn)
            if answer.reply is Reply.NO and self._is_review and _excludes_guess(turn):
                return self._keep()
            outcome = self._settle(answer, turn, cost=1)
        self.turn = None
        return outcome

    def _keep(self) -> Outcome:
        if not self._is_review:
            raise AnswerError(ANSWER_HINT)
        turn = self._open_turn()
        with self._store.changing() as change:
            if (stored := self._store.example(turn.example.id)) is None:
                raise ForgottenError(turn.example)
            change.put_example(kept := replace(stored, reviewed=True, revision=stored.revision + 1))
        self._history.append(_Step(turn, stored, kept, uuid.uuid4().hex, 1))
        self.turn = None
        return Outcome(Reply.NAME, kept, self._store.answer_count())

    def _amend(self, answer: Answer) -> Outcome:
        if not self._may_amend or answer.reply in NO_LABEL:
            raise AnswerError("Only an answer just given can be amended, by a name, y, n, x or b.")
        last = self._history[-1]
        if last.after and self._store.example(last.after.id) is None:
            raise AnswerError("That answer has been forgotten, so it cannot be amended. Go on.")
        self._history[-1] = last._replace(after=self._write(last.turn, answer).after)
        return self._outcome(answer, self._history[-1].after)

    def _volunteer(self, number: int, answer: Answer) -> Outcome:
        if self.turn is None or not 1 <= number <= len(self.turn.others):
            raise AnswerError(f"No object has the number {number}. Give one from the picture.")
        if not answer.stands_alone:
            raise AnswerError(f"Say what it is, as in: #{number} bowl, #{number} x or #{number} b")
        return self._settle(answer, self.turn.others[number - 1])

    def _point(self, place: Place | None, answer: Answer, shot: Shot | None) -> Outcome:
        if not answer.stands_alone:
            raise AnswerError("Say what is there: its name, or x if the task does not need it.")
        if shot is None:
            shot = Shot((asked := self._open_turn().question).frame, asked.jpeg)
        turn = self.pointed_at(place, shot)
        numbered = (self.turn, *self.turn.others) if self.turn else ()
        if same := [each for each in numbered if is_same_object(each.example, turn.example)]:
            turn = same[0]
        elif earlier := earlier_answer(turn.example, self._store.examples()):
            turn = Turn(replace(turn.question, box=earlier.box), earlier)
        outcome = replace(self._settle(answer, turn), shown=replace(turn.question, others=()))
        if turn is self.turn:
            self._withdraw_question()
        return outcome

    def _withdraw_question(self) -> None:
        """Close the open question unanswered, so that it does not count."""
        self.asked -= self.turn is not None
        self.turn = None

    def _edit_task(self, edit: Callable[[tuple[str, ...]], tuple[str, ...]]) -> Task:
        def checked(objects: tuple[str, ...]) -> tuple[str, ...]:
            if not (edited := edit(objects)):
                raise TaskError("A task needs an object. Add another one first.")
            return edited

        if (run := self._run) is None:
            raise AnswerError("A review cannot edit a task's list. Answer +NAME, or use `run`.")
        return self._edit(lambda: edits.edit_objects(self._store, run, checked))

    def _edit(self, edit: Callable[[], _T]) -> _T:
        """Make a change that is no answer, learn it, and return what `edit` returns."""
        try:
            result = edit()
        except TaskError as error:
            raise AnswerError(str(error)) from error
        self._questions.follow_memory()
        return result

    def _undo(self) -> Example | None:
        """Take back this session's last answer or skip, or else the task's last saved answer."""
        step = self._history[-1] if self._history else None
        turn, before, after = step[:3] if step else (None, None, self._last_saved())
        if not (step or after):
            raise AnswerError("There is nothing to undo. Answer the question, or type q.")
        undone = after
        if after and before:
            stored = self._store.example(after.id)
            if stored and replace(stored, revision=after.revision) != after:
                raise AnswerError("That answer has been changed elsewhere. Use `memory relabel`.")
            restored = edits.restore(self._store, before)
            undone = restored if self._is_review else after
        elif after:
            edits.undo(self._store, self._fitter.cache, after)
        del self._history[-1:]
        self._may_amend = False
        self._questions.follow_memory()
        if self.turn:
            self._write(self.turn, Answer(Reply.UNDO))
        example_id = turn.example.id if turn else after.id if after else ""
        if step is None or step.cost:
            self._withdraw_question()
            self.asked -= step.cost if step else 0
            self._questions.ask_again(turn, example_id)
        elif before is None:
            self._questions.reopen(example_id)
        return undone

    def _last_saved(self) -> Example | None:
        if self._is_sealed:
            return None
        task = self._run and task_key(self._run.task.text)
        own = (each for each in reversed(self._store.examples(own_only=True)) if each.task == task)
        return next(own, None)

    def _settle(self, answer: Answer, turn: Turn, cost: int = 0) -> Outcome:
        step = self._write(turn, answer)._replace(cost=cost)
        last = self._history[-1] if self._history else None
        if last and last.after and last.after == step.before and _agree(last.after, step.after):
            step = self._history.pop()._replace(after=step.after)  # A double tap is one step.
        self._history.append(step)
        self._may_amend = True
        self._questions.close(turn)
        return self._outcome(answer, step.after)

    def _write(self, turn: Turn, answer: Answer) -> _Step:
        """Log the exchange, and save the answer if it is a label, in one transaction."""
        question = turn.question
        is_label = answer.reply not in NO_LABEL
        if is_label and turn.features is not None:
            self._fitter.save_features(turn.example, turn.features)
        with self._store.changing() as change:
            if self._run:
                change.add_run(self._run)  # It may have been forgotten since.
            # A name that has been forgotten since the question must not be written back.
            gone = set(self._names_when_asked).difference(self.names())
            guess = "" if question.guess in gone else question.guess
            asked = replace(turn.example, guess=guess, reviewed=self._is_review)
            if self._run:
                asked = replace(asked, run=self._run.id, answered_at=time.time())
                text = "" if any(name in question.text for name in gone) else question.text
                said = (question.kind, text, guess, answer.line)
                seconds = time.monotonic() - turn.began
                change.log(Exchange(asked.run, asked.id, *said, time.time() - seconds, seconds))
            if not is_label:
                return _Step(turn, None, None, uuid.uuid4().hex)
            before = self._store.example(asked.id)
            change.put_picture(question.jpeg)
            after = save_answer(self._store, change, answer, asked)
            if before and not self._is_review:
                change.make_latest(after)
        self._questions.follow_memory()
        return _Step(turn, before, after, uuid.uuid4().hex)

    def _outcome(self, answer: Answer, example: Example | None) -> Outcome:
        follow_ups = self._follow_ups(answer, example) if example else ()
        step = self._history[-1].id if self._history else None
        return Outcome(answer.reply, example, self._store.answer_count(), follow_ups, step=step)

    def _follow_ups(self, answer: Answer, example: Example) -> tuple[FollowUp, ...]:
        """Return what to ask after `n`, or after the first use of a name outside the task."""
        if answer.reply is Reply.NO:
            return (FollowUp("What is it?"),)
        name = example.name
        if answer.reply is not Reply.NAME or example.verdict is Verdict.NAMED or not name:
            return ()
        if (
            sum((each.task, each.name) == (example.task, name) for each in self._store.examples())
            > 1
        ):
            return ()
        needed = FollowUp(f'Does the task need "{name}"?', f"+{name}")
        meant = likely_meant(tuple(other for other in self.names() if other != name), name)
        return (FollowUp(f'Did you mean "{meant}"?', meant, True), needed) if meant else (needed,)

    def _open_turn(self) -> Turn:
        if self.turn is None:
            raise AnswerError("No question is open. Wait for the next one before answering.")
        return self.turn

    def _require_current_guess(self, turn: Turn) -> None:
        """Guess again if the guess has been renamed or dropped, since `y` would bring it back."""
        guess = turn.question.guess
        task = self._store.task(turn.example.task)
        if guess and task and guess not in task.objects:
            self._questions.ask_again(turn, turn.example.id)
            self.turn = self._questions.next_turn(self.asked) or turn
            raise AnswerError(f'The task no longer has "{guess}". Type what the object is.')


def _agree(first: Example, second: Example | None) -> bool:
    return second is not None and (first.verdict, first.name) == (second.verdict, second.name)


def _excludes_guess(turn: Turn) -> bool:
    """Return whether the answer under review already says that the guess is wrong."""
    earlier = turn.example
    if earlier.name:
        return earlier.name != turn.question.guess
    return earlier.verdict is Verdict.BAD_BOX or turn.question.guess in earlier.ruled_out
