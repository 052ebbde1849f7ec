"""OWL-ViT as a detector. Its outputs and their units do not leave this module."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit
from robot_tral.boxes import iou
from robot_tral.engines.loader import Engines
from robot_tral.perception.detector import Prompts, Proposals
from robot_tral.perception.embedder import ImageGraph, to_picture_boxes, to_pixels
from robot_tral.perception.nms import select_objects
from robot_tral.perception.texts import Texts
from robot_tral.tasks.descriptions import detector_queries


class OwlVit:
    """A box's state is the scale and the bias that turn its cosine with a text into log-odds."""

    state_width = 2
    finds_boxes = True

    def __init__(self, engines: Engines, texts: Texts) -> None:
        self.graph = ImageGraph(engines, "detector")
        self._texts = texts
        self._vocabulary = texts.vocabulary_embeddings(engines.bundle.vocabulary("detector"))
        self._queries = lru_cache(maxsize=8)(self._embed_names)
        self.width = self._vocabulary.shape[1]

    def load(self) -> None:
        self.graph.load()

    def detect(self, picture: Image.Image, prompts: Prompts) -> Proposals:
        proposals = self.propose(picture)
        named, everyday = self.text_scores(proposals.embeddings, proposals.state, prompts.names)
        examples = np.frombuffer(b"".join(prompts.examples), np.float32).reshape(-1, self.width)
        return select_objects(proposals, picture.size, named, everyday, self._texts.kinds, examples)

    def describe(self, picture: Image.Image, boxes: Array) -> Proposals:
        proposals = self.propose(picture)
        overlap = iou(boxes, proposals.boxes)
        # Several patches draw much the same box, and the one that won it has the highest bias.
        is_close = overlap >= overlap.max(axis=1, keepdims=True) - 0.01
        nearest = proposals.take(np.where(is_close, proposals.state[:, 1], -np.inf).argmax(axis=1))
        return Proposals(boxes, nearest.embeddings, nearest.state)

    def text_scores(
        self, embeddings: Array, state: Array, names: Sequence[str]
    ) -> tuple[Array, Array]:
        scale, bias = np.hsplit(state, 2)
        named = embeddings @ self._queries(tuple(names)).T * scale + bias
        return named, embeddings @ self._vocabulary.T * scale + bias

    def propose(self, picture: Image.Image) -> Proposals:
        """Return the model's box for every patch, before non-maximum suppression."""
        outputs = self.graph.run(to_pixels([picture], self.graph.pixels))
        embeddings, boxes, state = (output[0] for output in outputs)
        return Proposals(to_picture_boxes(boxes, picture, self.graph.pixels), embeddings, state)

    def _embed_names(self, names: tuple[str, ...]) -> Array:
        groups = [detector_queries(name) for name in names]
        return unit(self._texts.embed("detector", groups).mean(axis=1))
