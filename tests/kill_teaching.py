"""Kill a teaching process at seeded random moments, and check its memory after each.

The frames are looked at once and replayed, so that a forked child is teaching within milliseconds.
"""

import itertools
import os
import random
import select
import signal
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image
from robot_tral.learning.knowledge import Knowledge
from robot_tral.perception.perceiver import Sighting

from robot_tral import Box, Memory, Progress, Task
from robot_tral.arrays import unit
from robot_tral.engines.loader import Engines
from robot_tral.learning.heads import HEADS
from robot_tral.learning.strategies import STRATEGIES
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from robot_tral.perception.models import ImageModels
from robot_tral.perception.texts import TaskTexts, Texts
from robot_tral.sources.frame import Frame, Source
from robot_tral.teaching import Manner, Method
from robot_tral.teaching.teaching import Teaching

TASK = Task("t", ("bowl", "cup"))
KILLS_FOR_EACH_MEMORY = 20


class MadeUpPictures:
    whole_frame = True

    def __init__(self, feature_type, seed):
        self._type, self._random, self._tracks = (
            feature_type,
            np.random.default_rng(seed),
            itertools.count(),
        )

    def frames(self):
        for _ in range(60):
            yield Frame(
                "noise", Image.fromarray(self._random.integers(0, 256, (96, 96, 3), np.uint8))
            )

    def see(self, *_):
        features = np.zeros(1, self._type)
        for field in ("clip", "resnet", "colours"):
            features[field] = unit(self._random.normal(size=features[field].shape))
        return [Sighting(next(self._tracks), Box(0, 0, 96, 96), features, True)]


def teach(folder, texts, models, seed, report):
    eye = MadeUpPictures(models.feature_type, seed)
    knowledge = Knowledge(Store(folder), Cache(folder), texts, models, Progress())
    method, source = Method(STRATEGIES["random"], HEADS["default"], 60, 0), Source(eye.frames(), 60)
    teaching = Teaching(knowledge, TASK, source, eye, method, Manner(), Progress())
    for _ in teaching:
        os.write(report, teaching.answer("bowl").example.id.encode() + b"\n")


def main(root, kills):
    engines, moments = Engines(threads=1), random.Random(0)
    with closing(Cache(root)) as cache:
        texts = Texts(engines, cache)
        task_texts = TaskTexts(texts, TASK.objects)
    texts.descriptions = lambda _: task_texts.descriptions
    models, total = ImageModels(engines, texts.clip_vocabulary.shape[1]), 0
    for kill in range(kills):
        if kill % KILLS_FOR_EACH_MEMORY == 0:
            folder, saved = root / str(kill), set()
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                teach(folder, texts, models, kill, writing)
            finally:
                os._exit(1)
        os.close(writing)
        if kill % 4:  # The others are killed as they create or open the memory.
            select.select([reading], [], [])
        time.sleep(moments.uniform(0, 0.04))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the child ended by itself"
        with os.fdopen(reading) as reports:
            total += len(reported := reports.read().split())
            saved.update(reported)
        with Memory(folder) as memory:
            memory.check()
            assert saved <= {example.id for example in memory.examples()}
    print(total)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
