"""Embed sentences with a text tower."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.engines.engine import Engine

_BATCH = 64  # Texts in one run, which bounds the memory used. Chosen by judgement.


class TextTower:
    def __init__(self, engine: Engine, tokenizer: Path) -> None:
        from tokenizers import Tokenizer  # Imported late, since cached texts need no tokenizer.

        self._engine = engine
        self._tokenizer = Tokenizer.from_file(str(tokenizer))

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._tokenizer.encode(text).ids for text in texts]

    def embed(self, texts: Sequence[str]) -> Array:
        """Return unit embeddings of shape (text, width)."""
        tokens = self.tokenize(texts)
        # Padding changes no result, so texts of like length go together to need less of it.
        order = np.argsort([len(ids) for ids in tokens], kind="stable")
        batches = [
            self._run([tokens[index] for index in order[start : start + _BATCH]])
            for start in range(0, len(order), _BATCH)
        ]
        return np.asarray(np.concatenate(batches)[np.argsort(order)])

    def embed_groups(self, groups: Sequence[Sequence[str]]) -> Array:
        """Return each group's mean embedding at unit length, with shape (group, width)."""
        embeddings = self.embed([text for group in groups for text in group])
        starts = np.cumsum([0, *(len(group) for group in groups[:-1])])
        return unit(np.add.reduceat(embeddings, starts))

    def _run(self, batch: list[list[int]]) -> Array:
        tokens = np.zeros((len(batch), max(map(len, batch))), np.int32)
        for row, ids in zip(tokens, batch, strict=True):
            row[: len(ids)] = ids
        ends = np.array([len(ids) - 1 for ids in batch], np.int32)
        return self._engine.run(tokens=tokens, ends=ends)[0]
