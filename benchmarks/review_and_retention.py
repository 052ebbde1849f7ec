"""How well review finds wrong answers, and what later tasks cost the first.

Usage: python benchmarks/review_and_retention.py DATASET OTHER   (class folders with tasks.json)

Embeddings are cached as `evaluate` caches them. The memory and the teaching loop are real.
"""

import sys
from contextlib import contextmanager

import numpy as np

from robot_tral import Progress, Review, Task, Teaching
from robot_tral.evaluation import load_dataset
from robot_tral.evaluation.cached_engines import CachedEngines
from robot_tral.evaluation.recording import Recorder, Replay
from robot_tral.evaluation.scoring import score
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.evaluation.trial import temporary_memory
from robot_tral.folders import memory_folder
from robot_tral.learning.heads import HEADS
from robot_tral.memory.cache import Cache
from robot_tral.perception.models import bundle_models
from robot_tral.teaching.options import TeachingOptions

BUDGET = 50
SEEDS = 3


@contextmanager
def recorder_of(path, **options):
    engines = CachedEngines()
    engines.cache = Cache(memory_folder() / "evaluation")
    with bundle_models(engines, engines.cache.fetch) as models:
        yield Recorder(load_dataset(path, **options), models, Progress())


def task_of(objects):
    return Task(", ".join(objects), objects, whole_frame=True)


def teach(fitter, recorder, objects, wrong_turns=(), seed=0):
    """Returns the ids of the answers that were made wrong."""
    pictures = recorder.pool(objects)
    replay, options = Replay(pictures), TeachingOptions(budget=BUDGET, seed=seed)
    teaching = Teaching(fitter, task_of(objects), replay.source, replay, options, Progress())
    wrong = set()
    for question in teaching:
        errs = question.number in wrong_turns
        answer = SimulatedTeacher(objects, errs, seed).answer(
            pictures[int(question.frame)].item, question.box
        )
        example = teaching.answer(answer).example
        wrong |= {example.id} if errs else set()
    return wrong


def review_recall(recorder, seeds=SEEDS):
    """With a tenth of the answers wrong, the share of those that is in the top fifth."""
    shares = []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        for objects in recorder.dataset.tasks:
            with temporary_memory(recorder.models) as fitter:
                turns = (1 + random.choice(BUDGET, BUDGET // 10, replace=False)).tolist()
                wrong = teach(fitter, recorder, objects, turns, seed)
                doubts = Review(fitter, fitter.store.tasks(), None).doubts
                shares.append(len(wrong & {doubt.example.id for doubt in doubts}) / len(wrong))
    return float(np.mean(shares))


def cost_of_later_tasks(recorder, tasks):
    """The first task's scores, before and after the others. Each is (recorder, objects)."""
    first, scores = task_of(tasks[0][1]), []
    with temporary_memory(recorder.models) as fitter:
        for part in (tasks[:1], tasks[1:]):
            for task in part:
                teach(fitter, *task)
            scores.append(score(fitter.fit(first, HEADS["default"], fitter.seen(first)), recorder))
    return scores


def main(recorder, other):
    print(f"review finds {review_recall(recorder):.1%} of the wrong answers", flush=True)
    own = [(recorder, objects) for objects in recorder.dataset.tasks]
    later = [(other, objects) for objects in other.dataset.tasks]
    for first in range(len(own)):
        before, after = cost_of_later_tasks(recorder, [*own[first:], *own[:first], *later][:10])
        changes = (f"{name} {before[name]:.1%} to {after[name]:.1%}" for name in ("naming", "open"))
        print(f"task {first + 1} taught first of ten:", ", ".join(changes), flush=True)


if __name__ == "__main__":
    with recorder_of(sys.argv[1]) as first, recorder_of(sys.argv[2]) as second:
        main(first, second)
