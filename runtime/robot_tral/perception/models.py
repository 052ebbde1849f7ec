"""The bundle's image models, each loaded when it is first needed."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box, iou
from robot_tral.engines.engine import Engine
from robot_tral.engines.loader import Engines
from robot_tral.engines.manifest import ModelName
from robot_tral.perception.features import colours, feature_type
from robot_tral.perception.pixels import REDUCING_GAP, to_pixels

_CROP_MARGIN = 1.1
_CROP_MAX_ASPECT = 1.5
_BATCH = 8


@dataclass(frozen=True)
class Proposals:
    """The detector's boxes for one picture, with a row in each array for each."""

    boxes: Array
    embeddings: Array
    scaling: Array

    def take(self, rows: Array | list[int]) -> "Proposals":
        return Proposals(self.boxes[rows], self.embeddings[rows], self.scaling[rows])


def detector_logits(embeddings: Array, scaling: Array, queries: Array) -> Array:
    """The log-odds that each box (rows) shows what each text (columns) says."""
    return np.asarray(embeddings @ queries.T * scaling[:, :1] + scaling[:, 1:])


class ImageModels:
    def __init__(self, engines: Engines, clip_width: int) -> None:
        self._loader, self._bundle = engines, engines.bundle
        self._loading = threading.Lock()
        self._engines: dict[ModelName, Engine] = {}
        self.feature_type = feature_type(clip_width)
        self.identity = engines.identity("image", "clip", "resnet", "detector")

    def propose(self, picture: Image.Image) -> Proposals:
        pixels = to_pixels([picture], self._bundle.pixels("detector"))
        embeddings, boxes, scaling = (output[0] for output in self._run("detector", pixels))
        return Proposals(np.round(boxes.clip(0, 1) * np.tile(picture.size, 2)), embeddings, scaling)

    def embed_whole(self, pictures: Sequence[Image.Image]) -> Array:
        features = self._embed(pictures)
        features["colours"] = [colours(picture, (0, 0, *picture.size)) for picture in pictures]
        return features

    def embed_boxes(self, picture: Image.Image, proposals: Proposals) -> Array:
        side = self._bundle.pixels("clip").size
        features = self._embed([_square_crop(picture, box, side) for box in proposals.boxes])
        features["box"], features["scaling"] = proposals.embeddings, proposals.scaling
        for row, box in zip(features, proposals.boxes, strict=True):
            row["colours"] = colours(picture, box)
        return features

    def embed_again(self, picture: Image.Image, boxes: Sequence[Box]) -> Array:
        """The features of stored boxes, each of which borrows from the detector's nearest one."""
        proposals, wanted = self.propose(picture), np.array(boxes, float)
        fit = iou(wanted, proposals.boxes)
        # Several patches draw much the same box, and the one that won it has the highest bias.
        is_close = fit >= fit.max(axis=1, keepdims=True) - 0.01
        nearest = proposals.take(
            np.where(is_close, proposals.scaling[:, 1], -np.inf).argmax(axis=1)
        )
        return self.embed_boxes(picture, Proposals(wanted, nearest.embeddings, nearest.scaling))

    def load(self, *, whole_frame: bool) -> None:
        names: tuple[ModelName, ...] = ("clip", "resnet", "detector")
        for name in names[: 2 if whole_frame else 3]:
            self._engine(name)

    def release(self) -> None:
        """Give the models' memory back. They load again when next needed."""
        self._engines.clear()

    def _embed(self, pictures: Sequence[Image.Image]) -> Array:
        features = np.zeros(len(pictures), self.feature_type)
        clip_spec, resnet_spec = self._bundle.pixels("clip"), self._bundle.pixels("resnet")
        for start in range(0, len(pictures), _BATCH):
            batch = slice(start, start + _BATCH)
            pixels = {
                spec: to_pixels(pictures[batch], spec, self._loader.threads)
                for spec in {clip_spec, resnet_spec}
            }
            features["clip"][batch] = self._run("clip", pixels[clip_spec])[0]
            features["resnet"][batch] = self._run("resnet", pixels[resnet_spec])[0]
        return features

    def _run(self, model: ModelName, pixels: Array) -> list[Array]:
        return self._engine(model).run(pixels=pixels)

    def _engine(self, model: ModelName) -> Engine:
        with self._loading:
            engine = self._engines.get(model) or self._loader.load(model, "image")
            return self._engines.setdefault(model, engine)


def _square_crop(picture: Image.Image, box: Array, side: int) -> Image.Image:
    """The whole object with a little context: a centre crop would cut the ends off a spoon."""
    centre, size = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) * _CROP_MARGIN
    size = np.maximum(size, size.max() / _CROP_MAX_ASPECT)
    left, top = np.maximum(centre - size / 2, 0)
    right, bottom = np.minimum(centre + size / 2, picture.size)
    region = left, top, right, bottom
    return picture.resize((side, side), Image.Resampling.BICUBIC, region, REDUCING_GAP)
