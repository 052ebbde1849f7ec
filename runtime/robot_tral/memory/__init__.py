"""What the robot keeps: the answers, which are the truth, and a cache of what follows from them."""

from robot_tral.folders import PathLike
from robot_tral.memory.keeper import Memory
from robot_tral.memory.records import Example

__all__ = ["Memory", "undo_last_answer"]


def undo_last_answer(memory: PathLike | None = None) -> Example:
    with Memory(memory) as opened:
        return opened.undo()
