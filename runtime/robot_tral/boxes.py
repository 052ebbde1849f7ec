"""Boxes are `x1, y1, x2, y2` in pixels of the upright picture. Arrays of them are (n, 4)."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from robot_tral.arrays import Array


class Box(NamedTuple):
    x1: int
    y1: int
    x2: int
    y2: int


Place: TypeAlias = Sequence[float]
"""Where a person points: `x, y` or `x1, y1, x2, y2`."""


def normalised(box: Box, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """Return the box in fractions of the picture's width and height."""
    return box.x1 / size[0], box.y1 / size[1], box.x2 / size[0], box.y2 / size[1]


def areas(boxes: Array) -> Array:
    return np.asarray((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))


def intersections(first: Array, second: Array) -> Array:
    """Return the area that each pair of boxes shares, with shape (first, second)."""
    width, height = (
        np.minimum.outer(first[:, axis + 2], second[:, axis + 2])
        - np.maximum.outer(first[:, axis], second[:, axis])
        for axis in (0, 1)
    )
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(first: Array, second: Array) -> Array:
    """Return the intersection over union of each pair of boxes, with shape (first, second)."""
    shared = intersections(first, second)
    return np.asarray(shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9))


def containment(boxes: Array) -> Array:
    """Return an (n, n) array whose entry i, j is the fraction of box i that lies inside box j."""
    return np.asarray(intersections(boxes, boxes) / np.maximum(areas(boxes), 1e-9)[:, None])
