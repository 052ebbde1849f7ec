"""Array types, and the few array operations that every stage uses."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def unit(vectors: Array) -> Array:
    """Scale each row to length one. A row of zeros stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12))


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def log_sum_exp(logits: Array) -> Array:
    """Return log(sum(exp(logits))) along the last axis, without overflow."""
    peak = logits.max(axis=-1)
    return np.asarray(peak + np.log(np.exp(logits - peak[..., None]).sum(axis=-1)))


def sigmoid(logits: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def greedy_matches(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Return a partner for each first item that gets one, given pairs with the best first."""
    matches: dict[int, int] = {}
    taken = set()
    for first, second in pairs:
        if first not in matches and second not in taken:
            matches[first] = second
            taken.add(second)
    return matches


def rounded(values: Array | Sequence[float] | float | None) -> Any:
    """Return nested lists for JSON, to four decimals: a tenth of a millimetre. None stays None."""
    return None if values is None else (np.round(np.asarray(values, float), 4) + 0).tolist()
