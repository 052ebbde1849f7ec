"""Turn the session's records into the bodies of the HTTP API."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from robot_tral.files import valid_text
from robot_tral.finding.results import Found, Result
from robot_tral.imaging import jpeg_size, to_jpeg
from robot_tral.memory.store import digest
from robot_tral.questions.answers import Reply
from robot_tral.questions.question import Question
from robot_tral.records import Example, Shot
from robot_tral.teaching.commands import Outcome
from robot_tral.teaching.teaching import Teaching
from robot_tral.web import schemas
from robot_tral.web.shared import SharedSession
from robot_tral.web.shots import Shots

_LATEST_EXAMPLES = 5  # Of each object in the state: one row on the page.


class Presenter:
    """Any thread may use it. All clients share one copy of the state and of the newest frame."""

    def __init__(self, session: SharedSession) -> None:
        self.shots = Shots()
        self._session = session
        self._state: schemas.State | None = None
        self._live: tuple[Result, schemas.Result] | None = None
        self._state_lock = threading.Lock()
        self._live_lock = threading.Lock()

    def revision(self) -> str:
        """Return a text that changes with the state. It never waits."""
        session = self._session
        parts: tuple[object, ...] = (
            session.progress.work,
            session.problem,
            session.is_stalled,
            session.seals,
        )
        if teaching := session.teaching:
            question = teaching.question
            parts += (id(teaching), teaching.revision, question and question.id, _status(teaching))
        return digest(ascii(parts).encode())[:16]

    def state(self) -> schemas.State:
        with self._state_lock:
            revision = self.revision()
            if self._state is None or self._state.revision != revision:
                self._state = self._new_state(revision)
            return self._state

    def live_if_ready(self, result: Result) -> schemas.Result | None:
        """Return `live` if another viewer has asked for it already. It never waits."""
        latest = self._live
        return latest[1] if latest and latest[0] is result else None

    def live(self, result: Result) -> schemas.Result:
        with self._live_lock:
            if self._live is None or self._live[0] is not result:
                shot = Shot(result.frame, to_jpeg(result.picture))
                body = self.result(shot, result.picture.size, result.objects, hold=False)
                self.shots.make_ready(body.picture, result.picture)
                self._live = result, body.model_copy(update={"time": result.time})
            return self._live[1]

    def result(
        self, shot: Shot, size: tuple[int, int], objects: Iterable[Found], *, hold: bool
    ) -> schemas.Result:
        return schemas.Result(
            picture=self.shots.add(shot, hold=hold),
            size=size,
            frame=valid_text(shot.frame),
            objects=list(map(found_body, objects)),
        )

    def _new_state(self, revision: str) -> schemas.State:
        session = self._session
        contents = session.robot.contents()
        work = session.progress.work
        state = schemas.State(
            revision=revision,
            status="no task",
            source="camera" if session.camera else "recording" if session.recording else "none",
            is_stalled=session.is_stalled,
            memory=str(session.teaching and session.teaching.revision),
            has_console=session.has_console,
            work=work and schemas.Work(label=work[0], done=work[1], total=work[2]),
            problem=session.problem and valid_text(session.problem),
            tasks=[task.text for task in contents.tasks],
            answers=contents.answers,
        )
        if teaching := session.teaching:
            state.task, state.step = _task(teaching), teaching.last_step
            state.status = _status(teaching)
            if (question := teaching.question) and state.status == "asking":
                state.question = self._question(question)
        return state

    def _question(self, question: Question) -> schemas.Question:
        keys = ("id", "kind", "number", "budget", "text", "box", "guess", "confidence")
        return schemas.Question(
            **{key: getattr(question, key) for key in keys},
            picture=self.shots.add(Shot(question.frame, question.jpeg), hold=True),
            size=jpeg_size(question.jpeg),
            frame=valid_text(question.frame),
            others=[schemas.Mark(**mark._asdict()) for mark in question.others],
        )


def found_body(found: Found) -> schemas.Found:
    return schemas.Found(**found.as_json())


def example_body(example: Example) -> schemas.Example:
    return schemas.Example(
        id=example.id,
        name=example.name,
        verdict=example.verdict.value,
        text=replace(example, joined_task=False).describe(),
        box=example.box,
    )


def saved_body(outcome: Outcome) -> schemas.Saved:
    return schemas.Saved(
        example=example_body(outcome.example) if outcome.example else None,
        undone=outcome.reply is Reply.UNDO,
        step=outcome.step,
        follow_ups=[schemas.FollowUp(text=f.text, amend=f.amend) for f in outcome.follow_ups],
        answers=outcome.answers,
    )


def examples_by_object(teaching: Teaching) -> dict[str | None, list[Example]]:
    """Return the examples of each of the task's objects, oldest first. None has its refusals."""
    head = teaching.head
    grouped = defaultdict(list)
    for row, example in enumerate(head.examples):
        if (columns := head.is_example[row].nonzero()[0]).size:
            grouped[head.task.objects[columns[0]]].append(example)
        elif head.is_from_this_task[row]:
            grouped[None].append(example)
    return grouped


def _task(teaching: Teaching) -> schemas.Task:
    report = teaching.report()
    examples = examples_by_object(teaching)
    particular = teaching.particular(report.levels)
    objects = [
        schemas.TaskObject(
            name=name,
            scope="particular" if name in particular else "kind",
            level=level,
            needs=report.needs.get(name),
            count=len(examples[name]),
            latest=list(map(example_body, examples[name][-_LATEST_EXAMPLES:])),
        )
        for name, level in report.levels.items()
    ]
    task = teaching.task
    return schemas.Task(
        text=task.text, objects=objects, whole_frame=task.whole_frame, refusals=len(examples[None])
    )


def _status(teaching: Teaching) -> Literal["looking", "asking", "finished"]:
    if teaching.question and not teaching.was_stopped:
        return "asking"
    return "finished" if teaching.has_ended or teaching.was_stopped else "looking"
