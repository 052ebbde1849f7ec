"""The learner's mathematics, against independent calculations."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_tral import Box, Example, Task, Verdict
from robot_tral.arrays import softmax, unit
from robot_tral.learning.heads import HEADS
from robot_tral.learning.heads.solver import (
    fit_basis_weights,
    fit_kernel_weights,
    fit_linear_weights,
)
from robot_tral.learning.points import Vectors
from robot_tral.learning.strategies.clip_sim import clip_sim
from robot_tral.perception.features import concatenate
from robot_tral.perception.pipeline import Pipeline
from robot_tral.perception.reid import reid_score
from robot_tral.sources.frame import Frame
from stand_ins import SquareEmbedder, looking_for, scene, stand_in_models, teaching_of, vectors


def kernel(cosines):
    return np.exp(1.5 * (cosines - 1))


def problem(seed):
    random = np.random.default_rng(seed)
    points = unit(random.normal(size=(20, 8)))
    return points, np.eye(4, dtype=bool)[random.integers(4, size=20)], random


def posterior_mode(inputs, prior, allowed, importance=1):
    """Softmax regression with a standard normal prior on the weights, by Newton's method."""
    weights = np.zeros((inputs.shape[1], prior.shape[1]))
    for _ in range(200):
        chances = softmax(prior + inputs @ weights)
        gradient = importance * inputs.T @ (chances - allowed) + weights
        spread = [np.diag(row) - np.outer(row, row) for row in chances]
        hessian = importance * sum(map(np.kron, inputs[:, :, None] * inputs[:, None], spread))
        step = np.linalg.solve(hessian + np.eye(weights.size), gradient.ravel())
        weights -= step.reshape(weights.shape) / max(
            np.abs(inputs @ step.reshape(weights.shape)).max(), 1
        )
        if np.abs(gradient).max() < 1e-8:
            return softmax(prior + inputs @ weights)
    raise AssertionError("Newton's method did not converge")


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_head_reaches_the_posterior_mode(seed):
    points, allowed, random = problem(seed)
    covariance, prior = 60 * kernel(points @ points.T) + 1, 3 * random.normal(size=(20, 4))
    ours = softmax(prior + covariance @ fit_kernel_weights(covariance, prior, allowed))
    assert (
        np.abs(ours - posterior_mode(np.linalg.cholesky(covariance), prior, allowed)).max() < 0.01
    )


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_linear_head_is_logistic_regression(seed):
    points, allowed, _ = problem(seed)
    ours = softmax(points @ fit_linear_weights(points, allowed, np.full(20, 10.0)))
    assert np.abs(ours - posterior_mode(points, np.zeros((20, 4)), allowed, 10)).max() < 0.01


@given(st.integers(0, 1000))
def test_eight_bit_rows_keep_their_cosines(seed):
    rows = unit(np.random.default_rng(seed).normal(size=(5, 512))).astype(np.float32)
    assert np.abs(Vectors.of(rows).dot(rows) - rows @ rows.T).max() < 0.003


def test_clip_sim_is_the_papers_equation(fitter):
    situations = []
    teaching = teaching_of(
        fitter,
        scene(cup=(0, 0), bowl=(60, 0), apple=(120, 0)),
        strategy=lambda situation: situations.append(situation) or clip_sim(situation),
    )
    next(questions := iter(teaching))
    first = clip_sim(situations[0])
    teaching.answer("x apple")
    next(questions)
    texts, clip = teaching.head.texts.all, situations[1].features["clip"]
    relevant = np.array(
        [max(x @ t for ts in texts.descriptions(["cup", "bowl"]) for t in ts) for x in clip]
    )
    apple = (clip @ texts.descriptions(["apple"])[0].T).mean(axis=1)
    # Three random names stood for the irrelevant classes, and now there are four.
    assert np.allclose(
        clip_sim(situations[1]), relevant - (3 * (relevant - first) + apple) / 4, atol=1e-5
    )


def test_a_basis_of_the_answers_comes_close_to_all_of_them():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=400)
    points = unit(np.eye(8)[truth] + 0.3 * random.normal(size=(400, 8)))
    covariance, prior = 60 * kernel(points @ points.T) + 1, np.zeros((400, 4))
    allowed, across = np.eye(4, dtype=bool)[truth], covariance[:, :100]
    exact = softmax(covariance @ fit_kernel_weights(covariance, prior, allowed))
    reduced = softmax(across @ fit_basis_weights(across[:100], across, prior, allowed))
    assert np.abs(exact - reduced).mean() < 0.01


@given(st.permutations(range(6)), st.sampled_from(sorted(HEADS)))
@settings(max_examples=20)
def test_a_classifier_is_immutable_and_ignores_the_order_of_answers(order, head):
    models = stand_in_models()
    features = features_of(models, cup=(0, 0), bowl=(60, 0), apple=(120, 0))[[0, 1, 2] * 2]
    names = ["cup", "bowl", None, "cup", "cup", None]
    examples = [example(number, name) for number, name in enumerate(names)]
    untaught = HEADS[head].untaught(models, Task("t", ("cup", "bowl")), features)
    points = untaught.project(features)
    before = untaught.predict(points)
    half = untaught.refit(examples[:3], features[:3])
    shuffled = untaught.refit([examples[row] for row in order], features[list(order)])
    assert np.allclose(
        half.refit(examples, features).predict(points), shuffled.predict(points), atol=1e-3
    )
    assert np.array_equal(untaught.predict(points), before)
    assert half.predict(points).argmax(axis=1).tolist() == [0, 1, 2] * 2


def test_a_third_embedder_counts_in_the_resemblance():
    class Brightness(SquareEmbedder):
        def embed(self, pixels):
            return vectors(str(crop[8, 8].sum()) for crop in pixels)

    def distance_between_twins(models):
        marked = scene(cup=(0, 0))
        marked.paste((235, 10, 10), (10, 10, 30, 30))
        twins = [
            Pipeline(models, models.detector).process(Frame("", p), looking_for())[0]
            for p in (marked, scene(cup=(0, 0)))
        ]
        return 1 - reid_score(*(twin.features for twin in twins)).item()

    plain = distance_between_twins(stand_in_models())
    assert distance_between_twins(stand_in_models(third=Brightness())) > plain + 0.1


def example(number, name):
    verdict = Verdict.NAMED if name else Verdict.BAD_BOX
    return Example(str(number), "t", "", Box(0, 0, 1, 1), False, "", verdict, name)


def features_of(models, **corners):
    found = Pipeline(models, models.detector).process(Frame("", scene(**corners)), looking_for())
    return concatenate([detection.features for detection in found])
