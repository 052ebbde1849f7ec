"""Importing boxes into the memory, and exporting them again."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset_support import BOWL, CUP, NAMES, PICTURE, ROWS, answers, coco, write, yolo
from robot_tral import Memory, SourceError, TaskError
from support import BOXES, events, name_at, refusal, robot_tral

TWO_SPLITS = yolo("images/train/a") | yolo("images/val/b") | {"classes.txt": NAMES}


def test_the_command_says_what_it_imports_and_adds_it_once(tmp_path):
    folder = write(tmp_path / "cups", TWO_SPLITS)
    done = robot_tral("memory", "import", folder)
    assert "Read YOLO (train): 1 picture with 2 boxes." in done.stderr
    assert "Left out val" in done.stderr
    moved = shutil.copytree(folder, tmp_path / "elsewhere/cups")
    (event,) = events("memory", "import", moved)
    assert (event["added"], event["updated"], event["answers"]) == (0, 0, 2)
    assert (event["splits"], event["left_out"]) == (["train"], ["val"])
    assert events("memory", "import", folder, "--split", "Valid")[0]["added"] == 2
    assert "train, val, all" in refusal("memory", "import", folder, "--split", "test")


def test_imported_boxes_teach_find(robot, demo, table, tmp_path):
    objects = {"part 7": BOXES["apple"], "bowl": BOXES["bowl"]}
    content = coco(table.name, size=demo[0].size, objects=objects.items())
    with Memory() as opened:
        opened.merge(write(tmp_path / "parts", {"x.json": content, table.name: table.read_bytes()}))
    found = robot.find_in(demo[0].point(lambda level: level * 0.9), task="parts")
    assert {each.name: name_at(each.box) for each in found} == {"part 7": "apple", "bowl": "bowl"}


def test_a_failed_import_changes_nothing_and_a_correction_stays(tmp_path):
    folder = write(tmp_path / "cups", TWO_SPLITS)
    with Memory() as opened:
        opened.merge(folder)
        opened.relabel(opened.examples("cup")[0].id, "x")
        before = opened.examples(), opened.contents()
        for fault, cause in [("5 .5 .5 .1 .1", "class 5"), (ROWS * 25_001, "over 50,000")]:
            write(folder, {"labels/val/b.txt": fault})
            with pytest.raises(SourceError, match=cause):
                opened.merge(folder, split="all")
        write(folder, {"classes.txt": "x\nbowl"})
        with pytest.raises(TaskError, match="cannot name a class"):
            opened.merge(folder)
        assert opened.merge(write(folder, TWO_SPLITS)).conflicts
        assert (opened.examples(), opened.contents()) == before


def test_two_objects_of_a_class_in_one_picture_are_both_kept(tmp_path, memory):
    objects = [CUP, ("cup", BOWL[1])]
    files = {"a.jpg": PICTURE, "x.json": coco("a.jpg", objects=[*objects, CUP])}
    assert answers(write(tmp_path / "set", files), memory) == objects


def spans(side):
    return st.lists(st.integers(0, side), min_size=2, max_size=2, unique=True).map(sorted)


ODD_NAMES = st.sampled_from(
    ["cup", "crème", "007", "null", "a: b", "#2 pen", "x, y", "香蕉", "[é]"]
)
ANY_BOX = st.builds(lambda x, y: (x[0], y[0], x[1], y[1]), spans(80), spans(40))


@pytest.mark.parametrize("format", ["yolo", "coco", "lesson"])
@settings(max_examples=12)
@given(objects=st.lists(st.tuples(ODD_NAMES, ANY_BOX), min_size=1, max_size=4, unique=True))
def test_an_export_imports_as_the_same_boxes(tmp_path_factory, format, objects):
    root = tmp_path_factory.mktemp("trip")
    files = {"a.jpg": PICTURE, "b.jpg": PICTURE, "x.json": coco("a.jpg", "b.jpg", objects=objects)}
    assert answers(write(root / "set", files), root / "first") == objects * 2
    with Memory(root / "first") as first:
        assert first.export(root / "out", format) == 2 * len(objects)
    assert answers(root / "out", root / "second") == objects * 2
