"""CLIP-Sim, from Bhatti and Ayub's "Task-Relevant Active Learning without Prior Knowledge"."""

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.strategies.situation import Situation

_FIRST_IRRELEVANT_NAMES = 3  # By judgement: a few, so that names from answers soon outweigh them.


def clip_sim(situation: Situation) -> Array:
    """Return S(x) = max of cos(x, t) over relevant descriptions - its mean over irrelevant ones.

    The irrelevant classes start as random names from the vocabulary, and gain each name that an
    answer brings up.
    """
    task = situation.head.texts
    clip = situation.features["clip"]
    others = np.flatnonzero(task.is_other & (task.all.kinds == "object"))
    drawn = np.random.default_rng(situation.seed).choice(others, _FIRST_IRRELEVANT_NAMES, False)
    names = [*(task.all.entries[row].name for row in drawn), *situation.head.other_names]
    irrelevant = task.all.descriptions(names).mean(axis=(0, 1))
    relevant = np.concatenate(task.descriptions)
    return np.asarray((clip @ relevant.T).max(axis=1) - clip @ irrelevant)
