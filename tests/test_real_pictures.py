"""Accuracy on public data sets. docs/results.md has the full measurements."""

import json
from collections import Counter

import numpy as np

from end_to_end import scenes
from review_and_retention import recorder_of, review_recall
from robot_tral.boxes import iou
from robot_tral.evaluation import evaluate, load_dataset
from teacher import label_at, read_boxes, teach


def test_groceries(models, data):
    dataset = load_dataset(data / "groceries", limit=700)
    results = evaluate(dataset, strategies=["default"], budgets=[0, 5, 50], seeds=1)
    zero_shot = results.mean("naming", None, "zero-shot", "")
    assert zero_shot < results.mean("naming", 0) < results.mean("naming", 5)
    assert results.mean("naming", 50) >= 0.87
    assert results.mean("open", 50) >= 0.78  # A pool of 700 gives 3 points less than all of it.
    assert results.mean("calibration_error", 50) <= 0.05
    with recorder_of(data / "groceries", limit=700) as recorder:
        assert review_recall(recorder, seeds=1) >= 0.8


def test_one_home(models, data, memory):
    (objects,) = json.loads((data / "one-home/tasks.json").read_text())
    assert scenes(data / "one-home", objects, memory)["ap50"] >= 0.55


def test_an_object_on_the_tables_is_asked_about_again_only_for_another_side(models, data):
    boxes, asked = read_boxes(data / "tabletop/pool.json"), Counter()

    def answer(question):
        name, box = label_at(boxes, question["frame"], question["box"]) or ("x", question["box"])
        # Half of an object is another box, so a question about the whole is no repetition.
        asked[name] += iou(np.array([box]), np.array([question["box"]])).item() > 0.6
        return name

    objects = ("--objects", "mug,banana,cracker box,mustard bottle")
    teach(answer, "--task", "tidy", *objects, "--source", data / "tabletop/pool", "--budget", 100)
    del asked["x"]
    assert {name for name in asked if asked[name] > 1} <= set(objects[1].split(","))
    assert max(asked.values()) <= 2, asked
    assert len(asked) >= 10


def test_a_recording_runs_to_its_end(models, data):
    video = data / "bottles.mp4"
    events = teach(
        lambda _: "y", "--task", "t", "--objects", "bottle", "--source", video, "--budget", 2
    )
    assert events[-1] == {"event": "done", "answers": 2, "asked": 2}
