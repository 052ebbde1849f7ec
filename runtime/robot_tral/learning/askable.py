"""Keep questions to real objects. Most boxes in a frame are glare, parts and groups."""

from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.perception.nms import NMS


@dataclass(frozen=True)
class AskableSettings:
    """Chosen on the pool splits."""

    likely: float = 0.1  # The relevance that makes any box worth a question.
    long_shot: float = 0.004  # The probability of an untaught object, which may be half hidden.
    whole_share: float = 0.1  # Of a part's probability, for its whole to be asked about first.


ASKABLE = AskableSettings()


def is_askable(
    head: Classifier, probabilities: Array, is_clear: Array, is_skipped: Array, nested: Array
) -> Array:
    """Return (n,) booleans: clear objects, likely boxes, and one long shot for each untaught class.

    `nested` holds (pairs, 2) rows, of which the second has no answer. A part waits for its whole.
    """
    if head.task.whole_frame:
        return np.ones(len(probabilities), bool)
    was_unclear = head.known.features["objectness"] < NMS.clear_objectness
    missed = head.known.by_name[was_unclear & head.allowed[:, -1] & head.is_from_this_task]
    has_shot = ~head.is_taught
    has_shot[missed.argmax(axis=1)] = False
    has_shot[probabilities[is_skipped, :-1].argmax(axis=1)] = False
    is_long_shot = (probabilities[:, :-1][:, has_shot] > ASKABLE.long_shot).any(axis=1)
    is_worthy = is_long_shot | (1 - probabilities[:, -1] > ASKABLE.likely)
    parts, wholes = nested[is_clear[nested[:, 1]]].T
    guesses = probabilities[parts, :-1].argmax(axis=1)
    waits = probabilities[wholes, guesses] > ASKABLE.whole_share * probabilities[parts, guesses]
    is_worthy[parts[waits]] = False
    return np.asarray(is_clear | is_worthy)
