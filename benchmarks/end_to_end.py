"""Accuracy through `run --json` and `find --json`, with nothing cached between tasks.

Usage: python benchmarks/end_to_end.py DATASET

DATASET holds pool/, test/ and tasks.json, and for scenes pool.json and test.json.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from robot_tral.evaluation import metrics
from teacher import find, label_at, read_boxes, teach

BUDGET = 50


def whole_pictures(dataset, objects, memory):
    def answer(question):
        name = Path(question["frame"]).parent.name
        return name if name in objects else f"x {name}"

    common = ("--whole-frame", "--memory", memory)
    teach(answer, *_lesson(dataset, objects), *common)
    results = find("--all", "--source", dataset / "test", *common)
    numbers = {name: number for number, name in enumerate(objects)}
    truth = np.array([numbers.get(Path(r["frame"]).parent.name, len(objects)) for r in results])
    best = np.array([numbers[result["objects"][0]["best"]] for result in results])
    is_accepted = np.array([result["objects"][0]["name"] is not None for result in results])
    return {
        "naming": metrics.naming_accuracy(truth, best, len(objects)),
        "open": metrics.open_accuracy(truth, best, is_accepted, len(objects)),
    }


def scenes(dataset, objects, memory):
    pool, test = read_boxes(dataset / "pool.json"), read_boxes(dataset / "test.json")

    def answer(question):
        label = label_at(pool, question["frame"], question["box"], objects)
        return label[0] if label else "x"

    teach(answer, *_lesson(dataset, objects), "--memory", memory)
    results = find("--all", "--source", dataset / "test", "--memory", memory)
    found = [(Path(r["frame"]).name, thing) for r in results for thing in r["objects"]]
    found.sort(key=lambda pair: -pair[1]["confidence"])
    precisions = []
    for name in objects:
        labelled = {
            file: np.array([b for n, b in boxes if n == name]) for file, boxes in test.items()
        }
        own = [(file, thing["box"]) for file, thing in found if thing["best"] == name]
        count = sum(map(len, labelled.values()))
        precisions.append(metrics.average_precision(metrics.match_boxes(own, labelled), count))
    return {"ap50": float(np.mean(precisions))}


def _lesson(dataset, objects):
    return (
        "--task",
        "test",
        "--objects",
        ",".join(objects),
        "--source",
        dataset / "pool",
        "--budget",
        BUDGET,
    )


def main(dataset):
    measure = scenes if (dataset / "pool.json").exists() else whole_pictures
    scores = []
    for objects in json.loads((dataset / "tasks.json").read_text()):
        with tempfile.TemporaryDirectory() as memory:
            scores.append(measure(dataset, objects, memory))
        print(", ".join(objects), scores[-1], flush=True)
    print("mean", {name: round(float(np.mean([s[name] for s in scores])), 3) for name in scores[0]})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
