"""The interface of every inference engine."""

from typing import Protocol

from robot_tral.arrays import Array


class Engine(Protocol):
    def run(self, **inputs: Array) -> list[Array]:
        """Return the graph's outputs as new arrays, for any batch size. Any thread may call it."""
