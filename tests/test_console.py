"""The console, at a real pseudo-terminal."""

import os
import re
import shutil
import subprocess
import time
from dataclasses import replace

import pexpect
import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from robot_cli.cells import question_cells
from robot_tral import Box, Question
from robot_tral.drawing import OUTLINE
from robot_tral.imaging import to_jpeg
from robot_tral.questions.question import Mark
from support import events, name_at
from teacher import ROBOT_TRAL
from web_support import Api

DARK = to_jpeg(Image.new("RGB", (320, 240), "#141414"))
BOX = st.builds(
    lambda x, y, width, height: Box(x, y, x + width, y + height),
    *(st.integers(0, 200), st.integers(0, 120), st.integers(4, 110), st.integers(4, 110)),
)


class Terminal:
    def __init__(self, source, *options, **environment):
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("TMUX", "NO_COLOR", "COLUMNS", "LINES")
        }
        environment = {
            **inherited,
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            **environment,
        }
        arguments = ["run", "--task", "cereal breakfast", "--source", str(source), *options]
        self.child = pexpect.spawn(
            ROBOT_TRAL,
            arguments,
            env=environment,
            dimensions=(24, 80),
            encoding="utf-8",
            timeout=120,
        )
        self.screen, self.raw = pyte.Screen(80, 24), ""
        self._stream = pyte.Stream(self.screen)

    def wait_for(self, text):
        self.child.expect_exact(text)
        self.raw += self.child.before + text
        self._stream.feed(self.child.before + text)
        return "\n".join(self.screen.display)

    def type_at(self, prompt, line):
        shown = self.wait_for(prompt)
        self.child.sendline(line)
        return shown

    def exit_code(self):
        self.child.expect(pexpect.EOF)
        self.child.close()
        assert "Traceback" not in self.raw + self.child.before
        return self.child.exitstatus


def test_a_whole_dialogue(models, table):
    terminal = Terminal(table, "--budget", "5")
    assert "I will look for: cereal, milk, bowl, spoon." in terminal.type_at("\n> ", "+fork")
    assert "spoon, fork." in terminal.type_at("\n> ", "")

    shown = terminal.wait_for("\n> ")
    assert "1/5  What is the " in shown
    assert shown.count("▀") > 1000
    cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
    assert any(cell.fg[:2] < "40" and cell.fg[2:4] > "d0" for cell in cells if cell.data == "▀")
    terminal.child.sendline("Cereal box")
    terminal.wait_for("Saved: cereal.")

    terminal.type_at("\n> ", "n")
    terminal.type_at("What is it?", "pear")
    terminal.type_at('Does the task need "pear"?', "")
    terminal.type_at("\n> ", "\x1b[APears")
    assert "Saved: pear, not needed." in terminal.wait_for("Saved: pear, not needed.")
    terminal.type_at("\n> ", "undo")
    terminal.wait_for("Undone: pear")
    terminal.type_at("\n> ", "q")
    assert "fork" in terminal.wait_for("The memory holds 2 answers.").split("I never saw:")[1]
    assert terminal.exit_code() == 0


def test_completion_help_and_volunteering_fit_in_80_by_24(models, table):
    terminal = Terminal(table, "--objects", "cereal,milk,bowl,spoon", "--budget", "2")
    shown = terminal.type_at("\n> ", "?")
    assert "cereal [---]  milk [---]" in shown
    picture = "".join(row for row in shown.splitlines() if "▀" in row)
    numbers = re.findall(r"\d+", picture)
    assert (shown.count("\n▀") >= 12, "[b] bad box" in shown) == (True, True)
    assert len(numbers) == len({*numbers} & {*"1234"}) >= 2, "each stands alone, and once"
    assert "/show NAME" in terminal.type_at("\n> ", "/a\tscrewdr\t")
    assert "spoon, screwdriver." in terminal.type_at("\n> ", "1 Cereals")
    assert "Saved: cereal." in terminal.type_at("\n> ", "sp\t")
    assert "cereal [#--]" in terminal.type_at("\n> ", "that's a Bowl")
    assert "Saved: bowl." in terminal.wait_for("The memory holds 3 answers.")
    assert terminal.exit_code() == 0


def test_pointing_from_the_whole_picture_and_taking_it_back(models, table):
    terminal = Terminal(table, "--objects", "bowl", "--budget", "2")
    terminal.type_at("\n> ", "p")
    terminal.wait_for("The whole picture: ")
    assert Image.open(terminal.child.readline().strip()).size == (640, 480)
    terminal.type_at("> ", "@570,235 +apple")
    terminal.wait_for("Saved: apple, now part of the task.")
    terminal.type_at("\n> ", "y")
    assert "2/2" in terminal.type_at("\n> ", "u")
    assert "1/2" in terminal.type_at("\n> ", "q")
    assert terminal.exit_code() == 0
    (example,) = events("memory", "list", "--examples")[0]["examples"]
    assert name_at(example["box"]) == example["name"] == "apple"


def test_the_console_and_the_page_share_one_session(models, table):
    terminal = Terminal(table, "--objects", "bowl,spoon", "--budget", "2", "--web", "--port", "0")
    terminal.child.expect(r"The page is at (\S+)\s")
    with Api(terminal.child.match[1]) as api:
        assert "1/2" in terminal.wait_for("\n> ")
        terminal.child.send("half a li")
        terminal.wait_for("half a li")
        saved = api.ask("POST", "answer", {"question": api.question()["id"], "answer": "y"})
        time.sleep(0.5)
        terminal.child.sendline("ne")
        terminal.wait_for("no longer open")
        terminal.wait_for("\n> ")
        api.ask("POST", "undo", {"step": saved["step"]})
        terminal.wait_for("That was settled on the page.")
        assert "1/2" in terminal.type_at("\n> ", "y")
        assert "2/2" in terminal.type_at("\n> ", "y")
        terminal.wait_for("Press Enter to finish.")
        assert "console" in api.fault(400, "PUT", "task", {"task": "tea", "objects": ["cup"]})
        state = api.state()
    assert [each["count"] for each in state["task"]["objects"]] == [1, 1]
    terminal.child.sendline()
    assert terminal.exit_code() == 0


