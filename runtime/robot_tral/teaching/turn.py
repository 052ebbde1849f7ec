"""One object that is put before the person, or that they point at."""

import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import iou
from robot_tral.files import valid_text
from robot_tral.questions.question import Question
from robot_tral.records import Example, Task, Verdict
from robot_tral.tasks.names import task_key

_SAME_BOX_IOU = 0.7  # In one picture. Separate boxes stay below 0.6, by NMS.


@dataclass(frozen=True, eq=False)
class Turn:
    """All that is needed to save an answer about the object."""

    question: Question
    example: Example
    """What the answer is saved as. It is blank, unless the answer replaces an earlier one."""
    features: Array | None = None
    """One row. None if the example and its features are stored already."""
    track: int | None = None
    others: tuple["Turn", ...] = ()
    began: float = field(default_factory=time.monotonic)


def blank_example(question: Question, task: Task, picture: str, *, whole_frame: bool) -> Example:
    """Return a new example that lacks only the answer. `picture` is the digest of its JPEG."""
    return Example(
        id=uuid.uuid4().hex,
        task=task_key(task.text),
        frame=valid_text(question.frame),
        box=question.box,
        whole_frame=whole_frame,
        guess=question.guess,
        verdict=Verdict.NAMED,
        kind=question.kind,
        picture=picture,
        asked_at=time.time(),
    )


def is_same_object(first: Example, second: Example) -> bool:
    """Return whether both say what one box of one picture is, so that only one of them can hold."""
    return (
        (first.picture, first.task) == (second.picture, second.task)
        and first.kind == second.kind == "object"
        and iou(np.array([first.box]), np.array([second.box])).item() > _SAME_BOX_IOU
    )


def earlier_answer(example: Example, stored: Iterable[Example]) -> Example | None:
    """Return the one of `stored` that an answer about `example` would replace."""
    return next((each for each in stored if is_same_object(each, example)), None)
