"""One question to a person."""

from dataclasses import dataclass, field

from PIL import Image

from robot_tral.boxes import Box


@dataclass(frozen=True)
class Question:
    number: int
    """Counts from 1 up to `budget`."""
    budget: int
    text: str
    frame: str
    box: Box
    guess: str
    """The likeliest of the task's objects, which `y` confirms."""
    confidence: float
    picture: Image.Image = field(repr=False)
    """The whole frame."""
    kind: str = "object"


def phrase(guess: str, *, is_likely: bool, whole_frame: bool) -> str:
    ask = "What is in this picture?" if whole_frame else "What is the outlined object?"
    return f"{ask} {'I think' if is_likely else 'A wild guess'}: {guess}."
