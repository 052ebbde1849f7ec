"""What an answer, given for this task or another, says about this task's objects."""

from functools import cache

import numpy as np

from robot_tral.arrays import Array
from robot_tral.records import Example, Task, Verdict
from robot_tral.tasks.names import find_name, task_key
from robot_tral.tasks.vocabulary import vocabulary


class Labeller:
    def __init__(self, task: Task) -> None:
        self.task = task
        self._task = task_key(task.text)
        self._entries = [vocabulary().closest(name) for name in task.objects]
        self.allowed = cache(self._allowed)
        self.column = cache(self._column)

    def applies(self, example: Example) -> bool:
        """Return whether it counts here. A bare "not needed" holds for its own task alone."""
        return example.kind == "object" and bool(
            example.task == self._task or example.name or example.verdict is Verdict.BAD_BOX
        )

    def _column(self, name: str) -> int | None:
        own = find_name(name, self.task.objects)
        return None if own is None else self.task.objects.index(own)

    def _allowed(self, example: Example) -> Array:
        """Return (objects + 1,) booleans: the classes that the answer leaves possible."""
        allowed = np.zeros(len(self._entries) + 1, bool)
        if example.name and (column := self.column(example.name)) is not None:
            allowed[column] = True
            return allowed
        if example.name:
            allowed[:-1] = self._related(example.name)
        elif example.verdict is not Verdict.BAD_BOX:
            allowed[:-1] = True
        if example.task == self._task:
            for name in example.ruled_out:
                if (column := self.column(name)) is not None:
                    allowed[column] = False
        allowed[-1] = True
        return allowed

    def _related(self, name: str) -> list[bool]:
        """Return which objects `name` may also be: another task's mug may be this one's cup."""
        related = vocabulary().related_to([name])
        return [bool(entry and entry.name in related) for entry in self._entries]
