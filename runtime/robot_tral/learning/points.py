"""Objects as a classifier sees them, stored compactly enough for a pool of 100,000."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from robot_tral.arrays import Array
from robot_tral.parallel import batches

CHUNK = 512  # Rows worked on at once, which keeps their floats in the CPU's cache.
Compute = Callable[[list[int]], Array]
"""Returns an (n,) row for each of the indices whose rows are not kept."""


@dataclass(frozen=True)
class Vectors:
    """Rows quantised to 8 bits, each with its own scale. That is finer than the models' noise."""

    levels: Array
    scales: Array

    @classmethod
    def of(cls, rows: Array) -> "Vectors":
        scales = np.abs(rows).max(axis=1, keepdims=True, initial=1e-12) / np.float32(127)
        return cls(np.round(rows / scales).astype(np.int8), scales)

    @classmethod
    def concatenate(cls, parts: Sequence["Vectors"]) -> "Vectors":
        levels = np.concatenate([part.levels for part in parts])
        return cls(levels, np.concatenate([part.scales for part in parts]))

    def take(self, chosen: Array | slice) -> "Vectors":
        return Vectors(self.levels[chosen], self.scales[chosen])

    def rows(self, chosen: Array | slice | list[int] = slice(None)) -> Array:
        return np.asarray(self.levels[chosen] * self.scales[chosen])

    def dot(self, vectors: Array) -> Array:
        """Return the dot products with (m, width) `vectors`, as (rows, m)."""
        products = np.empty((len(self.levels), len(vectors)), np.float32)
        for start in range(0, len(self.levels), CHUNK):
            chunk = slice(start, start + CHUNK)
            products[chunk] = self.levels[chunk].astype(np.float32) @ vectors.T
        products *= self.scales
        return products


@dataclass(frozen=True)
class Points:
    """Each array has a row for each object. Kernel rows and cosines are cached between answers."""

    features: Array
    joint: Vectors
    """All embeddings as one centred vector, for comparing objects with each other."""
    has: Array
    """(n, parts): ones for the parts of `joint` that each object has."""
    clip: Vectors
    """CLIP's centred embedding, for comparing objects with text."""
    other: Array
    """(n,): CLIP's logit for all everyday names together."""
    by_name: Array
    """(n, objects): a box's log-odds by the names alone. It has no columns for whole pictures."""
    _rows: dict[str, dict[Hashable, Array]] = field(default_factory=dict, init=False)

    @classmethod
    def concatenate(cls, features: Array, parts: Sequence["Points"]) -> "Points":
        return cls(
            features,
            Vectors.concatenate([part.joint for part in parts]),
            np.concatenate([part.has for part in parts]),
            Vectors.concatenate([part.clip for part in parts]),
            np.concatenate([part.other for part in parts]),
            np.concatenate([part.by_name for part in parts]),
        )

    def take(self, chosen: Array | slice) -> "Points":
        return Points(
            self.features[chosen],
            self.joint.take(chosen),
            self.has[chosen],
            self.clip.take(chosen),
            self.other[chosen],
            self.by_name[chosen],
        )

    def kernel_rows(self, ids: Sequence[str], compute: Compute) -> list[Array]:
        """Return (n,) kernel values for each example's id."""
        return self._kept("kernel", ids, compute)

    def corrections(self, fits: Sequence[int], compute: Compute) -> Array:
        """Return (n, fits) sums of kernel values, given a number that stands for each fit."""
        return np.array(self._kept("corrections", fits, compute)).T

    def text_cosines(self, texts: Array) -> Array:
        """Return CLIP's cosines with (m, width) text embeddings, as (n, m)."""
        keys = [text.tobytes() for text in texts]
        return np.array(self._kept("text", keys, lambda new: self.clip.dot(texts[new]).T.copy())).T

    def _kept(self, kind: str, keys: Sequence[Hashable], compute: Compute) -> list[Array]:
        """Return an (n,) row for each key, and keep just those for the next call of this kind."""
        earlier = self._rows.get(kind, {})
        rows = {key: earlier[key] for key in keys if key in earlier}
        new = [index for index, key in enumerate(keys) if key not in rows]
        for indices in batches(new, CHUNK // 8):
            rows.update(zip((keys[index] for index in indices), compute(indices), strict=True))
        self._rows[kind] = rows
        return [rows[key] for key in keys]


def weighted_sum(rows: Sequence[Array], weights: Array, count: int) -> Array:
    """Return (count, columns) sums of m kernel `rows`, by (m, columns) `weights`."""
    total = np.zeros((weights.shape[1], count), np.float32)
    for start in range(0, len(rows), CHUNK // 16):  # Stacking all rows would double their memory.
        chunk = slice(start, start + CHUNK // 16)
        total += weights[chunk].T @ np.stack(rows[chunk])
    return total.T
