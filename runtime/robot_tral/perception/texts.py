"""Text embeddings. The vocabulary's come with the bundle, and a task's are cached on disk."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from robot_tral.arrays import Array
from robot_tral.engines.loader import Engines
from robot_tral.tasks.descriptions import descriptions
from robot_tral.tasks.scope import kind_of
from robot_tral.tasks.vocabulary import vocabulary

CLIP_SCALE = 100  # CLIP's own, from a cosine to a logit.
Fetch: TypeAlias = Callable[[str, Sequence[str], Callable[[list[str]], Sequence[bytes]]], bytes]
"""A cache: given a namespace, keys, and a function for the missing ones, it joins their values."""


class Texts:
    def __init__(self, clip: Mapping[str, Array], embed: Callable[[str, list[str]], Array]) -> None:
        """`clip` embeds the vocabulary's names. `embed(model, texts)` returns (texts, width)."""
        self._embed = embed
        # A bundle from another release may know other names.
        self.entries = [entry for name, entry in vocabulary().entries.items() if name in clip]
        self.kinds = np.array([entry.kind for entry in self.entries])
        self.clip_vocabulary = self.vocabulary_embeddings(clip)
        self._rows = {entry.name: row for row, entry in enumerate(self.entries)}

    @classmethod
    def from_bundle(cls, engines: Engines, fetch: Fetch) -> "Texts":
        one_at_a_time = threading.Lock()  # Every search needs a new name, and a tower is large.

        def embed(model: str, texts: list[str]) -> Array:
            def compute(missing: list[str]) -> list[bytes]:
                tower = engines.text_tower(model)  # Loaded only here, and freed at once.
                return [row.astype("<f4").tobytes() for row in tower.embed(missing)]

            with one_at_a_time:
                stored = fetch(f"text {engines.identity('text', model)}", texts, compute)
            return np.frombuffer(stored, "<f4").reshape(len(texts), -1)

        return cls(engines.bundle.vocabulary("clip"), embed)

    def vocabulary_embeddings(self, by_name: Mapping[str, Array]) -> Array:
        """Return one model's embeddings of the vocabulary, as (entries, width)."""
        return np.stack([by_name[entry.name] for entry in self.entries])

    def row_of(self, name: str) -> int | None:
        """Return the index in `entries` of a name or its synonym, or None if it is unknown."""
        entry = vocabulary().look_up(name)
        return self._rows.get(entry.name) if entry else None

    def descriptions(self, names: Sequence[str]) -> Array:
        """Return CLIP's embeddings of each name's sentences, as (names, descriptions, width)."""
        return self.embed("clip", [descriptions(name) for name in names])

    def embed(self, model: str, groups: list[list[str]]) -> Array:
        """Return the embeddings of equally long groups of texts, as (groups, texts, width)."""
        rows = self._embed(model, [text for group in groups for text in group])
        return rows.reshape(len(groups), len(groups[0]), -1)


class TaskTexts:
    """A task's objects, and the everyday names that stand for everything else."""

    def __init__(self, texts: Texts, objects: tuple[str, ...]) -> None:
        self.all = texts
        self.descriptions = texts.descriptions(objects)
        # Neither "cup" nor "teacup" is evidence against a mug or a cup.
        related = vocabulary().related_to(objects)
        self.is_other = np.array([entry.name not in related for entry in texts.entries])
        """(entries,): whether each everyday name is unrelated to the task."""
        self.is_unfamiliar = np.array([texts.row_of(name) is None for name in objects])
        """(objects,): whether each name is outside the vocabulary."""
        self.is_nameless = np.array([kind_of(name) is None for name in objects])
        """(objects,): whether it does not even mention an everyday kind, as "part 7" does not."""
