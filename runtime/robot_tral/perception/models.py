"""The detector, the embedders and the text embeddings, and the features that they give together."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from robot_tral.arrays import Array, unit
from robot_tral.boxes import areas
from robot_tral.engines.loader import Engines
from robot_tral.parallel import map_ahead, map_together
from robot_tral.perception.colours import colour_histograms
from robot_tral.perception.crops import CROP, along_frame, around_box
from robot_tral.perception.detector import Detector, Proposals, WholeFrameDetector
from robot_tral.perception.embedder import Embedder, GraphEmbedder, to_pixels
from robot_tral.perception.features import concatenate, feature_type, proportions
from robot_tral.perception.owlvit import OwlVit
from robot_tral.perception.texts import CLIP_SCALE, Fetch, Texts

_REVISION = 3  # Raise this when features are computed differently, so that caches are rebuilt.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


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
        batch: int = CROP.batch,
        for_one_core: Callable[[], AbstractContextManager["Models"]] | None = None,
    ) -> None:
        """`embedders` includes "clip" and "resnet", and they get `batch` crops in one call.

        `for_one_core` lends the same models on engines whose every run keeps to one core.
        """
        self.texts = texts
        self.detector = detector
        self.embedders = embedders
        self.identity = identity
        self.threads = threads
        self.batch = batch
        self._for_one_core = for_one_core
        widths = {name: embedder.width for name, embedder in embedders.items()}
        self.feature_type = feature_type(widths, detector.width, detector.state_width)

    def detector_for(self, whole_frame: bool) -> Detector:
        return WholeFrameDetector() if whole_frame else self.detector

    def decoding(self, whole_frame: bool) -> tuple[int | None, int]:
        """Return the least side at which to decode a folder's pictures, and on how many threads.

        Beside a detector, decoding them small or on every core would save little.
        """
        return (self.embedders["clip"].pixels.size, self.threads) if whole_frame else (None, 1)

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

    def embed(
        self,
        features: Array,
        places: Sequence[tuple[Image.Image, Array]],
        needs_more: Callable[[Array], Array] | None = None,
    ) -> Array:
        """Return `features` with the embedders' vectors, given each row's picture and box.

        `needs_more` is given rows that have only CLIP's, and says which of them get the others.
        """
        features = features.copy()
        side = self.embedders["clip"].pixels.size

        def cut(place: tuple[tuple[Image.Image, Array], bool]) -> list[Image.Image]:
            (picture, box), has_box = place
            return around_box(picture, box, side) if has_box else along_frame(picture, side)

        for start in range(0, len(places), self.batch):
            rows = features[start : start + self.batch]
            own = zip(places[start : start + self.batch], rows["has_box"], strict=True)
            groups = map_together(cut, list(own), self.threads)
            self._embed_groups(rows, groups, needs_more)
        features["is_embedded"] = True
        return features

    def extract(self, detector: Detector, found: Sequence[tuple[Image.Image, Proposals]]) -> Array:
        """Return a row of all features for each box that `detector` found in each picture."""
        cheap = concatenate([self.glance(detector, *pair) for pair in found])
        return self.embed(cheap, [(picture, box) for picture, each in found for box in each.boxes])

    def on_each_core(
        self, work: Callable[["Models", _Item], _Result], items: Iterable[_Item]
    ) -> Generator[_Result, None, None]:
        """Yield `work(models, item)` for each item, in order.

        Cores that each take an item are quicker than cores that share one, given enough items.
        """
        waiting = iter(items)
        first = list(islice(waiting, self.threads + 1 if self.threads > 1 else 0))
        if len(first) <= self.threads:
            yield from map(partial(work, self), chain(first, waiting))
            return
        waiting = chain(iter(first), waiting)
        del first
        with self._for_one_core() if self._for_one_core else nullcontext(self) as own:
            yield from map_ahead(partial(work, own), waiting, self.threads)

    def _embed_groups(
        self,
        rows: Array,
        groups: list[list[Image.Image]],
        needs_more: Callable[[Array], Array] | None,
    ) -> None:
        """Fill in each row's vectors, as a mean over its group of squares."""
        pixels = cache(partial(to_pixels, list(chain(*groups)), threads=self.threads))
        owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        clip = self.embedders["clip"].embed(pixels(self.embedders["clip"].pixels))
        shares = np.equal.outer(np.arange(len(groups)), owners) * self._weights(clip, len(groups))
        rows["clip"] = unit(shares @ clip)
        is_needed = needs_more(rows)[owners] if needs_more else np.ones(len(owners), bool)
        for name, embedder in self.embedders.items():
            if name != "clip" and is_needed.any():
                vectors = embedder.embed(
                    pixels(embedder.pixels)[slice(None) if is_needed.all() else is_needed]
                )
                rows[name] = unit(shares[:, is_needed] @ vectors)

    def _weights(self, clip: Array, groups: int) -> Array:
        """Return a weight for each square of a frame, in favour of those with a nameable object."""
        if len(clip) == groups:
            return np.ones(groups, np.float32)
        logits = CLIP_SCALE * clip @ self.texts.clip_vocabulary.T
        peaks = logits[:, self.texts.kinds == "object"].max(axis=1) - logits.mean(axis=1)
        return np.asarray(np.exp(peaks))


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

    limits: list[threadpool_limits] = []

    @contextmanager
    def for_one_core(single: Engines) -> Iterator[Models]:
        twin, own = detector.on(single), {name: GraphEmbedder(single, name) for name in embedders}
        # NumPy's other threads would only wait for cores that are all busy.
        limits.append(threadpool_limits(1, "blas"))
        try:
            yield Models(texts, twin, own, identity)
        finally:
            limits.pop().restore_original_limits()  # The newest first, as jobs may overlap.
            for graph in (twin.graph, *own.values()):
                graph.cancel()

    single = engines.on_one_thread()
    batch = engines.device.crops_at_once
    try:
        twins = partial(for_one_core, single) if single else None
        yield Models(texts, detector, embedders, identity, engines.threads, batch, twins)
    finally:
        for graph in (detector.graph, *embedders.values()):
            graph.release()
