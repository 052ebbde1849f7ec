"""How often a reader of a question's words picks out the object that was meant.

Usage: python benchmarks/context_questions.py DATASET [--detected]

By default the scene is a picture's labelled boxes, taught one by one in a random order. With
--detected the real loop asks about the detector's boxes, and the reader sees those.
"""

import json
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image

from robot_tral import Robot
from robot_tral.evaluation.shapes.reader import Seen, read_reference
from robot_tral.questions.context import Scene, Thing
from teacher import label_at, read_boxes


def shares(box, size):
    return tuple(at / side for at, side in zip(box, size * 2, strict=True))


def on_labelled_boxes(dataset):
    """An object that no words single out is outlined in the picture. That counts as a miss."""
    tally, order = Counter(), random.Random(0)
    for file, labelled in read_boxes(dataset / "pool.json").items():
        with Image.open(dataset / "pool" / file) as picture:
            size, aspect = picture.size, picture.width / picture.height
        seen, names = (
            [Seen(shares(box, size), name) for name, box in labelled],
            [n for n, _ in labelled],
        )
        anchors = set()
        for subject in order.sample(range(len(seen)), len(seen)):
            things = [Thing(s.box, s.name if i in anchors else None) for i, s in enumerate(seen)]
            reference = Scene(things, aspect).clearest(subject)
            is_right = read_reference(reference.words, seen, aspect) == [subject]
            tally["outlined" if reference.fits > 1 else "right" if is_right else "wrong"] += 1
            if names.count(names[subject]) == 1:
                anchors.add(subject)
    return tally


def on_detected_boxes(dataset):
    """The reader knows only the labelled names, so an anchor that has none is a miss."""
    labelled, tally = read_boxes(dataset / "pool.json"), Counter()
    tasks = dataset / "tasks.json"
    names = {name for boxes in labelled.values() for name, _ in boxes}
    objects = json.loads(tasks.read_text())[0] if tasks.exists() else sorted(names)
    with tempfile.TemporaryDirectory() as memory, Robot(memory=memory) as robot:
        teaching = robot.teach("test", objects=objects, source=dataset / "pool", budget=50)
        for question in teaching:
            boxes, size = (
                [question.box, *(mark.box for mark in question.others)],
                question.picture.size,
            )
            labels = [label_at(labelled, question.frame, box) for box in boxes]
            seen = [
                Seen(shares(b, size), label and label[0])
                for b, label in zip(boxes, labels, strict=True)
            ]
            words = re.search(r"hat is (.*)\?", question.text)[1]
            is_right = read_reference(words, seen, size[0] / size[1]) == [0]
            tally["outlined" if "outlined" in words else "right" if is_right else "wrong"] += 1
            if not is_right:
                print(Path(question.frame).name, question.text, file=sys.stderr)
            teaching.answer(labels[0][0] if labels[0] else "x")
    return tally


if __name__ == "__main__":
    measure = on_detected_boxes if "--detected" in sys.argv else on_labelled_boxes
    tally = measure(Path(sys.argv[1]))
    print(f"{tally['right'] / tally.total():.1%} of {tally.total()} questions", dict(tally))
