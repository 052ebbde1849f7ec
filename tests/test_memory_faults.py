"""One memory beside other users, on bad disks, and after forgetting."""

import hashlib
import shutil
import sqlite3
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memory_support import RELEASED, counts, imported, noise, traces, write_lesson
from robot_tral import Memory, Progress
from support import Notes, call, events, refusal, require, robot_tral
from teacher import ROBOT_TRAL

SECRET_FRAME = "http://example.com&auth=SECRET#7"  # As 0.2.0 cut down ?user=a@example.com&auth=...


def released(memory, version, *statements):
    """Put a copy of a released memory into `memory`, changed by `statements`."""
    memory.mkdir(exist_ok=True)
    path = shutil.copy(RELEASED / f"memory-{version}.sqlite", memory / "memory.sqlite")
    with closing(sqlite3.connect(path)) as database, database:
        for statement in statements:
            database.execute(statement)
    return path


@pytest.mark.parametrize("source", ["folders", "lesson"])
def test_others_read_and_write_during_an_import(memory, tmp_path, source):
    class Meddler(Progress):
        def step(self, label, done, total):
            with closing(sqlite3.connect(memory / "memory.sqlite", timeout=0)) as database:
                database.execute("BEGIN EXCLUSIVE")
                seen.add(database.execute("SELECT count(*) FROM answers").fetchone()[0])

    seen = set()
    if source == "lesson":
        write_lesson(tmp_path / source, "t", ["cup"], ["cup"] * 12, side=640)
    else:
        (tmp_path / source / "cup").mkdir(parents=True)
        for number in range(12):
            (tmp_path / source / f"cup/{number}.jpg").write_bytes(noise(number, 640))
    with Memory(progress=Meddler()) as opened:
        assert opened.merge(tmp_path / source).added == 12
    assert seen - {0, 12}, "it was written in one transaction"


def test_a_large_forget_lets_others_write_between_its_transactions(memory, monkeypatch):
    def meddle(_):
        with closing(sqlite3.connect(memory / "memory.sqlite", timeout=0)) as database:
            database.execute("BEGIN EXCLUSIVE")
            left.append(database.execute("SELECT count(*) FROM pictures").fetchone()[0])

    left = []
    with imported(memory, "t", ["cup"], ["cup"] * 12, side=640) as opened:
        monkeypatch.setattr(time, "sleep", meddle)
        opened.forget(task="t")
    assert left and min(left) > 0
    assert (memory / "memory.sqlite").stat().st_size < 100_000


@pytest.mark.parametrize("job", ["check", "lesson", "folders", "coco", "sheet"])
def test_a_reader_goes_on_beside_a_forget(memory, tmp_path, monkeypatch, job):
    from robot_tral.memory.store import Store

    def forget_first(store, example):
        monkeypatch.undo()
        with Memory(memory) as other:
            other.forget("cup")
        return store.jpeg(example)

    with imported(memory, "t", ["cup", "bowl"], ["cup", "bowl", "cup"]) as opened:
        monkeypatch.setattr(Store, "jpeg", forget_first)
        if job == "check":
            opened.check()
        elif job == "sheet":
            assert opened.sheet(opened.examples()).getbbox()[0] > 100
        else:
            assert opened.export(tmp_path / "out", job) == 1
        assert counts(opened) == {"bowl": 1}
    if job == "lesson":
        with Memory(tmp_path / "other") as other:
            assert other.merge(tmp_path / "out").added == 1


def test_polling_never_waits_for_a_writer(memory):
    from robot_tral.memory.store import Store

    def poll():
        return pool.submit(lambda: (store.revision(), store.task("t").objects)).result(timeout=10)

    with (
        imported(memory, "t", ["cup"], ["cup"]) as opened,
        ThreadPoolExecutor(1) as pool,
        closing(Store(memory)) as store,
    ):
        before = poll()
        with closing(sqlite3.connect(memory / "memory.sqlite")) as other:
            other.execute("BEGIN EXCLUSIVE")
            assert poll() == before
        with store.changing():
            assert poll() == before
        opened.relabel("cup", "mug")
        assert poll()[0] != before[0]
        assert poll()[1] == ("mug",)


