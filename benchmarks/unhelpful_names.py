"""Teaching when names mean nothing to CLIP, and when a task's object is not there at all.

Usage: python benchmarks/unhelpful_names.py DATASET   (class folders)
"""

import sys
from dataclasses import replace

import numpy as np

from robot_tral.evaluation import Label, evaluate, load_dataset
from robot_tral.learning.strategies import STRATEGIES

BUDGETS = (0, 25, 50)
ABSENT = ("hammer", "umbrella", "part 99")


def with_numbered_names(dataset):
    classes = sorted({item.labels[0].name for item in dataset.pool})
    numbers = {name: f"part {number}" for number, name in enumerate(classes, 1)}

    def renamed(items):
        return tuple(replace(item, labels=(Label(numbers[item.labels[0].name]),)) for item in items)

    tasks = tuple(tuple(numbers[name] for name in task) for task in dataset.tasks)
    return replace(dataset, pool=renamed(dataset.pool), test=renamed(dataset.test), tasks=tasks)


def main(path):
    dataset, guessed_absent = load_dataset(path), []

    def watched(situation):
        scores = np.where(situation.is_open, STRATEGIES["default"](situation), -1)
        guess = situation.head.task.objects[situation.probabilities[scores.argmax(), :-1].argmax()]
        guessed_absent.append(guess in ABSENT)
        return scores

    cases = {
        "true names": dataset,
        "numbered names": with_numbered_names(dataset),
        "three absent objects": replace(dataset, tasks=tuple(t + ABSENT for t in dataset.tasks)),
    }
    for title, case in cases.items():
        guessed_absent.clear()
        results = evaluate(case, strategies={"default": watched}, budgets=BUDGETS, seeds=1)
        for budget in BUDGETS:
            naming, opened = (results.mean(metric, budget) for metric in ("naming", "open"))
            print(f"{title}, {budget} questions: naming {naming:.1%}, open {opened:.1%}")
    print(f"questions about an absent object: {np.mean(guessed_absent):.1%}")


if __name__ == "__main__":
    main(sys.argv[1])
