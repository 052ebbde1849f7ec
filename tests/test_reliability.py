"""Kills, full disks, damage, and several users of one memory."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robot_tral import BundleError, Feed, Memory, Robot, StorageError
from robot_tral.engines.bundle import Bundle
from support import (
    ROOT,
    Notes,
    call,
    events,
    linked_copy,
    name_at,
    refusal,
    require,
    robot_tral,
)
from teacher import ROBOT_TRAL


@pytest.fixture
def lesson(crops):
    return ("run", "--task", "t", "--objects", "bowl,milk", "--source", crops, "--whole-frame")


def teach_the_apple(robot, picture):
    teaching = robot.teach("t", objects="part 7", source=picture, budget=5)
    for question in teaching:
        teaching.answer("part 7" if name_at(question.box) == "apple" else "x")


def test_200_kills_lose_no_saved_answer(models, tmp_path):
    assert int(call(sys.executable, ROOT / "tests/kill_teaching.py", tmp_path, 200)) >= 150


@pytest.fixture
def with_mounts():
    """Runs a shell script that may mount things for itself alone."""
    prefix = ("unshare", "--mount", "--map-root-user", "sh", "-ec")
    require(not subprocess.run([*prefix, "true"]).returncode, "cannot make a mount namespace")
    return lambda script, *arguments: (*prefix, script, "sh", *arguments, ROBOT_TRAL)


def test_a_full_disk_stops_teaching_and_harms_nothing(
    models, lesson, memory, with_mounts, tmp_path
):
    memory.mkdir(exist_ok=True)
    script = (
        'mount -t tmpfs -o size=400k none "$1"; from=$1 to=$2; shift 2; '
        '"$@" || code=$?; cp -r "$from" "$to"; exit $code'
    )
    program = with_mounts(script, memory, tmp_path / "after")
    done = robot_tral(
        *lesson, "--budget", 20, "--json", typed="y\n" * 20, program=program, check=False
    )
    assert done.returncode == 1
    assert "space" in done.stderr.splitlines()[-1]
    with Memory(tmp_path / "after") as after:
        after.check()
        assert 0 < done.stdout.count('"saved"') == after.contents().answers < 20


def test_a_read_only_memory_of_the_first_format_finds_but_does_not_teach(
    models, lesson, memory, with_mounts, table
):
    memory.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/released/memory-1.sqlite", memory / "memory.sqlite")
    program = with_mounts('mount -o bind,ro "$1" "$1"; shift; "$@"', memory)
    assert "permissions" in refusal(*lesson, program=program)
    (frame,) = events("find", "bowl", "--source", table, program=program)
    assert len(frame["objects"]) == 1


def test_two_processes_teach_at_once(models, lesson):
    def teach(task):
        return events(*lesson, "--task", task, "--budget", 8, typed="x\n" * 8)

    with ThreadPoolExecutor() as pool:
        assert [stream[-1]["asked"] for stream in pool.map(teach, ("one", "two"))] == [8, 8]
    assert events("memory", "list")[0]["answers"] == 16


def test_a_running_find_picks_up_what_another_thread_teaches(robot, demo):
    robot.teach("t", objects="part 7", budget=0)
    with Feed() as feed, ThreadPoolExecutor(1) as pool:
        results, lesson = robot.find(source=feed), pool.submit(teach_the_apple, robot, demo[0])
        while not lesson.done():
            feed.push(demo[0])
            next(results)
            robot.find_in(demo[0])
        lesson.result()
        feed.push(demo[0], time=5.0)
        assert [name_at(found.box) for found in next(results).objects] == ["apple"]
    assert list(results) == []


def test_a_damaged_cache_is_named_and_rebuilt_but_a_damaged_picture_only_named(
    models, memory, demo
):
    def find():
        with Robot(progress=(notes := Notes())) as robot:
            assert [name_at(found.box) for found in robot.find_in(demo[0])] == ["apple"]
        return " ".join(notes.messages)

    def change(file, statement):
        with closing(sqlite3.connect(memory / file)) as database, database:
            database.execute(statement)

    with Robot() as robot:
        teach_the_apple(robot, demo[0])
    change("cache.sqlite", "UPDATE embeddings SET value = zeroblob(9) WHERE space LIKE 'feat%'")
    assert "cache.sqlite is damaged" in find()
    (memory / "cache.sqlite").write_text("scribbles" * 100)
    assert "cache.sqlite is damaged" in find()
    assert find() == ""

    with Memory() as opened:
        opened.export(memory / "backup")
        change("memory.sqlite", "UPDATE pictures SET jpeg = substr(jpeg, 2)")
        with pytest.raises(StorageError, match="picture of example"):
            opened.check()
        opened.merge(memory / "backup")
        opened.check()


@pytest.mark.parametrize("kept", [0, 100, 6000, -5000])
def test_a_memory_that_is_cut_short_is_never_taken_for_a_new_one(memory, kept):
    memory.mkdir(exist_ok=True)
    content = (ROOT / "tests/released/memory-2.sqlite").read_bytes()[:kept]
    (memory / "memory.sqlite").write_bytes(content)
    assert "damaged" in refusal("memory", "list")
    assert (memory / "memory.sqlite").read_bytes() == content


def test_one_changed_byte_in_a_bundle_is_named(bundle, tmp_path):
    copy = linked_copy(bundle, tmp_path / "copy")
    content = bytearray((graph := Bundle(copy).path("resnet", "cpu_image")).read_bytes())
    content[len(content) // 2] ^= 1
    graph.unlink()
    graph.write_bytes(content)
    assert graph.name in refusal("find", "bowl", "--source", "demo", "--models", copy)
    doctor = robot_tral("doctor", "--models", copy, "--source", "demo", check=False)
    assert doctor.returncode == 1
    assert "fault    bundle" in doctor.stdout
    assert "Fix: Run `robot-tral export`" in doctor.stdout


@given(
    st.integers(0, 4000),
    st.integers(0, 9),
    st.binary(max_size=6) | st.text(max_size=6).map(str.encode),
)
def test_a_fuzzed_manifest_is_read_or_refused(bundle, tmp_path_factory, at, cut, noise):
    folder, text = tmp_path_factory.getbasetemp(), (bundle / "manifest.json").read_bytes()
    (folder / "manifest.json").write_bytes(text[:at] + noise + text[at + cut :])
    with suppress(BundleError):
        models = Bundle(folder).manifest.models.values()
        paths = (file.path for model in models for file in model.files.values())
        assert all((folder / path).resolve().is_relative_to(folder.resolve()) for path in paths)


def test_doctor_on_a_healthy_machine(models):
    report = json.loads(robot_tral("doctor", "--source", "demo", "--json").stdout)
    checks = {check["name"]: check for check in report["checks"]}
    assert report["ok"]
    assert checks.keys() >= {"python", "numpy", "jetpack", "tensorrt", "memory", "disk", "terminal"}
    assert "640x480" in checks["camera"]["detail"]
    assert "on the CPU" in checks["inference"]["detail"]
