"""The share of each task's listed objects that are among the planner's top ten.

Usage: python benchmarks/plan_recall.py TASKS.jsonl

Each line holds {"task": "...", "objects": [[a name, its synonyms...], ...]}.
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np

from robot_tral.engines.loader import Engines
from robot_tral.tasks.names import name_key
from robot_tral.tasks.planner import plan_with


def recall(tasks):
    shares, engines = [], Engines()
    engines.text_tower = cache(engines.text_tower)
    engines.bundle.vocabulary = cache(engines.bundle.vocabulary)
    for line in tasks.read_text().splitlines():
        case = json.loads(line)
        planned = set(map(name_key, plan_with(engines, case["task"], top=10).names))
        shares.append(
            np.mean([not planned.isdisjoint(map(name_key, names)) for names in case["objects"]])
        )
    return float(np.mean(shares))


if __name__ == "__main__":
    print(f"recall in the top 10: {recall(Path(sys.argv[1])):.3f}")
