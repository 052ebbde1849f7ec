"""The default: ask the question that settles the most doubt about the task's objects."""

import numpy as np

from robot_tral.arrays import Array
from robot_tral.learning.points import kernel
from robot_tral.learning.strategies.situation import Situation

_SHORTLIST = 400
_ANSWER_NOISE = 0.2
_LEAST_DOUBT = 0.05
_OWN_WORTH = 0.5
_LIKELY = 0.5


def most_informative(situation: Situation) -> Array:
    """score(x) = sqrt(w(x)) * sum over z of w(z) cov(z, x)^2 / (var(x) + noise)

    That sum is the variance which an answer about x removes. The worth w is relevance times
    doubt, shared out so that a class with many candidates does not drown the others.
    """
    worth = (
        _search_worth(situation)
        if _is_time_to_search(situation)
        else _worth(situation.probabilities)
    )
    candidates = np.flatnonzero(situation.is_open)
    shortlist = candidates[np.argsort(-worth[candidates], kind="stable")[:_SHORTLIST]]

    head, coordinates = situation.head, situation.points.coordinates.rows(shortlist)
    shared = np.array([row[shortlist] for row in head.kernel_rows(situation.points)], np.float32)
    shared = shared.reshape(-1, len(shortlist))
    noisy = head.basis_kernel + _ANSWER_NOISE * np.eye(len(shared), dtype=np.float32)
    covariance = kernel(coordinates @ coordinates.T) - shared.T @ np.linalg.solve(noisy, shared)

    removed = worth[shortlist] @ covariance**2 / (np.diag(covariance) + _ANSWER_NOISE)
    scores = np.zeros(len(worth))
    scores[shortlist] = removed * worth[shortlist] ** _OWN_WORTH
    return scores


def _is_time_to_search(situation: Situation) -> bool:
    """Names cannot point to a "part 7". Until it is found, its share of questions looks around."""
    head = situation.head
    has_lead = (situation.probabilities[situation.is_open, :-1] > _LIKELY).any(axis=0)
    share = np.mean(head.texts.is_unfamiliar & ~head.is_taught & ~has_lead)
    return int((situation.asked + 1) * share) > int(situation.asked * share)


def _search_worth(situation: Situation) -> Array:
    """Equal for all that is unexplained. The jitter makes the shortlist a random sample."""
    jitter = np.random.default_rng([situation.seed, situation.asked]).random(len(situation.is_open))
    return np.asarray((situation.probabilities[:, -1] > _LIKELY) + jitter / 100)


def _worth(probabilities: Array) -> Array:
    relevance, likeliest = probabilities[:, :-1].sum(axis=1), probabilities[:, :-1].argmax(axis=1)
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    doubt = 1 - (first - second) + _LEAST_DOUBT
    return np.asarray(relevance * doubt / (1 + np.bincount(likeliest, relevance)[likeliest]))
