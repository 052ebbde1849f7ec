"""Finding in streams, with depth, and the examples."""

import json
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from robot_tral import Box, Depth, Feed, Progress, SourceError
from robot_tral.perception.owlvit import OwlVit
from robot_tral.sources import open_source
from support import BOXES, ROOT, call, events, name_at, write_video


@pytest.fixture
def detections(monkeypatch):
    calls, propose = [], OwlVit.propose
    monkeypatch.setattr(OwlVit, "propose", lambda *args: calls.append(1) or propose(*args))
    return calls


def test_a_pan_is_followed_between_detections(robot, demo, tmp_path, detections):
    frames = [
        demo[0].transform((640, 480), Image.AFFINE, (1, 0, 2 * n, 0, 1, 0)) for n in range(40)
    ]
    results = list(robot.find("bowl", source=write_video(tmp_path / "pan.mp4", frames, 30)))
    assert len(detections) == 2
    assert len({result.objects[0].track for result in results}) == 1
    for number, result in enumerate(results):
        assert np.allclose(result.objects[0].box.x1 + 2 * number, BOXES["bowl"][0], atol=8)
        assert result.time == pytest.approx(number / 30)


def test_an_object_is_reported_within_a_second_of_coming_and_not_after_going(robot, demo, tmp_path):
    empty = demo[0].copy()
    empty.paste(demo[0].crop((0, 290, 190, 440)).resize((220, 150)), (185, 290))
    video = write_video(tmp_path / "a.mp4", [empty] * 2 + [demo[0]] * 33 + [empty] * 3, 30)
    is_found = [bool(result.objects) for result in robot.find("bowl", source=video)]
    assert is_found[:2] + is_found[32:] == [False] * 2 + [True] * 3 + [False] * 3


def test_a_still_scene_is_detected_once(robot, demo, detections):
    noise = np.random.default_rng(0).integers(-6, 7, (5, 480, 640, 3))
    frames = list((np.asarray(demo[0]) + noise).clip(0, 255).astype(np.uint8))
    assert [len(result.objects) for result in robot.find("bowl", source=frames)] == [1] * 5
    assert len(detections) == 1


def test_teaching_and_finding_on_one_feed_share_the_detector(robot, demo, detections):
    with Feed() as feed:
        teaching = robot.teach("t", objects="bowl", source=feed, budget=1)
        results = robot.find(source=feed)
        feed.push(demo[0])
        (found,) = next(results).objects
        feed.push(demo[0])
        assert next(questions := iter(teaching)).box == found.box
        before = len(detections)
        feed.push(demo[0].rotate(180))
        feed.close()  # So that the last frame is taken however long the test has waited.
        assert list(results)
        assert list(questions) == []
    assert len(detections) == before + 1


def test_a_feed_gives_the_newest_frame_and_counts_the_rest():
    buffer = np.zeros((8, 8, 3), np.uint8)
    with Feed() as feed:
        frames = open_source(feed, Progress()).frames
        feed.push(buffer)
        assert abs(next(frames).time - time.time()) < 60
        for level in (1, 2, 3):
            feed.push(buffer := buffer + 1, time=level)
        buffer[:] = 0
    ((pixel, captured, dropped),) = [
        (f.picture.getpixel((0, 0)), f.time, f.dropped) for f in frames
    ]
    assert (pixel, captured, dropped) == ((3, 3, 3), 3, 2)


@given(st.sampled_from([0, 90, 180, 270, -90]), st.integers(0, 20), st.integers(0, 10))
def test_a_rotated_box_maps_back_to_the_camera(degrees, x, y):
    picture = Image.new("RGB", (30, 20))
    picture.paste("white", box := (x, y, x + 7, y + 3))
    (frame,) = open_source(picture, Progress(), rotate=degrees).frames
    assert frame.camera_box(turned := Box(*frame.picture.getbbox())) == box
    assert frame.turned_box(Box(*box)) == turned
    assert np.array_equal(frame.camera_mask(np.asarray(frame.picture)), picture)


def test_depth_that_is_malformed():
    for values, focal_length in ((np.zeros((9, 9), np.uint8), 5), (np.ones((9, 9)), 0)):
        with pytest.raises(SourceError):
            Depth(values, focal_length, focal_length, 4, 4)
    with pytest.raises(SourceError, match="metres"):
        Depth(np.full((9, 9), 700.0), 5, 5, 4, 4)
    for depth, cause in (
        (np.ones((9, 9)), "intrinsics"),
        (Depth(np.ones((9, 16)), 5, 5, 4, 4), "aligned"),
    ):
        with pytest.raises(SourceError, match=cause):
            Feed().push(np.zeros((9, 9, 3), np.uint8), depth=depth)


def test_a_feed_withholds_a_stale_frame():
    with Feed() as feed:
        feed.push(picture := Image.new("RGB", (8, 8)), time=1)
        time.sleep(1.6)
        frames = open_source(feed, Progress()).frames
        threading.Timer(0.2, lambda: feed.push(picture, time=2)).start()
        assert next(frames).time == 2


def test_large_photos_are_decoded_small_but_reported_at_full_size(robot, crops, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(crops / "bowl/0.png").resize((2000, 1400)).rotate(90, expand=True).save(
        tmp_path / "a.jpg", exif=exif
    )
    (result,) = robot.find("bowl", "milk", source=tmp_path, whole_frame=True)
    assert (result.objects[0].name, result.objects[0].box) == ("bowl", (0, 0, 2000, 1400))
    assert result.picture.size == (2000, 1400)


def test_bench(models):
    (report,) = events("bench", "--threads", 2)
    stages = {stage["name"]: stage["per_second"] for stage in report["stages"]}
    assert "on the CPU" in report["engine"]
    assert stages.keys() >= {"clip, batch 16", "detector, batch 1", "find, slow pan"}
    assert min(stages.values()) > 0


def test_the_grasp_example(models):
    output = call(sys.executable, ROOT / "examples/find_for_a_grasp.py")
    assert np.allclose(json.loads(output.partition(" at ")[2]), (-0.04, 0.16, 0.7), atol=0.02)


def test_the_json_example(models, table):
    output = call(sys.executable, ROOT / "examples/drive_json.py", table)
    assert "saved 2 answers" in output
    assert name_at(json.loads(output.partition("bowl at ")[2])) == "bowl"
