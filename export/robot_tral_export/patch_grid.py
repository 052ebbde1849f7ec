"""Let a vision tower that was trained on squares take a picture with fewer rows or columns."""

import numpy as np

from robot_tral.arrays import Array
from robot_tral_export.graph import Graph, integers


class PatchGrid:
    """The patches of the graph's `pixels`, as the top left of a square with `most` each way.

    To the tower, that is a padded picture whose padding is left out. Interpolating the position
    embeddings in its place makes OWL-ViT's boxes too long, by up to a tenth.
    """

    def __init__(self, graph: Graph, patch: int, most: int) -> None:
        self._graph = graph
        self._most = most
        sides = graph.slice(graph.op("Shape", "pixels"), 0, 1, 3)
        self._counts = graph.op("Div", sides, integers(patch))

    def rows_of(self, table: Array) -> str:
        """Return the (patches, width) rows of a table that has one for each patch of the square."""
        square = table.reshape(self._most, self._most, -1)
        own = self._graph.op("Slice", square, integers(0, 0), self._counts)
        return self._graph.reshape(own, -1, table.shape[1])

    def within_picture(self, corners: str) -> str:
        """Return boxes in fractions of the picture, given them in fractions of the square."""
        op = self._graph.op
        spans = self._graph.cast(op("Gather", self._counts, integers(1, 0, 1, 0)), np.float32)
        return op("Mul", corners, op("Div", np.float32(self._most), spans))
