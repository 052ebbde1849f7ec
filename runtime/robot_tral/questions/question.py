"""One question to a person."""

import uuid
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from PIL import Image

from robot_tral.boxes import Box
from robot_tral.imaging import read_picture
from robot_tral.records import Kind


class Mark(NamedTuple):
    number: int
    box: Box


@dataclass(frozen=True)
class Question:
    number: int
    """Counts from 1 up to `budget`."""
    budget: int
    text: str
    frame: str
    box: Box
    guess: str
    """The likeliest of the task's objects, which `y` confirms. Empty for a colour or shape."""
    confidence: float
    jpeg: bytes = field(repr=False)
    kind: Kind = "object"
    others: tuple[Mark, ...] = ()
    """The picture's other objects, which a person may name unasked."""
    in_view: bool = True
    """False when the picture is an earlier one."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    """An answer that gives this is refused once the question is no longer open."""

    @cached_property
    def picture(self) -> Image.Image:
        """The whole frame."""
        return read_picture(self.jpeg)


def wording(kind: Kind, subject: str) -> str:
    return f"What {'' if kind == 'object' else f'{kind} '}is {subject}?"
