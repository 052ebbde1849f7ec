"""Let a vision tower that was trained on squares take a picture with fewer rows or columns."""

import numpy as np
import torch

from robot_tral.arrays import Array
from robot_tral_export.graph import Graph, integers

_LOGIT_SLACK = 1e-4  # OWL-ViT's own, which keeps the last patch's logit finite.


class PatchGrid:
    """The patches of the graph's `pixels`, with up to `most` of them each way.

    Its results are those of transformers with `interpolate_pos_encoding`. They come from a table
    for each axis, with an entry for each count of patches, since a bicubic Resize is slow.
    """

    def __init__(self, graph: Graph, patch: int, most: int) -> None:
        self._graph = graph
        self._most = most
        counts = graph.op("Div", graph.op("Shape", "pixels"), integers(patch))
        self._rows, self._columns = (graph.slice(counts, 0, axis, axis + 1) for axis in (1, 2))

    def positions(self, trained: Array) -> str:
        """Return (patches, width) position embeddings, from the (most², width) of a square."""
        graph, most = self._graph, self._most
        weights = [_bicubic_weights(most, count) for count in range(1, most + 1)]
        across, down = (self._entry(weights, count) for count in (self._columns, self._rows))
        narrowed = graph.op("MatMul", across, trained.reshape(most, most, -1))
        shortened = graph.op("MatMul", down, graph.reshape(narrowed, most, -1))
        return graph.reshape(shortened, -1, trained.shape[1])

    def box_bias(self) -> str:
        """Return the (patches, 4) logits of each patch's own x, y, width and height."""
        graph = self._graph
        logits = [_place_logits(count) for count in range(1, self._most + 1)]
        across = self._entry([np.kron(each, [1, 0]) for each in logits], self._columns)
        down = self._entry([np.kron(each, [0, 1]) for each in logits], self._rows)
        return graph.reshape(graph.op("Add", graph.reshape(down, -1, 1, 4), across), -1, 4)

    def _entry(self, table: list[Array], count: str) -> str:
        """Return `table[count - 1]`, which has `count` rows."""
        op = self._graph.op
        starts = op("Gather", integers(0, 0, *np.cumsum(range(1, self._most))), count)
        return op("Slice", np.vstack(table).astype(np.float32), starts, op("Add", starts, count))


def _bicubic_weights(before: int, after: int) -> Array:
    """Return the (after, before) matrix that resamples one axis."""
    identity = torch.eye(before)[None, None]
    return torch.nn.functional.interpolate(identity, (after, before), mode="bicubic")[0, 0].numpy()


def _place_logits(count: int) -> Array:
    """Return (count, 2) logits of the place and the length of each patch along one axis."""
    shares = np.column_stack([np.arange(1, count + 1), np.ones(count)]) / count
    return np.asarray(np.log(shares + _LOGIT_SLACK) - np.log1p(_LOGIT_SLACK - shares))
