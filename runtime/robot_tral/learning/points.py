"""Objects as a classifier sees them, stored compactly enough for a pool of 100,000."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from robot_tral.arrays import Array

CHUNK = 512  # Rows worked on at once, which keeps their floats in the CPU's cache.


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
    _kernel_rows: dict[str, Array] = field(default_factory=dict, init=False)
    _text_cosines: dict[bytes, Array] = field(default_factory=dict, init=False)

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

    def kernel_rows(self, ids: Sequence[str], compute: Callable[[list[int]], Array]) -> list[Array]:
        """Return (n,) kernel values for each example's id. `compute` takes missing indices."""
        new = [row for row, key in enumerate(ids) if key not in self._kernel_rows]
        for start in range(0, len(new), CHUNK // 8):
            rows = new[start : start + CHUNK // 8]
            self._kernel_rows.update(zip((ids[row] for row in rows), compute(rows), strict=True))
        for key in self._kernel_rows.keys() - ids:
            del self._kernel_rows[key]
        return [self._kernel_rows[key] for key in ids]

    def text_cosines(self, texts: Array) -> Array:
        """Return CLIP's cosines with (m, width) text embeddings, as (n, m)."""
        keys = [text.tobytes() for text in texts]
        cached = self._text_cosines
        if new := [row for row, key in enumerate(keys) if key not in cached]:
            cosines = self.clip.dot(texts[new]).T.copy()
            cached.update(zip((keys[row] for row in new), cosines, strict=True))
        for key in cached.keys() - keys:
            del cached[key]
        return np.array([cached[key] for key in keys]).T


def weighted_sum(rows: Sequence[Array], weights: Array, count: int) -> Array:
    """Return (count, columns) sums of m kernel `rows`, by (m, columns) `weights`."""
    total = np.zeros((weights.shape[1], count), np.float32)
    for start in range(0, len(rows), CHUNK // 16):  # Stacking all rows would double their memory.
        chunk = slice(start, start + CHUNK // 16)
        total += weights[chunk].T @ np.stack(rows[chunk])
    return total.T
