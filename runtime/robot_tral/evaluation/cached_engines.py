"""Engines that remember their outputs, so that a second evaluation runs no image model."""

import hashlib
import threading
from collections.abc import Callable
from functools import cache, partial

import msgspec
import numpy as np

from robot_tral.arrays import Array
from robot_tral.engines.engine import Engine
from robot_tral.engines.loader import Engines
from robot_tral.engines.manifest import ModelName, Tower
from robot_tral.memory.cache import Cache


class CachedEngines(Engines):
    cache: Cache
    """Set it before an engine is loaded."""

    def load(self, model: ModelName, tower: Tower) -> Engine:
        load = partial(super().load, model, tower)
        space = f"outputs {self.identity(tower, model)}"
        return _CachedEngine(load, self.cache, space) if tower == "image" else load()


class _CachedEngine:
    """Keyed on pixels, so a renamed picture is found and an edited one is not."""

    def __init__(self, load: Callable[[], Engine], store: Cache, space: str) -> None:
        self._engine = cache(load)
        self._loading = threading.Lock()
        self._store = store
        self._space = space

    def run(self, **inputs: Array) -> list[Array]:
        pixels = inputs["pixels"]
        keys = [hashlib.sha256(picture).hexdigest() for picture in pixels]
        stored = {key: self._store.get(self._space, key) for key in keys}
        if missing := [row for row, key in enumerate(keys) if stored[key] is None]:
            with self._loading:
                engine = self._engine()
            outputs = zip(*engine.run(pixels=pixels[missing]), strict=True)
            new = {keys[row]: _pack(own) for row, own in zip(missing, outputs, strict=True)}
            self._store.put(self._space, new)
            stored |= new
        by_picture = [_unpack(stored[key] or b"") for key in keys]
        return [np.stack(output) for output in zip(*by_picture, strict=True)]


def _pack(arrays: tuple[Array, ...]) -> bytes:
    return msgspec.msgpack.encode([(each.shape, each.astype("<f4").tobytes()) for each in arrays])


def _unpack(packed: bytes) -> list[Array]:
    parts = msgspec.msgpack.decode(packed)
    return [np.frombuffer(content, "<f4").reshape(shape) for shape, content in parts]
