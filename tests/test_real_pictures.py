"""Accuracy on public data sets. docs/results.md has the full measurements."""

import json
import shutil
from collections import Counter
from itertools import islice

import av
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


def sample(dataset, target, rows):
    """A copy with some of each split's pictures, since a scene takes seconds on one core."""
    for split in (folder.name for folder in dataset.iterdir() if folder.is_dir()):
        coco = json.loads((dataset / f"{split}.json").read_text())
        ordered = sorted(coco["images"], key=lambda image: image["file_name"])
        coco["images"] = [ordered[row] for row in rows]
        ids = {image["id"] for image in coco["images"]}
        coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] in ids]
        (target / split).mkdir(parents=True)
        for image in coco["images"]:
            shutil.copy(dataset / split / image["file_name"], target / split)
        (target / f"{split}.json").write_text(json.dumps(coco))
    return target


def test_a_cluttered_desk(models, data, memory, tmp_path):
    (objects,) = json.loads((data / "cluttered-desk/tasks.json").read_text())
    desk = sample(data / "cluttered-desk", tmp_path / "desk", range(0, 50, 5))
    assert scenes(desk, objects, memory)["ap50"] >= 0.5  # On all of it, names alone give 0.28.


def test_an_object_on_the_tables_is_asked_about_again_only_for_another_side(models, data, tmp_path):
    rows = [start + row for start in (0, 20, 40) for row in range(0, 20, 7)]
    tables = sample(data / "tabletop", tmp_path / "tables", rows)
    boxes, asked = read_boxes(data / "tabletop/pool.json"), Counter()

    def answer(question):
        name, box = label_at(boxes, question["frame"], question["box"]) or ("x", question["box"])
        # Half of an object is another box, so a question about the whole is no repetition.
        asked[name] += iou(np.array([box]), np.array([question["box"]])).item() > 0.6
        return name

    objects = ("--objects", "mug,banana,cracker box,mustard bottle")
    teach(answer, "--task", "tidy", *objects, "--source", tables / "pool", "--budget", 100)
    del asked["x"]
    assert {name for name in asked if asked[name] > 1} <= set(objects[1].split(","))
    assert max(asked.values()) <= 2, asked
    assert set(objects[1].split(",")) < set(asked)


def test_a_recording_runs_to_its_end(models, data, tmp_path):
    with av.open(data / "bottles.mp4") as whole, av.open(video := tmp_path / "4s.mp4", "w") as part:
        stream = part.add_stream_from_template(whole.streams.video[0])
        for packet in islice(whole.demux(video=0), 120):
            packet.stream = stream
            part.mux(packet)
    events = teach(
        lambda _: "y", "--task", "t", "--objects", "bottle", "--source", video, "--budget", 2
    )
    assert events[-1] == {"event": "done", "answers": 2, "asked": 2}
