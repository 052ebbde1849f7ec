"""Find a box's position in space from a depth picture."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.errors import SourceError


@dataclass(frozen=True)
class _Settings:
    """How depth is read inside a box. All but `farthest` were chosen by judgement."""

    farthest: float = 65  # Metres. Cameras mark "too far" with the largest uint16, 65.535 m.
    samples_across: int = 48  # The side of the grid of samples.
    inset: float = 0.25  # The share of the box that is left out on each side, at the first try.
    least_valid: float = 0.1  # The share of the samples that must have a reading.
    front_quantile: float = 0.2  # The quantile of the readings that is the object's front.


_SETTINGS = _Settings()


class Position(NamedTuple):
    """Metres in the camera's optical frame: x right, y down, z forward."""

    x: float
    y: float
    z: float


@dataclass(frozen=True)
class Depth:
    """A depth picture, with the colour picture's intrinsics in that picture's pixels."""

    values: Array = field(repr=False)
    """(height, width) uint16 millimetres or float metres, aligned with the colour at any scale."""
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        values = self.values
        is_usable = isinstance(values, np.ndarray) and values.ndim == 2 and values.size > 0
        if not is_usable or not (values.dtype.kind == "f" or values.dtype.str[1:] == "u2"):
            raise SourceError(
                "That is not a depth picture. "
                "Pass a (height, width) array of uint16 millimetres or float metres."
            )
        if not (self.fx > 0 and self.fy > 0 and math.isfinite(self.cx + self.cy)):
            raise SourceError("The camera has no focal length. Calibrate it, and pass fx and fy.")
        sparse = values[::16, ::16]
        readings = sparse[np.isfinite(sparse) & (sparse > 0)]
        if values.dtype.kind == "f" and readings.size and readings.min() > _SETTINGS.farthest:
            raise SourceError("Float depth must be in metres. Divide it by 1000, or pass uint16.")

    def locate(self, box: Box, size: tuple[int, int]) -> Position | None:
        """Return the middle of the visible surface in `box`, or None if it has too few readings.

        `box` is in pixels of the colour picture, whose (width, height) is `size`.
        """
        for inset in (_SETTINGS.inset, 0):
            samples = self._samples(box, size, inset)
            valid = samples[(samples > 0) & (samples < _SETTINGS.farthest)]
            if len(valid) > _SETTINGS.least_valid * samples.size:
                break
        else:
            return None
        # The background shows around an object, and lies further behind it than the object is wide.
        front = np.quantile(valid, _SETTINGS.front_quantile)
        width = front * min((box.x2 - box.x1) / self.fx, (box.y2 - box.y1) / self.fy)
        z = float(np.median(valid[valid <= front + width]))
        u, v = (box.x1 + box.x2 - 1) / 2, (box.y1 + box.y2 - 1) / 2
        return Position((u - self.cx) * z / self.fx, (v - self.cy) * z / self.fy, z)

    def _samples(self, box: Box, size: tuple[int, int], inset: float) -> Array:
        count = _SETTINGS.samples_across
        along = inset + (1 - 2 * inset) * (np.arange(count) + 0.5) / count
        height, width = self.values.shape
        columns = ((box.x1 + along * (box.x2 - box.x1)) * width / size[0]).astype(int)
        rows = ((box.y1 + along * (box.y2 - box.y1)) * height / size[1]).astype(int)
        samples = self.values[np.ix_(rows.clip(0, height - 1), columns.clip(0, width - 1))]
        return np.asarray(samples * (1 if samples.dtype.kind == "f" else 0.001), float)  # Metres.


def checked_depth(depth: object, size: tuple[int, int]) -> Depth | None:
    """Return `depth` if it is None or fits a picture of `size` (width, height), or else raise."""
    if depth is None:
        return None
    if not isinstance(depth, Depth):
        raise SourceError(
            "Depth needs the camera's intrinsics. Pass Depth(values, fx, fy, cx, cy)."
        )
    height, width = depth.values.shape
    if not math.isclose(width / height, size[0] / size[1], rel_tol=0.02):
        raise SourceError(
            f"Depth of {width}x{height} is not aligned with a picture of {size[0]}x{size[1]}. "
            "Use the camera's aligned depth."
        )
    return depth
