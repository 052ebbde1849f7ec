"""What an answer, given for this task or another, says about this task's objects."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from robot_tral.arrays import Array
from robot_tral.records import Example, Scope, Task, Verdict
from robot_tral.tasks.names import find_name, spelling_key, task_key
from robot_tral.tasks.scope import is_proper, is_within, scope_of
from robot_tral.tasks.vocabulary import vocabulary


class Labeller:
    def __init__(self, task: Task, scopes: Mapping[str, Scope]) -> None:
        """`scopes` are those that the person has chosen."""
        self.task = task
        self.scopes = scopes
        names = task.objects
        self.is_particular = np.array([scope_of(name, scopes) == "particular" for name in names])
        is_sure = [is_proper(name) or spelling_key(name) in scopes for name in names]
        self.needs_example = self.is_particular & is_sure
        """(objects,): whether words alone may not report it. An unknown word may be a kind."""
        self.within = np.eye(len(names), dtype=bool) | [self._kinds_of(name) for name in names]
        """(objects, objects): whether the first is also the second, as Sam's mug is a mug."""
        self.narrowings = np.argwhere(self.within & ~np.eye(len(names), dtype=bool))
        """(pairs, 2): the same as columns, of two different objects."""
        self._task = task_key(task.text)
        self._entries = [vocabulary().closest(name) for name in task.objects]
        self.allowed = cache(self._allowed)
        self.column = cache(self._column)

    def applies(self, example: Example) -> bool:
        """Return whether it counts here. A bare "not needed" holds for its own task alone."""
        return example.kind == "object" and bool(
            example.task == self._task or example.name or example.verdict is Verdict.BAD_BOX
        )

    def with_kinds(self, is_object: Array) -> Array:
        """Return `is_object @ within` for (n, objects) booleans. NumPy is slow at that."""
        widened = is_object.copy()
        for narrower, wider in self.narrowings:
            widened[:, wider] |= is_object[:, narrower]
        return widened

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
        # Sam's mug from another task is an example of this one's mug.
        kinds = np.flatnonzero(allowed[:-1] & self._kinds_of(example.name or ""))
        allowed[-1] = len(kinds) != 1 or allowed.sum() > 1
        return allowed

    def _kinds_of(self, name: str) -> Array:
        """Return (objects,) booleans: the task's kinds that `name` narrows."""
        return np.asarray(~self.is_particular & [is_within(name, own) for own in self.task.objects])

    def _related(self, name: str) -> Array:
        """Return which objects `name` may also be: another task's mug may be this one's cup."""
        related = vocabulary().related_to([name])
        is_related = [bool(entry and entry.name in related) for entry in self._entries]
        return np.asarray(
            is_related & ~(self.needs_example & is_proper(name))
        )  # Ann's is not Sam's.
