"""Accuracy in scenes, on the test splits: python benchmarks/scenes.py DATA [SET...]

A set of particular objects is also taught under a person's own names, as in "Sam's mug". The other
sets' test scenes then give the false alarms.
"""

import sys
from dataclasses import replace
from pathlib import Path

from robot_tral.evaluation import evaluate, load_dataset
from scene_folds import PARTICULAR_SETS, SETS

BUDGETS = (5, 10, 25, 50, None)


def owned(dataset, elsewhere):
    def renamed(items):
        return tuple(
            replace(item, labels=tuple(replace(it, name=f"Sam's {it.name}") for it in item.labels))
            for item in items
        )

    tasks = tuple(tuple(f"Sam's {name}" for name in task) for task in dataset.tasks)
    pool, test = renamed(dataset.pool), renamed(dataset.test)
    return replace(dataset, pool=pool, test=test, tasks=tasks, elsewhere=elsewhere)


def show(title, results):
    rows = {}
    for mean in results.means():
        value = f"{mean.mean:.3f}" + (f" ±{mean.interval:.3f}" if mean.interval else "")
        rows.setdefault((mean.strategy, mean.budget), []).append(f"{mean.metric} {value}")
    for (strategy, budget), cells in rows.items():
        print(f"{title}, {strategy}, {budget}: {', '.join(cells)}", flush=True)


def main(data, names):
    for name in names:
        dataset = load_dataset(data / name)
        show(name, evaluate(dataset, strategies="default", budgets=BUDGETS))
        if name in PARTICULAR_SETS:
            others = (load_dataset(data / other).test for other in SETS if other != name)
            elsewhere = tuple(item for test in others for item in test[:43])
            results = evaluate(owned(dataset, elsewhere), strategies="default", budgets=[25])
            show(f"{name} as Sam's", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SETS)
