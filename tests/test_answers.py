"""A line means one thing on every interface, also while others change the memory."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from robot_tral import AnswerError, Feed, Memory, Progress, Robot, Verdict
from support import events, name_at, refusal, robot_tral
from teacher import teach


@pytest.fixture
def mistaken(robot, crops):
    """A memory in which a bowl was called milk. Returns that answer's id."""
    teaching = robot.teach("t", objects="bowl,milk", source=crops, whole_frame=True, budget=20)
    for question in teaching:
        path = Path(question.frame)
        outcome = teaching.answer("milk" if path == crops / "bowl/1.png" else path.parent.name)
        if path == crops / "bowl/1.png":
            identifier = outcome.example.id
    return identifier


def stored(identifier):
    with Memory() as memory:
        (example,) = memory.examples(identifier)
        return example.verdict, example.name, memory.contents().tasks[0].objects


def test_review_gives_each_line_the_meaning_that_it_has_in_run(mistaken):
    stream = events("memory", "review", "--top", 2, typed="x bowl\n#1 bowl\n+fork\nu\nn\nq\n")
    assert stream[0]["text"].startswith('You said "milk". I think: bowl.')
    assert [event["event"] for event in stream if event["event"] != "question"] == (
        ["error", "error", "saved", "undone", "saved", "done"]
    )
    assert 'The task needs "bowl"' in stream[1]["message"]
    assert stored(mistaken) == (Verdict.NAMED, "milk", ("bowl", "milk"))


def test_a_new_name_joins_the_task_in_review_and_relabel(mistaken):
    robot_tral("memory", "review", "--top", 1, typed="+fork\n")
    assert stored(mistaken) == (Verdict.NAMED, "fork", ("bowl", "milk", "fork"))
    assert "command" in refusal("memory", "relabel", mistaken, "/add knife")


def test_review_goes_on_when_its_answer_is_forgotten(robot, mistaken):
    answers, review = robot.contents().answers, robot.review(top=3)
    next(questions := iter(review))
    with Memory() as memory:
        memory.forget(mistaken)
        memory.forget(review.doubts[1].example.id)
        assert review.answer("bowl").example is None
        assert next(questions).number == 3
        assert len(memory.examples()) == answers - 2


def test_json_has_synonyms_follow_ups_and_answers_that_name_their_question(models, crops):
    ids = []

    def answer(question):
        ids.append(question["id"])
        repeated = json.dumps({"question": ids[0], "answer": "cereal box"})
        return [repeated, repeated, "bwol", "/amend bowl", "q"][len(ids) - 1]

    options = ("--objects", "cereal,bowl", "--source", crops, "--whole-frame", "--budget", 5)
    stream = teach(answer, "--task", "t", *options)
    said = [event for event in stream if event["event"] in ("saved", "error")]
    assert [event.get("answers") for event in said] == [1, None, 2, 2]
    assert said[2]["follow_ups"][0] == {"text": 'Did you mean "bowl"?', "amend": "bowl"}
    assert [known["name"] for known in events("memory", "list")[0]["classes"]] == ["bowl", "cereal"]


def test_two_teachers_of_one_task_see_each_others_changes(robot, crops):
    options = {"source": crops, "whole_frame": True, "budget": 5}
    with Robot() as other:
        first, second = (each.teach("t", objects="bowl", **options) for each in (robot, other))
        questions = [iter(first), iter(second)]
        list(map(next, questions))
        first.answer("+jam")
        assert second.answer("jam").example.verdict is Verdict.NAMED
        second.add("honey")
        first.drop("bowl")
        assert robot.objects_for("t") == ("jam", "honey")
        assert next(questions[1]).guess in ("jam", "honey")


def test_a_class_that_is_renamed_during_a_run_stays_renamed(robot, crops):
    teaching = robot.teach("t", objects="bowl", source=crops / "bowl", whole_frame=True, budget=2)
    next(questions := iter(teaching))
    teaching.answer("y")
    assert next(questions).guess == "bowl"
    with Memory() as memory:
        memory.relabel("bowl", "dish")
    with pytest.raises(AnswerError, match='no longer has "bowl"'):
        teaching.answer("y")
    assert teaching.answer("y").example.name == "dish"
    teaching.add("spoon")
    assert robot.objects_for("t") == ("dish", "spoon")


def test_find_goes_on_while_imported_pictures_are_embedded(models, demo, crops):
    class Stalling(Progress):
        def step(self, label, done, total):
            is_embedding.set()
            assert may_go_on.wait(60)

    is_embedding, may_go_on = threading.Event(), threading.Event()
    with Robot(progress=Stalling()) as robot, Feed() as feed, ThreadPoolExecutor(1) as pool:
        feed.push(demo[0])
        next(results := robot.find("bowl", source=feed))
        with Memory() as memory:
            memory.merge(crops)
        try:
            for _ in range(3):
                feed.push(demo[0])
                objects = pool.submit(next, results).result(timeout=30).objects
                assert [name_at(found.box) for found in objects] == ["bowl"]
            assert is_embedding.wait(30)
        finally:
            may_go_on.set()
