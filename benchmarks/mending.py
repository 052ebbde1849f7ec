"""How well review finds wrong answers, and what later tasks cost the first.

Usage: python benchmarks/mending.py DATASET OTHER_DATASET   (class folders with tasks.json)

Embeddings are cached as `evaluate` caches them. The memory and the teaching loop are real.
"""

import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from robot_tral.evaluation.cached_models import CachedModels
from robot_tral.learning.knowledge import Knowledge

from robot_tral import Progress, Review, Task
from robot_tral.engines.loader import Engines
from robot_tral.evaluation import load_dataset, scoring
from robot_tral.evaluation.recording import Replay
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.evaluation.trial import Laboratory
from robot_tral.folders import memory_folder
from robot_tral.learning.heads import HEADS
from robot_tral.learning.strategies import STRATEGIES
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from robot_tral.perception.texts import TaskTexts, Texts
from robot_tral.teaching import Manner, Method
from robot_tral.teaching.teaching import Teaching

BUDGET = 50
SEEDS = 3


def laboratory(path, **options):
    engines, cache = Engines(), Cache(memory_folder() / "evaluation")
    texts = Texts(engines, cache)
    models = CachedModels(engines, texts.clip_vocabulary.shape[1], cache)
    return Laboratory(load_dataset(path, **options), texts, models, Progress())


@contextmanager
def new_knowledge(lab):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store(Path(folder))) as store,
        closing(Cache(Path(folder))) as cache,
    ):
        yield Knowledge(store, cache, lab.texts, lab.models, Progress())


def shots_of(lab, items, objects):
    return lab.shots(items, TaskTexts(lab.texts, objects), np.zeros(0))


def teach(knowledge, lab, objects, wrong_turns=(), seed=0):
    """Returns the ids of the answers that were made wrong."""
    shots, task = shots_of(lab, lab.dataset.pool, objects), Task(", ".join(objects), objects)
    replay, method = (
        Replay(shots, whole_frame=True),
        Method(STRATEGIES["default"], HEADS["default"], BUDGET, seed),
    )
    teaching, wrong = (
        Teaching(knowledge, task, replay.source, replay, method, Manner(), Progress()),
        set(),
    )
    for question in teaching:
        errs = question.number in wrong_turns
        answer = SimulatedTeacher(objects, errs, seed).answer(
            shots[int(question.frame)].item, question.box
        )
        example = teaching.answer(answer).example
        wrong |= {example.id} if errs else set()
    return wrong


def review_recall(lab, seeds=SEEDS):
    """With a tenth of the answers wrong, the share of those that is in the top fifth."""
    shares = []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        for objects in lab.dataset.tasks:
            with new_knowledge(lab) as knowledge:
                turns = (1 + random.choice(BUDGET, BUDGET // 10, replace=False)).tolist()
                wrong = teach(knowledge, lab, objects, turns, seed)
                doubts = Review(knowledge, knowledge.store.tasks(), None).doubts
                shares.append(len(wrong & {doubt.example.id for doubt in doubts}) / len(wrong))
    return float(np.mean(shares))


def cost_of_later_tasks(lab, lessons):
    """The first task's scores, before and after the other `lessons`."""
    objects, scores = lessons[0][1], []
    test = shots_of(lab, lab.dataset.test, objects)
    features = scoring.features_of(test, lab.models.feature_type)
    with new_knowledge(lab) as knowledge:
        for part in (lessons[:1], lessons[1:]):
            for lesson in part:
                teach(knowledge, *lesson)
            head = knowledge.head(Task(", ".join(objects), objects), HEADS["default"])
            truth = scoring.truths_of(test, SimulatedTeacher(objects))
            scores.append(scoring.score_pictures(truth, head.probabilities(head.place(features))))
    return scores


def main(path, other_path):
    lab, other = laboratory(path), laboratory(other_path)
    print(f"review finds {review_recall(lab):.1%} of the wrong answers", flush=True)
    own = [(lab, objects) for objects in lab.dataset.tasks]
    later = [(other, objects) for objects in other.dataset.tasks]
    for first in range(len(own)):
        before, after = cost_of_later_tasks(lab, [*own[first:], *own[:first], *later][:10])
        changes = (f"{name} {before[name]:.1%} to {after[name]:.1%}" for name in ("naming", "open"))
        print(f"task {first + 1} taught first of ten:", ", ".join(changes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
