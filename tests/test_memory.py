"""Correcting and sharing a memory, through the commands."""

import csv
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from robot_tral import Memory, Robot, RobotTralError, StorageError, Verdict
from robot_tral.evaluation import load_dataset
from robot_tral.memory import lesson as lesson_file
from support import BOXES, BREAKFAST, ROOT, events, name_at, refusal, robot_tral
from teacher import ROBOT_TRAL

RELEASED = ROOT / "tests/released"
BEFORE_SCOPES = ("lesson-1.zip", "lesson-2.zip", *(f"memory-{n}.sqlite" for n in (1, 2, 3)))
ODD_NAMES = ("../x", "[red]", "=1+1", "crème\x1b[2J brûlée")


@pytest.fixture(scope="module")
def original(bundle, table, crops, tmp_path_factory):
    """Five answers about the table, and then four with odd names about whole pictures."""
    folder = tmp_path_factory.mktemp("taught") / "memory"
    with Robot(bundle, folder, device="cpu") as robot:
        teaching = robot.teach("cereal breakfast", objects=BREAKFAST, source=table, budget=5)
        for question in teaching:
            teaching.answer(name_at(question.box))
        source, lines = crops, iter(["s", *ODD_NAMES])
        teaching = robot.teach("odd", objects="cup", source=source, whole_frame=True, budget=4)
        for _ in teaching:
            teaching.answer(next(lines))
        teaching = robot.teach("odd", source=source, whole_frame=True, budget=1)
        for _ in teaching:
            teaching.answer(ODD_NAMES[3])
    return folder


@pytest.fixture
def taught(original, memory):
    shutil.copytree(original, memory, dirs_exist_ok=True)
    with Memory() as opened:
        yield opened


def classes(folder=None):
    with Memory(folder) as opened:
        return {known.name: known.examples for known in opened.contents().classes}


def everything(folder):
    with Memory(folder) as opened:
        return set(opened.examples()), opened.contents(), set(opened.runs())


def test_relabel_an_example_then_rename_and_merge_classes(taught, models, table):
    (apple,) = taught.examples("apple")
    assert "now: bowl." in robot_tral("memory", "relabel", apple.id[:8], "Bowls").stdout
    robot_tral("memory", "relabel", "bowl", "dish")
    robot_tral("memory", "relabel", "spoon", "dish")
    assert classes()["dish"] == 3
    assert taught.contents().tasks[1].objects == ("cereal", "milk", "dish")
    (frame,) = events("find", "dish", "--task", "cereal breakfast", "--source", table)
    assert {name_at(found["box"]) for found in frame["objects"]} == {"apple", "bowl", "spoon"}
    assert taught.relabel(apple.id, "x")[0].verdict is Verdict.NOT_NEEDED
    assert "memory list" in refusal("memory", "relabel", "zebra", "horse")


def test_what_is_forgotten_leaves_the_disk(taught, memory):
    def on_disk(jpeg):
        files = (path for path in memory.rglob("*") if path.is_file())
        return any(jpeg[1000:1060] in path.read_bytes() for path in files)

    with closing(sqlite3.connect(memory / "memory.sqlite")) as database:
        jpegs = dict(database.execute("SELECT sha256, jpeg FROM pictures"))
    scene, crop = (jpegs[taught.examples(name)[0].picture] for name in ("bowl", "=1+1"))
    robot_tral("memory", "show")
    assert events("memory", "forget", "bowl")[0]["examples"] == 1
    assert on_disk(scene)
    assert on_disk(crop)
    robot_tral("memory", "forget", taught.examples("=1+1")[0].id[:6])
    assert not on_disk(crop)
    assert events("memory", "forget", "--run", "last")[0]["answers"] == 6
    robot_tral("memory", "forget", "--task", "Cereal Breakfast")
    assert not on_disk(scene)
    assert not list(memory.rglob("*.jpg"))
    assert [task.text for task in taught.contents().tasks] == ["odd"]
    assert "Nothing was named" in refusal("memory", "forget")


