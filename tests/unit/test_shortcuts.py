"""Work that is skipped, done ahead or done incrementally gives what the plain way gives."""

import time
import weakref
from dataclasses import replace
from itertools import count, islice
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_tral import Box, Example, Progress, Task, Verdict
from robot_tral.arrays import softmax, unit
from robot_tral.engines.manifest import PixelSpec
from robot_tral.learning.heads import HEADS
from robot_tral.learning.heads import scene as scene_head
from robot_tral.learning.heads.solver import logit_gradient
from robot_tral.parallel import map_ahead, map_together
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.embedder import stretched, to_pixels
from robot_tral.perception.pipeline import Pipeline
from robot_tral.perception.windows import windows, worth_a_closer_look
from robot_tral.sources import open_source
from robot_tral.sources.frame import Frame
from stand_ins import COLOURS, WIDTH, looking_for, scene, stand_in_models, vectors

NAMES = ("cup", "bowl", "spoon")
MODELS = stand_in_models()


def views(names, seed, *, has_box, noise=0.12):
    random = np.random.default_rng(seed)
    features = np.zeros(len(names), MODELS.feature_type)
    for part in ("clip", "resnet", *["detector"] * has_box):
        features[part] = unit(vectors(names) + noise * random.normal(size=(len(names), WIDTH)))
    features["has_box"], features["is_embedded"] = has_box, True
    return features


def answer(number, name):
    said = (Verdict.NAMED, name) if name in NAMES else (Verdict.BAD_BOX, None)
    return Example(f"{number:05}", "t", "", Box(0, 0, 1, 1), False, "", *said)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 29), st.sampled_from([*NAMES, "apple", None])), max_size=12)
)
def test_a_scene_head_that_keeps_its_fits_equals_a_fresh_one(steps):
    """A step answers about an object, changes that answer, or with None, takes it back."""
    features = views([*NAMES, "apple", "shoe"] * 6, 0, has_box=True)
    untaught = HEADS["default"].untaught(MODELS, Task("t", NAMES), features)
    points = untaught.project(features)
    answers = {row: answer(row, (*NAMES, "apple", "shoe")[row % 5]) for row in range(15)}
    with patch.object(scene_head, "SCENE", replace(scene_head.SCENE, answers_each=4)):
        head = untaught.refit(list(answers.values()), features[list(answers)])
        for row, name in steps:
            if name is None:
                answers.pop(row, None)
            else:
                answers[row] = answer(row, name)
            given_now = list(answers.values()), features[list(answers)]
            head, fresh = head.refit(*given_now), untaught.refit(*given_now)
            expected = fresh.predict(untaught.project(features))  # `points` keeps earlier sums.
            assert np.allclose(head.predict(points), expected, atol=1e-3)


def test_a_large_memory_learns_an_answer_without_forgetting_and_undoes_it_exactly():
    names = [*NAMES, "apple"] * 300
    features = views([*names, "hammer", "hammer"], 0, has_box=False)
    examples = [answer(*pair) for pair in enumerate([*names, "cup", "cup"])]
    untaught = HEADS["default"].untaught(MODELS, Task("t", NAMES, True), features)
    large = untaught.refit(examples[:-2], features[:-2])
    one = large.refit(examples[:-1], features[:-1])
    two = one.refit(examples, features)

    new, known = (
        untaught.project(views(own, 1, has_box=False)) for own in (["hammer"] * 40, names)
    )
    as_cup = [head.predict(new)[:, 0].mean() for head in (large, one, two)]
    assert 3 * as_cup[0] < as_cup[1] < as_cup[2]
    assert as_cup[2] > untaught.refit(examples, features).predict(new)[:, 0].mean() / 2
    assert np.abs(two.predict(known) - large.predict(known)).mean() < 0.01
    for head, kept in ((one, -1), (large, -2)):
        undone = two.refit(examples[:kept], features[:kept])
        assert np.allclose(undone.predict(new), head.predict(new), atol=1e-5)


@pytest.mark.parametrize("whole_frame", [False, True])
def test_a_replaced_classifier_is_freed_at_once(whole_frame):
    features = views(NAMES, 0, has_box=not whole_frame)
    head = HEADS["default"].untaught(MODELS, Task("t", NAMES, whole_frame), features)
    head = head.refit([answer(*pair) for pair in enumerate(NAMES)], features)
    head.predict_for_report(head.project(features))
    assert head.attention == head.attention
    remains = weakref.ref(head.project)
    del head
    assert remains() is None


def test_a_box_is_never_reported_by_its_cheap_features_alone():
    features = views(["cup"] * 6 + ["apple"] * 6, 0, has_box=True)
    examples = [answer(*pair) for pair in enumerate(["cup"] * 6 + ["apple"] * 6)]
    head = HEADS["default"].untaught(MODELS, Task("t", NAMES), features).refit(examples, features)
    cheap = features[:1].copy()
    cheap["clip"], cheap["resnet"], cheap["is_embedded"] = 0, 0, False
    assert head.predict(head.project(cheap))[0, 0] > 0.6
    assert head.predict_for_report(head.project(cheap))[0, 0] <= 0.05


