"""Outline the object in each of a picture's boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.engines.loader import Engines
from robot_tral.engines.manifest import MASKS_AT_ONCE, SEGMENTER
from robot_tral.perception.embedder import ImageGraph, to_pixels


@dataclass(frozen=True)
class MaskSettings:
    """Chosen by judgement."""

    margin: float = 0.1  # How far a mask may reach past its box, as a share of the box's size.
    least_share: float = 1 / 24  # Of the searched window, that an object's longer side takes.
    least_side: int = 640  # Pixels across a window. A smaller one would show no more detail.


MASK = MaskSettings()


class Segmenter:
    """Any thread may use it. Its graph is loaded for the first mask."""

    def __init__(self, engines: Engines) -> None:
        self.graph = ImageGraph(engines, SEGMENTER)

    def masks(self, picture: Image.Image, boxes: Sequence[Box]) -> list[Array]:
        """Return a (height, width) bool array for each box."""
        masks = {}
        for window, rows in _windows(np.reshape(boxes, (-1, 4)), picture.size):
            corner, size = np.tile(window[:2], 2), np.tile(np.subtract(window[2:], window[:2]), 2)
            fractions = (np.array([boxes[row] for row in rows]) - corner) / size
            pixels = to_pixels([picture.crop(window)], self.graph.pixels)
            (logits,) = self.graph.run(pixels, boxes=fractions[None].astype(np.float32))
            for row, own in zip(rows, logits[0], strict=True):
                masks[row] = _mask(own, window, boxes[row], picture.size)
        return [masks[row] for row in range(len(boxes))]


def _windows(boxes: Array, size: tuple[int, int]) -> Iterator[tuple[Box, list[int]]]:
    """Yield parts of the picture, with the rows of their boxes. Usually the whole serves all.

    A mask has only 128 cells across its window, so a small object in a large frame needs its own.
    """
    sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, initial=1)
    left = np.argsort(sides)
    while len(left):
        first = boxes[left[0]]
        span = np.minimum(max(int(sides[left[0]] / MASK.least_share), MASK.least_side), size)
        corner = ((first[:2] + first[2:] - span) // 2).clip(0, size - span)
        fits = ((boxes[left, :2] >= corner) & (boxes[left, 2:] <= corner + span)).all(axis=1)
        fits[0] = True
        rows = left[fits][:MASKS_AT_ONCE]
        yield Box(*map(int, (*corner, *(corner + span)))), rows.tolist()
        left = left[~np.isin(left, rows)]


def _mask(logits: Array, window: Box, box: Box, size: tuple[int, int]) -> Array:
    """Return where the window's logits are positive, in and just around `box`."""
    reach = MASK.margin * np.subtract(box[2:], box[:2])
    lowest, highest = np.tile(window[:2], 2), np.tile(window[2:], 2)
    region = np.r_[np.floor(box[:2] - reach), np.ceil(box[2:] + reach)].clip(lowest, highest)
    x1, y1, x2, y2 = map(int, region)
    left, top, right, bottom = ((region - lowest) / (highest - lowest) * len(logits)).tolist()
    enlarged = Image.fromarray(logits).resize(
        (x2 - x1, y2 - y1), Image.Resampling.BILINEAR, (left, top, right, bottom)
    )
    mask = np.zeros(size[::-1], bool)  # The system gives it memory only where it is written to.
    mask[y1:y2, x1:x2] = np.asarray(enlarged) > 0
    return mask