def test_names_stay_text_in_sheets_folders_and_the_log(taught, tmp_path):
    out = tmp_path / "out"
    shown = robot_tral("memory", "show", "--save", out / "sheets").stdout
    assert all(text in shown for text in ("[red], 1 example", taught.examples("bowl")[0].id[:8]))
    assert Image.open(out / "sheets/bowl.1.jpg").getpixel((80, 100))[2] > 100
    robot_tral("memory", "export", out / "folders", "--format", "folders")
    robot_tral("memory", "export", out / "log.CSV")
    assert {path.name for path in out.iterdir()} == {"sheets", "folders", "log.CSV"}
    assert len(list((out / "folders").iterdir())) == len(classes()) == 9

    with (out / "log.CSV").open(encoding="utf-8") as file:
        log = list(csv.DictReader(file))
    assert [row["answer"] for row in log[5:]] == ["s", "../x", "[red]", "'=1+1", "crème brûlée"]
    assert log[0]["question"].startswith("What is the")
    assert all(0 <= float(row["seconds"]) < 60 for row in log)

    shutil.copy(out / "sheets/bowl.1.jpg", out / "folders")
    for _ in range(2):
        imported = robot_tral("memory", "import", out / "folders", "--memory", tmp_path / "other")
        assert "Skipped: 1 of the pictures" in imported.stderr
        assert classes(tmp_path / "other") == classes()


def test_exported_boxes_can_be_read_back(taught, tmp_path):
    assert taught.export(tmp_path / "coco", "coco", task="cereal breakfast") == 5
    file = tmp_path / "coco/annotations.json"
    (item,) = load_dataset(file, test=file).pool
    assert {label.name: name_at(label.box) for label in item.labels} == {n: n for n in BOXES}
    with pytest.raises(StorageError, match="not an empty folder"):
        taught.export(tmp_path / "coco", "coco")
    robot_tral("memory", "export", tmp_path / "yolo", "--format", "yolo")
    robot_tral("memory", "import", tmp_path / "yolo", "--memory", tmp_path / "other")
    assert classes(tmp_path / "other") == classes()
    assert "something else" in refusal("memory", "export", file)
    assert "is a file" in refusal("memory", "list", "--memory", file)
    assert [taught.export(tmp_path / name) for name in ("a", "a", "a.csv", "a.csv")] == [
        9,
        9,
        10,
        10,
    ]
    with pytest.raises(StorageError, match="part of the memory"):
        taught.export(taught.folder / "memory.sqlite")


def test_another_robot_learns_from_a_lesson(taught, models, table, tmp_path):
    taught.relabel("apple", "part 7")
    robot_tral("memory", "export", tmp_path / "a.lesson")
    other = ("--memory", tmp_path / "other")
    assert [
        events("memory", "import", tmp_path / "a.lesson", *other)[0]["added"] for _ in "12"
    ] == [9, 0]
    (frame,) = events("find", "part 7", "--task", "cereal breakfast", "--source", table, *other)
    assert [name_at(found["box"]) for found in frame["objects"]] == ["apple"]
    assert (tmp_path / "a.lesson").stat().st_mode & 0o077 == 0


@settings(max_examples=12)
@given(st.lists(st.sampled_from("abc"), max_size=3), st.permutations("abc"))
def test_order_and_repeats_do_not_matter(lessons, tmp_path_factory, repeats, order):
    folder = tmp_path_factory.mktemp("merged")
    with Memory(folder) as merged:
        for name in (*repeats, *order):
            merged.merge(lessons / name)
    assert everything(folder) == everything(lessons / "all")


@pytest.fixture(scope="module")
def lessons(original, tmp_path_factory):
    """From three robots that began alike and were then corrected differently."""
    folder = tmp_path_factory.mktemp("lessons")
    for name, old, new in (("a", "bowl", "dish"), ("b", "bowl", "basin"), ("c", "milk", "Juice")):
        with Memory(shutil.copytree(original, folder / f"robot {name}")) as robot:
            robot.relabel(old, new)
            robot.export(folder / name)
        with Memory(folder / "all") as merged:
            merged.merge(folder / name)
    return folder


def test_conflicts_are_shown(lessons, taught, tmp_path, crops):
    robot_tral("memory", "import", lessons / "a")
    output = robot_tral("memory", "import", lessons / "b").stdout
    assert 'is "dish" here and "basin" there' in output
    assert 'Conflict: Task "cereal breakfast"' in output
    for name in ("cup", "Mug"):
        (tmp_path / "two" / name).mkdir(parents=True)
        shutil.copy(crops / "bowl/0.png", tmp_path / "two" / name)
    assert "Both are kept" in taught.merge(tmp_path / "two").conflicts[0]


def repacked(lesson, change):
    with zipfile.ZipFile(lesson) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members["lesson.json"])
    change(index, members)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, member in (members | {"lesson.json": json.dumps(index)}).items():
            archive.writestr(name, member)
    return content.getvalue()


