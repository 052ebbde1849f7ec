"""The person's own words for colours and shapes."""

from collections.abc import Sequence

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.perception.appearance import colour_points, shape_points
from robot_tral.records import FEATURE_KINDS, Example, Kind
from robot_tral.tasks.names import name_key, words

# A word is used only if it is this much nearer than any other.
_MARGIN = 0.25
_RELATED_COSINE = 0.6


def feature_points(kind: Kind, features: Array, boxes: Sequence[Box]) -> Array:
    if kind == "colour":
        return colour_points(features)
    return shape_points(np.array(boxes, float).reshape(-1, 4))


class Lexicon:
    def __init__(self, examples: Sequence[Example], features: Array) -> None:
        self._words: dict[Kind, tuple[Array, Array, Array]] = {}
        self._kinds: dict[str, tuple[Kind, str]] = {}
        for kind in FEATURE_KINDS:
            if rows := [row for row, example in enumerate(examples) if example.kind == kind]:
                own = [examples[row] for row in rows]
                names = [example.name or "" for example in own]
                names = [self._kinds.setdefault(name_key(n), (kind, n))[1] for n in names]
                points = feature_points(kind, features[rows], [example.box for example in own])
                self._words[kind] = np.array(names), points, features["box"][rows]

    def words_for(
        self, kind: Kind, features: Array, boxes: Sequence[Box], reach: float = 0.9
    ) -> list[str | None]:
        """None where no word fits, or where two do."""
        if kind not in self._words or not len(boxes):
            return [None] * len(boxes)
        names, points, looks = self._words[kind]
        distances = np.linalg.norm(feature_points(kind, features, boxes)[:, None] - points, axis=2)
        if kind == "shape":  # A square box is not "round" just because a ball's is.
            distances[features["box"] @ looks.T < _RELATED_COSINE] = np.inf
        nearest, least = names[distances.argmin(axis=1)], distances.min(axis=1)
        rival = np.where(names != nearest[:, None], distances, np.inf).min(axis=1)
        is_clear = (least < reach) & (least + _MARGIN < rival)
        return [str(name) if clear else None for name, clear in zip(nearest, is_clear, strict=True)]

    def split(self, phrase: str) -> tuple[dict[Kind, str], str]:
        """From "tall red mug", the known words that lead it, and "mug"."""
        parts, found = phrase.split(), dict[Kind, str]()
        while True:
            spans = ((n, name_key(" ".join(parts[:n]))) for n in range(len(parts) - 1, 0, -1))
            length, key = next((span for span in spans if span[1] in self._kinds), (0, ""))
            if not length or not words(" ".join(parts[length:])):
                return found, " ".join(parts)
            kind, word = self._kinds[key]
            found[kind], parts = word, parts[length:]
