"""How a task is taught."""

from dataclasses import dataclass

from robot_tral.learning.classifier import Classifier
from robot_tral.learning.heads import HEADS
from robot_tral.learning.stopping import STOPPING
from robot_tral.learning.strategies import STRATEGIES, Strategy
from robot_tral.records import Kind
from robot_tral.tasks.planner import Plan

PATIENCE = 60  # For how many seconds a live source may show nothing new, by default.


@dataclass(frozen=True)
class TeachingOptions:
    strategy: Strategy = STRATEGIES["default"]
    head: type[Classifier] = HEADS["default"]
    budget: int | None = None  # None lets the robot stop when more questions would not help.
    seed: int = 0
    kinds: tuple[Kind, ...] = ("object",)  # What it asks for.
    is_facing: bool = False  # Whether left and right are those of a person who faces the camera.
    patience: float = PATIENCE
    keeps_list: bool = False  # Whether a stored list of objects wins over the given one.
    plan: Plan | None = None  # Where the list came from, if it was not given.

    @property
    def max_questions(self) -> int:
        return STOPPING.max_questions if self.budget is None else self.budget
