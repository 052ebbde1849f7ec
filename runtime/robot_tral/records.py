"""The records that the memory holds."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, TypeAlias

from robot_tral.boxes import Box

Kind: TypeAlias = Literal["object", "colour", "shape"]
KINDS: dict[str, Kind] = {
    "object": "object",
    "colour": "colour",
    "color": "colour",
    "shape": "shape",
}
"""Each spelling of a kind that a person may type."""
Scope: TypeAlias = Literal["kind", "particular"]
"""Whether any object that fits a class's name counts, or only what looks like its examples."""
SCOPES: dict[str, Scope | None] = {"kind": "kind", "particular": "particular", "auto": None}
"""Each choice of scope that a person may type. None leaves it to be inferred from the name."""
FEATURE_KINDS: tuple[Kind, ...] = ("colour", "shape")
SHORT_ID = 8  # Hex digits of an id that are shown. Two ids agree in them once in 4 billion.


class Verdict(Enum):
    NAMED = "named"
    NOT_NEEDED = "not needed"
    WRONG_GUESS = "wrong guess"
    BAD_BOX = "bad box"


@dataclass(frozen=True)
class Task:
    text: str
    objects: tuple[str, ...]
    whole_frame: bool = False
    """Whether it was last taught with each picture as one object."""


@dataclass(frozen=True)
class Run:
    id: str
    task: Task
    started_at: float
    """In Unix seconds, or 0 for an imported data set."""


@dataclass(frozen=True)
class Shot:
    """A picture as the memory would store it."""

    frame: str
    jpeg: bytes = field(repr=False)


@dataclass(frozen=True)
class Example:
    """One saved answer."""

    id: str
    task: str
    """The key of the task that it was given for."""
    frame: str
    box: Box
    whole_frame: bool
    """Whether the picture is of this one object. A smaller `box` is then where that lies."""
    guess: str
    verdict: Verdict
    name: str | None = None
    ruled_out: tuple[str, ...] = ()
    """The objects that the answer says this is not."""
    joined_task: bool = False
    """Whether the answer added `name` to the task, which undo must take back."""
    kind: Kind = "object"
    """For a colour or shape, `name` is the person's word for it."""
    run: str = ""
    picture: str = ""
    """The SHA-256 of its frame's JPEG."""
    asked_at: float = 0
    answered_at: float = 0
    revision: int = 0
    """How often it was changed. When two memories merge, the higher revision wins."""
    reviewed: bool = False

    def describe(self) -> str:
        if self.verdict is Verdict.NAMED:
            return f"{self.name}{', now part of the task' if self.joined_task else ''}"
        if self.verdict is Verdict.WRONG_GUESS and self.guess:
            return f"not {self.guess}"
        return ", ".join(filter(None, (self.name, self.verdict.value)))


@dataclass(frozen=True)
class Exchange:
    """One line of the log: a question and what was typed, which may be a skip or an undo."""

    run: str
    example: str
    kind: str
    question: str
    guess: str
    answer: str
    asked_at: float
    seconds: float


@dataclass(frozen=True)
class KnownClass:
    name: str
    examples: int
    scope: Scope = "kind"


@dataclass(frozen=True)
class ClassScope:
    name: str
    scope: Scope
    chosen: bool
    """Whether the person chose it. Otherwise it is inferred from the name."""


@dataclass(frozen=True)
class Contents:
    answers: int
    classes: tuple[KnownClass, ...]
    tasks: tuple[Task, ...]
    """The last one taught comes first."""
    words: tuple[KnownClass, ...] = ()
    """The words taught for colours and shapes."""
