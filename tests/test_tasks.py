from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plan_recall import recalls
from robot_tral import AnswerError, Reply, plan
from robot_tral.questions.answers import parse_answer
from robot_tral.tasks.descriptions import descriptions
from robot_tral.tasks.editing import edited_objects
from robot_tral.tasks.library import library_tasks, movable_objects
from robot_tral.tasks.names import ANSWER_KEYS, name_key
from robot_tral.tasks.vocabulary import read_table, vocabulary
from support import BREAKFAST, events


@pytest.mark.parametrize("task", ["cereal breakfast", "Please make me a CEREAL breakfast!"])
def test_cereal_breakfast(models, task):
    (planned,) = events("plan", "--task", task)
    assert planned["understood"]
    assert {thing["name"] for thing in planned["objects"]} == set(BREAKFAST)


@pytest.mark.parametrize(
    ("task", "needed"),
    [
        ("put up a shelf", "spirit level"),
        ("I'm thirsty for some hot tea", "kettle"),
        ("tidy the desk and find the stapler", "stapler"),
        ("measure out a chemical solution", "beaker"),
    ],
)
def test_tasks_are_matched_by_meaning_and_lists_stay_short(models, task, needed):
    assert needed in plan(task, top=10).names
    assert 1 <= len(plan(task).names) <= 8


def test_an_errand_needs_just_what_it_names(models):
    assert plan("Bring me Sam's mug, the zorbler and some scissors from the lab").names == (
        "Sam's mug",
        "zorbler",
        "scissors",
    )


def test_verbs_and_things_left_out_are_not_objects(models):
    assert {"tea", "milk"} & set(plan("make tea without milk").names) == {"tea"}
    assert plan("can you hand me the towel").names == ("towel",)


def test_a_task_that_is_not_understood_is_flagged(models):
    (planned,) = events("plan", "--task", "xyzzy plugh")
    assert (planned["understood"], planned["objects"]) == (False, [])
    scores = [thing.score for thing in plan("xyzzy plugh", top=12).objects]
    assert len(scores) == 12
    assert scores == sorted(scores, reverse=True)


def test_recall_on_household_tasks(models, data):
    assert recalls(data / "tasks/behavior.jsonl", slice(1, None, 2)).mean() >= 0.41


def test_the_vocabulary_and_library_are_consistent():
    entries = vocabulary().entries.values()
    owners = Counter(key for e in entries for key in {name_key(n) for n in (e.name, *e.synonyms)})
    assert [key for key, count in owners.items() if count > 1] == []
    assert all(vocabulary().look_up(entry.name) is entry for entry in entries)
    senses = {row["sense"] for row in read_table("language/senses.csv")}
    assert senses - {""} <= vocabulary().entries.keys()
    assert all(len(set(descriptions(entry.name))) == 15 for entry in entries)
    assert len(set(descriptions("part 7"))) == 15
    needed = {name for task in library_tasks() for name in task.objects}
    assert needed <= {entry.name for entry in movable_objects()}


@pytest.mark.parametrize(
    "spellings",
    [
        ("tin can", "TinCans", "tin_can", "tin-can"),
        ("cookie", "Cookies"),
        ("knife", "knives"),
        ("glass", "glasses"),
        ("café", "CAFE", "cafe\u0301s"),
        ("Sam's mug", "sam\u2019s  mugs"),
    ],
)
def test_spellings_of_one_name(spellings):
    assert len(set(map(name_key, spellings))) == 1


def test_different_names_stay_apart():
    names = ["cap", "cape", "part 1.2", "part 12", "part 7", "part 7s", "茶", "水", "AA", "A", "A#"]
    assert len(set(map(name_key, names))) == len(names)


@given(st.text(max_size=40))
def test_any_line_is_an_answer_or_a_one_line_refusal(line):
    try:
        name = parse_answer(line).name
    except AnswerError as error:
        assert str(error).isprintable()
    else:
        assert name is None or (name.isprintable() and name.casefold() not in ANSWER_KEYS)


@pytest.mark.parametrize(
    ("line", "reply", "name"),
    [
        (" YES.\r\n", Reply.YES, None),
        ("\ufeffQuit", Reply.QUIT, None),
        ("OK.", Reply.YES, None),
        ("exit", Reply.QUIT, None),
        ("X  a Pear", Reply.NOT_NEEDED, "Pear"),
        ("+ egg cup", Reply.NEEDED, "egg cup"),
        ("x-acto knife", Reply.NAME, "x-acto knife"),
        ("No, it's a spoon", Reply.NAME, "spoon"),
        ("notebook", Reply.NAME, "notebook"),
        ('"the bowl"', Reply.NAME, "bowl"),
    ],
)
def test_answers_as_people_type_them(line, reply, name):
    answer = parse_answer(line)
    assert (answer.reply, answer.name) == (reply, name)


def edited(objects, line):
    objects, faults = edited_objects(objects, line)
    assert not faults
    return objects


def test_editing_the_list():
    line = "+t-shirt, egg cup -Spoons -cereal box"
    assert edited(BREAKFAST, line) == ("milk", "bowl", "t-shirt", "egg cup")
    assert edited(BREAKFAST, "cup; plate") == ("cup", "plate")


@pytest.mark.parametrize(
    ("line", "kept", "cause"),
    [
        ("-fork", BREAKFAST, "fork"),
        ("fork", BREAKFAST, "+fork"),
        ("+cup -fork -milk", ("cereal", "bowl", "spoon", "cup"), "fork"),
        ("cup, x, plate", ("cup", "plate"), "answer key"),
        ("x, ?", BREAKFAST, "answer key"),
    ],
)
def test_a_bad_edit_is_named_and_the_rest_of_the_line_is_kept(line, kept, cause):
    objects, faults = edited_objects(BREAKFAST, line)
    assert objects == kept
    assert cause in faults[0]


def test_a_list_keeps_each_spelling_apart_but_for_case_and_spacing():
    typed = "glass,glasses,dưa,dừa,dứa,C,C#,tin can,part 1 2,part 12,A,A-"
    assert edited((), f"{typed},GLASS,Tin-Can,tin_can") == tuple(typed.split(","))
    assert edited(("glass", "glasses"), "-glasses") == ("glass",)


def test_a_name_that_begins_with_a_sign_can_be_edited():
    assert edited(("cup",), "++5V rail") == ("cup", "+5V rail")
    assert edited(("cup", "+5V rail"), "+5V rail, fuse") == ("+5V rail", "fuse")
    assert edited(("cup", "+5V rail"), "-+5V rail") == ("cup",)


def test_a_comma_keeps_a_key_apart_from_a_name():
    names = ("x-ray", "no cap", "cap")
    lines = ("x ray", "x, ray", "no cap", "no, cap")
    assert [parse_answer(line, names).line for line in lines] == ["x ray", "x ray", "no cap", "cap"]
    assert [parse_answer(line, names).reply for line in lines[:2]] == [Reply.NAME, Reply.NOT_NEEDED]
