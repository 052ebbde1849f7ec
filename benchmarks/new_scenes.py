"""All of `find` on unrelated scenes, against OWL-ViT alone in transformers, interleaved.

Usage: python benchmarks/new_scenes.py DATA FOLDER [SET...]

Each set's first task is taught with 25 questions into a memory in FOLDER, unless that is there.
Both contenders read the test scenes from their files. OWL-ViT runs in FP32, with its queries
embedded beforehand, and with no NMS.
"""

import json
import sys
from pathlib import Path

import torch

from owlvit_alone import Owl
from racing import race
from robot_tral import Robot
from robot_tral.imaging import read_picture
from teacher import label_at, read_boxes, teach

ROUNDS = 2
BUDGET = 25


def teach_first_task(dataset, objects, memory):
    pool = read_boxes(dataset / "pool.json")

    def answer(question):
        label = label_at(pool, question["frame"], question["box"], objects)
        return label[0] if label else "x"

    lesson = ("--task", "t", "--objects", ",".join(objects), "--budget", BUDGET)
    teach(answer, *lesson, "--source", dataset / "pool", "--memory", memory)


def compare(owl, dataset, memory):
    objects = json.loads((dataset / "tasks.json").read_text())[0]
    if not memory.exists():
        teach_first_task(dataset, objects, memory)
    paths = sorted((dataset / "test").iterdir())
    queries = torch.stack([owl.text_query(name) for name in objects])
    with Robot(memory=memory) as robot:
        contenders = {
            "ours": lambda: list(robot.find(source=dataset / "test")),
            "OWL-ViT alone": lambda: [owl.detect(read_picture(path), queries) for path in paths],
            "ours, one at a time": lambda: [robot.find_in(read_picture(path)) for path in paths],
        }
        race(f"New scenes of {dataset.name}", contenders, len(paths), ROUNDS)


@torch.inference_mode()
def main(data, folder, names):
    owl = Owl()
    for name in names:
        compare(owl, data / name, folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ("one-home", "look-alikes"))
