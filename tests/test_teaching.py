"""Teaching and finding through the Python API."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from robot_tral import AnswerError, Robot, TaskError, Verdict
from robot_tral.perception.models import Models
from support import BOXES, BREAKFAST, linked_copy, name_at, with_two_mugs


def teach(robot, answer, task="cereal breakfast", **options):
    """Returns the questions that were asked."""
    teaching, asked = robot.teach(task, **{"budget": 20, **options}), []
    for question in teaching:
        asked.append(question)
        teaching.answer(answer(question))
    return asked


def truthfully(question):
    return name_at(question.box) or "b"


def by_folder(question):
    return Path(question.frame).parent.name


def beliefs(robot, **options):
    results = robot.find(include_rejected=True, **options)
    return {(r.frame, f.box): (f.best, f.confidence) for r in results for f in r.objects}


def test_each_object_is_asked_about_once_and_then_found(robot, table):
    asked = teach(robot, truthfully, source=table)
    assert sorted(name_at(question.box) for question in asked) == sorted(BOXES)
    (result,) = robot.find(source=table, include_rejected=True)
    named = {name_at(found.box): found.name for found in result.objects}
    assert named.pop(None, None) is None  # A part may be listed, but gets no name.
    assert named == {**{name: name for name in BREAKFAST}, "apple": None}
    assert all(found.confidence > 0.85 for found in result.objects if found.name)
    (result,) = robot.find("Bowls", source=np.asarray(Image.open(table)))
    assert [found.name for found in result.objects] == ["bowl"]


def test_a_moving_view_is_followed(robot, demo, monkeypatch):
    embedded, embed = [], Models.embed
    monkeypatch.setattr(
        Models, "embed", lambda *args: embedded.append(len(rows := embed(*args))) or rows
    )
    asked = teach(robot, lambda _: "s", source=demo[:4])
    assert len(asked) <= 8 + len(BREAKFAST)  # Each object once, and a long shot for each name.
    assert np.mean(embedded[1:]) < 0.8 * embedded[0]


def test_the_next_day_goes_on_where_it_stopped(models, table, demo):
    with Robot() as robot:
        first = teach(robot, truthfully, source=table, budget=2)
    with Robot() as robot:
        darker = demo[0].point(lambda level: level * 0.93)
        second = teach(robot, truthfully, task="Cereal  Breakfast", source=darker)
        assert robot.contents().answers == 5
    assert sorted(name_at(question.box) for question in first + second) == sorted(BOXES)


def test_a_known_task_never_loads_a_text_tower(models, table, tmp_path):
    with Robot() as robot:
        teach(robot, truthfully, source=table, budget=1)
    stripped = linked_copy(models, tmp_path / "stripped")
    for tower in stripped.glob("*/*_text-*.onnx"):
        tower.unlink()
    with Robot(stripped) as robot:
        assert len(teach(robot, truthfully, source=table)) == 4
        assert len(next(robot.find(source=table)).objects) == 4


def test_undo_is_exact_and_asks_again(robot, crops):
    options = {"source": crops, "whole_frame": True}
    teach(robot, by_folder, budget=2, **options)
    before, lines = beliefs(robot, **options), iter(["+teapot", "u", "q"])
    asked = teach(robot, lambda _: next(lines), **options)
    assert asked[2].frame == asked[0].frame != asked[1].frame
    assert beliefs(robot, **options) == before
    assert robot.objects_for("cereal breakfast") == BREAKFAST
    with closing(sqlite3.connect(robot.memory / "memory.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM pictures").fetchone() == (2,)


def test_an_object_may_be_named_like_a_reply(robot, crops):
    teaching = robot.teach("t", objects="OK,wrong", source=crops, whole_frame=True, budget=3)
    lines = ["wrong", "ok", "ok"]
    saved = [teaching.answer(line).example for _, line in zip(teaching, lines, strict=True)]
    assert [example.name for example in saved] == ["wrong", "OK", "OK"]


def test_what_each_answer_means(robot, crops):
    teaching = robot.teach("cereal breakfast", source=crops, whole_frame=True, budget=9)
    lines = iter(["BOWLS", "yes", "n", "x", "x Pear", "pears", "b", "skip", "+Egg cup"])
    saved = [(question, teaching.answer(next(lines)).example) for question in teaching]
    assert [example and (example.verdict, example.name) for _, example in saved] == [
        (Verdict.NAMED, "bowl"),
        (Verdict.NAMED, saved[1][0].guess),
        (Verdict.WRONG_GUESS, None),
        (Verdict.NOT_NEEDED, None),
        (Verdict.NOT_NEEDED, "Pear"),
        (Verdict.NOT_NEEDED, "Pear"),
        (Verdict.BAD_BOX, None),
        None,
        (Verdict.NAMED, "Egg cup"),
    ]
    assert robot.objects_for("cereal breakfast") == (*BREAKFAST, "Egg cup")


@pytest.mark.parametrize(
    "line", ["", "x bowl", "+", "+yes", "help", "yes it is", "not a bowl", "u", "a" * 200]
)
def test_a_refused_answer_leaves_the_question_open(robot, crops, line):
    teaching = robot.teach("t", objects="bowl", source=crops / "bowl/0.png", whole_frame=True)
    for _ in teaching:
        with pytest.raises(AnswerError):
            teaching.answer(line)
        assert teaching.answer("y").answers == 1
    assert teaching.asked == 1


def test_a_class_serves_every_task_but_not_needed_holds_for_one(robot, table):
    lines = {"apple": "x part 7", "bowl": "x"}
    teach(robot, lambda q: lines.get(name_at(q.box), "s"), task="one", objects="milk", source=table)
    asked = teach(robot, lambda _: "s", task="two", objects="part 7, bowl", source=table)
    assert {name_at(question.box) for question in asked} - {None} == set(BOXES) - {"apple"}
    (result,) = robot.find(source=table)
    assert {name_at(found.box): found.name for found in result.objects} == {
        "apple": "part 7",
        "bowl": "bowl",
    }


def test_two_objects_of_one_kind_are_told_apart(robot, demo):
    def owner(box):
        return "Ann's mug" if box.y1 < 125 else "Sam's mug"

    def answer(question):
        is_mug = question.box.x1 > 300 and question.box.y2 < 280
        return owner(question.box) if is_mug else "x"

    teach(robot, answer, objects=["Sam's mug", "Ann's mug"], source=with_two_mugs(demo, 11, 330))
    (result,) = robot.find(source=with_two_mugs(demo, 10, 363))
    assert len(result.objects) == 2
    assert all(found.name == owner(found.box) for found in result.objects)


def test_the_cache_can_be_deleted(models, table, memory):
    with Robot() as robot:
        teach(robot, lambda q: {"apple": "spoon"}.get(name_at(q.box), "s"), source=table)
    (memory / "cache.sqlite").unlink()
    with Robot() as robot:
        (result,) = robot.find("spoon", source=table)
    assert "apple" in {name_at(found.box) for found in result.objects}


def test_it_stops_by_itself_and_reports(robot, table):
    teaching = robot.teach("t", objects=[*BREAKFAST, "hammer"], source=table)
    for question in teaching:
        teaching.answer(truthfully(question))
    report = teaching.report()
    assert (report.known, report.never_seen, report.confused) == (BREAKFAST, ("hammer",), ())
    assert teaching.asked <= 5


def test_clip_sim_asks_about_relevant_pictures_first(robot, crops):
    teaching = robot.teach(
        "t", objects="bowl, milk", source=crops, whole_frame=True, strategy="clip-sim", budget=4
    )
    asked = [by_folder(question) for question in teaching]
    assert set(asked) <= {"bowl", "milk"}
    assert len(asked) == 4


def test_find_needs_a_task_or_a_name(robot, table):
    with pytest.raises(TaskError, match="No task"):
        robot.find(source=table)
    (result,) = robot.find("apple", source=table)
    assert [name_at(found.box) for found in result.objects] == ["apple"]
