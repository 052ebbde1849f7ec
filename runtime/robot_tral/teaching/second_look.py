"""When nothing new is left to ask, decide which answered object is worth another question."""

from collections.abc import Callable
from functools import partial

from robot_tral.arrays import Array
from robot_tral.learning.classifier import Classifier
from robot_tral.learning.proof import prove
from robot_tral.learning.stopping import worth_confirming
from robot_tral.perception.features import concatenate
from robot_tral.perception.reid import is_same_view, reid_margin
from robot_tral.teaching.candidates import Candidate, CandidatePool


class SecondLook:
    def __init__(self, pool: CandidatePool, classifier: Classifier, *, has_budget: bool) -> None:
        """`classifier` holds the answers of earlier runs."""
        self._pool = pool
        self._has_budget = has_budget
        self._earlier_answers = {example.id for example in classifier.examples}

    def choose(self, classifier: Classifier) -> Candidate | None:
        """Return a closed candidate that shows a side which its class needs, or may be a swap.

        A swap is suspected once: if the names alone take it for an untaught object, more than they
        did the answered one. If it only resembles an earlier run's answer, a budget is enough.
        """
        answered = classifier.known.features
        rows = {example.id: row for row, example in enumerate(classifier.examples)}
        is_untaught = ~classifier.is_taught
        is_searching = self._has_budget or classifier.texts.is_unfamiliar[is_untaught].any()
        needs_view = classifier.is_member @ ~prove(classifier).is_found_again
        zero_shot = classifier.refit((), answered[:0])

        def seems_untaught(row: int, view: Array) -> bool:
            if not is_untaught.any() or is_same_view(view, answered).any():
                return False
            now, then = zero_shot.predict(zero_shot.project(concatenate([view, answered[[row]]])))
            return bool((now - then)[:-1][is_untaught].max() > worth_confirming(classifier))

        def is_new_side(view: Array) -> bool:
            return bool((reid_margin(view, answered) < 0).all())

        for candidate in self._pool.all:
            if (row := rows.get(candidate.closed_by or "")) is None:
                continue
            if needs_view[row] and self._turn_to_view(candidate, is_new_side):
                return candidate
            if candidate.was_asked_again:
                continue
            is_due = is_searching and candidate.closed_by in self._earlier_answers
            views = concatenate(self._pool.all_features(candidate))
            if (is_due and not is_same_view(views, answered).any()) or self._turn_to_view(
                candidate, partial(seems_untaught, row)
            ):
                candidate.was_asked_again = True
                return candidate
        return None

    def _turn_to_view(self, candidate: Candidate, is_wanted: Callable[[Array], bool]) -> bool:
        """Return whether the candidate has a wanted view, which is then the one to ask about."""
        _, view, in_view = self._pool.best_view(candidate)
        if is_wanted(view):
            return True
        is_live = in_view and self._pool.is_live  # Then no other view can be asked about.
        if is_live or not candidate.differing_view or not is_wanted(candidate.differing_view[1]):
            return False
        self._pool.use_differing_view(candidate)
        return True
