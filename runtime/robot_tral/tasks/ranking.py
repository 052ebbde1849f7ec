"""Rank every object for a task, for a plan that has to be longer than its sure objects."""

from collections.abc import Sequence

import numpy as np

from robot_tral.arrays import unit
from robot_tral.tasks.library import library_tasks, movable_objects, purpose
from robot_tral.tasks.meanings import Meanings


def ranked_objects(wordings: Sequence[str], meanings: Meanings) -> dict[str, float]:
    tasks, objects = library_tasks(), movable_objects()
    rows = {entry.name: row for row, entry in enumerate(objects)}
    needs = np.zeros((len(tasks), len(objects)), np.float32)
    for row, task in enumerate(tasks):
        needs[row, [rows[name] for name in task.objects]] = 1
    points = unit(
        np.stack([unit(meanings.embed(t.phrasings).mean(0)) for t in tasks])
        + meanings.embed([t.summary for t in tasks])
    )
    q = meanings.embed(wordings)
    k = np.exp(3 * (points @ points.T - 1)) + 4 * np.eye(len(tasks), dtype=np.float32)
    s = np.linalg.solve(k, np.exp(3 * (points @ q.T - 1))).T @ needs
    s = (s + 0.1 * q @ meanings.embed([e.name for e in objects]).T).mean(0).clip(0, 1)
    return {objects[r].name: float(s[r]) for r in np.argsort(-s)}
