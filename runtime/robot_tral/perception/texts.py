"""Text embeddings. The vocabulary's come with the bundle, and a task's are cached on disk."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.engines.loader import Engines
from robot_tral.engines.manifest import ModelName
from robot_tral.memory.cache import Cache
from robot_tral.tasks.descriptions import descriptions, detector_queries
from robot_tral.tasks.vocabulary import vocabulary


class Texts:
    def __init__(self, engines: Engines, cache: Cache) -> None:
        self._engines, bundle = engines, engines.bundle
        self._cache = cache
        clip, detector = bundle.vocabulary("clip"), bundle.vocabulary("detector")
        # A bundle from another release may know other names.
        self.entries = [
            entry
            for name, entry in vocabulary().entries.items()
            if name in clip and name in detector
        ]
        self.clip_vocabulary = np.stack([clip[entry.name] for entry in self.entries])
        self.detector_vocabulary = np.stack([detector[entry.name] for entry in self.entries])
        self.kinds = np.array([entry.kind for entry in self.entries])
        self._rows = {entry.name: row for row, entry in enumerate(self.entries)}

    def row_of(self, name: str) -> int | None:
        entry = vocabulary().look_up(name)
        return self._rows.get(entry.name) if entry else None

    def descriptions(self, names: Sequence[str]) -> Array:
        """CLIP's embeddings, with the shape (name, description, width)."""
        return self._embed("clip", [descriptions(name) for name in names])

    def queries(self, names: Sequence[str]) -> Array:
        """The detector's embedding of each name."""
        groups = [detector_queries(name) for name in names]
        return unit(self._embed("detector", groups).mean(axis=1))

    def _embed(self, model: ModelName, groups: list[list[str]]) -> Array:
        def compute(missing: list[str]) -> list[bytes]:
            tower = self._engines.text_tower(model)  # Loaded only here, and let go at once.
            return [row.astype("<f4").tobytes() for row in tower.embed(missing)]

        texts = [text for group in groups for text in group]
        space = f"text {self._engines.identity('text', model)}"
        stored = self._cache.fetch(space, texts, compute)
        return np.frombuffer(stored, "<f4").reshape(len(groups), len(groups[0]), -1)


class TaskTexts:
    """A task's objects, and the everyday names that stand for everything else."""

    def __init__(self, texts: Texts, objects: tuple[str, ...]) -> None:
        self.all = texts
        self.objects = objects
        self.descriptions = texts.descriptions(objects)
        # Neither "cup" nor "teacup" is evidence against a mug or a cup.
        related = vocabulary().related_to(objects)
        self.is_other = np.array([entry.name not in related for entry in texts.entries])

    @cached_property
    def is_unfamiliar(self) -> Array:
        """For each object, whether its name is outside the vocabulary."""
        return np.array([self.all.row_of(name) is None for name in self.objects])

    @cached_property
    def queries(self) -> Array:
        return self.all.queries(self.objects)
