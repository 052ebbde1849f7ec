"""Compare words and sentences by meaning, with the bundle's sentence encoder."""

from collections.abc import Sequence

import numpy as np

from robot_tral.arrays import Array
from robot_tral.engines.loader import Engines


class Meanings:
    """It starts with the embeddings that were computed at export, and keeps each new one."""

    def __init__(self, engines: Engines) -> None:
        self._tower = engines.text_tower("sentences")
        self._embeddings = engines.bundle.vocabulary("sentences")

    def embed(self, texts: Sequence[str]) -> Array:
        """Return unit embeddings of shape (texts, width)."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._embeddings]:
            self._embeddings.update(zip(new, self._tower.embed(new), strict=True))
        return np.stack([self._embeddings[text] for text in texts])

    def cosines(self, texts: Sequence[str], others: Sequence[str]) -> Array:
        """Return each of `texts`' cosine with each of `others`, as (texts, others)."""
        if not texts or not others:
            return np.zeros((len(texts), len(others)))
        both = self.embed([*texts, *others])
        return np.asarray(both[: len(texts)] @ both[len(texts) :].T)

    def closest(self, texts: Sequence[str], others: Sequence[str]) -> float:
        """Return the greatest cosine between one of `texts` and one of `others`, or else 0."""
        return float(self.cosines(texts, others).max(initial=0))
