"""Strangers accepted, and recall, when the memory holds examples but no refusals and nothing seen.

Usage: python benchmarks/examples_only.py DATASET   (class folders with tasks.json)
"""

import sys
from collections import defaultdict
from itertools import product

import numpy as np

from review_and_retention import recorder_of
from robot_tral import Box, Example, Task, Verdict
from robot_tral.evaluation.scoring import labelled_features
from robot_tral.evaluation.teacher import SimulatedTeacher
from robot_tral.learning.classifier import best_guess
from robot_tral.learning.heads import HEADS
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Prompts

SEEDS = 3


def main(recorder):
    scores = defaultdict(list)
    for objects, seed in product(recorder.dataset.tasks, range(SEEDS)):
        teacher, random = SimulatedTeacher(objects), np.random.default_rng(seed)
        (pool, labels), (test, truth) = (
            labelled_features(split, teacher, recorder)
            for split in (recorder.pool(objects), recorder.test(Attention(Prompts(objects))))
        )
        order = [random.permutation(np.flatnonzero(labels == c)) for c in range(len(objects))]
        numbered = tuple(f"part {number + 1}" for number in range(len(objects)))
        for kind, names in (("true names", objects), ("numbered names", numbered)):
            untaught = HEADS["default"].untaught(recorder.models, Task("t", names), pool[:0])
            for count in (0, 3, 10):
                rows = np.concatenate([own[:count] for own in order])
                blank = ("t", "", Box(0, 0, 1, 1), True, "", Verdict.NAMED)
                examples = [Example(str(row), *blank, names[labels[row]]) for row in rows]
                head = untaught.refit(examples, pool[rows])
                for how, predict in (("limit", head.predict_for_report), ("none", head.predict)):
                    best, _, is_accepted = best_guess(predict(head.project(test)))
                    is_stranger = truth == len(objects)
                    recall = (is_accepted & (best == truth))[~is_stranger].mean()
                    scores[kind, count, how].append((is_accepted[is_stranger].mean(), recall))
    for case, values in scores.items():
        print(*case, "strangers {:.0%}, recall {:.0%}".format(*np.mean(values, axis=0)))


if __name__ == "__main__":
    with recorder_of(sys.argv[1]) as loaded:
        main(loaded)
