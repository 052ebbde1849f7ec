"""The learner's mathematics, against independent calculations."""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from robot_tral import Box
from robot_tral.arrays import softmax, unit
from robot_tral.learning.candidates import Candidates
from robot_tral.learning.heads.solver import (
    fit_basis_weights,
    fit_kernel_weights,
    fit_linear_weights,
)
from robot_tral.learning.points import Vectors, kernel
from robot_tral.learning.strategies.clip_sim import clip_sim
from robot_tral.perception.features import feature_type
from robot_tral.perception.motion import Thumbnail
from robot_tral.perception.perceiver import Sighting
from robot_tral.sources.frame import Frame


def problem(seed):
    random = np.random.default_rng(seed)
    points = unit(random.normal(size=(20, 8)))
    return points, np.eye(4, dtype=bool)[random.integers(4, size=20)], random


def minimise(shape, loss):
    weights = torch.zeros(shape, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def closure():
        optimiser.zero_grad()
        value = loss(weights)
        value.backward()
        return value

    optimiser.step(closure)
    return weights.detach().numpy()


def misfit(logits, allowed):
    return -logits.log_softmax(1)[torch.tensor(allowed)].sum()


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_head_reaches_the_posterior_mode(seed):
    points, allowed, random = problem(seed)
    covariance, prior = 60 * kernel(points @ points.T) + 1, 3 * random.normal(size=(20, 4))
    root = torch.tensor(np.linalg.cholesky(covariance))
    white = minimise(
        (20, 4), lambda w: misfit(torch.tensor(prior) + root @ w, allowed) + w.square().sum() / 2
    )
    ours = softmax(prior + covariance @ fit_kernel_weights(covariance, prior, allowed))
    assert np.abs(ours - softmax(prior + root.numpy() @ white)).max() < 0.01


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_linear_head_is_logistic_regression(seed):
    points, allowed, _ = problem(seed)
    expected = minimise(
        (8, 4), lambda w: 10 * misfit(torch.tensor(points) @ w, allowed) + w.square().sum() / 2
    )
    ours = fit_linear_weights(points, allowed, np.full(20, 10.0))
    assert np.abs(softmax(points @ ours) - softmax(points @ expected)).max() < 0.01


@given(st.integers(0, 1000))
def test_eight_bit_rows_keep_their_cosines(seed):
    rows = unit(np.random.default_rng(seed).normal(size=(5, 512))).astype(np.float32)
    assert np.abs(Vectors.of(rows).dot(rows) - rows @ rows.T).max() < 0.003


def test_clip_sim_is_the_papers_equation(robot, crops):
    situations = []
    teaching = robot.teach(
        "t",
        objects="bowl,milk",
        source=crops,
        whole_frame=True,
        budget=2,
        strategy=lambda situation: situations.append(situation) or clip_sim(situation),
    )
    next(questions := iter(teaching))
    first = clip_sim(situations[0])
    teaching.answer("x apple")
    next(questions)
    texts, clip = teaching.head.texts.all, situations[1].features["clip"]
    relevant = np.array(
        [max(x @ t for ts in texts.descriptions(["bowl", "milk"]) for t in ts) for x in clip]
    )
    apple = (clip @ texts.descriptions(["apple"])[0].T).mean(axis=1)
    # Three random names stood for the irrelevant classes, and now there are four.
    assert np.allclose(
        clip_sim(situations[1]), relevant - (3 * (relevant - first) + apple) / 4, atol=1e-5
    )


@given(st.lists(st.integers(0, 9), max_size=40))
def test_a_full_pool_keeps_rows_with_their_objects(tracks):
    pool, frame = Candidates(feature_type(4), 3), Frame("f", Image.new("1", (9, 9)), b"stored")
    for track in tracks:
        features = np.zeros(1, feature_type(4))
        features["clip"] = track
        pool.add(frame, [Sighting(track, Box(1, 1, 5, 5), features, True)], [], features[:0])
        assert track in [candidate.track for candidate in pool.all]
    assert len(pool.all) == min(len(set(tracks)), 3)
    assert pool.features["clip"][:, 0].tolist() == [candidate.track for candidate in pool.all]


def test_view_shift(demo):
    first, second, last = map(Thumbnail, (demo[0], demo[2], demo[11].rotate(180)))
    assert np.allclose(first.shift_to(second) * (640, 480), (-65, -14), atol=4)
    assert first.shift_to(last) is None


def test_a_basis_of_the_answers_comes_close_to_all_of_them():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=400)
    points = unit(np.eye(8)[truth] + 0.3 * random.normal(size=(400, 8)))
    covariance, prior = 60 * kernel(points @ points.T) + 1, np.zeros((400, 4))
    allowed, across = np.eye(4, dtype=bool)[truth], covariance[:, :100]
    exact = softmax(covariance @ fit_kernel_weights(covariance, prior, allowed))
    reduced = softmax(across @ fit_basis_weights(across[:100], across, prior, allowed))
    assert np.abs(exact - reduced).mean() < 0.01


def test_an_endless_stream_keeps_the_rare_objects():
    pool, frame = Candidates(feature_type(4), 50), Frame("f", Image.new("1", (9, 9)), b"stored")
    for track in range(1000):
        features = np.zeros(1, feature_type(4))
        features["resnet"][0, min(track, 10)] = 1
        pool.add(frame, [Sighting(track, Box(1, 1, 5, 5), features, True)], [], features[:0])
    assert len(pool.all) == 50
    assert pool.by_track.keys() >= set(range(10))
