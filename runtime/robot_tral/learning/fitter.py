"""Read the answers and their features from the memory, and fit classifiers to them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from itertools import groupby

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.imaging import read_picture
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.lexicon import Lexicon
from robot_tral.memory.cache import Cache, seen_key
from robot_tral.memory.store import ForgottenError, Store
from robot_tral.parallel import batches
from robot_tral.perception.attention import ATTENTION, Attention
from robot_tral.perception.crops import CROP
from robot_tral.perception.detector import Prompts
from robot_tral.perception.features import concatenate
from robot_tral.perception.main_object import main_object
from robot_tral.perception.models import Models
from robot_tral.perception.pipeline import Pipeline
from robot_tral.progress import Progress
from robot_tral.records import Example, Task
from robot_tral.sources.frame import Frame
from robot_tral.tasks.names import task_key

_MAX_SEEN = 4096  # Unlabelled objects kept for each task: 29 MB, and ample for a mean.
_FRAMES_LOOKED_AT_AGAIN = 8  # For a sample that was lost. By judgement: it takes a few seconds.


class Fitter:
    """Any thread may use it. It embeds the pictures of answers whose features are not cached."""

    def __init__(
        self,
        store: Store,
        cache: Cache,
        models: Models,
        progress: Progress,
        *,
        in_grey: bool = False,
    ) -> None:
        """With `in_grey`, it sees the answers' pictures as a camera without colour would have."""
        self.store = store
        self.cache = cache
        self.models = models
        self.progress = progress
        self._in_grey = in_grey
        tone = "grey " if in_grey else ""
        self._space = f"{tone}features {models.identity.engine}"
        self._boxed_space = f"{tone}main objects {models.identity.engine}"
        # What was seen cannot be embedded again, and only its statistics matter.
        self._seen_space = f"{tone}seen {models.identity.weights}"
        self._rows: dict[tuple[str, str], bytes] = {}
        self._long_job = threading.Lock()  # A second one would only repeat the first.

    def fit(self, task: Task, head: type[Classifier], seen: Array) -> Classifier:
        return self.refit(self.untaught(task, head, seen))

    def untaught(self, task: Task, head: type[Classifier], seen: Array) -> Classifier:
        return head.untaught(self.models, task, seen, self.store.scopes())

    def is_current(self, classifier: Classifier, task: Task) -> bool:
        """Return whether `classifier` is for `task` and the scopes as they are stored now."""
        return classifier.task == task and classifier.labeller.scopes == self.store.scopes()

    def refit(self, classifier: Classifier, *, quickly: bool = False) -> Classifier:
        """Return `classifier` fitted to the answers as they are stored now.

        With `quickly`, it embeds one batch of pictures at most, and leaves the rest out for now.
        """
        if (examples := self._counting_for(classifier)) == classifier.examples:
            return classifier
        return classifier.refit(
            *self._with_features(examples, classifier.task.whole_frame, quickly)
        )

    def answers_for(self, classifier: Classifier) -> tuple[list[Example], Array]:
        """Return the stored answers that count for `classifier`, and a row of features for each.

        It may load a second set of engines, which a refit beside a camera has no room for.
        """
        examples = self._counting_for(classifier)
        whole_frame = classifier.task.whole_frame
        return self._with_features(examples, whole_frame, quickly=False, on_each_core=True)

    def lexicon(self) -> Lexicon:
        words = [example for example in self.store.examples() if example.kind != "object"]
        return Lexicon(*self._with_features(words, whole_frame=True, quickly=False))

    def seen(self, task: Task, new: Array | None = None) -> Array:
        """Return the features of a bounded sample of unlabelled objects, with `new` ones first.

        A task that has seen nothing borrows the sample of the last one that has, in the same mode.
        """
        tasks = (task, *self.store.tasks())
        space = f"{self._seen_space} {task.whole_frame}"
        stored = (self.cache.get(space, seen_key(task_key(each.text))) for each in tasks)
        seen = np.frombuffer(next(filter(None, stored), b""), self.models.feature_type)
        if new is None and not len(seen) and not task.whole_frame:
            return self._seen_in_answers(task)
        if new is None:
            return seen
        sample = new[np.random.default_rng(0).permutation(len(new))[:_MAX_SEEN]]
        rows = dict.fromkeys(row.tobytes() for part in (sample, seen) for row in part)
        return np.frombuffer(b"".join(list(rows)[:_MAX_SEEN]), self.models.feature_type)

    def save_seen(self, task: Task, seen: Array) -> None:
        space = f"{self._seen_space} {task.whole_frame}"
        self.cache.put(space, {seen_key(task_key(task.text)): seen.tobytes()})

    def save_features(self, example: Example, features: Array) -> None:
        """Cache an answer's features before it is saved, so that no process has to compute them."""
        is_boxed = example.whole_frame and features["has_box"][0]
        space = self._boxed_space if is_boxed else self._space
        self.cache.put(space, {example.id: features.tobytes()})

    def _counting_for(self, classifier: Classifier) -> list[Example]:
        return list(filter(classifier.labeller.applies, self.store.examples()))

    def _read(self, jpeg: bytes) -> Image.Image:
        picture = read_picture(jpeg)
        return picture.convert("L").convert("RGB") if self._in_grey else picture

    def _seen_in_answers(self, task: Task) -> Array:
        """Return and save the boxes in a few answers' frames, as after importing a lesson file."""
        models = self.models
        framed = {e.picture: e for e in self.store.examples() if not e.whole_frame}
        chosen = [framed[key] for key in sorted(framed)[:_FRAMES_LOOKED_AT_AGAIN]]
        attention = Attention(Prompts(task.objects), explored=ATTENTION.explored_live)
        rows = [np.zeros(0, models.feature_type)]
        for done, (_, jpeg) in enumerate(self.store.with_jpegs(chosen), 1):
            frame = Frame("", self._read(jpeg))
            rows += [
                d.features for d in Pipeline(models, models.detector).process(frame, attention)
            ]
            self.progress.step("Looking at saved frames", done, len(chosen))
        if len(seen := concatenate(rows)):
            self.save_seen(task, seen)
        return seen

    def _with_features(
        self, examples: list[Example], whole_frame: bool, quickly: bool, on_each_core: bool = False
    ) -> tuple[list[Example], Array]:
        """Return those of `examples` that have features, and a row of features for each.

        Unless it is for a `whole_frame` task, a whole picture stands for its main object.
        """

        def key(example: Example) -> tuple[str, str]:
            is_boxed = example.whole_frame and not whole_frame
            return self._boxed_space if is_boxed else self._space, example.id

        def lacks_features(example: Example) -> bool:
            if key(example) not in self._rows and (stored := self.cache.get(*key(example))):
                self._rows[key(example)] = stored
            return key(example) not in self._rows

        def embed(models: Models, batch: list[Example]) -> dict[tuple[str, str], bytes]:
            left = list(filter(lacks_features, batch))  # Another thread may have done some.
            return {key(example): row for example, row in self._embed(models, left, whole_frame)}

        missing = sorted(filter(lacks_features, examples), key=lambda each: each.picture)
        missing = missing[: CROP.batch] if quickly else missing
        # Batch by batch, so that an interrupted rebuild keeps its progress.
        waiting = batches(missing, CROP.batch)
        embedded = (
            self.models.on_each_core(embed, waiting)
            if on_each_core
            else (embed(self.models, batch) for batch in waiting)
        )
        label = f"Embedding saved answers{' as whole pictures' * whole_frame}"
        with self._long_job if len(missing) > CROP.batch else nullcontext(), closing(embedded):
            for done, rows in enumerate(embedded, 1):
                for space in {space for space, _ in rows}:
                    self.cache.put(space, {k[1]: row for k, row in rows.items() if k[0] == space})
                self._rows |= rows
                count = min(done * CROP.batch, len(missing))
                self.progress.step(label, count, len(missing))
        ready = [example for example in examples if key(example) in self._rows]
        content = b"".join(self._rows[key(example)] for example in ready)
        return ready, np.frombuffer(content, self.models.feature_type)

    def _embed(
        self, models: Models, examples: Sequence[Example], whole_frame: bool
    ) -> Iterator[tuple[Example, bytes]]:
        """Yield each example with its features, but for any that was forgotten meanwhile."""
        for is_whole, alike in groupby(examples, lambda example: example.whole_frame):
            detector = models.detector_for(is_whole and whole_frame)
            found = []
            kept = []
            for _, group in groupby(alike, lambda example: example.picture):
                own = list(group)
                with suppress(ForgottenError):
                    picture = self._read(self.store.jpeg(own[0]))
                    everything = Box(0, 0, *picture.size)
                    if is_whole and not whole_frame:
                        for box in (None if e.box == everything else e.box for e in own):
                            found.append(main_object(detector, picture, box)[:2])
                    else:
                        boxes = np.array([everything if is_whole else e.box for e in own], float)
                        found.append((picture, detector.describe(picture, boxes)))
                    kept += own
            features = models.extract(detector, found) if found else ()
            yield from zip(kept, (row.tobytes() for row in features), strict=True)
