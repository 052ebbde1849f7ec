"""Put a picture before the person: in the terminal, or else in a file."""

import io
import itertools
import logging
import os
import select
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps
from rich.console import Console

from robot_cli.cells import picture_cells, question_cells
from robot_cli.output import say
from robot_tral import Question, draw_question
from robot_tral.drawing import draw_with_rulers

_TEXT_ROWS = 8  # That a question takes below its picture, and the last answer above.
_MOST_ROWS = 36  # By judgement: a taller picture is slow over SSH.
_MOST_COLUMNS = 160  # The same for its width.
_SMALL_SIDE = 24  # Columns of a small picture, which is half as many rows tall.
_KEPT_PICTURES = 100  # More than a run without a budget asks.


class PictureFiles:
    """Holds the last pictures of one run; the next run clears them."""

    def __init__(self, memory: Path) -> None:
        self._folder = memory / "questions"
        self._saved: list[Path] = []
        self._numbers = itertools.count(1)
        for earlier in self._folder.glob("question-*-*.jpg"):
            if not Path("/proc", earlier.name.split("-")[1]).exists():
                earlier.unlink(missing_ok=True)

    def save(
        self, question: Question, draw: Callable[[Question], Image.Image] = draw_question
    ) -> Path:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path = self._folder / f"question-{os.getpid()}-{next(self._numbers)}.jpg"
        path.touch(mode=0o600)
        draw(question).save(path, quality=90)
        self._saved.append(path)
        if len(self._saved) > _KEPT_PICTURES:
            self._saved.pop(0).unlink(missing_ok=True)
        return path


def can_show_pictures() -> bool:
    has_colour = not os.environ.get("NO_COLOR") and Console().color_system is not None
    return has_colour and sys.stdout.isatty() and sys.stdin.isatty()


def show_in_cells(pictures: Sequence[Image.Image]) -> None:
    """Show as many small pictures as fit side by side, without waiting to ask the terminal."""
    if can_show_pictures():
        step = _SMALL_SIDE + 2
        fitting = pictures[: max((shutil.get_terminal_size().columns + 1) // step, 1)]
        strip = Image.new("RGB", (step * len(fitting) - 2, _SMALL_SIDE))
        for at, picture in enumerate(fitting):
            strip.paste(ImageOps.pad(picture, (_SMALL_SIDE, _SMALL_SIDE)), (step * at, 0))
        Console().print(picture_cells(strip, *strip.size), no_wrap=True, overflow="crop")


class TerminalPictures:
    """Kitty or sixel graphics where the terminal has them, and coloured cells elsewhere."""

    def __init__(self) -> None:
        if not all(os.get_terminal_size()):
            subprocess.run(["stty", "rows", "24", "cols", "80"], check=False)  # A serial console.
        # Asking the terminal what it can do would eat what has been typed ahead.
        has_typed = bool(select.select([sys.stdin], [], [], 0)[0])
        # tmux claims sixel for itself even when the terminal around it would show a blank.
        needs_cells = has_typed or ("TMUX" in os.environ and "sixel" not in _tmux_features())
        self._graphics = None if needs_cells else _graphics()

    def show(self, subject: Image.Image | Question) -> None:
        columns, rows = shutil.get_terminal_size()
        columns, rows = max(columns - 1, 12), max(min(rows - _TEXT_ROWS, _MOST_ROWS), 4)
        if self._graphics:
            picture = draw_question(subject) if isinstance(subject, Question) else subject
            # Cells are about twice as tall as they are wide.
            rows = max(min(rows, columns * picture.height // (2 * picture.width)), 4)
            Console().print(self._graphics(picture, width="auto", height=rows))
            return
        if isinstance(subject, Question):
            cells = question_cells(subject, min(columns, _MOST_COLUMNS), rows)
        else:
            cells = picture_cells(subject, columns, rows)
        Console().print(cells, no_wrap=True, overflow="crop")


class Screen:
    def __init__(self, memory: Path) -> None:
        self._files = PictureFiles(memory)
        self._terminal = TerminalPictures() if can_show_pictures() else None

    def show(self, question: Question) -> None:
        if self._terminal:
            self._terminal.show(question)
        else:
            say(f"Picture: {self._files.save(question)}")

    def save_whole(self, question: Question) -> Path:
        """Return the file of the question's frame at its own size, for pointing in."""
        return self._files.save(question, draw_with_rulers)


def _graphics() -> Any:
    # It logs a traceback for each query that a terminal leaves unanswered.
    logging.getLogger("textual_image").setLevel(logging.CRITICAL)
    from textual_image import renderable

    has_graphics = renderable.Image in (renderable.SixelImage, renderable.TGPImage)
    if has_graphics:  # It asks for the size of a cell when it first draws.
        with suppress(OSError):
            Console(file=io.StringIO()).print(renderable.HalfcellImage(Image.new("RGB", (40, 40))))
    print("\r\x1b[2K", end="", flush=True)  # Some terminals print a query that they do not know.
    return renderable.Image if has_graphics else None


def _tmux_features() -> str:
    if shutil.which("tmux") is None:
        return ""
    command = ["tmux", "display-message", "-p", "#{client_termfeatures}"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
