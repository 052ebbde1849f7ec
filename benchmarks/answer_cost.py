"""Time from an answer to the next question, and peak memory, with a large pool.

Usage: python benchmarks/answer_cost.py CANDIDATES [ANSWERS] [live]

The loop, the memory on disk and the loaded image models are real. The candidates are made up, by
mixing the demo's objects with vocabulary embeddings, since looking at so many would take hours.
With `live` they come as a stream, a question after every 100, which shows the store's bound.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from robot_tral.learning.knowledge import Knowledge
from robot_tral.perception.perceiver import Perceiver, Sighting

from robot_tral import Box, Progress, Task
from robot_tral.arrays import unit
from robot_tral.engines.loader import Engines
from robot_tral.imaging import to_jpeg
from robot_tral.learning.heads import HEADS
from robot_tral.learning.strategies import STRATEGIES
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from robot_tral.perception.models import ImageModels
from robot_tral.perception.texts import TaskTexts, Texts
from robot_tral.sources.demo import demo_pictures
from robot_tral.sources.frame import Frame, Source
from robot_tral.teaching import Manner, Method
from robot_tral.teaching.teaching import Teaching

TASK = Task("breakfast", ("cereal", "milk", "bowl", "spoon", "cup", "apple"))
OBJECTS_IN_A_FRAME = 10
TIMED_ANSWERS = 30


class MadeUpObjects:
    whole_frame = False

    def __init__(self, real, texts):
        self.real, self.texts, self.random, self.count = real, texts, np.random.default_rng(0), 0

    def see(self, *_):
        rows = self.real[self.random.integers(len(self.real), size=OBJECTS_IN_A_FRAME)]
        words = self.random.integers(len(self.texts.entries), size=len(rows))
        rows["clip"] += self.texts.clip_vocabulary[words]
        for field in ("clip", "resnet", "box"):
            rows[field] = unit(rows[field] + 0.03 * self.random.normal(size=rows[field].shape))
        self.count += len(rows)
        return [
            Sighting(self.count + i, Box(60 * i, 9, 60 * i + 50, 99), rows[[i]], True)
            for i in range(len(rows))
        ]


def main(candidates, answers=500, is_live=False):
    engines, picture = Engines(), next(demo_pictures())
    with tempfile.TemporaryDirectory() as folder:
        cache = Cache(Path(folder))
        texts = Texts(engines, cache)
        models = ImageModels(engines, texts.clip_vocabulary.shape[1])
        task_texts, nothing = TaskTexts(texts, TASK.objects), np.zeros(0, models.feature_type)
        seen = Perceiver(models, whole_frame=False).see(
            Frame("demo", picture), task_texts, nothing["box"]
        )
        eye = MadeUpObjects(np.concatenate([sighting.features for sighting in seen]), texts)
        frame = Frame("made up", picture, to_jpeg(picture))
        frames = (frame for _ in range(candidates // OBJECTS_IN_A_FRAME))
        source = Source(frames, is_live=is_live)
        knowledge = Knowledge(Store(Path(folder)), cache, texts, models, Progress())
        method = Method(STRATEGIES["default"], HEADS["default"], answers + TIMED_ANSWERS, 0)
        teaching = Teaching(knowledge, TASK, source, eye, method, Manner(), Progress())
        lines, moments = ["y", "y", "x", *(f"x {e.name}" for e in texts.entries[:20:10])], []
        for question in teaching:
            moments.append(time.perf_counter())
            for _ in range(9 * is_live):
                teaching._lookout.look_on()
            if is_live and question.number % 20 == 0:
                print(f"{eye.count} objects: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
            teaching.answer(lines[question.number % len(lines)])
    waits = 1000 * np.diff(moments[answers:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{candidates} candidates, {answers} answers: median {np.median(waits):.0f} ms, ", end="")
    print(f"longest {waits.max():.0f} ms, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    main(*(int(word) for word in sys.argv[1:] if word != "live"), is_live="live" in sys.argv)
