"""The two baselines of the CLIP-Sim paper."""

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.strategies.situation import Situation


def at_random(situation: Situation) -> Array:
    return np.random.default_rng(situation.seed).random(len(situation.is_open))


def by_uncertainty(situation: Situation) -> Array:
    """Score at random for half the budget, and then by least confidence among the objects."""
    if situation.asked < situation.budget // 2:
        return at_random(situation)
    among_task = situation.probabilities[:, :-1]
    return np.asarray(-among_task.max(axis=1) / among_task.sum(axis=1))


by_uncertainty.uses_budget = True  # type: ignore[attr-defined]
