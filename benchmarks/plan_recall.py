"""The share of each task's listed objects that are among the planner's top ten.

Usage: python benchmarks/plan_recall.py TASKS.jsonl

Each line holds {"task": "...", "objects": [[a name, its synonyms...], ...]}. Only the even lines,
counting from 1, may be consulted when the planner is changed.
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np

from robot_tral.engines.loader import Engines
from robot_tral.tasks.names import name_key
from robot_tral.tasks.planner import plan_with


def warm_engines(models=None, device=None):
    """Return engines that load the sentence encoder and its embeddings only once."""
    engines = Engines(models, device)
    engines.text_tower = cache(engines.text_tower)
    engines.bundle.vocabulary = cache(engines.bundle.vocabulary)
    return engines


def recalls(tasks, lines=slice(None)):
    """Return the recall of each task on those `lines` of the file."""
    shares, engines = [], warm_engines()
    for line in tasks.read_text().splitlines()[lines]:
        case = json.loads(line)
        planned = set(map(name_key, plan_with(engines, case["task"], top=10).names))
        shares.append(
            np.mean([not planned.isdisjoint(map(name_key, names)) for names in case["objects"]])
        )
    return np.array(shares)


if __name__ == "__main__":
    shares = recalls(Path(sys.argv[1]))
    print(f"recall in the top 10: {shares.mean():.3f}")
    print(f"even lines: {shares[1::2].mean():.3f}, odd lines: {shares[::2].mean():.3f}")
