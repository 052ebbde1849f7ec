"""Objects as a head sees them, stored compactly enough for a pool of 100,000."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from robot_tral.arrays import Array

_KERNEL_SHARPNESS = 1.5
_LEVELS = 127
_CHUNK = 512


@dataclass(frozen=True)
class Vectors:
    """Rows of 8-bit levels, each with its own step. That is finer than the encoders' own noise."""

    levels: Array
    steps: Array

    @classmethod
    def of(cls, rows: Array) -> "Vectors":
        steps = np.abs(rows).max(axis=1, keepdims=True, initial=1e-12) / np.float32(_LEVELS)
        return cls(np.round(rows / steps).astype(np.int8), steps)

    @classmethod
    def joined(cls, parts: Sequence["Vectors"]) -> "Vectors":
        return cls(
            np.concatenate([p.levels for p in parts]), np.concatenate([p.steps for p in parts])
        )

    def rows(self, chosen: Array | slice | list[int] = slice(None)) -> Array:
        return np.asarray(self.levels[chosen] * self.steps[chosen])

    def dot(self, vectors: Array) -> Array:
        """The product of each row (rows) with each of `vectors` (columns)."""
        products = np.empty((len(self.levels), len(vectors)), np.float32)
        for start in range(0, len(self.levels), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            products[chunk] = self.levels[chunk].astype(np.float32) @ vectors.T
        products *= self.steps
        return products


@dataclass(frozen=True)
class Points:
    features: Array
    coordinates: Vectors
    """For comparing objects with each other."""
    clip: Vectors
    """For comparing objects with text."""
    other: Array
    """CLIP's logit for all everyday names together."""
    detector: Array
    """The detector's evidence for each of the task's objects."""
    _kernel_rows: dict[str, Array] = field(default_factory=dict, init=False)
    _text_cosines: dict[bytes, Array] = field(default_factory=dict, init=False)

    @classmethod
    def joined(cls, features: Array, parts: Sequence["Points"]) -> "Points":
        return cls(
            features,
            Vectors.joined([part.coordinates for part in parts]),
            Vectors.joined([part.clip for part in parts]),
            np.concatenate([part.other for part in parts]),
            np.concatenate([part.detector for part in parts]),
        )

    def kernel_rows(self, ids: Sequence[str], examples: Array) -> list[Array]:
        """The kernel between each example and these points, computed once for each example."""
        new = [row for row, key in enumerate(ids) if key not in self._kernel_rows]
        for start in range(0, len(new), _CHUNK // 8):
            rows = new[start : start + _CHUNK // 8]
            values = kernel(self.coordinates.dot(examples[rows]).T.copy())
            self._kernel_rows.update(zip((ids[row] for row in rows), values, strict=True))
        for key in self._kernel_rows.keys() - ids:
            del self._kernel_rows[key]
        return [self._kernel_rows[key] for key in ids]

    def text_cosines(self, texts: Array) -> Array:
        """A column for each text. Those of the last call are kept, since few change at a time."""
        keys = [text.tobytes() for text in texts]
        known = self._text_cosines
        if new := [row for row, key in enumerate(keys) if key not in known]:
            known.update(
                zip((keys[row] for row in new), self.clip.dot(texts[new]).T.copy(), strict=True)
            )
        for key in known.keys() - keys:
            del known[key]
        return np.array([known[key] for key in keys]).T


def kernel(cosines: Array) -> Array:
    return np.asarray(np.exp(_KERNEL_SHARPNESS * (cosines - 1)))
