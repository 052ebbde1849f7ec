"""A depth picture, and the points in space that it shows."""

import math
from dataclasses import dataclass, field

import numpy as np

from robot_tral.arrays import Array
from robot_tral.errors import SourceError

_FARTHEST = 65  # Metres. Cameras mark "too far" with the largest uint16, 65.535 m.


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
            raise SourceError(
                "The camera has no focal length. Calibrate it, so that fx and fy are set."
            )
        sparse = values[::16, ::16]
        readings = sparse[np.isfinite(sparse) & (sparse > 0)]
        if values.dtype.kind == "f" and readings.size and readings.min() > _FARTHEST:
            raise SourceError("Float depth must be in metres. Divide it by 1000, or pass uint16.")

    def metres_at(self, pixels: Array, size: tuple[int, int]) -> Array:
        """Return the depth at (..., 2) pixels of a colour picture of `size` (width, height).

        Each is the median of the 3x3 readings around it, or NaN in a hole or outside the picture.
        """
        height, width = self.values.shape
        columns, rows = np.moveaxis(np.floor((pixels + 0.5) * (width, height) / size), -1, 0)
        across, down = np.reshape(np.mgrid[-1:2, -1:2], (2, 9))
        around = self.values[
            (rows[..., None] + down).clip(0, height - 1).astype(int),
            (columns[..., None] + across).clip(0, width - 1).astype(int),
        ]
        metres = around.astype(np.float32) * (1 if around.dtype.kind == "f" else 0.001)
        is_valid = (metres > 0) & (metres < _FARTHEST)
        ordered = np.sort(np.where(is_valid, metres, np.nan))  # NaN goes last.
        middle = (is_valid.sum(axis=-1, keepdims=True) - 1) // 2
        is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return np.where(is_inside, np.take_along_axis(ordered, middle, -1)[..., 0], np.nan)

    def points_at(self, pixels: Array, size: tuple[int, int]) -> Array:
        """Return (..., 3) points in the optical frame for (..., 2) pixels, as for `metres_at`."""
        z = self.metres_at(pixels, size)[..., None]
        return np.concatenate([(pixels - (self.cx, self.cy)) / (self.fx, self.fy) * z, z], axis=-1)

    def project(self, points: Array) -> Array:
        """Return the (..., 2) pixels of (..., 3) points that lie in front of the camera."""
        return np.asarray(
            points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)
        )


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
