"""Kinds and particular objects: storing, showing and changing which a class is."""

import json
import sqlite3
import zipfile
from contextlib import closing
from itertools import permutations

import pytest

from memory_support import imported, traces
from robot_tral import AnswerError, ClassScope, Memory, StorageError, TaskError
from support import events, refusal, robot_tral
from test_console import Terminal

OBJECTS = ["mug", "Sam's mug", "bowl"]
ONLY = "Only what looks like your examples will count as:"


@pytest.fixture
def opened(memory):
    """The bowl is listed but has no example."""
    with imported(memory, "t", OBJECTS, ["mug", "Sam's mug"]) as opened:
        yield opened


def test_the_command_shows_and_changes_a_scope(opened):
    shown = robot_tral("memory", "scope", "sams mugs").stdout
    assert '"Sam\'s mug" is a particular object' in shown
    assert "inferred" in shown
    assert "You chose" in robot_tral("memory", "scope", "Mugs", "Particular").stdout
    opened.set_scope("Sam's mug", "kind")
    listed = robot_tral("memory", "list").stdout
    assert "1  Sam's mug\n    1  mug  (particular)\n" in listed
    assert [known["scope"] for known in events("memory", "list")[0]["classes"]] == [
        "kind",
        "particular",
    ]
    assert events("memory", "scope", "mug", "auto") == [
        {"event": "scope", "name": "mug", "scope": "kind", "chosen": False}
    ]


def test_bad_input_is_answered_with_what_is_valid(opened, memory, tmp_path):
    imported(memory, "u", ["dưa", "dừa"], ["dưa"]).close()
    assert "mug, Sam's mug, bowl" in refusal("memory", "scope", "x'); DROP TABLE scopes", "kind")
    assert "kind, particular, auto" in refusal("memory", "scope", "mug", "special")
    assert "dưa or dừa" in refusal("memory", "scope", "dua", "kind")
    assert "no memory" in refusal("memory", "scope", "mug", "--memory", tmp_path / "none")
    assert opened.chosen_scopes() == {}


def test_a_choice_follows_a_rename_and_particular_wins_a_merge(opened):
    opened.set_scope("mug", "particular")
    opened.set_scope("bowl", "kind")
    opened.relabel("mug", "beaker")
    assert opened.chosen_scopes() == {"beaker": "particular", "bowl": "kind"}
    opened.relabel("beaker", "bowl")
    assert opened.chosen_scopes() == {"bowl": "particular"}
    opened.relabel("Sam's mug", "cup")
    assert opened.scope("cup") == ClassScope("cup", "kind", chosen=False)


def test_a_colour_word_of_the_same_name_leaves_a_choice_alone(memory):
    answers = ["orange", *[{"name": "orange", "kind": "colour"}] * 2]
    with imported(memory, "t", ["orange"], answers) as opened:
        opened.set_scope("orange", "particular")
        opened.forget(opened.examples(kind="colour")[0].id)
        opened.relabel("orange", "amber", kind="colour")
        assert opened.chosen_scopes() == {"orange": "particular"}


def test_a_choice_is_forgotten_with_its_class(opened, memory):
    imported(memory, "u", ["insulin", "bowl"], ["insulin"]).close()
    for name in ("insulin", "bowl", "mug"):
        opened.set_scope(name, "particular")
    opened.forget(task="u")
    assert traces(memory, b"insulin") == []
    assert opened.chosen_scopes() == {"bowl": "particular", "mug": "particular"}
    opened.forget("mugs")
    assert opened.chosen_scopes() == {"bowl": "particular"}


def test_a_lesson_holds_only_the_choices_of_its_own_classes(opened, memory, tmp_path):
    imported(memory, "u", ["insulin"], ["insulin"]).close()
    for name in ("insulin", "bowl", "Sam's mug"):
        opened.set_scope(name, "kind")
    opened.export(tmp_path / "lesson", task="t")
    with zipfile.ZipFile(tmp_path / "lesson") as archive:
        index = json.loads(archive.read("lesson.json"))
    assert (index["format"], index["scopes"]) == (3, {"Sam's mug": "kind", "bowl": "kind"})


