"""Accuracy from pointed examples: python benchmarks/pointing.py DATA [SET...]

Each class gets three examples from the pool, in each of several ways, and the test split is scored.
With --folds, the pool is cross-validated instead, and the test split is never read.
"""

import sys
from collections import defaultdict
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from robot_tral import Progress, Task
from robot_tral.boxes import iou
from robot_tral.evaluation import load_dataset
from robot_tral.evaluation.recording import Recorder
from robot_tral.evaluation.results import interval
from robot_tral.evaluation.scoring import score
from robot_tral.evaluation.trial import TaskTrials, Trial, temporary_memory
from robot_tral.imaging import read_picture
from robot_tral.learning.heads import HEADS
from robot_tral.learning.strategies import STRATEGIES
from robot_tral.perception.detector import Prompts
from robot_tral.perception.still import Still, recent_stills
from robot_tral.teaching.photos import add_photos
from scene_folds import PARTICULAR_SETS, cached_models, folds

EXAMPLES = 3
SEEDS = 3
PHOTO_MARGIN = 0.25  # Of the object's size, on each side.
TAP_SPREAD = 0.15  # The standard deviation of a tap around an object's centre, by its size.


trials_of = lru_cache(1)(TaskTrials)


def on_the_page(recorder, objects, seed, *, questions):
    """The robot has seen the pool, and the teacher taps or drags, as in `evaluate --points`."""
    trial = Trial(STRATEGIES["default"], HEADS["default"], [questions], seed, 0, EXAMPLES)
    ((_, scores),) = trials_of(recorder, objects).run(trial)
    return scores


def by_memory_add(recorder, objects, seed, *, as_photos):
    """The robot has seen nothing else. A photo is a crop around the object, with no box."""
    random, task = np.random.default_rng(seed), Task("t", objects)
    labelled = [(item, label) for item in recorder.dataset.pool for label in item.labels]
    with temporary_memory(recorder.models) as fitter:
        stills = recent_stills(recorder.models)
        for name in objects:
            own = [pair for pair in labelled if pair[1].name == name]
            for item, label in (own[row] for row in random.permutation(len(own))[:EXAMPLES]):
                picture, box = read_picture(item.picture), np.array(label.box)
                if as_photos:
                    margin = PHOTO_MARGIN * np.r_[box[:2] - box[2:], box[2:] - box[:2]]
                    picture = picture.crop(tuple((box + margin).clip(0, picture.size * 2)))
                add_photos(fitter, stills, task, name, [picture], None if as_photos else label.box)
        return score(fitter.fit(task, HEADS["default"], fitter.seen(task)), recorder)


def taps_that_hit(models, items):
    """Return the share of sloppy taps on labelled objects that take a box with an IoU of 0.5."""
    random, hits = np.random.default_rng(0), []
    for item in items:
        still = Still(models, models.detector, partial(read_picture, item.picture))
        for box in (np.array(label.box) for label in item.labels):
            x, y = random.normal((box[:2] + box[2:]) / 2, TAP_SPREAD * (box[2:] - box[:2]))
            taken = still.box_at(x, y, Prompts(("object",)))
            hits.append(bool(taken) and iou(np.array([taken]), box[None]).item() >= 0.5)
    return np.mean(hits)


WAYS = {
    "pointed": partial(on_the_page, questions=0),
    "pointed, then 10 questions": partial(on_the_page, questions=10),
    "memory add --box": partial(by_memory_add, as_photos=False),
    "memory add": partial(by_memory_add, as_photos=True),
}


def main(data, names, uses_folds):
    with cached_models() as models:
        for name in names:
            splits = folds(data, name) if uses_folds else [load_dataset(data / name)]
            recorders = [Recorder(split, models, Progress()) for split in splits]
            print(f"{name}, taps that hit: {taps_that_hit(models, splits[0].test):.3f}", flush=True)
            scores = defaultdict(lambda: defaultdict(list))
            for recorder in recorders:
                for objects, way, seed in product(recorder.dataset.tasks, WAYS, range(SEEDS)):
                    for metric, value in WAYS[way](recorder, objects, seed).items():
                        scores[way, metric][seed].append(value)
            for way, metric in product(WAYS, ("ap50", "precision", "recall")):
                means = [np.mean(values) for values in scores[way, metric].values()]
                print(
                    f"{name}, {way}, {metric}: {np.mean(means):.3f} ±{interval(means):.3f}",
                    flush=True,
                )


if __name__ == "__main__":
    data, *sets = (argument for argument in sys.argv[1:] if argument != "--folds")
    main(Path(data), sets or PARTICULAR_SETS, "--folds" in sys.argv)
