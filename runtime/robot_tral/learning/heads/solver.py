"""Penalised softmax and logistic regression. An answer may leave several classes possible."""

from collections.abc import Callable

import numpy as np

from robot_tral.arrays import Array, sigmoid, softmax

_STEPS = 50  # Enough to bring every probability within 0.01 of the optimum, as the tests check.
_LOGISTIC_STEPS = 10  # The same for a few weights that a narrow prior holds near their start.
_LEAST_LOGIT = -50  # Below the best. Smaller odds would be slow in float32.
_JITTER = 0.05  # Keeps the covariance positive definite in float32, even with duplicate examples.


def logit_gradient(logits: Array, allowed: Array) -> Array:
    """Return the (n, classes) gradient of the log-probability of each row's allowed classes."""
    odds = logits - logits.max(axis=1, keepdims=True)
    np.exp(np.maximum(odds, _LEAST_LOGIT, out=odds), out=odds)
    gradient = allowed - odds / odds.sum(axis=1, keepdims=True)
    # Most answers allow one class, which then gets all of their weight.
    several = np.flatnonzero(np.count_nonzero(allowed, axis=1) > 1)
    shares = softmax(np.where(allowed[several], logits[several], -np.inf))
    gradient[several] += shares - allowed[several]
    return np.asarray(gradient)


def accelerated_ascent(start: Array, step: Callable[[Array], Array], steps: int = _STEPS) -> Array:
    """Return the weights reached from `start` by following `step` with Nesterov momentum.

    Softmax's curvature is at most 1/2 (Böhning's bound), so one matrix inverse gives a safe
    Newton-like step everywhere. Momentum makes up for how loose that bound is.
    """
    weights = earlier = start
    for count in range(steps):
        ahead = weights + count / (count + 3) * (weights - earlier)
        earlier, weights = weights, ahead + step(ahead)
    return weights


def fit_kernel_weights(covariance: Array, prior_logits: Array, allowed: Array) -> Array:
    """Return the weights w for which `prior_logits + covariance @ w` is the posterior's mode."""
    inverse = np.linalg.inv(np.eye(len(covariance), dtype=covariance.dtype) + covariance / 2)

    def step(weights: Array) -> Array:
        gradient = logit_gradient(prior_logits + covariance @ weights, allowed)
        return np.asarray(inverse @ (gradient - weights))

    return accelerated_ascent(np.zeros_like(prior_logits), step)


def fit_basis_weights(
    covariance: Array, across: Array, prior_logits: Array, allowed: Array
) -> Array:
    """Return the weights w for `prior_logits + across @ w`, with a row for each basis example.

    This is Nyström's method. Every answer counts, and the cost grows linearly with their number.
    """
    jitter = _JITTER * np.eye(len(covariance))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + jitter)).T.astype(across.dtype)
    equal = np.ones(len(across), across.dtype)
    return np.asarray(
        whitening @ fit_linear_weights(across @ whitening, allowed, equal, prior_logits)
    )


def fit_linear_weights(
    inputs: Array, allowed: Array, importance: Array, prior_logits: Array | float = 0
) -> Array:
    """Return the (inputs, classes) weights of weighted softmax regression with an L2 penalty."""
    weighted = importance[:, None] * inputs
    inverse = np.linalg.inv(np.eye(inputs.shape[1], dtype=inputs.dtype) + inputs.T @ weighted / 2)

    def step(weights: Array) -> Array:
        gradient = weighted.T @ logit_gradient(prior_logits + inputs @ weights, allowed)
        return np.asarray(inverse @ (gradient - weights))

    return accelerated_ascent(np.zeros((inputs.shape[1], allowed.shape[1]), inputs.dtype), step)


def fit_logistic(inputs: Array, is_true: Array, start: Array, spread: Array) -> Array:
    """Return logistic regression's weights, under a normal prior with mean `start`."""
    precision = np.diag(spread**-2.0)
    inverse = np.linalg.inv(precision + inputs.T @ inputs / 4)

    def step(weights: Array) -> Array:
        gradient = inputs.T @ (is_true - sigmoid(inputs @ weights))
        return np.asarray(inverse @ (gradient - precision @ (weights - start)))

    return accelerated_ascent(start, step, _LOGISTIC_STEPS)
