"""What an answer, given for this task or another, says about this task's objects."""

import numpy as np

from robot_tral.arrays import Array
from robot_tral.records import Example, Task, Verdict
from robot_tral.tasks.names import name_key, task_key
from robot_tral.tasks.vocabulary import vocabulary


class Labeller:
    def __init__(self, task: Task) -> None:
        self._task = task_key(task.text)
        self._entries = [vocabulary().closest(name) for name in task.objects]
        self._allowed: dict[Example, Array] = {}
        self._columns = {name_key(name): column for column, name in enumerate(task.objects)}

    def column(self, name: str) -> int | None:
        return self._columns.get(name_key(name))

    def applies(self, example: Example) -> bool:
        """A name or a bad box is a fact for every task. "Not needed" holds for its own alone."""
        return example.kind == "object" and bool(
            example.task == self._task or example.name or example.verdict is Verdict.BAD_BOX
        )

    def allowed(self, example: Example) -> Array:
        """For each object, and then for anything else: could the example be that?"""
        if example not in self._allowed:
            self._allowed[example] = self._work_out_allowed(example)
        return self._allowed[example]

    def _work_out_allowed(self, example: Example) -> Array:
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
        """What another task called a mug may well be this task's cup."""
        related = vocabulary().related_to([name])
        return [bool(entry and entry.name in related) for entry in self._entries]