@given(st.lists(BOX, min_size=2, max_size=16), st.integers(20, 160), st.integers(4, 36))
def test_numbers_never_merge_or_cover_the_outline(boxes, columns, rows):
    subject, *others = boxes
    marks = tuple(Mark(number, box) for number, box in enumerate(others, 1))
    bare = Question(1, 1, "", "", subject, "", 0, DARK)
    plain = question_cells(bare, columns, rows)
    numbered = question_cells(replace(bare, others=marks), columns, rows)
    lines = numbered.plain.splitlines()
    assert len(lines) <= rows
    assert max(map(len, lines)) <= columns
    numbers = re.findall(r"\d+", numbered.plain)
    assert len(numbers) == len({*numbers} & {str(mark.number) for mark in marks})
    outline = [span.start for span in plain.spans if OUTLINE in span.style]
    assert {numbered.plain[place] for place in outline} == {"▀"}
    assert int(plain.spans[0].style[3:5], 16) > 60, "a dark picture is brightened"


def test_the_camera_runs_while_a_question_waits_and_an_object_can_be_held_up(models, demo, stream):
    scene, held = [demo[0]], demo[0].copy()
    held.paste(demo[11].crop((325, 135, 465, 280)), (255, 150))
    camera = stream(scene[0] for _ in range(30_000))
    terminal = Terminal(
        camera, "--objects", "bowl", "--budget", "30", "--ask", "object", NO_COLOR="1"
    )
    terminal.wait_for("\n> ")
    scene[0] = held
    time.sleep(4)
    terminal.child.sendline("/show mug")
    terminal.wait_for("Saved: mug, now part of the task.")
    while terminal.child.expect_exact(["\n> ", "Nothing new is in view"]) == 0:
        terminal.child.sendline("s")
    terminal.child.sendline("q")
    assert terminal.exit_code() == 0
    (example,) = events("memory", "list", "--examples")[0]["examples"]
    assert 240 < example["box"][0] < 280


def test_ctrl_c_in_a_follow_up_keeps_the_answer(models, crops):
    terminal = Terminal(crops / "bowl", "--whole-frame", "--objects", "bowl", NO_COLOR="1")
    assert "Picture: /" in terminal.type_at("\n> ", "teapot")
    terminal.wait_for("[y/N] > ")
    terminal.child.sendintr()
    terminal.wait_for("The memory holds 1 answer.")
    assert terminal.exit_code() == 130
    assert events("memory", "list")[0]["classes"] == [
        {"name": "teapot", "examples": 1, "scope": "kind"}
    ]


@pytest.mark.parametrize("graphics", ["sixel", "kitty"])
def test_graphics_are_used_where_the_terminal_has_them(models, crops, graphics):
    terminal = Terminal(crops / "bowl", "--whole-frame", "--objects", "bowl")
    terminal.child.delaybeforesend = None
    terminal.child.expect_exact("\x1b[c")
    if graphics == "kitty":
        query = re.search(r"\x1b_Gi=\d+", terminal.child.before)
        terminal.child.send(f"{query[0]};OK\x1b\\")
    terminal.child.send("\x1b[?62;4c" if graphics == "sixel" else "\x1b[?62c")
    terminal.child.expect_exact("\n> ")
    assert {"sixel": "\x1bP", "kitty": "\x1b_G"}[graphics] in terminal.child.before
    assert "▀" not in terminal.child.before
    terminal.child.sendline("q")
    assert terminal.exit_code() == 0


def test_a_late_reply_over_a_slow_link_does_not_become_a_name(models, crops):
    terminal = Terminal(crops / "bowl", "--whole-frame", "--objects", "bowl", "--budget", "1")
    terminal.type_at("\n> ", "\x1b[?62;4c\x1b_Gi=1;OK\x1b\\\x1b[6;20;10ty")
    terminal.wait_for("Saved: bowl.")
    assert terminal.exit_code() == 0


def test_answers_that_are_typed_ahead_are_all_taken(models, crops):
    terminal = Terminal(crops, "--whole-frame", "--objects", "bowl", "--budget", "2")
    terminal.child.send("y\nx\n")
    terminal.wait_for("The memory holds 2 answers.")
    assert terminal.exit_code() == 0


@pytest.mark.skipif(not (shutil.which("tmux") or os.environ.get("CI")), reason="needs tmux")
def test_in_tmux(models, crops, tmp_path):
    def tmux(*arguments):
        command = ["tmux", "-u", "-S", tmp_path / "s", *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def wait_for(text):
        for _ in range(600):
            if text in (shown := tmux("capture-pane", "-p")):
                return shown
            time.sleep(0.1)
        pytest.fail(shown)

    run = [
        "run",
        "--task",
        "t",
        "--objects",
        "bowl",
        "--source",
        crops,
        "--whole-frame",
        "--budget",
        "5",
    ]
    tmux("new-session", "-d", "-x", "80", "-y", "24", ROBOT_TRAL, *run)
    try:
        assert wait_for("[q] done").count("▀") > 300
        tmux("send-keys", "y", "Enter")
        wait_for("2/5")
    finally:
        tmux("kill-server")
    assert events("memory", "list")[0]["answers"] == 1
