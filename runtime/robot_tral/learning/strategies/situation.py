"""What a strategy may look at. It holds no label that was not asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from robot_tral.arrays import Array
from robot_tral.learning.heads import Head
from robot_tral.learning.points import Points


@dataclass(frozen=True)
class Situation:
    """Each array has a row for each candidate."""

    features: Array
    """With the fields `clip`, `resnet` and `box`, each a unit vector."""
    probabilities: Array
    """A column for each of the task's objects, and a last one for anything else."""
    is_open: Array
    """Whether the candidate may still be asked about."""
    asked: int
    budget: int
    seed: int
    points: Points
    head: Head


Strategy: TypeAlias = Callable[[Situation], Array]
"""Scores every candidate. The open one with the highest score is asked about."""


def uses_budget(strategy: Strategy) -> bool:
    """A strategy that plans by `Situation.budget` says so with this attribute."""
    return bool(getattr(strategy, "uses_budget", False))
