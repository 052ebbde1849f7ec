"""Masks, positions and sizes, and what scripts need of `find`."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from masks import from_run_lengths, labelled_masks, mask_ious
from positions import errors
from rendering import INTRINSICS, ROOM, SIZE, Brick, Can, as_sensed, box_around, looking, render
from robot_tral import Box, BundleError, Depth, Feed, Pose, Robot, SourceError, TaskError
from robot_tral.arrays import unit
from robot_tral.engines.loader import Engines
from robot_tral.finding.results import run_lengths
from robot_tral.imaging import read_picture
from robot_tral.perception.segmenter import Segmenter
from robot_tral.perception.solid import locate
from support import BOXES, linked_copy, robot_tral


def test_masks_fit_real_objects_also_when_they_are_small_in_a_large_frame(bundle, data):
    segmenter, scores = Segmenter(Engines(bundle)), []
    for name, labels in sorted(labelled_masks(data / "look-alikes").items())[::15]:
        picture = read_picture(data / "look-alikes/test" / name)
        boxes = [Box(*map(int, box)) for box, _ in labels]
        scores += mask_ious(labels, boxes, segmenter.masks(picture, boxes))
    assert np.mean(scores) > 0.86
    masks = segmenter.masks(picture.crop((0, 0, 3840, 2160)), boxes[:3])
    assert np.mean([*mask_ious(labels, boxes[:3], [mask[:480, :640] for mask in masks])]) > 0.75


@given(arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 6))))
def test_run_lengths_are_cocos(mask):
    rle = run_lengths(mask)
    assert np.array_equal(from_run_lengths(rle), mask)
    assert all(rle["counts"][1:])


def test_a_script_waits_for_a_sighting_and_gets_its_mask(models, demo, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number, picture in enumerate([Image.new("RGB", SIZE), demo[0], demo[0]]):
        picture.save(frames / f"{number}.png")
    command = ("find", "bowl", "--source", frames, "--wait", 600)
    printed = robot_tral(*command, "--masks", "--json", "--save", tmp_path / "saved").stdout
    (bowl,) = json.loads(printed)["objects"]
    assert from_run_lengths(bowl["mask"])[[360, 302], [290, 202]].tolist() == [True, False]
    (saved,) = (tmp_path / "saved").iterdir()
    change = abs(np.asarray(read_picture(saved), int) - demo[0]).max(axis=2)
    assert change[360, 290] > 40 > change[410, 210]

    in_vain = robot_tral(*command, "--min-confidence", 1, check=False)
    assert (in_vain.returncode, in_vain.stdout) == (3, "")


def test_the_time_limit_holds_for_a_camera_that_sends_nothing(robot):
    assert list(robot.find("bowl", source=Feed(), timeout=0.2)) == []
    for options in ({"timeout": 0}, {"min_confidence": 80}, {"min_confidence": float("nan")}):
        with pytest.raises(TaskError, match="Give"):
            robot.find("bowl", source=Feed(), **options)


def test_a_bundle_without_the_segmenter_lacks_only_masks(models, demo, tmp_path):
    manifest = linked_copy(models, tmp_path / "older") / "manifest.json"
    content = json.loads(manifest.read_text())
    del content["models"]["segmenter"]
    manifest.unlink()
    manifest.write_text(json.dumps(content | {"format": 1}))
    metres = np.full((480, 640), 1.5)
    x1, y1, x2, y2 = BOXES["bowl"]
    metres[y1:y2, x1:x2] = 0.8
    metres[250:, 100 : x1 + 70] = 0.68
    with Robot(manifest.parent) as robot:
        (bowl,) = robot.find_in(demo[0], "bowl", depth=Depth(metres, *INTRINSICS))
        assert np.allclose([bowl.position.z, *bowl.points[:, 2]], 0.8)
        with pytest.raises(BundleError, match="robot-tral export"):
            robot.find("bowl", source=demo[0], masks=True)
    shutil.rmtree(manifest.parent)


@pytest.mark.parametrize("has_mask", [False, True])
def test_a_mug_behind_a_brick(has_mask):
    mug, brick = (
        Can((0, 0, 0.05), (0.08, 0.08, 0.1)),
        Brick((-0.11, -0.12, 0.04), (0.2, 0.04, 0.13)),
    )
    pose = looking((0, -0.75, 0.33), mug.centre)
    metres, seen = render([mug, brick, *ROOM], pose)
    box = box_around(render([mug], pose)[1] == 0)
    assert np.mean(seen[box.y1 : box.y2, box.x1 : box.x2] == 1) > 0.2
    depth = as_sensed(metres, np.random.default_rng(0))
    solid = locate(depth, SIZE, box, seen == 0 if has_mask else None)
    assert np.linalg.norm(pose.to_map(solid.centre) - mug.centre) < 0.02
    assert np.allclose(np.sort(solid.size), mug.size, atol=0.02)


@pytest.mark.parametrize("occluder", [None, "pole", "brick"])
def test_rendered_objects_are_placed_within_two_centimetres(occluder):
    random = np.random.default_rng(5)
    centre, size, outside = np.array([errors(random, occluder) for _ in range(3)]).T
    assert outside.max() < 0.01
    assert occluder == "brick" or max(*centre, *size) < 0.02  # What is hidden is not measured.


def test_an_object_without_depth_is_not_placed_on_the_table_behind_it():
    glass = Can((0, 0, 0.05), (0.08, 0.08, 0.1))
    metres, seen = render([glass, *ROOM], looking((0, -0.5, 0.5), glass.centre))
    depth = as_sensed(np.where(seen == 0, 0, metres), np.random.default_rng(0))
    assert locate(depth, SIZE, box_around(seen == 0)) is None


def test_the_main_axis_runs_along_a_long_object():
    bar = Brick((0, 0, 0.015), (0.25, 0.03, 0.03), turn=0.6)
    metres, seen = render([bar, *ROOM], pose := looking((0.1, -0.5, 0.5), bar.centre))
    solid = locate(as_sensed(metres, np.random.default_rng(0)), SIZE, box_around(seen == 0))
    along = pose.matrix[:3, :3] @ solid.axes[solid.size.argmax()]
    assert abs(along @ bar.axes[:, 0]) > 0.99
    assert np.isclose(np.linalg.det(solid.axes), 1)
    assert np.allclose(np.sort(solid.size), np.sort(bar.size), atol=0.02)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.floats(0, 0.7), st.sampled_from([np.nan, 0, np.inf, 65.535]))
def test_depth_ignores_holes_and_the_background(seed, holes, hole):
    random, metres = np.random.default_rng(seed), np.full((480, 640), 3, np.float32)
    rows, columns = np.mgrid[:480, :640]
    metres[abs(rows - 240 - (columns - 420)) < 12] = 1  # A thin thing, across its box.
    metres[random.random(metres.shape) < holes] = hole
    solid = locate(Depth(metres, 500, 500, 320, 240), SIZE, Box(370, 190, 470, 290))
    assert np.allclose(solid.centre, (0.2, 0, 1), atol=0.015)


@given(st.integers(0, 1000), st.integers(0, 30), st.integers(0, 20), st.integers(1, 32))
def test_any_box_in_any_depth_gives_a_solid_or_nothing(seed, x, y, side):
    random = np.random.default_rng(seed)
    metres = random.choice([0, 0.5, 2], (24, 32), p=random.dirichlet([0.3] * 3))
    box = Box(x, y, min(x + side, 32), min(y + side, 24))
    solid = locate(Depth(metres, 30, 30, 16, 12), (32, 24), box)
    assert solid is None or (metres.any() and np.isfinite([*solid.centre, *solid.size]).all())


@given(st.integers(0, 1000))
def test_a_pose_is_the_same_as_its_matrix(seed):
    random = np.random.default_rng(seed)
    pose, point = Pose(random.normal(size=3), unit(random.normal(size=4))), random.normal(size=3)
    assert np.allclose(Pose.from_matrix(pose.matrix).matrix, pose.matrix)
    assert np.allclose(pose.to_camera(pose.to_map(point)), point)


@pytest.mark.parametrize("pose", [2 * np.eye(4), np.eye(3), "here", np.diag([1, 1, -1, 1])])
def test_what_is_no_pose_is_refused(pose):
    with pytest.raises(SourceError, match="not a pose"):
        Feed().push(Image.new("RGB", (8, 8)), pose=pose)
