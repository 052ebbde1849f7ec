"""OWL-ViT as a detector. Its outputs and their units do not leave this module."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache, reduce

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit
from robot_tral.boxes import areas, iou
from robot_tral.engines.loader import Engines
from robot_tral.perception.detector import Prompts, Proposals
from robot_tral.perception.embedder import ImageGraph, stretched, to_picture_boxes, to_pixels
from robot_tral.perception.nms import without_duplicates
from robot_tral.perception.texts import Texts
from robot_tral.perception.windows import (
    closer_looks,
    is_cut_off,
    windows,
    worth_a_closer_look,
    zoom_for,
)
from robot_tral.tasks.descriptions import packaged_queries

# Chosen on the pool splits, where these keep all but a few of the boxes that match a label.
_LEAST_OBJECTNESS = -4.5
_LEAST_HINT = -3.5  # The log-odds by name at which a small box gets a closer look.
_MAX_RAW_BOXES = 300  # From each window, before NMS.
_MAX_BOXES = 128  # For each window, after it.
_SAME_BOX_SHARE = 0.9  # Of the best IoU with a given box.
_LEAST_ASPECT = 3 / 4  # A longer picture is stretched to this, since fewer rows lose small objects.


class OwlVit:
    """A box's state is the scale and the bias that turn its cosine with a text into log-odds."""

    state_width = 2
    finds_boxes = True

    def __init__(self, engines: Engines, texts: Texts) -> None:
        self.graph = ImageGraph(engines, "detector")
        self._patch = engines.patch("detector")
        self._threads = engines.threads
        self._texts = texts
        self._vocabulary = texts.vocabulary_embeddings(engines.bundle.vocabulary("detector"))
        self._objects = self._vocabulary[texts.kinds == "object"]
        self._queries = lru_cache(maxsize=8)(self._embed_names)
        self.width = self._vocabulary.shape[1]

    def on(self, engines: Engines) -> "OwlVit":
        """Return the same detector, with a graph of its own on these engines."""
        twin = copy(self)
        twin.graph, twin._threads = ImageGraph(engines, "detector"), engines.threads
        return twin

    def load(self) -> None:
        self.graph.load()

    def detect(self, picture: Image.Image, prompts: Prompts) -> Proposals:
        regions = windows(picture.size, prompts.zoom)
        found = self._search(picture, regions)
        queries = self._queries(prompts.names)
        named = _best_log_odds(found.embeddings, found.state, queries)
        hints = np.argsort(-named, kind="stable")[: (named > _LEAST_HINT).sum()]
        small = worth_a_closer_look(found.boxes[hints[:_MAX_RAW_BOXES]], regions)
        if len(closer := closer_looks(small, regions, picture.size)):
            found = found.joined(self._search(picture, closer))
        # The names only rank the boxes, so an object's features never depend on the task.
        found = found.take(without_duplicates(found.boxes, found.objectness))
        named = _best_log_odds(found.embeddings, found.state, queries)
        order = np.argsort(-(found.objectness + named), kind="stable")
        return found.take(order[: _MAX_BOXES * len(regions)])

    def describe(self, picture: Image.Image, boxes: Array) -> Proposals:
        zoom = zoom_for(np.sqrt(areas(boxes).min()) / max(picture.size))
        regions = windows(picture.size, zoom)
        regions = np.vstack([regions, closer_looks(boxes, regions, picture.size)])
        found = self._search(picture, regions, -np.inf)
        overlap = iou(boxes, found.boxes)
        # Several patches draw much the same box, and NMS keeps the one that is most like an object.
        is_close = overlap >= _SAME_BOX_SHARE * overlap.max(axis=1, keepdims=True)
        nearest = np.where(is_close, found.objectness, -np.inf).argmax(axis=1)
        return found.take(nearest)._replace(boxes=boxes)

    def text_scores(
        self, embeddings: Array, state: Array, names: Sequence[str]
    ) -> tuple[Array, Array]:
        scale, bias = np.hsplit(state, 2)
        named = embeddings @ self._queries(tuple(names)).T * scale + bias
        return named, embeddings @ self._vocabulary.T * scale + bias

    def propose(self, picture: Image.Image) -> Proposals:
        """Return the model's box for every patch, before non-maximum suppression."""
        outputs = self.graph.run(self._pixels(picture))
        embeddings, fractions, state = (output[0] for output in outputs)
        boxes = to_picture_boxes(fractions, picture, self.graph.pixels)
        return Proposals(boxes, embeddings, state, _best_log_odds(embeddings, state, self._objects))

    def _pixels(self, picture: Image.Image) -> Array:
        """Return the graph's input: near the picture's own shape if it may be, which is quicker."""
        spec = self.graph.pixels
        if spec.fit != "squash":
            return to_pixels([picture], spec)
        patch = self._patch or spec.size  # One step is the whole side, which leaves a square.
        shares = np.maximum(np.divide(picture.size, max(picture.size)), _LEAST_ASPECT)
        width, height = (patch * round(share * spec.size / patch) for share in shares)
        return stretched(picture, spec, (width, height), self._threads)

    def _search(
        self, picture: Image.Image, regions: Array, least_objectness: float = _LEAST_OBJECTNESS
    ) -> Proposals:
        """Return the boxes of all (n, 4) `regions` that are whole, and may be objects."""
        parts = []
        for region in regions:
            is_whole = (region == (0, 0, *picture.size)).all()
            found = self.propose(picture if is_whole else picture.crop(tuple(region.tolist())))
            boxes = found.boxes + np.tile(region[:2], 2)
            is_usable = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
            is_usable &= ~is_cut_off(boxes, region, picture.size)
            rows = np.flatnonzero(is_usable & (found.objectness > least_objectness))
            best = rows[np.argsort(-found.objectness[rows], kind="stable")]
            parts.append(found._replace(boxes=boxes).take(best[:_MAX_RAW_BOXES]))
        return reduce(Proposals.joined, parts)

    def _embed_names(self, names: tuple[str, ...]) -> Array:
        groups = [packaged_queries(name) for name in names]
        return unit(self._texts.embed("detector", groups).mean(axis=1))


def _best_log_odds(embeddings: Array, state: Array, texts: Array) -> Array:
    """Return each box's (n,) log-odds for the one of (m, width) `texts` that fits it best."""
    return np.asarray((embeddings @ texts.T).max(axis=1) * state[:, 0] + state[:, 1])
