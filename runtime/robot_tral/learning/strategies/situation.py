"""What a strategy may look at. It holds no label that was not asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.points import Points


@dataclass(frozen=True)
class Situation:
    """Each array has a row for each candidate."""

    features: Array
    """A structured array with a unit vector from each model: `clip`, `resnet` and `detector`."""
    probabilities: Array
    """A column for each of the task's objects, and a last one for anything else."""
    is_open: Array
    """Whether the candidate may still be asked about."""
    asked: int
    budget: int
    seed: int
    points: Points
    head: Classifier


Strategy: TypeAlias = Callable[[Situation], Array]
"""Scores every candidate. The open one with the highest score is asked about."""


def uses_budget(strategy: Strategy) -> bool:
    """Return whether the strategy says that it plans by `Situation.budget`."""
    return bool(getattr(strategy, "uses_budget", False))
