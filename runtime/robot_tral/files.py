"""Write files and folders atomically, so that only their owner can read them."""

import csv
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from robot_tral.errors import StorageError

_MAX_NAME_BYTES = 200  # File systems allow 255, and a suffix needs room.


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` if the block ends without an error."""
    if path.exists() and not path.is_file():
        raise StorageError(f"{path} is not a file. Give a file's name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(".draft", ".", path.parent)
    os.close(descriptor)  # It is opened again by name, so that `file.name` is its path.
    try:
        with Path(draft).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` if the block ends without an error."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise StorageError(f"{path} is not an empty folder. Give a new one.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(".draft", ".", path.parent))
    try:
        yield draft
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(_cell, row) for row in rows)])
    with replacing(path) as file:
        file.write(text.getvalue().encode())


def file_name_for(name: str) -> str:
    """Escape `name` as a file name that is not hidden. `urllib.parse.unquote` reverses it."""
    escaped = re.sub(r'^\.|[/\\%:*?"<>|]', lambda match: f"%{ord(match[0]):02X}", name)
    return escaped.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")


def valid_text(text: str) -> str:
    """Return `text` so that SQLite and JSON take it. It may hold a path that is not UTF-8."""
    return text.encode(errors="replace").decode()


def _cell(value: object) -> object:
    """Quote text that a spreadsheet would run as a formula, such as a class called =1+1."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value
