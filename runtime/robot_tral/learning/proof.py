"""What the answers have shown: that an object would be found again, and its look-alikes refused."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.perception.nms import nested_pairs
from robot_tral.perception.reid import reid_margin
from robot_tral.records import Verdict


@dataclass(frozen=True)
class ProofSettings:
    """Chosen by judgement. Answers are about doubtful boxes, so usual ones do better than this."""

    least_recall: float = 0.5  # The mean held-out probability of a class's examples.
    least_precision: float = 0.6  # Their share of the answers that would have been reported.
    compared_examples: int = 32  # Among which two views have to differ.


PROOF = ProofSettings()


class Proof(NamedTuple):
    """Each array has an entry for each of the task's objects, which is false without an example."""

    is_found_again: Array
    refuses_look_alikes: Array

    @property
    def is_complete(self) -> Array:
        return np.asarray(self.is_found_again & self.refuses_look_alikes)


def prove(classifier: Classifier) -> Proof:
    """Judge each class by how its answers fare when they are held out, one at a time.

    A particular object also needs two different views, and a look-alike that was refused.
    """
    held_out = classifier.held_out()
    is_own = classifier.is_member & ~np.isnan(held_out)
    is_reported = held_out > classifier.least_confidence
    recalled = held_out.sum(axis=0, where=is_own)
    is_found = recalled > PROOF.least_recall * is_own.sum(axis=0)
    hits = (is_reported & is_own).sum(axis=0)
    is_precise = hits >= PROOF.least_precision * is_reported.sum(axis=0)
    particular = np.flatnonzero(classifier.labeller.is_particular & classifier.is_taught)
    is_alike = classifier.look_alikes(classifier.known) if len(particular) else is_own
    for column in particular:
        own = np.flatnonzero(classifier.is_member[:, column])
        views = classifier.known.features[own[: PROOF.compared_examples]]
        is_found[column] &= (reid_margin(views, views) < 0).any()
        others = np.flatnonzero(classifier.is_refused[:, column] & is_alike[:, column]).tolist()
        is_precise[column] &= any(_is_another_object(classifier, row, own) for row in others)
    return Proof(is_found, is_precise & classifier.is_taught)


def _is_another_object(classifier: Classifier, row: int, own: Array) -> bool:
    """Return whether the answer in `row` is about more than a piece of one of the `own` rows."""
    refused, examples = classifier.examples[row], (classifier.examples[each] for each in own)
    boxes = [refused.box, *(each.box for each in examples if each.picture == refused.picture)]
    return refused.verdict is not Verdict.BAD_BOX and not nested_pairs(np.array(boxes))[0].any()
