"""The embedder interface, the bundle's image graphs, and their preprocessing."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.engines.engine import Engine
from robot_tral.engines.loader import Engines
from robot_tral.engines.manifest import PixelSpec

# Pillow first shrinks a large picture cheaply, to no less than this multiple of the size wanted.
# Its documentation gives 2 as very close to exact resampling.
REDUCING_GAP = 2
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

    def load(self) -> None:
        with self._lock:
            self._engine = self._engine or self._load()

    def run(self, pixels: Array) -> list[Array]:
        self.load()
        return (self._engine or self._load()).run(pixels=pixels)

    def release(self) -> None:
        """Free the engine's memory. It is loaded again if it is needed."""
        self._engine = None


class GraphEmbedder(ImageGraph):
    def __init__(self, engines: Engines, name: str) -> None:
        super().__init__(engines, name)
        self.width = engines.bundle.width(name)

    def embed(self, pixels: Array) -> Array:
        return self.run(pixels)[0]


def to_pixels(pictures: Sequence[Image.Image], spec: PixelSpec, threads: int = 1) -> Array:
    """Return (n, side, side, 3) uint8 pixels, resized as the model's own preprocessing does."""
    with ThreadPoolExecutor(threads) as pool:
        each = pool.map if min(threads, len(pictures)) > 1 else map
        return np.stack([np.asarray(fitted) for fitted in each(partial(_fit, spec=spec), pictures)])


def _fit(picture: Image.Image, spec: PixelSpec) -> Image.Image:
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
