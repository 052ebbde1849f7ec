"""Search a large frame in overlapping windows, since the detector sees it at one small size."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import areas, containment
from robot_tral.perception.nms import NMS


@dataclass(frozen=True)
class WindowSettings:
    """Chosen by judgement. Each window costs one run of the detector."""

    side: int = 1400  # Pixels that one window should span, so that 1080p needs just one.
    least_side: int = 320  # A smaller window has no more detail to show.
    least_object: float = 1 / 28  # The share of a window that an object should span: near a patch.
    max_across: int = 4
    overlap: float = 0.16  # Of a window. A larger object is left to the whole frame.
    closer_size: tuple[int, int] = (640, 480)  # Of a closer look. Chosen on the pool splits.
    closer_gain: float = 2  # The magnification that makes such a look worth its time.
    seen_well: float = 1 / 12  # The share of a window, two patches, from which a box needs none.
    closer_looks: int = 2  # In one frame.
    cut_off: float = 0.005  # A box within this share of a window from an inner edge is cut off.


WINDOW = WindowSettings()


def zoom_for(size: float) -> int:
    """Return the windows across that an object needs, given its share of the longer side."""
    return min(math.ceil(WINDOW.least_object / max(size, 1e-6)), WINDOW.max_across)


def windows(size: tuple[int, int], zoom: int) -> Array:
    """Return the (n, 4) regions to search, of which the first is the whole frame."""
    longest = max(size)
    for_object = min(zoom, longest // WINDOW.least_side)
    across = min(max(round(longest / WINDOW.side), for_object), WINDOW.max_across)
    spans = []
    for length in size:
        count = max(round(across * length / longest + 0.25), 1)
        span = length / (count - (count - 1) * WINDOW.overlap)
        spans.append([(start, start + span) for start in np.linspace(0, length - span, count)])
    tiles = [(x1, y1, x2, y2) for (x1, x2), (y1, y2) in product(*spans)] if across > 1 else []
    return np.round([(0, 0, *size), *tiles])


def closer_looks(boxes: Array, searched: Array, size: tuple[int, int]) -> Array:
    """Return (n, 4) regions around the first few `boxes` that the `searched` ones showed small."""
    span = np.minimum(WINDOW.closer_size, size)
    regions = np.zeros((0, 4))
    if (searched[-1, 2:] - searched[-1, :2]).max() < WINDOW.closer_gain * span.max():
        return regions
    for box in boxes[(boxes[:, 2:] - boxes[:, :2] < span / 2).all(axis=1)]:
        is_covered = (regions[:, :2] <= box[:2]) & (box[2:] <= regions[:, 2:])
        if not is_covered.all(axis=1).any() and len(regions) < WINDOW.closer_looks:
            corner = np.round((box[:2] + box[2:] - span) / 2).clip(0, size - span)
            regions = np.vstack([regions, np.r_[corner, corner + span]])
    return regions


def worth_a_closer_look(hints: Array, searched: Array) -> Array:
    """Return those of the (n, 4) `hints`, best first, that are small and not in a better one."""
    is_small = (
        np.sqrt(areas(hints)) < WINDOW.seen_well * (searched[-1, 2:] - searched[-1, :2]).max()
    )
    is_part = np.tril(containment(hints) > NMS.nested, -1).any(axis=1)
    return np.asarray(hints[is_small & ~is_part])


def is_cut_off(boxes: Array, window: Array, size: tuple[int, int]) -> Array:
    """Return (n,) booleans: the boxes that touch an edge of `window` which is not the frame's."""
    is_near = abs(boxes - window) <= WINDOW.cut_off * (window[2:] - window[:2]).max()
    return np.asarray((is_near & (window != (0, 0, *size))).any(axis=1))