@pytest.mark.parametrize("formats", [("lesson", "csv"), ("csv", "lesson")])
def test_an_export_never_replaces_one_of_another_format(memory, tmp_path, formats):
    released(memory, 2)
    export = ("memory", "export", backup := tmp_path / "backup.zip", "--format")
    robot_tral(*export, formats[0])
    content = backup.read_bytes()
    assert "something else" in refusal(*export, formats[1])
    assert backup.read_bytes() == content


@pytest.mark.parametrize("how", [{"task": "t"}, {"run": "last"}, {"what": "Sams insulin"}])
def test_a_forgotten_name_is_in_no_file(robot, memory, crops, how):
    robot.teach("t", objects="cup", budget=0)
    teaching = robot.teach("t", source=crops / "bowl", whole_frame=True, budget=2)
    for _, line in zip(teaching, ["+Sams insulin", "x"], strict=True):
        teaching.answer(line)
    robot.close()
    assert "cache.sqlite" in traces(memory, b"insulin")
    with Memory() as opened:
        opened.forget(**how)
        assert [task.objects for task in opened.contents().tasks] in ([], [("cup",)])
    assert traces(memory, b"insulin") == []


def test_forgetting_a_run_takes_out_the_objects_that_it_added(robot):
    robot.teach("t", objects="cup", budget=0)
    robot.teach("t", budget=0).add("mug")
    with Memory() as opened:
        opened.forget(run="last")
        assert opened.contents().tasks[0].objects == ("cup",)


def test_undo_clears_the_pictures_that_were_shown(memory):
    released(memory, 2)
    robot_tral("memory", "show")
    (memory / "questions").mkdir()
    (memory / "questions/question-1-1.jpg").write_bytes(noise(0))
    robot_tral("memory", "undo")
    assert list(memory.rglob("*.jpg")) == []


@pytest.mark.parametrize("origin", ["memory", "lesson"])
def test_secrets_in_old_frame_names_go_no_further(memory, tmp_path, origin):
    if origin == "memory":
        released(memory, 2, f"UPDATE answers SET frame = '{SECRET_FRAME}'")
    else:
        imported(memory, "t", ["cup"], [{"name": "cup", "frame": SECRET_FRAME}]).close()
    assert "SECRET" not in robot_tral("memory", "list", "--examples").stdout
    robot_tral("memory", "export", tmp_path / "new")
    with zipfile.ZipFile(tmp_path / "new") as archive:
        assert b"SECRET" not in archive.read("lesson.json")
        assert b"#7" in archive.read("lesson.json")
    assert traces(memory, b"SECRET") == []


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("whole_frame", [False, True])
def test_an_upgraded_task_keeps_its_answers_and_takes_its_latest_mode(
    memory, tmp_path, version, whole_frame
):
    released(
        memory,
        version,
        f"UPDATE answers SET whole_frame = (number = 5) = {whole_frame}",
        "UPDATE tasks SET text = 'Café', key = 'cafe'",
        "UPDATE runs SET task = 'cafe'",
    )
    (tmp_path / "set/bowl").mkdir(parents=True)
    (tmp_path / "set/bowl/0.jpg").write_bytes(noise(0))
    with Memory() as opened, Memory(tmp_path / "other") as other:
        opened.merge(tmp_path / "set", task="cafe")
        opened.relabel("bowl", "dish")
        opened.undo()
        opened.export(tmp_path / "lesson")
        other.merge(tmp_path / "lesson")
        for each in (opened, other):
            assert [task.whole_frame for task in each.contents().tasks] == [whole_frame]
            assert len(each.examples(task="café")) == 5


def test_a_lesson_of_format_1_gives_its_mode_and_class_folders_give_none(memory, tmp_path):
    (tmp_path / "set/cup").mkdir(parents=True)
    (tmp_path / "set/cup/0.jpg").write_bytes(noise(0))
    with imported(memory, "t", ["cup"], ["cup", {"name": "cup", "whole_frame": True}]) as opened:
        opened.merge(tmp_path / "set")
        assert {t.text: t.whole_frame for t in opened.contents().tasks} == {"t": True, "set": False}


