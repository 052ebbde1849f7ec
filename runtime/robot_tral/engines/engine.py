"""What every inference engine offers."""

from typing import Protocol

from robot_tral.arrays import Array


class Engine(Protocol):
    def run(self, **inputs: Array) -> list[Array]:
        """The graph's outputs, in order, for a batch of any size. They are the caller's to keep.

        Any thread may call it.
        """
