"""Look up an option that a person typed."""

from collections.abc import Mapping
from typing import TypeVar

from robot_tral.errors import TaskError

_Choice = TypeVar("_Choice")


def choose(kind: str, typed: str, choices: Mapping[str, _Choice]) -> _Choice:
    name = typed.strip().lower().replace("_", "-")
    if name not in choices:
        raise TaskError(f'There is no {kind} "{typed}". Choose one of: {", ".join(choices)}.')
    return choices[name]
