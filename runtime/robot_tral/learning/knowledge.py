"""Derive a head from the memory."""

from collections.abc import Sequence

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.heads import Head, HeadMaker
from robot_tral.memory.cache import Cache
from robot_tral.memory.records import Example, Task
from robot_tral.memory.store import Store
from robot_tral.perception.models import ImageModels
from robot_tral.perception.texts import TaskTexts, Texts
from robot_tral.progress import Progress
from robot_tral.sources.pictures import read_picture

_MOST_SEEN = 4096
_SEEN_KEY = "seen"


class Knowledge:
    def __init__(
        self, store: Store, cache: Cache, texts: Texts, models: ImageModels, progress: Progress
    ) -> None:
        self.store = store
        self.texts = texts
        self.models = models
        self._cache = cache
        self._progress = progress
        self._space = f"features {models.identity}"
        self._rows: dict[str, bytes] = {}

    def head(self, task: Task, make_head: HeadMaker, newly_seen: Array | None = None) -> Head:
        head = make_head(task, TaskTexts(self.texts, task.objects), self._seen(newly_seen))
        self.refit(head)
        return head

    def refit(self, head: Head) -> None:
        examples = [example for example in self.store.examples() if head.labeller.applies(example)]
        head.fit(examples, self._features(examples))

    def save(
        self, example: Example, features: Array, run: str, jpeg: bytes, asked_at: float
    ) -> None:
        self.store.save(example, run, jpeg, asked_at)
        self._cache.put(self._space, {example.id: features.tobytes()})

    def remove(self, example: Example) -> None:
        self.store.remove(example)
        self._cache.drop(example.id)

    def remember_seen(self, features: Array) -> None:
        self._cache.put(self._space, {_SEEN_KEY: self._seen(features).tobytes()})

    def _seen(self, new: Array | None) -> Array:
        """A bounded sample of embeddings, the newest first. No picture is kept for them."""
        stored = self._cache.get(self._space, _SEEN_KEY) or b""
        seen = np.frombuffer(stored, self.models.feature_type)
        if new is None:
            return seen
        sample = new[np.random.default_rng(0).permutation(len(new))[:_MOST_SEEN]]
        rows = dict.fromkeys(row.tobytes() for part in (sample, seen) for row in part)
        return np.frombuffer(b"".join(list(rows)[:_MOST_SEEN]), self.models.feature_type)

    def _features(self, examples: Sequence[Example]) -> Array:
        by_id = {example.id: example for example in examples}

        def compute(missing: list[str]) -> list[bytes]:
            rows = []
            for done, key in enumerate(missing, 1):
                rows.append(self._embed_again(by_id[key]).tobytes())
                self._progress.step("Embedding saved answers again", done, len(missing))
            return rows

        if new := [key for key in by_id if key not in self._rows]:
            stored = np.frombuffer(
                self._cache.fetch(self._space, new, compute), self.models.feature_type
            )
            self._rows.update(zip(new, (row.tobytes() for row in stored), strict=True))
        return np.frombuffer(b"".join(self._rows[key] for key in by_id), self.models.feature_type)

    def _embed_again(self, example: Example) -> Array:
        picture = read_picture(self.store.jpeg(example))
        if example.whole_frame:
            return self.models.embed_whole(picture)
        return self.models.embed_again(picture, example.box)