def test_a_bad_lesson_is_refused_whole_under_a_memory_cap(tmp_path):
    def escape(index, members):
        members["pictures/../../out.jpg"] = members[
            f"pictures/{index['examples'][0]['picture']}.jpg"
        ]
        index["examples"][0]["picture"] = "../../out"

    capped = ("prlimit", f"--data={2**29}", ROBOT_TRAL)
    for change, cause in [
        (escape, "picture has changed"),
        (lambda index, _: index.update(format=99), "newer release"),
        (lambda index, _: index["examples"][-1].update(box=[0, 0, 9999, 9]), "box is outside"),
        (lambda index, _: index["examples"][-1].update(name="a\x1b[2J"), "control characters"),
        (lambda index, _: index.update(scopes={"bowl": "auto"}), "Invalid enum value"),
        (lambda index, _: index.update(scopes={"bowl\x1c": "kind"}), "belongs to no class"),
        (lambda index, _: index.update(padding=" " * 65_000_000), "over 64 MB"),
        (lambda _, members: members.update({max(members): bytes(150_000_000)}), "too large"),
    ]:
        (tmp_path / "bad").write_bytes(repacked(RELEASED / "lesson-1.zip", change))
        assert cause in refusal("memory", "import", tmp_path / "bad", program=capped)
    assert classes() == {}
    assert not list(tmp_path.parent.rglob("out.jpg"))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.data())
def test_a_fuzzed_lesson_is_taken_or_refused(tmp_path_factory, data):
    def scramble(index, _):
        record = data.draw(
            st.sampled_from([index, *index["runs"], *index["examples"], index["runs"][0]["task"]])
        )
        record[data.draw(st.sampled_from(sorted(record)))] = data.draw(JSON)

    content = (RELEASED / "lesson-1.zip").read_bytes()
    if data.draw(st.booleans()):
        name = data.draw(st.sampled_from(["lesson-1.zip", "lesson-3.zip"]))
        content = repacked(RELEASED / name, scramble)
    else:
        at = data.draw(st.integers(-500, 900))
        content = content[:at] + data.draw(st.binary(min_size=1, max_size=4)) + content[at:][3:]
    folder = tmp_path_factory.mktemp("fuzzed")
    (folder / "lesson").write_bytes(content)
    with Memory(folder / "memory") as opened:
        with suppress(RobotTralError):
            opened.merge(folder / "lesson")
        opened.check()
    shutil.rmtree(folder)


def test_too_many_answers_are_refused(taught, tmp_path, monkeypatch):
    taught.export(tmp_path / "lesson")
    monkeypatch.setattr(lesson_file, "MAX_EXAMPLES", 5)
    with pytest.raises(StorageError, match="over 5 answers"):
        taught.merge(tmp_path / "lesson")


@pytest.mark.parametrize(
    "name", sorted(path.name for path in RELEASED.iterdir() if "map" not in path.name)
)
def test_what_a_release_stored_opens_whole(models, memory, demo, name, tmp_path):
    if name.endswith(".zip"):
        robot_tral("memory", "import", RELEASED / name)
    else:
        memory.mkdir(exist_ok=True)
        shutil.copy(RELEASED / name, memory / "memory.sqlite")
    with Memory() as opened:
        opened.check()
        assert opened.contents().tasks[0].objects == ("bowl", "milk", "pièce 7")
        assert {name_at([2 * at for at in e.box]): e.describe() for e in opened.examples()} == {
            "bowl": "bowl",
            "apple": "pièce 7, now part of the task",
            "cereal": "cereal, not needed",
            "spoon": "bad box",
            "milk": "not milk",
        }
        has_scopes = name not in BEFORE_SCOPES
        assert opened.chosen_scopes() == (
            {"milk": "particular", "cereal": "kind"} if has_scopes else {}
        )
        assert opened.export(tmp_path / "log.csv") == (0 if name.endswith(".zip") else 5)
    with Robot() as robot:
        assert "apple" in [name_at(found.box) for found in robot.find_in(demo[0], "piece 7")]


def test_review_finds_and_corrects_the_wrong_answer(robot, crops):
    teaching = robot.teach("t", objects=BREAKFAST, source=crops, whole_frame=True, budget=20)
    for question in teaching:
        path = Path(question.frame)
        teaching.answer("milk" if path == crops / "bowl/1.png" else path.parent.name)
    taught = classes()
    listed = events("memory", "review", "--list")
    assert (len(listed), listed[0]["frame"]) == (4, str(crops / "bowl/1.png"))
    output = robot_tral("memory", "review", "--top", 3, typed="spono\n\nu\ny\n\nq\n").stdout
    assert 'You said "milk". I think: bowl.' in output
    assert "Saved: spoon." in output
    assert "Back to: milk." in output
    assert classes() == taught | {"bowl": taught["bowl"] + 1, "milk": taught["milk"] - 1}
    asked = events("memory", "review", "--top", 1, typed="s\n")[0]["example"]["id"]
    assert asked not in [doubt["id"] for doubt in listed[:2]]
