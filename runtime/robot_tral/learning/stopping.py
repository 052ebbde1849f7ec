"""When more questions would not help."""

from collections import deque

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.strategies import Situation

MOST_QUESTIONS = 60
_SURE = 0.9
_LIKELY = 0.5
_WORTH_CONFIRMING = 0.2
_RECENT_ANSWERS = 8
_SETTLED_CHANGE = 0.015


class StoppingRule:
    def __init__(self) -> None:
        self._before: Array | None = None
        self._answers = 0
        self._changes: deque[float] = deque(maxlen=_RECENT_ANSWERS)

    def useful(self, situation: Situation) -> Array:
        """The open candidates that are still worth a question."""
        head, probabilities = situation.head, situation.probabilities
        self._note_change(situation)
        is_untaught = ~head.is_taught
        as_untaught = probabilities[:, :-1][:, is_untaught].max(axis=1, initial=0)
        # It may stop at any point, so each object that is in plain view is confirmed first.
        if (is_plain := situation.is_open & (as_untaught > _LIKELY)).any():
            return np.asarray(is_plain)
        may_be_first = as_untaught > _WORTH_CONFIRMING
        # Nothing but asking can find an object whose name means nothing to CLIP.
        may_be_first |= (is_untaught & head.texts.is_unfamiliar).any()
        has_settled = (
            len(self._changes) == _RECENT_ANSWERS and np.mean(self._changes) < _SETTLED_CHANGE
        )
        is_doubtful = (probabilities.max(axis=1) < _SURE) & (not has_settled)
        return np.asarray(situation.is_open & (may_be_first | is_doubtful))

    def _note_change(self, situation: Situation) -> None:
        """How much belief the last answer moved, as a share of that in the task's objects."""
        before, after = self._before, situation.probabilities
        answers = len(situation.head.examples)
        if before is None or before.shape != after.shape:
            self._changes.clear()
        elif answers > self._answers:
            moved = np.abs(after - before).sum() / 2
            self._changes.append(moved / max(after[:, :-1].sum(), 1))
        self._before, self._answers = after, answers