def test_choices_merge_alike_in_any_order_and_a_disagreement_is_shown(opened, tmp_path):
    for scope in (choices := ("kind", "particular", "auto")):
        opened.set_scope("mug", scope)
        opened.export(tmp_path / scope)
    for order in permutations(choices):
        with Memory(tmp_path / " ".join(order)) as other:
            conflicts = [c for scope in order for c in other.merge(tmp_path / scope).conflicts]
            assert len(conflicts) == 1
            other.merge(tmp_path / order[0])
            assert other.chosen_scopes() == {"mug": "particular"}
    opened.set_scope("mug", "kind")
    shown = robot_tral("memory", "import", tmp_path / "particular").stdout
    assert '"mug" is "kind" here and "particular" there. Kept "particular".' in shown


def test_a_damaged_choice_is_found(opened, memory):
    with closing(sqlite3.connect(memory / "memory.sqlite")) as database, database:
        database.execute("INSERT INTO scopes VALUES ('mug', 'partic')")
    with pytest.raises(StorageError, match="damaged"):
        opened.check()


def test_python_changes_a_scope_for_every_task_while_a_question_stays_open(robot, table):
    teaching = robot.teach("t", objects="bowl, part 7", source=table, budget=1)
    question = next(questions := iter(teaching))
    teaching.set_scope("Bowls", "particular")
    with pytest.raises(AnswerError, match="bowl, part 7"):
        teaching.set_scope("zebra", "kind")
    with pytest.raises(TaskError, match="kind, particular, auto"):
        teaching.set_scope("bowl", "special")
    assert (teaching.question, teaching.asked) == (question, 1)
    teaching.answer("bowl")
    assert next(questions, None) is None
    assert [known.scope for known in robot.contents().classes] == ["particular"]
    assert robot.teach("u", objects="cup, Bowl", budget=0).particular(["cup", "Bowl"]) == ("Bowl",)


def test_json_sends_the_plan_again_after_a_change(models, table):
    typed = "/particular Bowls\n/KIND part7\n/kind zebra\n/kind\nq\n"
    stream = events(
        "run", "--task", "t", "--objects", "bowl,part 7", "--source", table, typed=typed
    )
    plans = [event["particular"] for event in stream if event["event"] == "plan"]
    assert plans == [["part 7"], ["bowl", "part 7"], ["bowl"]]
    unknown, nameless = (event["message"] for event in stream if event["event"] == "error")
    assert "one of: bowl, part 7" in unknown
    assert "/kind NAME" in nameless
    assert len({event["id"] for event in stream if event["event"] == "question"}) == 1


def test_the_console_says_what_is_particular_and_takes_a_change(models, crops):
    options = ("--whole-frame", "--objects", "bowl,part 7", "--ask", "object", "--budget", "3")
    terminal = Terminal(crops / "bowl", *options, NO_COLOR="1")
    assert f"{ONLY} part 7. If any such" in terminal.type_at("\n> ", "?")
    shown = terminal.type_at("\n> ", "/k\tpa\t")
    assert "/kind NAME  any such thing counts       /particular NAME  only your examples" in shown
    assert '"part 7" is a kind' in terminal.type_at("\n> ", "/add my mug")
    shown = terminal.type_at("\n> ", "+Sam's bowl")
    assert f"{ONLY} my mug. " in shown
    assert "2/3" not in shown
    assert f"{ONLY} Sam's bowl. " in terminal.type_at("\n> ", "q")
    assert terminal.exit_code() == 0


def test_scopes_can_be_chosen_at_the_list(models, memory, table):
    terminal = Terminal(table, "--budget", "0")
    assert ONLY not in terminal.type_at("\n> ", "+part 7")
    assert f"{ONLY} part 7." in terminal.type_at("\n> ", "/particular Bowls")
    assert f"{ONLY} bowl, part 7." in terminal.type_at("\n> ", "/kind zebra")
    assert "one of: cereal, milk" in terminal.type_at("\n> ", "/kind part 7")
    assert f"{ONLY} bowl." in terminal.type_at("\n> ", "")
    assert terminal.exit_code() == 0
    again = robot_tral(
        "run", "--task", "cereal breakfast", "--budget", "0", typed="/kind bowl\nq\n"
    )
    assert f"{ONLY} bowl." in again.stdout
    with Memory() as opened:
        assert opened.chosen_scopes() == {"bowl": "particular", "part7": "kind"}


def test_a_plan_marks_what_is_particular(models):
    shown = robot_tral("plan", "--task", "bring me Sam's mug and a spoon").stdout
    assert shown == "1.00  Sam's mug  (particular)\n1.00  spoon\n"
