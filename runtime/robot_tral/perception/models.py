"""The detector, the embedders and the text embeddings, and the features that they give together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit
from robot_tral.boxes import areas
from robot_tral.engines.loader import Engines
from robot_tral.perception.colours import colour_histograms
from robot_tral.perception.crops import CROP, along_frame, around_box
from robot_tral.perception.detector import Detector, Proposals, WholeFrameDetector
from robot_tral.perception.embedder import Embedder, GraphEmbedder, to_pixels
from robot_tral.perception.features import concatenate, feature_type, proportions
from robot_tral.perception.owlvit import OwlVit
from robot_tral.perception.texts import CLIP_SCALE, Fetch, Texts

_REVISION = 3  # Raise this when features are computed differently, so that caches are rebuilt.


class Identity(NamedTuple):
    """Cache keys for features."""

    weights: str
    """Features with the same one agree closely, on any device."""
    engine: str
    """Features with the same one agree exactly."""


class Models:
    """Any thread may use it."""

    def __init__(
        self,
        texts: Texts,
        detector: Detector,
        embedders: Mapping[str, Embedder],
        identity: Identity,
        threads: int = 1,
    ) -> None:
        """`embedders` includes "clip" and "resnet"."""
        self.texts = texts
        self.detector = detector
        self.embedders = embedders
        self.identity = identity
        self.threads = threads
        widths = {name: embedder.width for name, embedder in embedders.items()}
        self.feature_type = feature_type(widths, detector.width, detector.state_width)

    def detector_for(self, whole_frame: bool) -> Detector:
        return WholeFrameDetector() if whole_frame else self.detector

    def load(self, detector: Detector) -> None:
        detector.load()
        for embedder in self.embedders.values():
            embedder.load()

    def glance(self, detector: Detector, picture: Image.Image, proposals: Proposals) -> Array:
        """Return a row of cheap features for each box that `detector` found in the picture."""
        features = np.zeros(len(proposals.boxes), self.feature_type)
        features["colours"] = colour_histograms(picture, proposals.boxes)
        if detector.finds_boxes:
            features["has_box"] = True
            features["detector"] = proposals.embeddings
            features["detector_state"] = proposals.state
            features["objectness"] = proposals.objectness
            features["size"] = np.sqrt(areas(proposals.boxes)) / max(picture.size)
            features["proportions"] = proportions(proposals.boxes)
        return features

    def embed(self, features: Array, places: Sequence[tuple[Image.Image, Array]]) -> Array:
        """Return `features` with the embedders' vectors, given each row's picture and box."""
        features = features.copy()
        side = self.embedders["clip"].pixels.size
        specs = {embedder.pixels for embedder in self.embedders.values()}
        for start in range(0, len(places), CROP.batch):
            batch = slice(start, start + CROP.batch)
            groups = [
                around_box(picture, box, side) if has_box else along_frame(picture, side)
                for (picture, box), has_box in zip(
                    places[batch], features["has_box"][batch], strict=True
                )
            ]
            pixels = {spec: to_pixels(list(chain(*groups)), spec, self.threads) for spec in specs}
            vectors = {name: own.embed(pixels[own.pixels]) for name, own in self.embedders.items()}
            if len(vectors["clip"]) > len(groups):
                vectors = self._pooled(vectors, list(map(len, groups)))
            for name, rows in vectors.items():
                features[name][batch] = rows
        features["is_embedded"] = True
        return features

    def extract(self, detector: Detector, found: Sequence[tuple[Image.Image, Proposals]]) -> Array:
        """Return a row of all features for each box that `detector` found in each picture."""
        cheap = concatenate([self.glance(detector, *pair) for pair in found])
        return self.embed(cheap, [(picture, box) for picture, each in found for box in each.boxes])

    def _pooled(self, vectors: dict[str, Array], counts: list[int]) -> dict[str, Array]:
        """Return a mean of each frame's squares, in favour of those that show a nameable object."""
        logits = CLIP_SCALE * vectors["clip"] @ self.texts.clip_vocabulary.T
        peaks = logits[:, self.texts.kinds == "object"].max(axis=1) - logits.mean(axis=1)
        weights, starts = np.exp(peaks)[:, None], np.cumsum(counts) - counts
        return {name: unit(np.add.reduceat(weights * own, starts)) for name, own in vectors.items()}


@contextmanager
def bundle_models(engines: Engines, fetch: Fetch) -> Iterator[Models]:
    """Yield the models that the bundle's manifest lists, and free their engines afterwards."""
    texts = Texts.from_bundle(engines, fetch)
    detector = OwlVit(engines, texts)
    embedders = {name: GraphEmbedder(engines, name) for name in engines.bundle.embedders()}
    names = (*embedders, "detector")
    weights = " ".join(engines.bundle.digest(name, "gpu_image") for name in names)
    identity = Identity(
        f"{weights} {_REVISION}", f"{engines.identity('image', *names)} {_REVISION}"
    )
    try:
        yield Models(texts, detector, embedders, identity, engines.threads)
    finally:
        for graph in (detector.graph, *embedders.values()):
            graph.release()
