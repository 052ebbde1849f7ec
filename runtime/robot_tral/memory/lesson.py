"""The lesson file: a ZIP of answers and their pictures, for another robot. Nothing is unpacked."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from robot_tral.errors import RobotTralError, StorageError
from robot_tral.files import replacing
from robot_tral.imaging import jpeg_size
from robot_tral.memory.merging import Imported, merge
from robot_tral.memory.store import Store, digest
from robot_tral.progress import Progress
from robot_tral.records import Example, Run, Task, Verdict
from robot_tral.tasks.names import checked_name, checked_names, checked_task, task_key

FORMAT = 1
MAX_BYTES = 16_000_000_000
MAX_EXAMPLES = 50_000
_MAX_INDEX_BYTES = 64_000_000
_MAX_PICTURE_BYTES = 200_000_000
# JPEG barely shrinks, so pictures that claim to unpack to far more than the file are a trap.
_MAX_SWELLING = 50
INDEX = "lesson.json"
_ID = re.compile("[0-9a-f]{32}")
_READING_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.MsgspecError,
    RobotTralError,
    KeyError,
    ValueError,
    EOFError,
    RuntimeError,
    OSError,
    OverflowError,
)


class _Version(msgspec.Struct):
    format: int


class _Lesson(_Version):
    runs: list[Run]
    examples: list[Example]


def write_lesson(store: Store, path: Path, examples: list[Example], runs: list[Run]) -> None:
    if len(examples) > MAX_EXAMPLES:
        raise StorageError(f"A lesson holds at most {MAX_EXAMPLES:,} answers. Give --task.")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        index = msgspec.json.encode(_Lesson(FORMAT, runs, examples))
        archive.writestr(INDEX, index, zipfile.ZIP_DEFLATED)
        for example in {example.picture: example for example in examples}.values():
            archive.writestr(_member(example), store.jpeg(example))


def import_lesson(store: Store, path: Path, progress: Progress) -> Imported:
    if path.stat().st_size > MAX_BYTES:
        raise _faulty(path, f"it is over {MAX_BYTES // 10**9} GB")
    with _explaining(path):
        archive = zipfile.ZipFile(path)
    with archive:
        with _explaining(path):
            lesson = _read_index(archive, path)
        by_picture: dict[str, list[Example]] = {}
        for example in lesson.examples:
            by_picture.setdefault(example.picture, []).append(example)

        def read_jpeg(example: Example) -> bytes:
            with _explaining(path):
                jpeg = _read(archive, _member(example), _MAX_PICTURE_BYTES)
                _require(digest(jpeg) == example.picture, "a picture has changed")
                width, height = jpeg_size(jpeg)
                for x1, y1, x2, y2 in (other.box for other in by_picture[example.picture]):
                    _require(0 <= x1 < x2 <= width and 0 <= y1 < y2 <= height, "a box is outside")
            return jpeg

        return merge(store, lesson.runs, lesson.examples, read_jpeg, progress)


def _read_index(archive: zipfile.ZipFile, path: Path) -> _Lesson:
    index = _read(archive, INDEX, _MAX_INDEX_BYTES)
    if msgspec.json.decode(index, type=_Version).format > FORMAT:
        raise StorageError(f"{path} was written by a newer release. Upgrade robot-tral.")
    lesson = msgspec.json.decode(index, type=_Lesson)
    most = max(len(lesson.examples), len(lesson.runs))
    _require(most <= MAX_EXAMPLES, f"it has over {MAX_EXAMPLES:,} answers")
    unpacked = sum(archive.getinfo(name).file_size for name in {*map(_member, lesson.examples)})
    _require(unpacked <= min(MAX_BYTES, _MAX_SWELLING * path.stat().st_size), "it is too large")

    tasks = {run.id: task_key(run.task.text) for run in lesson.runs}
    for run in lesson.runs:
        clean = Task(checked_task(run.task.text), checked_names(run.task.objects))
        _require(_ID.fullmatch(run.id) and clean.objects, "a run has no id or no objects")
        _require(
            clean.text == run.task.text and math.isfinite(run.started_at), "a run is malformed"
        )
        _require(all(map(_is_name, run.task.objects)), "a name holds control characters")
    for example in lesson.examples:
        _require(_ID.fullmatch(example.id), "an answer has no id")
        _require(tasks.get(example.run) == example.task, "an answer belongs to no run")
        needs_name = example.verdict is Verdict.NAMED or example.kind != "object"
        _require(example.name or not needs_name, "an answer lacks its name")
        _require(
            0 <= example.revision < 2**31 and len(example.frame) < 5000, "an answer is malformed"
        )
        names = filter(None, (example.name, example.guess, *example.ruled_out))
        _require(all(map(_is_name, names)), "a name holds control characters")
    return lesson


def _is_name(text: str) -> bool:
    return text.isprintable() and bool(checked_name(text))


def _read(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    member = archive.getinfo(name)
    _require(member.file_size <= most, f"{name} is over {most // 10**6} MB")
    # Other methods unpack all at once, whatever size the file claims.
    _require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "it was repacked")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _member(example: Example) -> str:
    return f"pictures/{example.picture}.jpg"


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise ValueError(cause)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except StorageError:
        raise
    except _READING_ERRORS as error:
        raise _faulty(path, " ".join(str(error).split()).strip('".')[:200]) from error


def _faulty(path: Path, cause: str) -> StorageError:
    return StorageError(
        f"{path} is not a usable lesson file ({cause}), so nothing was imported. "
        "Write it again with `robot-tral memory export`."
    )
