"""The default strategy: ask the question that removes the most doubt about the task's objects."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.strategies.situation import Situation


@dataclass(frozen=True)
class SelectionSettings:
    """Chosen by cross-validation within the pool splits."""

    shortlist: int = 400  # The candidates that are scored. The cost is quadratic in this.
    nearest_answers: int = 500  # That the covariance is conditioned on. The cost is cubic in this.
    answer_noise: float = 0.2  # An answer's variance, where the kernel's is 1.
    least_doubt: float = 0.05  # That even a sure candidate keeps.
    unsupported_doubt: float = 0.1  # That a sure box keeps if it is like no example.
    own_worth_power: tuple[float, float] = (0.5, 1)  # Beside what it teaches. For pictures, boxes.
    least_mass: float = 0.03  # Added to a class's summed probability, so an absent one stays quiet.
    novelty_power: float = 2  # How firmly the search for a first example avoids known objects.
    likely: float = 0.5  # The probability above which a class explains a candidate.


SELECTION = SelectionSettings()


def most_informative(situation: Situation) -> Array:
    """Return score(x) = w(x)^power * sum over z of w(z) cov(z, x)^2 / (var(x) + noise).

    That sum is the variance which an answer about x removes. The worth w is relevance times
    doubt, shared out so that a class with many candidates does not drown the others.
    """
    head = situation.head
    if not head.task.whole_frame:
        worth, power = _box_worth(situation), SELECTION.own_worth_power[1]
    else:
        worth = _search_worth(situation) if _should_search(situation) else _worth(situation)
        power = SELECTION.own_worth_power[0]
    candidates = np.flatnonzero(situation.is_open)
    shortlist = candidates[np.argsort(-worth[candidates], kind="stable")[: SELECTION.shortlist]]

    shared = np.array([row[shortlist] for row in head.kernel_rows(situation.points)], np.float32)
    shared = shared.reshape(-1, len(shortlist))
    nearest = np.sort(np.argsort(-shared.max(axis=1), kind="stable")[: SELECTION.nearest_answers])
    shared, among = shared[nearest], head.project.kernel_among(head.known, head.basis[nearest])
    noisy = among + SELECTION.answer_noise * np.eye(len(shared), dtype=np.float32)
    covariance = head.project.kernel_among(situation.points, shortlist)
    covariance -= shared.T @ np.linalg.solve(noisy, shared)

    removed = (
        worth[shortlist] @ covariance**2 / (np.diag(covariance).clip(0) + SELECTION.answer_noise)
    )
    scores = np.zeros(len(worth))
    scores[shortlist] = removed * worth[shortlist] ** power
    return scores


def _should_search(situation: Situation) -> bool:
    """Return whether this question is the turn of a name such as "part 7" that has no lead yet."""
    head = situation.head
    has_lead = (situation.probabilities[situation.is_open, :-1] > SELECTION.likely).any(axis=0)
    return _has_turn(situation, head.texts.is_unfamiliar & ~head.is_taught & ~has_lead)


def _has_turn(situation: Situation, is_chosen: Array) -> bool:
    """Return whether this question falls to the chosen objects, if all had an equal share."""
    share = np.mean(is_chosen)
    return int((situation.asked + 1) * share) > int(situation.asked * share)


def _search_worth(situation: Situation) -> Array:
    """Return an equal worth for all that is unexplained, with jitter for a random shortlist."""
    jitter = np.random.default_rng([situation.seed, situation.asked]).random(len(situation.is_open))
    return np.asarray((situation.probabilities[:, -1] > SELECTION.likely) + jitter / 100)


def _worth(situation: Situation) -> Array:
    relevance = situation.probabilities[:, :-1].sum(axis=1)
    likeliest = situation.probabilities[:, :-1].argmax(axis=1)
    second, first = np.sort(situation.probabilities, axis=1)[:, -2:].T
    doubt = 1 - (first - second) + SELECTION.least_doubt
    return np.asarray(relevance * doubt / (1 + np.bincount(likeliest, relevance)[likeliest]))


def _box_worth(situation: Situation) -> Array:
    """Return probability times doubt, in favour of rare classes and those with few examples."""
    head = situation.head
    beliefs = situation.probabilities[:, :-1]
    beliefs = beliefs * (beliefs == beliefs.max(axis=1, keepdims=True))
    # A class with no example is sought among the objects that are unlike every answer.
    nearest = reduce(np.maximum, head.kernel_rows(situation.points), np.zeros(len(beliefs)))
    novelty = (1 - nearest.clip(0, 1)) ** SELECTION.novelty_power
    beliefs = np.where(head.is_taught, beliefs, beliefs * novelty[:, None])
    mass = SELECTION.least_mass + beliefs[situation.is_open].sum(axis=0)
    # A confident report is still in doubt while it resembles no example.
    unsupported = SELECTION.unsupported_doubt * (1 - head.support(situation.points))
    worth = beliefs * (1 - beliefs + unsupported) / np.sqrt(mass)
    is_sought = head.texts.is_nameless & ~head.is_taught
    shares = is_sought if _has_turn(situation, is_sought) else 1 / (1 + head.is_member.sum(axis=0))
    return np.asarray(worth @ shares)