@pytest.fixture
def with_mounts():
    """Gives a command prefix that runs a shell script, which may mount things for itself alone."""
    prefix = ("unshare", "--mount", "--map-root-user", "sh", "-ec")
    require(not subprocess.run([*prefix, "true"]).returncode, "cannot make a mount namespace")
    return lambda script, *arguments: (*prefix, script, "sh", *arguments)


ON_A_FULL_DISK = """
    from=$1 disk=$2; shift 2; mkdir -p "$disk"
    mount -t tmpfs -o size=2m none "$disk"; cp "$from"/memory.sqlite "$disk"
    cat /dev/zero > "$disk/filler" 2> /dev/null || true
    TMPDIR=$disk SQLITE_TMPDIR=$disk "$@" --memory "$disk"
    cp "$disk"/memory.sqlite "$from"; stat -f -c %a "$disk" > "$from/free"
"""


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_full_disk_can_be_read_and_freed(memory, tmp_path, with_mounts, version):
    path = released(memory, version)
    with closing(sqlite3.connect(path)) as database, database:
        for number in (4, 5):  # Give these two answers frames of their own.
            jpeg = noise(number, 400)
            picture = hashlib.sha256(jpeg).hexdigest()
            database.execute("INSERT INTO pictures VALUES (?, ?)", (picture, jpeg))
            database.execute("UPDATE answers SET picture = ? WHERE number = ?", (picture, number))
        (fourth,) = database.execute("SELECT id FROM answers WHERE number = 4").fetchone()
    program = with_mounts(ON_A_FULL_DISK, memory, tmp_path / "disk", ROBOT_TRAL)
    for name in ("backup.zip", "log.csv"):
        assert events("memory", "export", tmp_path / name, program=program)[0]["answers"] == 5
    for command, left in ((["undo"], 4), (["forget", fourth], 3), (["forget", "--run", "last"], 0)):
        assert events("memory", *command, program=program)[0]["answers"] == left
        assert int((memory / "free").read_text()) > 0
    with Memory() as opened:
        opened.check()
        assert (opened.contents().tasks, opened.chosen_scopes()) == ((), {})


KILLED_IN_A_WRITE = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("DELETE FROM answers")
database.execute("UPDATE pictures SET jpeg = zeroblob(500000)")
os._exit(0)
"""


@pytest.mark.parametrize("version", [1, 3, 4])
def test_a_read_only_disk_can_be_read_after_a_kill(memory, tmp_path, with_mounts, version):
    call(sys.executable, "-c", KILLED_IN_A_WRITE, released(memory, version))
    assert (memory / "memory.sqlite-journal").exists()
    program = with_mounts('mount -o bind,ro "$1" "$1"; shift; "$@"', memory, ROBOT_TRAL)
    assert events("memory", "export", tmp_path / "backup", program=program)[0]["answers"] == 5
    assert "permissions" in refusal("memory", "undo", program=program)
    assert events("memory", "scope", "milk", program=program)[0]["chosen"] == (version == 4)
    assert "permissions" in refusal("memory", "scope", "milk", "kind", program=program)


def test_find_works_on_a_full_disk(models, memory, tmp_path, with_mounts, table):
    released(memory, 1)
    program = with_mounts(ON_A_FULL_DISK, memory, tmp_path / "disk", ROBOT_TRAL)
    (frame,) = events("find", "bowl", "--source", table, program=program)
    assert len(frame["objects"]) == 1


def test_a_cache_of_another_format_is_replaced_without_a_word(memory):
    from robot_tral.memory.cache import Cache

    memory.mkdir()
    with closing(sqlite3.connect(memory / "cache.sqlite")) as database:
        database.executescript("CREATE TABLE other (x); PRAGMA user_version = 99")
    with closing(Cache(memory, notes := Notes())) as cache:
        cache.put("space", {"key": b"value"})
        assert (cache.get("space", "key"), notes.messages) == (b"value", [])
