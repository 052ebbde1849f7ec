"""Teach a task from a source of frames."""

import math
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PIL import Image

from robot_tral.boxes import Box, Place
from robot_tral.choices import choose
from robot_tral.errors import StorageError
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.fitter import Fitter
from robot_tral.learning.report import Report, make_report
from robot_tral.memory import edits
from robot_tral.perception.attention import ATTENTION, Attention
from robot_tral.perception.pipeline import Perception
from robot_tral.perception.still import Stills
from robot_tral.progress import Progress
from robot_tral.questions.answers import Answer
from robot_tral.questions.question import Question
from robot_tral.records import SCOPES, Run, Task
from robot_tral.sources.frame import Frame, Source
from robot_tral.teaching import commands
from robot_tral.teaching.candidates import CandidatePool
from robot_tral.teaching.commands import Event, Outcome
from robot_tral.teaching.conversation import Conversation
from robot_tral.teaching.learner import ActiveLearner
from robot_tral.teaching.object_questions import ObjectQuestions
from robot_tral.teaching.options import TeachingOptions
from robot_tral.teaching.photos import PhotoLike, to_shot
from robot_tral.teaching.reader import FrameReader
from robot_tral.teaching.session import Session


class Teaching(Conversation):
    """Iterate over it for the questions, and call `answer` for each. `Robot.teach` makes it."""

    def __init__(
        self,
        fitter: Fitter,
        task: Task,
        source: Source,
        perception: Perception,
        options: TeachingOptions,
        progress: Progress,
        stills: Stills | None = None,
    ) -> None:
        run = Run(uuid.uuid4().hex, task, time.time())
        edits.edit_objects(
            fitter.store, run, lambda own: own if options.keeps_list else task.objects
        )
        self.budget = options.max_questions
        self.plan = options.plan
        """The plan that gave the task's objects, or None if they were given."""
        self.has_ended = False
        """Whether iterating over it has run out of questions."""
        self._patience = options.patience
        self._perception = perception
        self._progress = progress
        self._explored = ATTENTION.explored_live if source.is_live else ATTENTION.explored
        self._pool = CandidatePool(fitter.models.feature_type, source)
        self._learner = ActiveLearner(fitter, task, options, self._pool)
        self._questions = ObjectQuestions(self._pool, self._learner, options, progress)
        self._reader = FrameReader(
            source, self._observe, partial(perception.ahead, source, self._attention)
        )
        super().__init__(Session(fitter, self._questions, run, stills), fitter.store)
        if self.budget:
            self._reader.start()  # So that `show` knows what was there before.

    @property
    def head(self) -> Classifier:
        return self._learner.classifier

    @property
    def task(self) -> Task:
        return self.head.task

    def __iter__(self) -> Iterator[Question]:
        try:
            if not self._pool.is_live:
                self._reader.read_all(self._progress, lambda: self.was_stopped)
                if dropped := self._pool.dropped:
                    self._progress.note(f"The source is too long: {dropped} objects were let go.")
                self._learner.save_seen()
            yield from super().__iter__()
        finally:
            self.has_ended = True
            self._reader.close()
            self._perception.leave(self)
            if self._pool.is_live:
                with suppress(StorageError):  # The robot may be closed by now.
                    self._learner.save_seen()

    def send(self, command: commands.Command) -> list[Event]:
        if isinstance(command, commands.Show) and self._pool.is_live:
            self._reader.catch_up()
        with self._lock:
            if not isinstance(command, commands.Ask):
                self._learner.share_seen()
            events = super().send(command)
            if self.has_ended:  # An undo or a new object can bring up another question.
                super().send(commands.Ask())
            return events

    def volunteer(self, number: int, line: str | Answer) -> Outcome:
        """Name one of the open question's `others`. It costs no question, and that stays open."""
        return self._outcome_of(commands.Volunteer(number, self._parsed(line)))

    def point(
        self, place: Place | None, line: str | Answer, picture: PhotoLike | None = None
    ) -> Outcome:
        """Name the object at a pixel or in a box of `picture`, by default the open question's.

        With no `place`, it takes the object that the picture is a photo of. It costs no question.
        """
        shot = None if picture is None else to_shot(picture, reduced=place is None)[0]
        return self._outcome_of(commands.Point(place, self._parsed(line), shot))

    def outline(self, place: Place | None, picture: PhotoLike) -> Box:
        """Return the box that `point` would take. It saves nothing, and makes `point` quick."""
        shot, _ = to_shot(picture, reduced=place is None)
        return self._session.pointed_at(place, shot).question.box

    def show(self, name: str) -> tuple[Outcome, Question]:
        """Learn the object that is being held up as `name`. Also return which one was taken."""
        outcome = self._outcome_of(commands.Show(name))
        assert outcome.shown is not None
        return outcome, outcome.shown

    def add(self, names: str) -> None:
        """Add these to the task's objects."""
        self.send(commands.EditTask(add=names))

    def drop(self, names: str) -> None:
        """Drop these from the task's objects. What was learned about them stays."""
        self.send(commands.EditTask(drop=names))

    def set_scope(self, name: str, scope: str) -> None:
        """Make a class "kind" or "particular" in every task, or "auto" to go by its name."""
        self.send(commands.SetScope(name, choose("scope", scope, SCOPES)))

    def follow_memory(self, *, wholly: bool = False) -> None:
        """Learn what others have stored. After a large import, only `wholly` learns all of it."""
        if wholly:
            self._learner.embed_answers()
        with self._lock:
            self._learner.follow_memory()

    def report(self) -> Report:
        """Return which objects it knows, confuses, or never saw."""
        with self._lock:
            self._learner.follow_memory()
            self._learner.update()
            return make_report(self.head, self._learner.probabilities)

    def _attention(self, _: Image.Image) -> Attention:
        return replace(self.head.attention, explored=self._explored)

    def _observe(self, frame: Frame) -> None:
        detections = self._perception.process(frame, self._attention(frame.picture), self)
        with self._lock:
            self._questions.observe(frame, detections)

    def _next_question(self) -> Question | None:
        """Return the next question. With a live source, wait until there is one."""
        if not self._pool.is_live:
            return super()._next_question()
        deadline = time.monotonic() + self._patience
        has_said = False
        while self.asked < self.budget and not self.was_stopped:
            goes_on = self._reader.advance()
            if question := super()._next_question():
                return question
            if not self._pool.is_current:  # A camera that is away uses up no patience.
                deadline = time.monotonic() + self._patience
            elif not has_said and math.isfinite(deadline) and goes_on:
                has_said = True
                for request in self.report().needs.values():
                    self._progress.note(request)
                self._progress.note(
                    f"Nothing new is in view. Show me more within {self._patience:.0f} s, "
                    "or press Ctrl-C to finish."
                )
            if not goes_on or time.monotonic() > deadline:
                break
            before = self.head
            self.while_waiting()
            if self.head is not before:
                deadline = time.monotonic() + self._patience
        return None
