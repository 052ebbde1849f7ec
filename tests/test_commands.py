"""The command line and its JSON, as another program sees them."""

import json
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from support import BREAKFAST, ROOT, events, name_at, refusal, robot_tral
from teacher import ROBOT_TRAL, teach

RUN = ("run", "--task", "cereal breakfast")


def test_run_then_find(models, table, tmp_path):
    stream = teach(lambda q: name_at(q["box"]), *RUN[1:], "--source", table, "--budget", 5)
    kinds = [event["event"] for event in stream]
    assert kinds == ["plan", *["question", "saved"] * 5, "report", "done"]
    assert [e["answers"] for e in stream if "answers" in e] == [1, 2, 3, 4, 5, 5]
    question = stream[1]
    assert (question["kind"], question["frame"]) == ("object", str(table))
    assert question["guess"] in BREAKFAST
    assert Image.open(question["picture"]).width > 640

    (frame,) = events("find", "--source", table, "--all", "--save", tmp_path / "drawn")
    assert [found["name"] for found in frame["objects"]][-1] is None
    named = [(found["name"], name_at(found["box"])) for found in frame["objects"] if found["name"]]
    assert sorted(named) == [(name, name) for name in sorted(BREAKFAST)]
    x1, y1, _, y2 = frame["objects"][0]["box"]
    red, green, _ = Image.open(tmp_path / "drawn/table.found.jpg").getpixel((x1, (y1 + y2) // 2))
    assert green > red + 60
    assert re.search(
        r"bowl  (0.9|1.0)\d  box", robot_tral("find", "bowl", "--source", table).stdout
    )
    (listed,) = events("memory", "list")
    assert listed["answers"] == 5
    assert {"name": "bowl", "examples": 1, "scope": "kind"} in listed["classes"]


def test_budget_zero_records_the_task_without_a_camera(models):
    stream = events(
        "run", "--task", "sort bolts", "--objects", "M3 bolt; Nuts, nuts", "--budget", 0
    )
    assert stream[-1] == {"event": "done", "answers": 0, "asked": 0}
    assert events("memory", "list")[0]["tasks"] == [
        {"text": "sort bolts", "objects": ["M3 bolt", "Nuts"], "whole_frame": False}
    ]


def test_a_bad_line_repeats_the_question_and_the_end_of_input_is_done(models, crops):
    stream = events(
        *RUN, "--source", crops / "bowl", "--whole-frame", "--budget", 9, typed="\ny\nu\n"
    )
    kinds = " ".join(event["event"] for event in stream)
    assert kinds == "plan question error question saved question undone question report done"
    assert stream[1] == stream[3]


def test_without_a_terminal_the_picture_is_a_file(models, crops):
    typed = "+apple -milk\n\nn\npear\ny\nq\n"
    output = robot_tral(*RUN, "--source", crops / "apple", "--whole-frame", typed=typed).stdout
    assert "I will look for: cereal, bowl, spoon, apple." in output
    assert "Saved: pear, now part of the task." in output
    assert "\x1b" not in output
    assert Image.open(output.split("Picture: ")[1].splitlines()[0]).size[0] > 100


def test_a_typo_is_caught_and_a_mistake_can_be_taken_back_later(models, crops):
    lesson = (*RUN, "--source", crops / "bowl/0.png", "--whole-frame", "--budget", 2)
    output = robot_tral(*lesson, typed="\nzebra\nu\nbwol\n\n").stdout
    assert "Undone: zebra" in output
    assert 'Did you mean "bowl"? [Y/n] > \nSaved: bowl.' in output
    assert "memory review" in robot_tral(*lesson).stdout
    assert "Undone: bowl" in robot_tral("memory", "undo").stdout
    assert "no answer to undo" in refusal("memory", "undo")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_no_answer(models, crops, stop):
    command = [ROBOT_TRAL, *RUN, "--source", crops, "--whole-frame", "--budget", "9", "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as run:
        print("y\ny\ny", file=run.stdin, flush=True)
        while json.loads(run.stdout.readline()) != {"event": "saved", "answers": 3}:
            pass
        run.send_signal(stop)
        assert run.wait(timeout=60) != 0
        assert "Traceback" not in run.stderr.read()
    assert events("memory", "list")[0]["answers"] == 3


def test_bad_input_gets_one_line_with_cause_and_fix(models, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.jpg").write_text("not a picture")
    (tmp_path / "notes.txt").write_text("not a video\n" * 200)
    for arguments, cause, fix in [
        ((*RUN, "--models", tmp_path / "none"), "no model bundle", "robot-tral export"),
        ((*RUN, "--source", "/dev/video77"), "no camera", "Plug it in"),
        ((*RUN, "--source", tmp_path / "empty"), "no pictures", "Give a folder"),
        ((*RUN, "--source", tmp_path / "broken.jpg"), "broken.jpg cannot be read", "JPEG"),
        ((*RUN, "--source", tmp_path / "notes.txt"), "notes.txt cannot be read", "MP4"),
        ((*RUN, "--source", tmp_path / "absent"), "does not exist", "Give a camera"),
        (("run", "--task", " "), "task is empty", "--task"),
        (("run", "--task", "zxq vbn", "--budget", 0, "--json"), "do not know", "--objects"),
        ((*RUN, "--budget", 0, "--strategy", "best", "--json"), '"best"', "clip-sim"),
        ((*RUN, "--memory", tmp_path / "notes.txt"), "is a file", "--memory"),
        (("find", "--source", "demo"), "No task", "robot-tral run"),
    ]:
        line = refusal(*arguments)
        assert cause in line
        assert fix in line
    assert events("memory", "list")[0]["tasks"] == []


@pytest.mark.skipif(any(Path("/dev").glob("video*")), reason="this machine has a camera")
def test_no_camera(models):
    assert "No colour camera" in refusal(*RUN)


def test_a_damaged_or_newer_memory_is_left_alone(models, memory):
    events(*RUN, "--budget", 0)
    with closing(sqlite3.connect(memory / "memory.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer release" in refusal(*RUN, "--budget", 0)
    (memory / "memory.sqlite").write_text("scribbles" * 100)
    assert "damaged" in refusal(*RUN, "--budget", 0)
    assert (memory / "memory.sqlite").read_text() == "scribbles" * 100


def test_names_stay_text_and_the_memory_is_private(models, memory, crops, tmp_path):
    name, picture = "[red]'); DROP TABLE answers --/../x", tmp_path / "a\x1b[2Jb.png"
    picture.write_bytes((crops / "bowl/0.png").read_bytes())
    source = ("--source", picture, "--whole-frame")
    robot_tral(
        "run", "--task", "[bold]t", "--objects", "cup", *source, "--budget", 1, typed=f"+{name}\n"
    )
    found = robot_tral("find", *source).stdout
    assert name in found
    assert "\x1b" not in found
    assert all(path.stat().st_mode & 0o077 == 0 for path in (memory, *memory.iterdir()))


def test_help_is_light():
    probe = "import sys, robot_cli.app; print({'numpy', 'robot_tral'} & set(sys.modules))"
    assert robot_tral("-c", probe, program=[sys.executable]).stdout == "set()\n"


def test_the_python_example(models):
    output = robot_tral(ROOT / "examples/teach_and_find.py", program=[sys.executable]).stdout
    assert name_at(json.loads(output.split(maxsplit=2)[2])) == "bowl"


def test_answers_with_old_line_ends_in_a_bare_locale(models, crops, monkeypatch):
    for name, value in (("LC_ALL", "C"), ("PYTHONUTF8", "0"), ("PYTHONCOERCECLOCALE", "0")):
        monkeypatch.setenv(name, value)
    lesson = ("run", "--task", "t", "--objects", "bôwl", "--source", crops, "--whole-frame")
    events(*lesson, "--budget", 3, typed="Yep\rI don't know\r+crème\r")
    assert [known["name"] for known in events("memory", "list")[0]["classes"]] == ["bôwl", "crème"]
    assert "cr" in robot_tral("memory", "list").stdout
