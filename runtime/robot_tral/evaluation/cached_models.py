"""Image models that remember their results, so that a second evaluation runs none of them."""

import hashlib
from collections.abc import Sequence

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.engines.loader import Engines
from robot_tral.memory.cache import Cache
from robot_tral.perception.models import ImageModels, Proposals

_BOX_COLUMNS, _SCALING_COLUMNS = 4, 2


class CachedModels(ImageModels):
    """Keyed on pixels, so a renamed picture is found and an edited one is not."""

    def __init__(self, engines: Engines, clip_width: int, cache: Cache) -> None:
        super().__init__(engines, clip_width)
        self._cache = cache

    def propose(self, picture: Image.Image) -> Proposals:
        def compute(_: list[str]) -> list[bytes]:
            found = ImageModels.propose(self, picture)
            return [
                np.hstack([found.boxes, found.scaling, found.embeddings], dtype="<f4").tobytes()
            ]

        stored = self._cache.fetch(f"boxes {self.identity}", [_digest(picture)], compute)
        ends = np.cumsum([_BOX_COLUMNS, _SCALING_COLUMNS, self.feature_type["box"].shape[0]])
        table = np.frombuffer(stored, "<f4").reshape(-1, ends[-1])
        boxes, scaling, embeddings = np.split(table, ends[:-1], axis=1)
        return Proposals(boxes.astype(float), embeddings, scaling)

    def _embed(self, pictures: Sequence[Image.Image]) -> Array:
        keys = [_digest(picture) for picture in pictures]
        by_key = dict(zip(keys, pictures, strict=True))

        def compute(missing: list[str]) -> list[bytes]:
            features = ImageModels._embed(self, [by_key[key] for key in missing])
            return [row.tobytes() for row in features]

        stored = self._cache.fetch(f"views {self.identity}", keys, compute)
        return np.frombuffer(stored, self.feature_type).copy()


def _digest(picture: Image.Image) -> str:
    return f"{picture.width} {hashlib.sha256(picture.tobytes()).hexdigest()}"
