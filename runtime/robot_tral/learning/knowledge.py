"""Derive a head and a lexicon from the memory."""

import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import groupby

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.imaging import read_picture
from robot_tral.learning.heads import Head, HeadMaker
from robot_tral.learning.lexicon import Lexicon
from robot_tral.memory.cache import Cache, seen_key
from robot_tral.memory.store import Store
from robot_tral.perception.models import ImageModels
from robot_tral.perception.texts import TaskTexts, Texts
from robot_tral.progress import Progress
from robot_tral.records import Example, Task
from robot_tral.tasks.names import task_key

_MOST_SEEN = 4096
_EMBEDDED_AT_ONCE = 8


class Knowledge:
    """Any thread may use it. Each head belongs to the one that asked for it."""

    def __init__(
        self, store: Store, cache: Cache, texts: Texts, models: ImageModels, progress: Progress
    ) -> None:
        self.store, self.cache, self.texts, self.models = store, cache, texts, models
        self._progress = progress
        self._space = f"features {models.identity}"
        self._rows: dict[str, bytes] = {}
        self._embedding = threading.Lock()
        self._task_texts = lru_cache(maxsize=4)(partial(TaskTexts, texts))

    def seen(self, task: Task, new: Array | None = None) -> Array:
        """A bounded sample of embeddings, the newest first. No picture is kept for them."""
        tasks = (task.text, "", *(other.text for other in self.store.tasks()))
        stored = (self.cache.get(self._space, seen_key(task_key(text))) for text in tasks)
        seen = np.frombuffer(next(filter(None, stored), b""), self.models.feature_type)
        if new is None:
            return seen
        sample = new[np.random.default_rng(0).permutation(len(new))[:_MOST_SEEN]]
        rows = dict.fromkeys(row.tobytes() for part in (sample, seen) for row in part)
        return np.frombuffer(b"".join(list(rows)[:_MOST_SEEN]), self.models.feature_type)

    def remember_seen(self, task: Task, seen: Array) -> None:
        self.cache.put(self._space, {seen_key(task_key(task.text)): seen.tobytes()})

    def head(self, task: Task, make_head: HeadMaker, seen: Array | None = None) -> Head:
        head = make_head(
            task, self._task_texts(task.objects), self.seen(task) if seen is None else seen
        )
        self.refit(head)
        return head

    def refit(self, head: Head) -> None:
        examples = [example for example in self.store.examples() if head.labeller.applies(example)]
        head.fit(examples, self.features(examples))

    def lexicon(self) -> Lexicon:
        examples = [example for example in self.store.examples() if example.kind != "object"]
        return Lexicon(examples, self.features(examples))

    def remember_features(self, example: Example, features: Array) -> None:
        """Called before the answer is saved, so that another process never has to compute them."""
        self.cache.put(self._space, {example.id: features.tobytes()})

    def features(self, examples: Sequence[Example]) -> Array:
        with self._embedding:
            missing = []
            for example in (example for example in examples if example.id not in self._rows):
                if stored := self.cache.get(self._space, example.id):
                    self._rows[example.id] = stored
                else:
                    missing.append(example)
            # In parts, so that an interrupted rebuild keeps its progress.
            missing.sort(key=lambda example: example.picture)
            for start in range(0, len(missing), _EMBEDDED_AT_ONCE):
                rows = self._embed_again(missing[start : start + _EMBEDDED_AT_ONCE])
                self.cache.put(self._space, rows)
                self._rows |= rows
                self._progress.step("Embedding saved answers", start + len(rows), len(missing))
            content = b"".join(self._rows[example.id] for example in examples)
        return np.frombuffer(content, self.models.feature_type)

    def _embed_again(self, examples: Sequence[Example]) -> dict[str, bytes]:
        rows: dict[str, bytes] = {}
        for picture, group in groupby(examples, lambda e: None if e.whole_frame else e.picture):
            own = list(group)
            if picture is None:
                features = self.models.embed_whole([self._frame(example) for example in own])
            else:
                features = self.models.embed_again(self._frame(own[0]), [e.box for e in own])
            rows |= {example.id: row.tobytes() for example, row in zip(own, features, strict=True)}
        return rows

    def _frame(self, example: Example) -> Image.Image:
        return read_picture(self.store.jpeg(example))
