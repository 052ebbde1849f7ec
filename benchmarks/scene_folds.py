"""Cross-validation within the scene data sets' pool splits. The test splits are never read."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from robot_tral.evaluation import Dataset, load_dataset
from robot_tral.evaluation.cached_engines import CachedEngines
from robot_tral.folders import memory_folder
from robot_tral.memory.cache import Cache
from robot_tral.perception.models import Models, bundle_models
from robot_tral.tasks.vocabulary import vocabulary

SETS = ("look-alikes", "cluttered-desk", "one-home", "many-homes")
PARTICULAR_SETS = SETS[:2]  # Each of their classes is one physical object.
FOLDS = 3
_LEAST_LABELS = 10  # That a class needs to join a further task.
_TASK_SIZE = 8


@contextmanager
def cached_models(threads: int | None = None) -> Iterator[Models]:
    """Yield the models, with the cache that `evaluate` uses."""
    engines = CachedEngines(None, None, threads)
    engines.cache = Cache(memory_folder(None) / "evaluation")
    with closing(engines.cache), bundle_models(engines, engines.cache.fetch) as models:
        yield models


def folds(data: Path, name: str) -> list[Dataset]:
    """Return the pool split three ways, with one further task from its other classes."""
    dataset = load_dataset(data / name)
    counts = Counter(label.name for item in dataset.pool for label in item.labels)
    listed = {own for task in dataset.tasks for own in task}
    rest = sorted(own for own in counts if counts[own] >= _LEAST_LABELS and own not in listed)
    if name not in PARTICULAR_SETS:  # Labels such as "tvmonitor" would pass for particular objects.
        rest = [own for own in rest if vocabulary().look_up(own)]
    further = tuple(np.random.default_rng(0).permutation(rest)[:_TASK_SIZE].tolist())
    tasks = (*dataset.tasks, further) if further else dataset.tasks
    # Neighbouring pictures of a sequence stay together. look-alikes is sorted by its objects.
    order = np.arange(len(dataset.pool))
    fold_of = order % FOLDS if name == "look-alikes" else order * FOLDS // len(order)
    items = np.array(dataset.pool, object)
    return [
        replace(
            dataset,
            pool=tuple(items[fold_of != fold]),
            test=tuple(items[fold_of == fold]),
            tasks=tasks,
        )
        for fold in range(FOLDS)
    ]
