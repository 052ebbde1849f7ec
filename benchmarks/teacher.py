"""A simulated teacher and scorer that use only `run --json` and `find --json`."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from robot_tral.boxes import iou

ROBOT_TRAL = str(Path(sys.executable).with_name("robot-tral"))


def teach(answer, *arguments):
    """Run a lesson in which `answer(question)` gives each line. Returns every event."""
    command = [ROBOT_TRAL, "run", "--json", *map(str, arguments)]
    events = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout:
            events.append(json.loads(line))
            if events[-1]["event"] == "question":
                print(answer(events[-1]), file=run.stdin, flush=True)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    return events


def find(*arguments):
    command = [ROBOT_TRAL, "find", "--json", *map(str, arguments)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in lines.splitlines()]


def read_boxes(coco_file):
    """For each file name, its labelled objects as (name, box)."""
    coco = json.loads(Path(coco_file).read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    boxes = defaultdict(list)
    for label in coco["annotations"]:
        x, y, width, height = label["bbox"]
        boxes[files[label["image_id"]]].append(
            (names[label["category_id"]], [x, y, x + width, y + height])
        )
    return boxes


def label_at(boxes, frame, box, names=None):
    """The labelled object that `box` overlaps by half or more, as (name, its box), or None."""
    labelled = [pair for pair in boxes[Path(frame).name] if names is None or pair[0] in names]
    if not labelled:
        return None
    overlap = iou(np.array([box]), np.array([other for _, other in labelled]))[0]
    return labelled[overlap.argmax()] if overlap.max() >= 0.5 else None
