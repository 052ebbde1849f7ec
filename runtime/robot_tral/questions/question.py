"""One question to a person."""

from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image

from robot_tral.boxes import Box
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
    picture: Image.Image = field(repr=False)
    """The whole frame."""
    kind: Kind = "object"
    others: tuple[Mark, ...] = ()
    """The picture's other objects, which a person may name unasked."""
    in_view: bool = True
    """False when the picture is an earlier one."""


def wording(kind: Kind, subject: str) -> str:
    return f"What {'' if kind == 'object' else f'{kind} '}is {subject}?"
