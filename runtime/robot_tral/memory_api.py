"""Look at, mend and share a memory. None of this needs the models."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from PIL import Image

from robot_tral.choices import choose
from robot_tral.errors import StorageError, TaskError
from robot_tral.folders import PathLike, memory_folder
from robot_tral.memory import datasets, edits, lesson, sheets
from robot_tral.memory.cache import Cache
from robot_tral.memory.merging import Imported
from robot_tral.memory.store import FILE_NAME, Store
from robot_tral.progress import Progress
from robot_tral.questions.answers import Reply, parse_answer
from robot_tral.records import Contents, Example, Run, Verdict
from robot_tral.tasks.names import checked_name, name_key

_FORMATS = {name: name for name in ("lesson", "folders", "coco", "csv")}
_NAMELESS = {Reply.NOT_NEEDED: Verdict.NOT_NEEDED, Reply.BAD_BOX: Verdict.BAD_BOX}


class Memory:
    """`what` is a class, a colour or shape word, or the start of an example's id."""

    def __init__(self, folder: PathLike | None = None, progress: Progress | None = None) -> None:
        self.folder, self._progress = memory_folder(folder), progress or Progress()
        self._opened = Store(self.folder) if (self.folder / FILE_NAME).exists() else None

    def contents(self) -> Contents:
        return self._store.contents() if self._opened else Contents(0, (), ())

    def runs(self) -> list[Run]:
        return self._store.runs() if self._opened else []

    def examples(
        self, what: str | None = None, *, task: str | None = None, run: str | None = None
    ) -> list[Example]:
        """Oldest first. `run` is the start of an id, or "last"."""
        if what is not None:
            examples = edits.examples_of(self._store, what)
        else:
            examples = self._store.examples() if self._opened else []
        runs = {each.id for each in self._runs(task, run)}
        return [example for example in examples if example.run in runs]

    def sheet(self, examples: Sequence[Example]) -> Image.Image:
        return sheets.contact_sheet(self._store, examples)

    def check(self) -> None:
        """Read every answer and picture. Raises `StorageError` at the first that is damaged."""
        if self._opened:
            self._store.check()

    def last_answer(self) -> Example:
        """Of those that were given on this robot."""
        if not (self._opened and (examples := self._store.examples(own_only=True))):
            raise StorageError(f"There is no answer to undo in {self.folder}. Check --memory.")
        return examples[-1]

    def undo(self) -> Example:
        example = self.last_answer()
        with closing(Cache(self.folder)) as cache:
            edits.undo(self._store, cache, example)
        return example

    def relabel(self, what: str, new: str) -> list[Example]:
        """Rename a class, merge it into another, or correct one example, also to `x` or `b`."""
        contents = self.contents()
        names = [known.name for known in (*contents.classes, *contents.words)]
        names += [name for task in contents.tasks for name in task.objects]
        if name_key(what) in map(name_key, names):
            new = checked_name(new)
            others = (name for name in names if name_key(name) == name_key(new) != name_key(what))
            return edits.rename_class(self._store, what, next(others, new))
        (example,), answer = self.examples(what), parse_answer(new, names)
        if answer.name is None and answer.reply not in _NAMELESS:
            raise TaskError(f'"{new}" is no label. Give a name, x (not needed) or b (bad box).')
        verdict = _NAMELESS.get(answer.reply, Verdict.NAMED)
        return [edits.relabel_example(self._store, example, answer.name, verdict)]

    def forget(
        self, what: str | None = None, *, task: str | None = None, run: str | None = None
    ) -> list[Example]:
        """Remove the examples, their lines in the log, and the pictures that no other one uses."""
        if what is None and task is None and run is None:
            raise TaskError("Nothing was named. Give a class, an example's id, --task or --run.")
        examples = self.examples(what, task=task, run=run)
        edits.forget(self._store, examples, self._runs(task, run) if what is None else ())
        return examples

    def export(self, path: PathLike, format: str | None = None, *, task: str | None = None) -> int:
        """As a lesson, folders, coco or csv. Returns how many examples or lines were written."""
        target = Path(path).expanduser().absolute()
        format = choose(
            "format", format or ("csv" if target.suffix.lower() == ".csv" else "lesson"), _FORMATS
        )
        if (
            self.folder.resolve() in (target.resolve(), *target.resolve().parents)
            and target.exists()
        ):
            raise StorageError(f"{target} is part of the memory. Give another path.")
        if target.is_file() and target.stat().st_size and not _is_an_export(target):
            raise StorageError(f"{target} holds something else. Give another path, or remove it.")
        store, examples, runs = self._store, self.examples(task=task), self._runs(task, None)
        if format == "csv":
            return datasets.write_log(store, target, runs)
        if format == "lesson":
            lesson.write_lesson(store, target, examples, runs)
            return len(examples)
        write = datasets.write_coco if format == "coco" else datasets.write_class_folders
        return write(store, target, examples)

    def merge(self, path: PathLike, *, task: str | None = None) -> Imported:
        """Import a lesson file, or class folders as `task`, which defaults to the folder's name."""
        source = Path(path).expanduser()
        if not source.exists():
            raise StorageError(f"{source} does not exist. Give a lesson file or class folders.")
        self._opened = self._opened or Store(self.folder)
        if source.is_dir():
            return datasets.import_class_folders(self._store, source, task, self._progress)
        return lesson.import_lesson(self._store, source, self._progress)

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _store(self) -> Store:
        if self._opened is None:
            raise StorageError(
                f"There is no memory in {self.folder}. Teach first, or check --memory."
            )
        return self._opened

    def _runs(self, task: str | None, run: str | None) -> list[Run]:
        if task is not None and run is not None:
            raise TaskError("A run belongs to one task. Give --task or --run, not both.")
        if task is None and run is None:
            return self.runs()
        return edits.runs_of(self._store, task=task, run=run)


def _is_an_export(path: Path) -> bool:
    """Only an earlier lesson or log may be replaced."""
    with path.open("rb") as file:
        start = file.read(64)
    return lesson.INDEX.encode() in start or start.startswith(
        ",".join(datasets.LOG_COLUMNS[:4]).encode()
    )
