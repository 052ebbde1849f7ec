"""Read the answers and their features from the memory, and fit classifiers to them."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np

from robot_tral.arrays import Array
from robot_tral.imaging import read_picture
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.lexicon import Lexicon
from robot_tral.memory.cache import Cache, seen_key
from robot_tral.memory.store import ForgottenError, Store
from robot_tral.perception.models import CROP, Models
from robot_tral.progress import Progress
from robot_tral.records import Example, Task
from robot_tral.tasks.names import task_key

_MAX_SEEN = 4096  # Unlabelled objects kept for each task: 26 MB, and ample for a mean.


class Fitter:
    """Any thread may use it. It embeds the pictures of answers whose features are not cached."""

    def __init__(self, store: Store, cache: Cache, models: Models, progress: Progress) -> None:
        self.store = store
        self.cache = cache
        self.models = models
        self.progress = progress
        self._space = f"features {models.identity.engine}"
        # What was seen cannot be embedded again, and only its statistics matter.
        self._seen_space = f"seen {models.identity.weights}"
        self._rows: dict[str, bytes] = {}
        self._embedding = threading.Lock()

    def fit(self, task: Task, head: type[Classifier], seen: Array) -> Classifier:
        return self.refit(head.untaught(self.models, task, seen))

    def refit(self, classifier: Classifier, *, quickly: bool = False) -> Classifier:
        """Return `classifier` fitted to the answers as they are stored now.

        With `quickly`, it embeds one batch of pictures at most, and leaves the rest out for now.
        """
        examples = list(filter(classifier.labeller.applies, self.store.examples()))
        if examples == classifier.examples:
            return classifier
        return classifier.refit(*self._with_features(examples, quickly))

    def lexicon(self) -> Lexicon:
        words = [example for example in self.store.examples() if example.kind != "object"]
        return Lexicon(*self._with_features(words, quickly=False))

    def seen(self, task: Task, new: Array | None = None) -> Array:
        """Return the features of a bounded sample of unlabelled objects, with `new` ones first.

        A task that has seen nothing borrows the sample of the last one that has.
        """
        tasks = (task, *self.store.tasks())
        stored = (self.cache.get(self._seen_space, seen_key(task_key(each.text))) for each in tasks)
        seen = np.frombuffer(next(filter(None, stored), b""), self.models.feature_type)
        if new is None:
            return seen
        sample = new[np.random.default_rng(0).permutation(len(new))[:_MAX_SEEN]]
        rows = dict.fromkeys(row.tobytes() for part in (sample, seen) for row in part)
        return np.frombuffer(b"".join(list(rows)[:_MAX_SEEN]), self.models.feature_type)

    def save_seen(self, task: Task, seen: Array) -> None:
        self.cache.put(self._seen_space, {seen_key(task_key(task.text)): seen.tobytes()})

    def save_features(self, example: Example, features: Array) -> None:
        """Cache an answer's features before it is saved, so that no process has to compute them."""
        self.cache.put(self._space, {example.id: features.tobytes()})

    def _with_features(self, examples: list[Example], quickly: bool) -> tuple[list[Example], Array]:
        """Return those of `examples` that have features, and a row of features for each."""
        missing = sorted(filter(self._lacks_features, examples), key=lambda each: each.picture)
        missing = missing[: CROP.batch] if quickly else missing
        for start in range(0, len(missing), CROP.batch):
            batch = missing[start : start + CROP.batch]
            # Batch by batch, so that an interrupted rebuild keeps its progress and blocks nobody.
            with self._embedding:
                rows = self._embed(list(filter(self._lacks_features, batch)))
                self.cache.put(self._space, rows)
                self._rows |= rows
            self.progress.step("Embedding saved answers", start + len(batch), len(missing))
        ready = [example for example in examples if example.id in self._rows]
        content = b"".join(self._rows[example.id] for example in ready)
        return ready, np.frombuffer(content, self.models.feature_type)

    def _lacks_features(self, example: Example) -> bool:
        if example.id not in self._rows and (stored := self.cache.get(self._space, example.id)):
            self._rows[example.id] = stored
        return example.id not in self._rows

    def _embed(self, examples: Sequence[Example]) -> dict[str, bytes]:
        """Return each example's features by its id, but for any that was forgotten meanwhile."""
        rows: dict[str, bytes] = {}
        for whole_frame, alike in groupby(examples, lambda example: example.whole_frame):
            detector = self.models.detector_for(whole_frame)
            found = []
            ids = []
            for _, group in groupby(alike, lambda example: example.picture):
                own = list(group)
                with suppress(ForgottenError):
                    picture = read_picture(self.store.jpeg(own[0]))
                    boxes = np.array([example.box for example in own], float)
                    found.append((picture, detector.describe(picture, boxes)))
                    ids += [example.id for example in own]
            features = self.models.extract(detector, found) if found else ()
            rows |= {key: row.tobytes() for key, row in zip(ids, features, strict=True)}
        return rows