PLACES = st.sampled_from([(x, y) for x in (0, 90, 180, 270) for y in (0, 100)])


@settings(max_examples=20)
@given(st.lists(st.dictionaries(st.sampled_from(NAMES), PLACES), min_size=1, max_size=5))
def test_looking_ahead_finds_the_same_and_searches_a_repeated_picture_once(layouts):
    pictures = [scene(**layout) for layout in layouts for _ in range(2)]

    def search(threads):
        models, attention = stand_in_models(), looking_for("cup")
        models.threads, pipeline = threads, Pipeline(models, models.detector)
        source = open_source(pictures, Progress())
        frames = pipeline.ahead(source, lambda _: attention) if threads > 1 else source.frames
        found = [pipeline.process(frame, attention) for frame in frames]
        return found, len(models.detector.calls)

    (ahead, calls), (plain, plain_calls) = search(3), search(1)
    assert calls == plain_calls <= len(layouts)
    for own, expected in zip(ahead, plain, strict=True):
        assert [each.box for each in own] == [each.box for each in expected]
        for first, second in zip(own, expected, strict=True):
            assert np.allclose(first.features["resnet"], second.features["resnet"], atol=1e-5)


def test_a_camera_puts_unlikely_boxes_off_and_catches_up_once_it_is_still():
    models, attention = stand_in_models(), Attention(Prompts(NAMES), explored=24)
    models.batch = 2
    pipeline = Pipeline(models, models.detector, in_background=True)
    corners = {name: (60 * number, 50) for number, name in enumerate(COLOURS)}
    marked = scene(**corners)
    for x, y in corners.values():
        marked.paste("white", (x + 15, y + 15, x + 25, y + 25))
    pipeline.process(Frame("", scene(**corners), time=0), attention)
    embedded = []
    for moment in (2, 4, 6):
        found = pipeline.process(Frame("", marked, time=moment), attention)
        embedded.append(sum(each.features["is_embedded"][0] for each in found))
    assert embedded == [2, 5, 5]


def test_in_a_stream_a_nested_box_is_embedded_only_once_it_has_been_the_better_one():
    models = stand_in_models()
    boxes = np.array([(50, 50, 90, 90), (50, 50, 90, 75)], float)
    models.detector.detect = lambda picture, _: models.detector.describe(picture, boxes)
    pipeline, picture = Pipeline(models, models.detector), scene(cup=(50, 50))

    def embedded(chances, moment):
        judge = lambda _: np.column_stack([chances, np.subtract(1, chances)])  # noqa: E731
        attention = Attention(Prompts(("cup",)), (judge,), only_reports=True)
        found = pipeline.process(Frame("", picture, time=moment), attention)
        return [each.features["is_embedded"][0] for each in found]

    assert embedded([0.95, 0.9], 0) == [True, False]
    assert embedded([0.9, 0.95], 2) == [True, True]


def test_a_closer_look_is_for_a_small_box_that_is_not_in_a_better_one():
    bowl, rim, key = (100, 100, 600, 400), (120, 110, 200, 150), (900, 500, 960, 530)
    searched = windows((1920, 1080), 1)
    assert worth_a_closer_look(np.array([bowl, rim, key]), searched).tolist() == [list(key)]
    assert worth_a_closer_look(np.array([rim, bowl]), searched).tolist() == [list(rim)]


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080), (700, 1500)])
def test_resizing_in_bands_leaves_no_seam(demo, size):
    picture, spec = demo[0].resize(size), PixelSpec(768, "squash", "bicubic")
    pixels = stretched(picture, spec, (768, 768), 4)
    assert np.array_equal(pixels, stretched(picture, spec, (768, 768), 1))
    rows = np.abs(pixels.astype(int) - to_pixels([picture], spec)).mean(axis=(0, 2, 3))
    assert rows.max() < 0.5


@given(st.integers(0, 999))
def test_the_gradient_is_exact_even_for_answers_that_seem_impossible(seed):
    random = np.random.default_rng(seed)
    logits, allowed = 60 * random.normal(size=(8, 4)), random.random((8, 4)) < 0.4
    allowed[:, 0] = True
    expected = softmax(np.where(allowed, logits, -np.inf)) - softmax(logits)
    assert np.allclose(logit_gradient(logits, allowed), expected)


@given(st.lists(st.integers()), st.integers(1, 5))
def test_threads_keep_the_order(items, threads):
    expected = list(map(str, items))
    assert list(map_ahead(str, items, threads)) == map_together(str, items, threads) == expected


def test_working_ahead_reads_only_a_little_and_passes_a_fault_on_in_its_turn():
    def work(number):
        time.sleep(0.01 * (number == 0))
        return 1 / (number - 3)

    results = map_ahead(work, numbers := count(), 2)
    assert list(islice(results, 3)) == [-1 / 3, -1 / 2, -1]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(numbers) < 10
