"""What the memory holds."""

from dataclasses import dataclass
from enum import Enum

from robot_tral.boxes import Box


class Verdict(Enum):
    NAMED = "named"
    NOT_NEEDED = "not needed"
    WRONG_GUESS = "wrong guess"
    BAD_BOX = "bad box"


@dataclass(frozen=True)
class Task:
    text: str
    objects: tuple[str, ...]


@dataclass(frozen=True)
class Example:
    """One saved answer."""

    id: str
    task: str
    """The key of the task that it was given for."""
    frame: str
    box: Box
    whole_frame: bool
    guess: str
    verdict: Verdict
    name: str | None = None
    ruled_out: tuple[str, ...] = ()
    """The objects that the answer says this is not."""
    joined_task: bool = False
    """Whether the answer added `name` to the task, which undo must take back."""

    def describe(self) -> str:
        if self.verdict is Verdict.NAMED:
            return f"{self.name}{', now part of the task' if self.joined_task else ''}"
        if self.verdict is Verdict.WRONG_GUESS:
            return f"not {self.guess}"
        return ", ".join(filter(None, (self.name, self.verdict.value)))


@dataclass(frozen=True)
class KnownClass:
    name: str
    examples: int


@dataclass(frozen=True)
class Contents:
    answers: int
    classes: tuple[KnownClass, ...]
    tasks: tuple[Task, ...]
    """The last one taught comes first."""
