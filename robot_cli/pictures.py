"""Put a question's picture before the person: in the terminal, or else in a file."""

import io
import logging
import os
import select
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from PIL import Image
from rich.console import Console

from robot_tral import Question, draw_question

_TEXT_ROWS = 6
_MOST_ROWS = 36


class PictureFiles:
    """Holds one run's pictures; the next run clears them."""

    def __init__(self, memory: Path) -> None:
        self._folder = memory / "questions"
        for earlier in self._folder.glob("question-*.jpg"):
            earlier.unlink(missing_ok=True)

    def save(self, question: Question) -> Path:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path = self._folder / f"question-{os.getpid()}-{question.number}.jpg"
        draw_question(question).save(path, quality=90)
        return path


def can_show_pictures() -> bool:
    has_colour = not os.environ.get("NO_COLOR") and Console().color_system is not None
    return has_colour and sys.stdout.isatty() and sys.stdin.isatty()


class TerminalPictures:
    """Kitty or sixel graphics where the terminal has them, and coloured cells elsewhere."""

    def __init__(self) -> None:
        # It logs a traceback for each query that a terminal leaves unanswered.
        logging.getLogger("textual_image").setLevel(logging.CRITICAL)
        if not all(os.get_terminal_size()):
            subprocess.run(["stty", "rows", "24", "cols", "80"], check=False)  # A serial console.
        # The library asks the terminal what it can do, and would eat what has been typed ahead.
        has_typed = bool(select.select([sys.stdin], [], [], 0)[0])
        with patch("sys.__stdout__", io.StringIO()) if has_typed else nullcontext():
            from textual_image import renderable

            # It asks for the size of a cell when it first draws.
            Console(file=io.StringIO()).print(renderable.HalfcellImage(Image.new("RGB", (40, 40))))
        print(
            "\r\x1b[2K", end="", flush=True
        )  # Some terminals print a query that they do not know.

        # tmux claims sixel for itself even when the terminal around it would show a blank.
        needs_cells = has_typed or ("TMUX" in os.environ and "sixel" not in _tmux_features())
        self._kind: Any = renderable.HalfcellImage if needs_cells else renderable.Image

    def show(self, question: Question) -> None:
        columns, rows = shutil.get_terminal_size()
        picture = draw_question(question)
        # Cells are about twice as tall as they are wide.
        fitting = (columns - 1) * picture.height // (2 * picture.width)
        height = max(min(rows - _TEXT_ROWS, fitting, _MOST_ROWS), 4)
        Console().print(self._kind(picture, width="auto", height=height))


def _tmux_features() -> str:
    if shutil.which("tmux") is None:
        return ""
    command = ["tmux", "display-message", "-p", "#{client_termfeatures}"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
