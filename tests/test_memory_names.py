"""Which class, word or task a typed name means. None of this needs the models."""

import json

import pytest

from memory_support import counts, imported, noise
from robot_tral import AnswerError, Memory, TaskError, Verdict
from robot_tral.evaluation import load_dataset
from support import events, refusal, robot_tral

APART = ["glass", "glasses", "dưa", "dừa", "dứa", "C", "C#"]
ORANGES = ["orange", "orange", {"name": "orange", "kind": "colour", "guess": ""}]


def labels(opened):
    return sorted((example.kind, example.name) for example in opened.examples())


def test_a_name_that_is_an_object_and_a_colour_needs_its_kind(memory):
    with imported(memory, "t", ["orange"], ORANGES) as opened:
        for command in (["forget", "orange"], ["relabel", "orange", "fruit"], ["show", "Oranges"]):
            assert "--kind colour or --kind object" in refusal("memory", *command)
        sheets = events("memory", "show")
        assert [len(sheet["examples"]) for sheet in sheets] == [2, 1]
        assert len({sheet["sheet"] for sheet in sheets}) == 2
        robot_tral("memory", "forget", "orange", "--kind", "color")
        assert labels(opened) == [("object", "orange")] * 2


@pytest.mark.parametrize(
    ("kind", "expected", "objects"),
    [
        ("colour", [("colour", "amber"), ("object", "orange"), ("object", "orange")], ("orange",)),
        ("object", [("colour", "orange"), ("object", "amber"), ("object", "amber")], ("amber",)),
    ],
)
def test_only_the_kind_that_was_meant_is_renamed(memory, kind, expected, objects):
    with imported(memory, "t", ["orange"], ORANGES) as opened:
        opened.relabel("orange", "amber", kind=kind)
        assert (labels(opened), opened.contents().tasks[0].objects) == (expected, objects)


def test_renaming_a_colour_spares_an_untaught_object_of_its_name(memory):
    with imported(memory, "t", ["orange"], ORANGES[2:]) as opened, pytest.raises(TaskError):
        opened.relabel("orange", "amber")


@pytest.mark.parametrize(
    "name", ["X Box controller", "no parking sign", "yes man", "not a toy", "+5V rail", "help"]
)
def test_a_tasks_own_name_wins_over_a_key(memory, name):
    with imported(memory, "t", ["cup", name], ["cup"]) as opened:
        (example,) = opened.examples()
        for line in (name, name.upper(), f"no, it's a {name}", f"{name}s", f"+{name}"):
            (after,) = opened.relabel(example.id, line)
            assert (after.name, after.verdict) == (name, Verdict.NAMED), line
        assert opened.relabel(example.id, "x Box")[0].describe() == "Box, not needed"


def test_names_that_are_listed_apart_stay_apart(memory, tmp_path):
    with imported(memory, "t", APART, APART) as opened:
        assert counts(opened) == dict.fromkeys(APART, 1)
        assert len(events("memory", "show")) == len(APART)
        for format in ("lesson", "folders"):
            opened.export(tmp_path / format, format)
            with Memory(tmp_path / f"from {format}") as other:
                other.merge(tmp_path / format)
                assert counts(other) == counts(opened)
                assert set(other.contents().tasks[0].objects) == set(APART)
        opened.export(tmp_path / "coco", "coco")
        coco = json.loads((tmp_path / "coco/annotations.json").read_text())
        assert len({box["category_id"] for box in coco["annotations"]}) == len(APART)
        dataset = load_dataset(tmp_path / "folders", test=tmp_path / "folders", tasks=[APART])
        assert dataset.tasks == (tuple(APART),)

        assert [example.name for example in opened.forget("glass")] == ["glass"]
        assert opened.forget("glass") == []
        opened.relabel("c", "go")
        opened.relabel("dừa", "dứa")
        assert counts(opened) == {"glasses": 1, "go": 1, "C#": 1, "dưa": 1, "dứa": 2}
        with pytest.raises(TaskError, match="could be dưa or dứa"):
            opened.forget("dua")


def test_a_typed_answer_finds_the_one_class_that_it_can_mean(memory):
    with imported(memory, "t", [*APART, "crème brûlée", "bơ"], ["C"]) as opened:
        (example,) = opened.examples()
        for line, expected in {
            **{name.upper(): name for name in APART},
            "Creme brulees": "crème brûlée",
            "crème brulee": "crème brûlée",
            "bo": "bơ",
            "bò": "bò, not needed",
        }.items():
            assert opened.relabel(example.id, line)[0].describe() == expected
        with pytest.raises(AnswerError, match="could be dưa or dừa or dứa"):
            opened.relabel(example.id, "dua")


def test_another_tasks_class_is_not_taken_for_this_tasks_plural(memory):
    imported(memory, "wash up", ["glass"], ["glass"]).close()
    with imported(memory, "read", ["glasses"], ["glasses"]) as opened:
        (example,) = opened.examples(task="read")
        with pytest.raises(AnswerError, match="two classes"):
            opened.relabel(example.id, "glass")
        assert opened.relabel(example.id, "x glass")[0].describe() == "glass, not needed"


def test_tasks_that_differ_in_an_accent_or_a_sharp_stay_apart(memory, tmp_path):
    (tmp_path / "set/cup").mkdir(parents=True)
    (tmp_path / "set/cup/0.jpg").write_bytes(noise(0))
    with imported(memory, "Mua dưa", ["dưa"], ["dưa"], key="mua dua") as opened:
        assert len(opened.examples(task="mua dua")) == 1
        for text in ("mua dừa", "learn C", "learn C#", "Learn c#!"):
            opened.merge(tmp_path / "set", task=text)
        assert len(opened.contents().tasks) == 4
        assert [example.name for example in opened.forget(task="MUA DƯA")] == ["dưa"]
        assert opened.contents().answers == 3
