"""Time from an answer to the next question, and peak memory, with a large pool.

Usage: python benchmarks/answer_cost.py CANDIDATES [ANSWERS] [live] [large]

The loop, the memory on disk and the loaded image models are real. The candidates are made up, by
mixing the demo's objects with vocabulary embeddings, since looking at so many would take hours.
With `live` they come as a stream, a question after every 100, which shows the store's bound.
With `large`, the task has 200 classes, and 5,000 boxes have been named beforehand.
"""

import resource
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from uuid import uuid4

import numpy as np
import psutil

from robot_tral import Box, Progress, Task, Teaching
from robot_tral.arrays import unit
from robot_tral.engines.loader import Engines
from robot_tral.evaluation.trial import labelled_example
from robot_tral.imaging import to_jpeg
from robot_tral.learning.fitter import Fitter
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store, digest
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.features import Detection
from robot_tral.perception.models import bundle_models
from robot_tral.perception.pipeline import Pipeline
from robot_tral.records import Run
from robot_tral.sources.demo import demo_pictures
from robot_tral.sources.frame import Frame, Source
from robot_tral.tasks.library import movable_objects
from robot_tral.teaching.options import TeachingOptions

TASK = Task("breakfast", ("cereal", "milk", "bowl", "spoon", "cup", "apple"))
OBJECTS_IN_A_FRAME = 10
TIMED_ANSWERS = 30


class MadeUpObjects:
    def __init__(self, real, texts):
        self.real, self.texts, self.random, self.count = real, texts, np.random.default_rng(0), 0

    def leave(self, _):
        pass

    def ahead(self, source, _):
        return source.frames

    def varied(self, rows):
        for field in ("clip", "resnet", "detector"):
            rows[field] = unit(rows[field] + 0.03 * self.random.normal(size=rows[field].shape))
        return rows

    def process(self, *_):
        rows = self.real[self.random.integers(len(self.real), size=OBJECTS_IN_A_FRAME)]
        words = self.random.integers(len(self.texts.entries), size=len(rows))
        rows["clip"] += self.texts.clip_vocabulary[words]
        rows = self.varied(rows)
        self.count += len(rows)
        top = int(self.random.integers(450))
        return [
            Detection(self.count + i, Box(60 * i, top, 60 * i + 50, top + 30), rows[[i]], True)
            for i in range(len(rows))
        ]


def fill(fitter, objects, jpeg):
    """Save the answers of a large task, and return the task."""
    task = Task("large", tuple(entry.name for entry in movable_objects()[:200]))
    centres = np.concatenate([each.features for _ in range(20) for each in objects.process()])
    with fitter.store.changing() as change:
        change.add_run(run := Run("r", task, time.time()))
        change.put_picture(jpeg)
        for number in range(5000):
            blank = labelled_example(number, task.objects[number % 200])
            example = replace(
                blank, id=uuid4().hex, task=task.text, run=run.id, picture=digest(jpeg)
            )
            change.put_example(example)
            fitter.save_features(example, objects.varied(centres[[number % 200]]))
    return task


def main(candidates, answers=500, is_live=False, is_large=False):
    engines, picture = Engines(), next(demo_pictures())
    with (
        tempfile.TemporaryDirectory() as folder,
        bundle_models(engines, (cache := Cache(Path(folder))).fetch) as models,
    ):
        texts, pipeline = models.texts, Pipeline(models, models.detector)
        seen = pipeline.process(
            Frame("demo", picture), Attention(Prompts(TASK.objects), explored=24)
        )
        objects = MadeUpObjects(np.concatenate([detection.features for detection in seen]), texts)
        # Distinct pictures and boxes, since an answer about the same box replaces the earlier one.
        jpegs = cycle(to_jpeg(picture.rotate(degrees)) for degrees in range(100))
        frames = (
            Frame("made up", picture, next(jpegs)) for _ in range(candidates // OBJECTS_IN_A_FRAME)
        )
        source = Source(frames, is_live=is_live)
        fitter = Fitter(Store(Path(folder)), cache, models, Progress())
        options = TeachingOptions(budget=answers + TIMED_ANSWERS)
        task = fill(fitter, objects, next(jpegs)) if is_large else TASK
        teaching = Teaching(fitter, task, source, objects, options, Progress())
        others = texts.entries[-20::10] if is_large else texts.entries[:20:10]
        lines, moments = ["y", "y", "x", *(f"x {entry.name}" for entry in others)], []
        for question in teaching:
            moments.append(time.perf_counter())
            for _ in range(9 * is_live):
                teaching._reader.advance()
            if is_live and question.number % 20 == 0:
                print(f"{objects.count} objects: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
            teaching.answer(lines[question.number % len(lines)])
    waits = 1000 * np.diff(moments[answers:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{candidates} candidates, {answers} answers: median {np.median(waits):.0f} ms, ", end="")
    print(f"longest {waits.max():.0f} ms, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    modes = {"is_live": "live" in sys.argv, "is_large": "large" in sys.argv}
    main(*(int(word) for word in sys.argv[1:] if word.isdecimal()), **modes)
