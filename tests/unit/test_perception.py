"""Change detection, tracking and the detector's schedule."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from robot_tral import Progress
from robot_tral.perception.blank import is_blank
from robot_tral.perception.change import Patch
from robot_tral.perception.motion import Thumbnail
from robot_tral.perception.pipeline import Pipeline
from robot_tral.perception.tracker import Tracker
from robot_tral.sources import open_source
from robot_tral.sources.frame import Frame
from stand_ins import looking_for, name_of, scene, stand_in_models
from support import BOXES, write_video

CUP = looking_for("cup")


def filmed(picture, gain, noise, random):
    levels = np.asarray(picture) * gain + random.normal(0, noise, (*picture.size[::-1], 1))
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))


@settings(max_examples=25)
@given(st.integers(0, 999), st.floats(0.15, 1), st.floats(0, 0.04))
def test_noise_is_no_change_but_a_faint_object_is_at_any_brightness(demo, seed, gain, noise):
    random, faint = np.random.default_rng(seed), demo[0].copy()
    faint.paste(demo[0].crop((20, 300, 120, 400)).point(lambda level: level + 35), (20, 300))
    first, second, third = (
        Thumbnail(filmed(picture, gain, 255 * noise * gain, random))
        for picture in (demo[0], demo[0], faint)
    )
    assert first.is_still_in(second)
    assert not first.is_still_in(third)


@settings(max_examples=25)
@given(st.floats(-20, 20), st.floats(-20, 20), st.integers(-2, 2))
def test_a_patch_is_found_after_a_pan_unless_its_print_has_changed(demo, right, down, jitter):
    box = np.array(BOXES["cereal"], float)
    moved = demo[0].transform((640, 480), Image.AFFINE, (1, 0, -right, 0, 1, -down), Image.BICUBIC)
    there, patch = np.round(box + (right, down) * 2) + jitter, Patch(demo[0], box)
    assert patch.is_found_at(moved, there)
    moved.paste("black", (170, 130, 185, 142))
    assert not patch.is_found_at(moved, there)


@pytest.mark.parametrize("gain", [1, 0.2])
def test_compression_noise_is_no_change(demo, tmp_path, gain):
    random = np.random.default_rng(0)
    frames = [filmed(demo[0], gain, 4, random) for _ in range(16)]
    for number, frame in enumerate(frames[:4]):
        frame.save(tmp_path / f"{number}.jpg", quality=70)
    for source in (tmp_path, write_video(tmp_path / "a.mp4", frames)):
        first, *later = (frame.picture for frame in open_source(source, Progress()).frames)
        patches = [Patch(first, np.array(box)) for box in (*BOXES.values(), (360, 40, 390, 65))]
        assert all(Thumbnail(first).is_still_in(Thumbnail(picture)) for picture in later)
        assert all(patch.is_unchanged_in(picture) for patch in patches for picture in later)


def test_view_shift(demo):
    first, second, last = map(Thumbnail, (demo[0], demo[2], demo[11].rotate(180)))
    assert np.allclose(first.shift_to(second) * (640, 480), (-65, -14), atol=4)
    assert first.shift_to(last) is None


@settings(max_examples=25)
@given(st.integers(0, 999), st.tuples(*[st.integers(0, 255)] * 3), st.floats(0, 12))
def test_a_flat_frame_is_blank_and_a_dim_scene_is_not(demo, seed, colour, noise):
    random = np.random.default_rng(seed)
    assert is_blank(filmed(Image.new("RGB", (320, 240), colour), 1, noise, random))
    assert not is_blank(filmed(demo[seed % 12], 0.1, noise / 4, random))


def glimpses(**corners):
    """The boxes and the cheap features of a scene, in the order given."""
    models, picture = stand_in_models(), scene(**corners)
    boxes = np.array([(x, y, x + 40, y + 40) for x, y in corners.values()], float).reshape(-1, 4)
    return boxes, models.glance(models.detector, picture, models.detector.describe(picture, boxes))


def test_tracks_survive_crossing_and_a_gap_but_not_a_cut():
    tracker, still = Tracker(), np.zeros(2)

    def ids(shift, **corners):
        return [track.id for track in tracker.update(*glimpses(**corners), shift)]

    cup, bowl = ids(None, cup=(0, 0), bowl=(100, 0))
    assert ids(still, bowl=(0, 0), cup=(100, 0)) == [bowl, cup]
    assert ids(still) == []
    assert ids(np.array([50, 0]), cup=(150, 0)) == [cup]
    assert ids(still, spoon=(150, 0))[0] not in (cup, bowl)
    assert ids(None, cup=(150, 0)) != [cup]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["cup", "bowl", None]), min_size=2, max_size=4), st.integers(2, 20))
def test_a_report_agrees_with_its_own_frame_within_the_promised_time(names, frames_each):
    models = stand_in_models()
    pipeline, history = Pipeline(models, models.detector), []
    for number, name in enumerate(np.repeat(np.array(names, object), frames_each)):
        picture = scene(spoon=(200, 150), **({name: (50, 50)} if name else {}))
        found = pipeline.process(Frame("", picture, time=number / 10), CUP)
        history.append(name)
        if len(history) > 15 and len(set(history[-16:])) == 1:
            alone = Pipeline(models, models.detector).process(Frame("", picture), CUP)
            assert [d.box for d in found] == [d.box for d in alone]
            assert all(
                np.allclose(a.features["clip"], b.features["clip"])
                for a, b in zip(found, alone, strict=True)
            )


def test_only_the_object_whose_pixels_changed_is_embedded_again():
    models, picture = stand_in_models(), scene(cup=(50, 50), bowl=(150, 50))
    pipeline = Pipeline(models, models.detector)
    pipeline.process(Frame("", picture, time=0), CUP)
    picture = picture.copy()
    picture.paste("white", (66, 66, 70, 69))
    found = pipeline.process(Frame("", picture, time=2), CUP)
    assert {name_of(picture, d.box): d.is_new_view for d in found} == {"cup": True, "bowl": False}


def test_readers_of_one_camera_share_each_detection():
    models, picture = stand_in_models(), scene(cup=(50, 50))
    pipeline, bowl = Pipeline(models, models.detector), looking_for("bowl")
    for second in range(0, 20, 2):
        for reader, prompts in enumerate((CUP, bowl)):
            pipeline.process(Frame("", picture, time=second), prompts, reader)
    pipeline.leave(1)
    pipeline.process(Frame("", picture, time=20), CUP, 0)
    assert models.detector.calls == [each.prompts for each in (CUP, CUP | bowl, CUP)]


@pytest.mark.parametrize(("age", "waits"), [(1.2, False), (1.6, True)])
def test_a_slow_detector_delays_results_rather_than_let_them_grow_old(age, waits):
    models, may_finish = stand_in_models(), threading.Event()
    pipeline, detect = Pipeline(models, models.detector, in_background=True), models.detector.detect
    pipeline.process(Frame("", scene(cup=(50, 50)), time=0), CUP)
    models.detector.detect = lambda *arguments: may_finish.wait() and detect(*arguments)
    both = scene(cup=(50, 50), bowl=(150, 50))
    assert len(pipeline.process(Frame("", both, time=0.5), CUP)) == 1
    if waits:
        threading.Timer(0.1, may_finish.set).start()
    assert len(pipeline.process(Frame("", both, time=age), CUP)) == 1 + waits
    may_finish.set()
