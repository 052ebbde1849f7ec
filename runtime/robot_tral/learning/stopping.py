"""When more questions would not help."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.proof import prove
from robot_tral.learning.strategies import Situation


@dataclass(frozen=True)
class StoppingSettings:
    """Set by trial on the pool splits, so that it stops where accuracy levels off."""

    max_questions: int = 60  # In a run with no budget.
    sure: float = 0.9  # A candidate with this probability needs no question.
    likely: float = 0.5  # An untaught object with this probability is confirmed first.
    worth_confirming: float = 0.2  # An untaught object with this probability keeps it asking.
    box_worth_confirming: float = 0.04  # The same for a box, where names are far less sure.
    least_support: float = 0.2  # The kernel value with an example that a sure box needs too.
    recent_answers: int = 8  # That the change in probabilities is averaged over.
    settled_change: float = 0.015  # Below this mean change, answers no longer help.


STOPPING = StoppingSettings()


def worth_confirming(head: Classifier) -> float:
    """Return the probability of an untaught object that is worth a question."""
    return STOPPING.worth_confirming if head.task.whole_frame else STOPPING.box_worth_confirming


class StoppingRule:
    def __init__(self) -> None:
        self._before: Array | None = None
        self._answers = 0
        self._changes: deque[float] = deque(maxlen=STOPPING.recent_answers)

    def useful(self, situation: Situation) -> Array:
        """Return (n,) booleans: the open candidates that are still worth a question."""
        self._note_change(situation)
        is_untaught = ~situation.head.is_taught
        as_untaught = situation.probabilities[:, :-1][:, is_untaught].max(axis=1, initial=0)
        # It may stop at any point, so each object that is in plain view is confirmed first.
        if (is_plain := situation.is_open & (as_untaught > STOPPING.likely)).any():
            return np.asarray(is_plain)
        may_be_first = as_untaught > worth_confirming(situation.head)
        # Nothing but asking can find an object whose name means nothing to CLIP.
        may_be_first |= (is_untaught & situation.head.texts.is_unfamiliar).any()
        has_enough = len(self._changes) == STOPPING.recent_answers
        has_settled = has_enough and np.mean(self._changes) < STOPPING.settled_change
        is_doubtful = situation.probabilities.max(axis=1) < STOPPING.sure
        is_doubtful |= _is_unsupported(situation)
        is_useful = may_be_first | _would_prove(situation) | (is_doubtful & (not has_settled))
        return np.asarray(situation.is_open & is_useful)

    def _note_change(self, situation: Situation) -> None:
        """Record the probability that the last answer moved, as a share of the task's objects'."""
        after = situation.probabilities
        answers = len(situation.head.examples)
        if self._before is None or self._before.shape != after.shape:
            self._changes.clear()
        elif answers > self._answers:
            moved = np.abs(after - self._before).sum() / 2
            self._changes.append(moved / max(after[:, :-1].sum(), 1))
        self._before = after
        self._answers = answers


def _is_unsupported(situation: Situation) -> Array:
    """Return (n,) booleans: the boxes that would be reported, though like no example."""
    is_reported = situation.probabilities[:, :-1] > STOPPING.likely
    is_far = situation.head.support(situation.points) < STOPPING.least_support
    return np.asarray((is_reported & is_far).any(axis=1) & situation.features["has_box"])


def _would_prove(situation: Situation) -> Array:
    """Return (n,) booleans: the candidates whose answer a taught class needs to be known."""
    head = situation.head
    proof = prove(head)
    is_useful = (situation.probabilities[:, :-1] > STOPPING.worth_confirming) & ~proof.is_complete
    is_lonely = head.labeller.is_particular & head.is_taught & ~proof.refuses_look_alikes
    if is_lonely.any():
        is_unsure = situation.probabilities[:, :-1] < STOPPING.sure
        is_useful |= head.look_alikes(situation.points) & is_unsure & is_lonely
    return np.asarray((is_useful & head.is_taught).any(axis=1))
