"""Turn pictures into a graph's input, as the model's own preprocessing does."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.engines.manifest import PixelSpec

# A large picture is first shrunk cheaply, to no less than this many times the size wanted.
REDUCING_GAP = 2
_FILTERS = {"bicubic": Image.Resampling.BICUBIC, "bilinear": Image.Resampling.BILINEAR}


def to_pixels(pictures: Sequence[Image.Image], spec: PixelSpec, threads: int = 1) -> Array:
    """RGB pictures as one uint8 array of shape (picture, row, column, channel)."""
    with ThreadPoolExecutor(threads) as pool:
        each = pool.map if min(threads, len(pictures)) > 1 else map
        return np.stack([np.asarray(fitted) for fitted in each(partial(_fit, spec=spec), pictures)])


def _fit(picture: Image.Image, spec: PixelSpec) -> Image.Image:
    side, (width, height) = spec.size, picture.size
    region = (0.0, 0.0, float(width), float(height))
    if spec.fit == "shortest":
        # The region that resize-then-crop would keep, so the rest is never resampled.
        wide, tall = (side * length // min(width, height) for length in (width, height))
        left, top = round((wide - side) / 2), round((tall - side) / 2)
        region = (
            left * width / wide,
            top * height / tall,
            (left + side) * width / wide,
            (top + side) * height / tall,
        )
    return picture.resize((side, side), _FILTERS[spec.interpolation], region, REDUCING_GAP)
