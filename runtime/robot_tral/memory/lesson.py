"""Write and import lesson files: ZIP archives of answers and their pictures."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from robot_tral.errors import RobotTralError, StorageError
from robot_tral.files import replacing
from robot_tral.imaging import jpeg_size
from robot_tral.memory.merging import Imported, merge
from robot_tral.memory.store import Store, class_names, digest
from robot_tral.progress import Progress
from robot_tral.records import Example, Run, Scope, Task, Verdict
from robot_tral.sources.passwords import without_passwords
from robot_tral.tasks.names import checked_name, checked_names, checked_task, spelling_key, task_key

FORMAT = 3
# Limits on a file from elsewhere. By judgement, they are far above what one robot is taught.
MAX_BYTES = 16_000_000_000
MAX_EXAMPLES = 50_000
_MAX_INDEX_BYTES = 64_000_000
_MAX_PICTURE_BYTES = 200_000_000
# The most that the pictures may unpack to, over the file's size. By judgement: JPEG barely shrinks.
_MAX_EXPANSION = 50
_INDEX = "lesson.json"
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
    scopes: dict[str, Scope] = {}

    def class_names(self) -> list[str]:
        return class_names((run.task for run in self.runs), self.examples)


def is_lesson(path: Path) -> bool:
    with suppress(*_READING_ERRORS), zipfile.ZipFile(path) as archive:
        return _INDEX in archive.namelist()
    return False


def write_lesson(store: Store, path: Path, examples: list[Example], runs: list[Run]) -> int:
    """Write a lesson file, and return how many answers it holds."""
    if len(examples) > MAX_EXAMPLES:
        raise StorageError(f"A lesson file holds at most {MAX_EXAMPLES:,} answers. Give --task.")
    written = set()
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for example, jpeg in store.with_jpegs(e for e in examples if e.picture not in written):
            archive.writestr(_member(example), jpeg)
            written.add(example.picture)
        stored = {example.id for example in store.examples()}
        kept = [e for e in examples if e.id in stored and e.picture in written]
        lesson = _Lesson(FORMAT, runs, kept)
        chosen = store.scopes()
        for name in lesson.class_names():
            if scope := chosen.get(spelling_key(name)):
                lesson.scopes[name] = scope
        archive.writestr(_INDEX, msgspec.json.encode(lesson), zipfile.ZIP_DEFLATED)
    return len(kept)


def import_lesson(store: Store, path: Path, progress: Progress) -> Imported:
    """Check the whole of a lesson file, and then merge it into `store`."""
    if path.stat().st_size > MAX_BYTES:
        raise _faulty(path, f"it is over {MAX_BYTES // 10**9} GB")
    with _refusing(path):
        archive = zipfile.ZipFile(path)

    def read_jpeg(example: Example) -> bytes:
        with _refusing(path):
            jpeg = _read(archive, _member(example), _MAX_PICTURE_BYTES)
            _require(digest(jpeg) == example.picture, "a picture has changed")
        return jpeg

    def pictured(examples: list[Example]) -> Iterator[tuple[Example, bytes]]:
        for done, example in enumerate(examples, 1):
            yield example, read_jpeg(example)
            progress.step("Importing", done, len(examples))

    with archive:
        if _INDEX not in archive.namelist():
            raise StorageError(
                f"{path} is a ZIP archive but not a usable lesson file, so nothing was imported. "
                "If it is a data set, unpack it and give its folder."
            )
        with _refusing(path):
            lesson = _read_index(archive, path)
            sizes = {}
            for done, example in enumerate(lesson.examples, 1):
                if example.picture not in sizes:
                    sizes[example.picture] = jpeg_size(read_jpeg(example))
                width, height = sizes[example.picture]
                x1, y1, x2, y2 = example.box
                _require(0 <= x1 < x2 <= width and 0 <= y1 < y2 <= height, "a box is outside")
                progress.step("Checking", done, len(lesson.examples))
        joined = [example for example in lesson.examples if example.joined_task]
        return merge(store, lesson.runs, pictured(lesson.examples), joined, lesson.scopes.items())


def _read_index(archive: zipfile.ZipFile, path: Path) -> _Lesson:
    """Return the checked runs, examples and scopes of a lesson file, in the latest format."""
    index = _read(archive, _INDEX, _MAX_INDEX_BYTES)
    if msgspec.json.decode(index, type=_Version).format > FORMAT:
        raise StorageError(f"{path} was written by a newer release. Upgrade robot-tral.")
    lesson = msgspec.json.decode(index, type=_Lesson)
    most = max(len(lesson.examples), len(lesson.runs))
    _require(most <= MAX_EXAMPLES, f"it has over {MAX_EXAMPLES:,} answers")
    unpacked = sum(archive.getinfo(name).file_size for name in {*map(_member, lesson.examples)})
    _require(unpacked <= min(MAX_BYTES, _MAX_EXPANSION * path.stat().st_size), "it is too large")

    tasks = {run.id: run.task.text for run in lesson.runs}
    _require(len(tasks) == len(lesson.runs), "two runs share an id")
    for run in lesson.runs:
        clean = Task(checked_task(run.task.text), checked_names(run.task.objects))
        _require(_ID.fullmatch(run.id) and clean.objects, "a run has no id or no objects")
        _require(
            clean.text == run.task.text and math.isfinite(run.started_at), "a run is malformed"
        )
        _require(all(map(_is_name, run.task.objects)), "a name holds control characters")
    for example in lesson.examples:
        _require(_ID.fullmatch(example.id), "an answer has no id")
        _require(example.run in tasks, "an answer belongs to no run")
        needs_name = example.verdict is Verdict.NAMED or example.kind != "object"
        _require(example.name or not needs_name, "an answer lacks its name")
        _require(
            0 <= example.revision < 2**31 and len(example.frame) < 5000, "an answer is malformed"
        )
        names = filter(None, (example.name, example.guess, *example.ruled_out))
        _require(all(map(_is_name, names)), "a name holds control characters")
    _require(lesson.scopes.keys() <= set(lesson.class_names()), "a scope belongs to no class")
    lesson.examples = [
        replace(e, task=task_key(tasks[e.run]), frame=without_passwords(e.frame))
        for e in lesson.examples
    ]
    if lesson.format < 2:  # Its tasks have no mode, so each takes that of its latest answer.
        taught = {run.id for run in lesson.runs if run.started_at}
        by_age = sorted(lesson.examples, key=lambda example: example.answered_at)
        modes = {tasks[e.run]: e.whole_frame for e in by_age if e.run in taught}
        lesson.runs = [
            replace(run, task=replace(run.task, whole_frame=modes.get(run.task.text, False)))
            for run in lesson.runs
        ]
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
def _refusing(path: Path) -> Iterator[None]:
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
