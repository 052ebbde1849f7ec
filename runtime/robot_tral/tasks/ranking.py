"""Rank every object for a task, for a plan that has to be longer than its sure objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.tasks.library import library_tasks, movable_objects
from robot_tral.tasks.meanings import Meanings


@dataclass(frozen=True)
class RankingSettings:
    """Chosen on the even lines of the household tasks, with benchmarks/plan_recall.py."""

    sharpness: float = 3
    """The scale s in the kernel exp(s (cos - 1))."""
    noise: float = 4
    """How little one library task is trusted, against its neighbours."""
    name_weight: float = 0.1
    """The weight of the cosine between the task and the object's own name."""


_SETTINGS = RankingSettings()


def ranked_objects(wordings: Sequence[str], meanings: Meanings) -> dict[str, float]:
    """Return a score from 0 to 1 for each movable object, the best first.

    It is kernel ridge regression from a task's embedding to its objects, fitted to the library:
    k' (K + noise I)^-1 Y, averaged over the `wordings` of the task's parts.
    """
    names = [entry.name for entry in movable_objects()]
    columns = {name: column for column, name in enumerate(names)}
    tasks = library_tasks()
    needs = np.zeros((len(tasks), len(names)), np.float32)
    for row, task in enumerate(tasks):
        needs[row, [columns[name] for name in task.objects]] = 1
    # One call, so that an older bundle embeds what it lacks in one batch.
    meanings.embed([*names, *(text for task in tasks for text in (*task.phrasings, task.summary))])
    phrased = unit(np.stack([meanings.embed(task.phrasings).mean(axis=0) for task in tasks]))
    points = unit(phrased + meanings.embed([task.summary for task in tasks]))

    ridge = _SETTINGS.noise * np.eye(len(tasks), dtype=np.float32)
    towards = _kernel(points, meanings.embed(wordings))
    weights = np.linalg.solve(_kernel(points, points) + ridge, towards)
    scores = weights.T @ needs + _SETTINGS.name_weight * meanings.cosines(wordings, names)
    mean = scores.mean(axis=0)
    return {names[at]: float(np.clip(mean[at], 0, 1)) for at in np.argsort(-mean, kind="stable")}


def _kernel(first: Array, second: Array) -> Array:
    return np.asarray(np.exp(_SETTINGS.sharpness * (first @ second.T - 1)))
