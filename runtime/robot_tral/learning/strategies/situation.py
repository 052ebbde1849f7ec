"""What a strategy may look at. It holds no label that was not asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from robot_tral.arrays import Array
from robot_tral.learning.head import Head, Points


@dataclass(frozen=True)
class Situation:
    """Each array has a row for each candidate."""

    features: Array
    """With the fields `clip`, `resnet` and `box`, each a unit vector."""
    probabilities: Array
    """A column for each of the task's objects, and a last one for anything else."""
    is_open: Array
    """Whether the candidate may still be asked about."""
    points: Points
    head: Head
    seed: int


Strategy: TypeAlias = Callable[[Situation], Array]
"""Scores every candidate. The open one with the highest score is asked about."""
