"""The object map: through the commands with the real models, and with a stand-in finder."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pexpect
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bag_support import rgbd_topics, write_bag
from rendering import Brick, mug, table_with
from robot_tral import Feed, Found, Memory, Result, StorageError
from robot_tral.finding.outlining import in_space
from robot_tral.finding.results import Searched
from robot_tral.mapping import store
from robot_tral.remembering import Recorder
from support import ROOT, events, refusal, robot_tral, script

EYES = ((0, -0.6, 0.45), (0.2, -0.6, 0.4), (-0.2, -0.55, 0.5))
LEFT, MIDDLE, RIGHT = mug(-0.2, 0), mug(-0.07, 0), mug(0.2, 0.1)
CLOCK = count(0, 10)


def places(objects):
    """Their x and y on the table to the nearest 5 cm, from left to right."""
    positions = (each["position"] if isinstance(each, dict) else each.position for each in objects)
    return sorted((round(20 * x) / 20, round(20 * y) / 20) for x, y, _ in positions)


def look(memory, mugs, eyes=EYES, *, name="mug", finds=True, change=None, **scene):
    """One run of a finder that reports every mug in sight, or none. Returns the sure objects."""

    def results():
        for eye in eyes:
            frame, boxes = table_with(tuple(mugs), eye, **scene)
            frame = replace(frame, **{"time": next(CLOCK), **(change or {})})
            found = [
                in_space(Found(name, name, 0.9, box, next(CLOCK)), frame) for box in boxes * finds
            ]
            listed = [(name, each.box) for each in found]
            search = Searched("tidy", [name], ["Sam's mug"], listed, is_new_view=True)
            yield Result(frame.name, tuple(found), frame.time, 0, frame, search)

    list(Recorder(store.ObjectMap(memory), lambda: None, None).record(results()))
    return Memory(memory).where()


def test_a_bag_fills_the_map_and_a_later_one_moves_a_mug(models, memory, tmp_path):
    def drive(name, mugs):
        frames = [table_with(mugs, eye)[0] for eye in EYES[:2]]
        bag = write_bag(tmp_path / name / "mcap", rgbd_topics(frames))
        return events("find", "mug", "--remember", "--source", bag)

    found = drive("before", (LEFT, RIGHT))[0]["objects"]
    in_map = [{"position": table_with((), EYES[0])[0].pose.to_map(f["position"])} for f in found]
    assert places(in_map) == [(-0.2, 0), (0.2, 0.1)]
    assert np.allclose([each["size"] for each in found], 0.1, atol=0.02)
    (before,) = events("where", "mug", "--models", tmp_path / "none")
    assert places(before["objects"]) == [(-0.2, 0), (0.2, 0.1)]
    assert {(each["frame_id"], each["time"]) for each in before["objects"]} == {("map", 1001.5)}

    drive("after", (mug(0, -0.15), RIGHT))
    (after,) = events("where", "cups")
    assert places(after["objects"]) == [(0, -0.15), (0.2, 0.1)]
    assert Memory().contents().answers == 0


def test_a_still_camera_on_a_feed_becomes_sure(robot):
    frame, _ = table_with((LEFT,), EYES[0])
    with Feed() as feed:
        results = robot.find("mug", source=feed, remember=True)
        for time in range(20):
            feed.push(frame.picture, time=time / 10, depth=frame.depth, pose=frame.pose.matrix)
            next(results)
            assert time or not robot.where("mug")
        results.close()
    (seen,) = robot.where("mug")
    assert (places([seen]), seen.time) == ([(-0.2, 0)], 1.9)


def test_the_kitchens_two_mugs(models, data):
    events("find", "mug", "--remember", "--source", data / "kitchen-walk")
    found = sorted(each["position"] for each in events("where", "mug")[0]["objects"])
    errors = np.subtract(found, [(-0.74, -0.14, 1.92), (0.24, -0.07, 1.80)])
    assert len(found) == 2
    assert np.linalg.norm(errors, axis=1).max() < 0.1


def test_one_view_is_not_sure_however_often_it_is_read(memory):
    for _ in range(3):
        assert not look(memory, [LEFT], EYES[:1], change={"time": 5})
    (seen,) = Memory().where("mug", include_unsure=True)
    assert seen.sightings == 1


@settings(max_examples=12)
@given(st.lists(st.sets(st.sampled_from([LEFT, MIDDLE, RIGHT])), min_size=1, max_size=3))
def test_the_map_ends_as_the_table_was_last_seen(tmp_path_factory, tables):
    memory = tmp_path_factory.mktemp("memory")
    for mugs in tables:
        sure = look(memory, sorted(mugs, key=lambda each: each.centre))
        assert places(sure) == places({"position": each.centre} for each in mugs)


def test_only_an_empty_place_removes_an_object(memory):
    look(memory, [LEFT])
    screen = Brick((-0.15, -0.25, 0.2), (0.7, 0.02, 0.4))
    assert look(memory, [LEFT], screens=(screen,))
    assert look(memory, [], target=(1.2, 0, 0))
    assert look(memory, [LEFT], finds=False, change={"picture": Image.new("RGB", (640, 480))})
    assert look(memory, [LEFT], name="bowl", finds=False)
    assert look(memory, [LEFT], EYES[:2], finds=False)
    assert not look(memory, [LEFT], EYES * 5, finds=False)
    assert Memory().where(include_unsure=True)
    assert look(memory, [LEFT], EYES[:1])
    look(memory, [], name="bowl", change={"picture": Image.new("RGB", (640, 480), "tan")})
    assert not Memory().where(include_unsure=True)


def test_neighbours_that_are_hidden_in_turn_stay_two(memory):
    for x in (-0.2, -0.07):
        look(
            memory,
            [LEFT, MIDDLE],
            [(-0.135, -0.6, 0.3)] * 2,
            screens=(Brick((x, -0.2, 0), (0.12, 0.01, 0.5)),),
        )
    across = sorted(each.position.x for each in Memory().where())
    assert across == pytest.approx([-0.2, -0.07], abs=0.02)


def test_an_old_recording_does_not_undo_what_was_seen_since(memory):
    for time in (1.8e9, 1.8e9 + 1):
        look(memory, [LEFT], EYES[:1], name="Sam's mug", change={"time": time})
    (seen,) = look(memory, [RIGHT], name="Sam's mug", change={"time": 1.7e9})
    assert (places([seen]), seen.time) == ([(-0.2, 0)], 1.8e9 + 1)


@pytest.mark.parametrize(("name", "expected"), [("mug", [-0.2, 1.0]), ("Sam's mug", [1.0])])
def test_a_particular_object_is_in_one_place(memory, name, expected):
    look(memory, [LEFT], name=name)
    look(memory, [mug(1, 0)], [(x + 1, y, z) for x, y, z in EYES], name=name, target=(1, 0, 0))
    assert [x for x, _ in places(Memory().where("mug"))] == expected


def test_without_a_pose_a_fixed_camera_follows_its_objects(memory):
    fixed = {"eyes": EYES[:1] * 2, "change": {"pose": None}}
    look(memory, [LEFT, RIGHT], **fixed)
    both = look(memory, [LEFT, RIGHT], **fixed)
    assert [(each.position, each.frame_id, each.sightings) for each in both] == [
        (None, None, 4)
    ] * 2
    (right,) = look(memory, [RIGHT], **fixed)
    assert right.box.x1 > 320
    assert places(look(memory, [RIGHT])) == [(0.2, 0.1)]


def test_the_map_is_bounded_and_keeps_the_newest(memory, monkeypatch):
    monkeypatch.setattr(store, "MAX_OBJECTS", 3)
    for number in range(5):
        look(memory, [LEFT], EYES[:2], name=f"part {number}")
    assert [each.name for each in Memory().where()] == ["part 4", "part 3", "part 2"]


def test_forget_and_relabel_reach_the_map_and_lessons_do_not_hold_it(robot, memory, tmp_path):
    robot.teach("tidy", objects="mug,tin", budget=0)
    for name in ("mug", "tin", "Sam's insulin"):
        look(memory, [LEFT], name=name)
    with Memory() as opened:
        opened.export(tmp_path / "lesson")
        opened.relabel("tin", "can")
        assert {each.name for each in opened.where()} == {"mug", "can", "Sam's insulin"}
        opened.forget("sams insulin")
        opened.forget("can")
        assert [each.name for each in opened.where()] == ["mug"]
        assert b"insulin" not in (memory / "map.sqlite").read_bytes()
        opened.forget(task="tidy")
        assert not opened.where(include_unsure=True)
    with Memory(tmp_path / "other") as other:
        other.merge(tmp_path / "lesson")
        assert not other.where(include_unsure=True)


def test_where_in_words_at_a_terminal(memory):
    assert "map is empty" in robot_tral("where", "mug").stdout
    assert not memory.exists()
    look(memory, [LEFT], name="Sam's mug")
    assert "The map has: Sam's mug." in robot_tral("where", "spoon").stdout
    command = [str(script("robot-tral")), "where", "is", "sams", "mug?"]
    with pexpect.spawn(
        "env", ["-u", "NO_COLOR", "TERM=xterm-256color", *command], encoding="utf-8"
    ) as terminal:
        screen = terminal.read()
    assert "▀" in screen
    assert "1. Sam's mug: at -0.20,0.00,0.05 m in map" in screen
    assert (memory / "sheets/where.jpg").exists()
    robot_tral("memory", "forget", "--map")
    assert not [path for path in memory.rglob("*") if path.is_file() and path.stat().st_size]


def test_a_released_map_opens_and_a_damaged_or_newer_one_is_named(memory):
    memory.mkdir()
    path = shutil.copy(ROOT / "tests/released/map-1.sqlite", memory / "map.sqlite")
    assert places(look(memory, [LEFT, RIGHT], EYES[:1])) == [(-0.2, 0), (0.2, 0.1)]
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StorageError, match="later release"):
        look(memory, [LEFT])
    path.write_bytes(b"not a database, and long enough to be read as one" * 9)
    assert "memory forget --map" in refusal("where", "mug")
