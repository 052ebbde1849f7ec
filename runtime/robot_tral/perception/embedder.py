"""The embedder interface, the bundle's image graphs, and their preprocessing."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import pairwise
from typing import Protocol

import numpy as np
from PIL import Image, ImageFilter

from robot_tral.arrays import Array
from robot_tral.engines.engine import Engine
from robot_tral.engines.loader import Engines
from robot_tral.engines.manifest import PixelSpec
from robot_tral.parallel import map_together

# Pillow first shrinks a large picture cheaply, to no less than this multiple of the size wanted.
# Its documentation gives 2 as very close to exact resampling.
REDUCING_GAP = 2
_BANDS = 6  # An Orin Nano's cores. It is fixed, so that no pixel depends on the threads.
_FILTERS = {"bicubic": Image.Resampling.BICUBIC, "bilinear": Image.Resampling.BILINEAR}


class Embedder(Protocol):
    """Turns pictures of objects into vectors. Any thread may call it."""

    width: int
    pixels: PixelSpec

    def load(self) -> None:
        """Load the model now, so that the first frame does not wait for it."""

    def embed(self, pixels: Array) -> Array:
        """Return (n, width) unit vectors for (n, side, side, 3) uint8 pictures."""


class ImageGraph:
    """One of the bundle's image graphs, which is loaded when it is first needed."""

    def __init__(self, engines: Engines, name: str) -> None:
        self.pixels = engines.bundle.pixels(name)
        self._load = partial(engines.load, name, "image")
        self._engine: Engine | None = None
        self._lock = threading.Lock()
        self._is_cancelled = False

    def load(self) -> None:
        with self._lock:
            self._engine = self._engine or self._load()

    def run(self, pixels: Array, **prompts: Array) -> list[Array]:
        if self._is_cancelled:
            raise CancelledError
        self.load()
        return (self._engine or self._load()).run(pixels=pixels, **prompts)

    def release(self) -> None:
        """Free the engine's memory. It is loaded again if it is needed."""
        self._engine = None

    def cancel(self) -> None:
        """Free it for good, so that work which nobody waits for ends at its next run."""
        self._is_cancelled = True
        self.release()


class GraphEmbedder(ImageGraph):
    def __init__(self, engines: Engines, name: str) -> None:
        super().__init__(engines, name)
        self.width = engines.bundle.width(name)

    def embed(self, pixels: Array) -> Array:
        return self.run(pixels)[0]


def to_pixels(pictures: Sequence[Image.Image], spec: PixelSpec, threads: int = 1) -> Array:
    """Return (n, side, side, 3) uint8 pixels, resized as the model's own preprocessing does."""
    return np.stack(map_together(lambda each: np.asarray(_fit(each, spec)), pictures, threads))


def to_picture_boxes(boxes: Array, picture: Image.Image, spec: PixelSpec) -> Array:
    """Return (n, 4) boxes in whole pixels, for fractions of the squashed or padded input.

    They are clipped to the picture, so one that lies in the padding has no area.
    """
    corner = np.tile(picture.size, 2)
    spans = np.full(4, corner.max()) if spec.fit == "pad" else corner
    return np.asarray(np.round(boxes * spans).clip(0, corner))


def stretched(picture: Image.Image, spec: PixelSpec, size: tuple[int, int], threads: int) -> Array:
    """Return (1, height, width, 3) uint8 pixels of that size. The threads share a large picture."""
    width, height = size

    def band(rows: tuple[int, int]) -> Array:
        top, bottom = (row * picture.height / height for row in rows)
        own = (width, rows[1] - rows[0]), _FILTERS[spec.interpolation]
        return np.asarray(picture.resize(*own, (0, top, picture.width, bottom), REDUCING_GAP))

    bands = _BANDS if picture.height > height or picture.width > width else 1
    edges = [height * number // bands for number in range(bands + 1)]
    return np.concatenate(map_together(band, list(pairwise(edges)), threads))[None]


def _fit(picture: Image.Image, spec: PixelSpec) -> Image.Image:
    if picture.size == (spec.size, spec.size):
        return picture
    if spec.fit == "pad":
        return _pad(picture, spec)
    side = spec.size
    width, height = picture.size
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


def _pad(picture: Image.Image, spec: PixelSpec) -> Image.Image:
    """Return the picture in the top left of a black square, blurred and sampled as in OWLv2."""
    longest = max(picture.size)
    step = longest / spec.size
    # A long picture's whole square could fill the memory, so pad only as far as the blur reaches.
    width, height = (min(side + math.ceil(3 * step), longest) for side in picture.size)
    padded = picture.crop((0, 0, width, height))
    blurred = padded.filter(ImageFilter.GaussianBlur(max(step - 1, 0) / 2))
    # Unlike `resize`, `transform` adds no blur of its own.
    square = (0, 0, longest, longest)
    return blurred.transform(
        (spec.size, spec.size), Image.Transform.EXTENT, square, _FILTERS[spec.interpolation]
    )
