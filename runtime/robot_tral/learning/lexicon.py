"""The person's own words for colours and shapes, by the nearest example."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.perception.appearance import appearance
from robot_tral.perception.reid import reid_margin
from robot_tral.records import FEATURE_KINDS, Example, Kind
from robot_tral.tasks.names import name_key, words


@dataclass(frozen=True)
class LexiconSettings:
    """Chosen by judgement. Distances are between the coordinates that `appearance` gives."""

    reach: float = 0.9  # The farthest that a word carries from its example.
    margin: float = 0.25  # How much nearer a word must be than any other.
    related_cosine: float = 0.6  # Between detector embeddings, for a shape word to carry over.


LEXICON = LexiconSettings()


class Lexicon:
    def __init__(self, examples: Sequence[Example], features: Array) -> None:
        self._words: dict[Kind, tuple[Array, Array, Array]] = {}
        self._kinds: dict[str, tuple[Kind, str]] = {}
        for kind in FEATURE_KINDS:
            if rows := [row for row, example in enumerate(examples) if example.kind == kind]:
                names = [examples[row].name or "" for row in rows]
                names = [self._kinds.setdefault(name_key(n), (kind, n))[1] for n in names]
                points = appearance(kind, features[rows], [examples[row].box for row in rows])
                self._words[kind] = np.array(names), points, features[rows]

    def words_for(
        self, kind: Kind, features: Array, boxes: Sequence[Box], reach: float = LEXICON.reach
    ) -> list[str | None]:
        """Return each object's word, or None where no word fits or two do."""
        if kind not in self._words or not len(boxes):
            return [None] * len(boxes)
        names, points, taught = self._words[kind]
        distances = np.linalg.norm(appearance(kind, features, boxes)[:, None] - points, axis=2)
        if kind == "shape":  # A square box is not "round" just because a ball's is.
            cosines = features["detector"] @ taught["detector"].T
            distances[cosines < LEXICON.related_cosine] = np.inf
        else:  # A night camera's picture has no colours.
            distances[~features["colours"].any(axis=1)] = np.inf
        nearest = names[distances.argmin(axis=1)]
        least = distances.min(axis=1)
        rival = np.where(names != nearest[:, None], distances, np.inf).min(axis=1)
        is_clear = (least < reach) & (least + LEXICON.margin < rival)
        return [str(name) if clear else None for name, clear in zip(nearest, is_clear, strict=True)]

    def has_word_for(self, kind: Kind, views: Array) -> bool:
        """Return whether a word was given for the very object that these rows of features show."""
        return kind in self._words and bool((reid_margin(views, self._words[kind][2]) > 0).any())

    def split(self, phrase: str) -> tuple[dict[Kind, str], str]:
        """Split "tall red mug" into the taught words that lead it, by kind, and "mug"."""
        parts = phrase.split()
        found: dict[Kind, str] = {}
        while True:
            spans = ((n, name_key(" ".join(parts[:n]))) for n in range(len(parts) - 1, 0, -1))
            length, key = next((span for span in spans if span[1] in self._kinds), (0, ""))
            if not length or not words(" ".join(parts[length:])):
                return found, " ".join(parts)
            kind, word = self._kinds[key]
            found[kind] = word
            parts = parts[length:]
