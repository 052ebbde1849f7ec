"""Look at, correct and share a memory. None of this needs the models."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from PIL import Image

from robot_tral.choices import choose
from robot_tral.datasets import is_label_file
from robot_tral.errors import StorageError, TaskError
from robot_tral.folders import PathLike, memory_folder
from robot_tral.mapping.asking import where
from robot_tral.mapping.entry import Remembered
from robot_tral.mapping.store import ObjectMap
from robot_tral.memory import dataset_import, datasets, edits, lesson, sheets
from robot_tral.memory.cache import Cache
from robot_tral.memory.merging import Imported
from robot_tral.memory.store import FILE_NAME, Store
from robot_tral.progress import Progress
from robot_tral.questions.answers import Reply, parse_answer
from robot_tral.questions.meaning import known_names, save_answer
from robot_tral.records import KINDS, SCOPES, ClassScope, Contents, Example, Kind, Run, Scope
from robot_tral.tasks.names import (
    checked_name,
    find_name,
    find_task,
    matching_names,
    spelling_key,
    task_key,
)

_FORMATS = {name: name for name in ("lesson", *datasets.WRITERS, "csv")}
_MIN_ID_LENGTH = 4  # Hex digits that must be typed. By judgement, a typo then seldom hits an id.


class Memory:
    """The `robot-tral memory` commands.

    `what` is a class, a colour or shape word, or the start of an example's id. Where a name is
    several of those, as "orange" can be, `kind` says which: "object", "colour" or "shape".
    """

    def __init__(self, folder: PathLike | None = None, progress: Progress | None = None) -> None:
        self.folder = memory_folder(folder)
        self._progress = progress or Progress()
        self._opened: Store | None = None
        self._map = ObjectMap(self.folder)
        self._exists()

    def contents(self) -> Contents:
        return self._store.contents() if self._exists() else Contents(0, (), ())

    def runs(self) -> list[Run]:
        return self._store.runs() if self._exists() else []

    def examples(
        self,
        what: str | None = None,
        *,
        task: str | None = None,
        run: str | None = None,
        kind: str | None = None,
    ) -> list[Example]:
        """Return the matching answers, oldest first. `run` is the start of an id, or "last"."""
        examples = self._store.examples() if self._exists() or what is not None else []
        if kind is not None:
            examples = [e for e in examples if e.kind == choose("kind", kind, KINDS)]
        # Tasks count too, so that an untaught "glass" is never taken for "glasses".
        if what is not None and (named := _class_named(what, self._names(kind))):
            key = (named[0], spelling_key(named[1]))
            examples = [e for e in examples if e.name and (e.kind, spelling_key(e.name)) == key]
        elif what is not None:
            examples = [_example_with_id(what, examples)]
        runs = {each.id for each in self._runs(task, run)}
        return [example for example in examples if example.run in runs]

    def pictured(self, example_id: str) -> tuple[Example, bytes]:
        """Return the example with that whole id, and its frame as a JPEG."""
        if (example := self._store.example(example_id)) is None:
            raise TaskError("There is no such example. It may have been forgotten.")
        return example, self._store.jpeg(example)

    def sheet(self, examples: Sequence[Example]) -> Image.Image:
        return sheets.contact_sheet(self._store, examples)

    def where(self, name: str | None = None, *, include_unsure: bool = False) -> list[Remembered]:
        """Return the objects of that name in the map, or all of them. The last seen comes first."""
        return where(self._map, name, include_unsure)

    def check(self) -> None:
        """Read every answer and picture. Raises `StorageError` at the first that is damaged."""
        if self._exists():
            self._store.check()
        self.where()

    def last_answer(self) -> Example:
        """Return the latest answer that was given on this robot."""
        if not (self._exists() and (examples := self._store.examples(own_only=True))):
            raise StorageError(f"There is no answer to undo in {self.folder}. Check --memory.")
        return examples[-1]

    def undo(self, example: Example | None = None) -> Example:
        """Remove and return `example`, which is the last answer by default."""
        example = example or self.last_answer()
        with closing(Cache(self.folder)) as cache:
            edits.undo(self._store, cache, example)
        return example

    def relabel(self, what: str, new: str, *, kind: str | None = None) -> list[Example]:
        """Rename or merge a class, or answer `new` for one example. Returns the examples."""
        store = self._store
        with store.changing() as change:
            if named := _class_named(what, names := self._names(kind)):
                own_kind, old = named
                new = checked_name(new)
                other = find_name(new, (name for each, name in names if each == own_kind))
                if other and spelling_key(other) != spelling_key(old):
                    new = other
                key = spelling_key(old)
                self._map.rename(own_kind, lambda name: new if spelling_key(name) == key else name)
                return edits.rename(store, change, own_kind, old, new)
            example = _example_with_id(what, self.examples(kind=kind))
            answer = parse_answer(new, known_names(store, example.task))
            if example.kind != "object" and answer.reply is not Reply.NAME:
                raise TaskError(f"That example is a {example.kind}. Give a word, or forget it.")
            return [save_answer(store, change, answer, replace(example, reviewed=True))]

    def scope(self, name: str) -> ClassScope:
        """Return whether a class is a kind or a particular object, and whether that was chosen."""
        return edits.class_scope(self._store, name)

    def set_scope(self, name: str, scope: str) -> ClassScope:
        """Make a class "kind" or "particular", or "auto" to go by its name. Returns its scope."""
        return edits.set_scope(self._store, name, choose("scope", scope, SCOPES))

    def chosen_scopes(self) -> dict[str, Scope]:
        """Return the scopes that the person has chosen, by their classes' spelling keys."""
        return self._store.scopes() if self._exists() else {}

    def forget(
        self,
        what: str | None = None,
        *,
        task: str | None = None,
        run: str | None = None,
        kind: str | None = None,
    ) -> list[Example]:
        """Remove and return the matching answers, with their log, pictures and embeddings.

        A class or task also leaves the object map, and so do the classes that a run taught.
        """
        if what is None and task is None and run is None:
            raise TaskError(
                "Nothing was named. Give a class, an example's id, --task, --run or --map."
            )
        whole = _class_named(what, self._names(kind)) if what and self._exists() else None
        if what and not whole and kind in (None, "object") and self._forget_mapped(what):
            return []  # It was found by its name alone.
        tasks = {task_key(each.task.text) for each in self._runs(task, run)}

        def select() -> tuple[list[Example], list[Run], list[str]]:
            runs = self._runs(task, run) if what is None and kind is None else []
            is_whole = task is None and run is None
            named = _class_named(what, self._names(kind)) if what and is_whole else None
            classes = [named[1]] if named and named[0] == "object" else []
            return self.examples(what, task=task, run=run, kind=kind), runs, classes

        forgotten = edits.forget(self._store, select)
        tasks -= {task_key(each.text) for each in self._store.tasks()}
        names = [whole[1]] if whole else [e.name for e in forgotten if e.name and not what]
        self._map.forget(names, tasks)
        return forgotten

    def forget_map(self) -> None:
        """Empty the object map. The answers stay."""
        self._map.clear()

    def export(self, path: PathLike, format: str | None = None, *, task: str | None = None) -> int:
        """Write a lesson, folders, coco, yolo or csv. Returns how many examples or lines it has."""
        target = Path(path).expanduser().absolute()
        implied = "csv" if target.suffix.lower() == ".csv" else "lesson"
        format = choose("format", format or implied, _FORMATS)
        is_inside = target.resolve().is_relative_to(self.folder.resolve())
        if is_inside and (target.exists() or ".sqlite" in target.name):
            raise StorageError(f"{target} is part of the memory. Give another path.")
        is_same_format = datasets.is_log if format == "csv" else lesson.is_lesson
        if target.is_file() and target.stat().st_size and not is_same_format(target):
            raise StorageError(f"{target} holds something else. Give another path, or remove it.")
        store = self._store
        runs = self._runs(task, None)
        if format == "csv":
            return datasets.write_log(store, target, runs)
        run_ids = {run.id for run in runs}
        examples = [example for example in store.examples() if example.run in run_ids]
        if format == "lesson":
            return lesson.write_lesson(store, target, examples, runs)
        return datasets.WRITERS[format](store, target, examples)

    def merge(
        self,
        path: PathLike,
        *,
        task: str | None = None,
        split: str | None = None,
        whole_frame: bool = False,
    ) -> Imported:
        """Import a lesson file, or a data set as `task`, which defaults to its folder's name.

        `split` is "train", "val", "test" or "all". By default, held-out splits are left out. With
        `whole_frame`, a new task takes each picture as one object.
        """
        source = Path(path).expanduser()
        if not source.exists():
            raise StorageError(f"{source} does not exist. Give a lesson file or a data set.")
        self._opened = self._opened or Store(self.folder)
        if source.is_dir() or (is_label_file(source) and not lesson.is_lesson(source)):
            return dataset_import.import_dataset(
                self._store, source, task, split, self._progress, whole_frame=whole_frame
            )
        if split is not None:
            raise TaskError("A lesson file has no splits. Leave out --split.")
        if whole_frame:
            raise TaskError("A lesson file's tasks have their own modes. Leave out --whole-frame.")
        return lesson.import_lesson(self._store, source, self._progress)

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _forget_mapped(self, what: str) -> bool:
        """Remove the map's objects that have this very name, and return whether there were any."""
        names = matching_names(what, (each.name for each in self.where(include_unsure=True)))
        if names:
            self._map.forget(names)
        return bool(names)

    def _exists(self) -> bool:
        """Return whether there is a memory, and open it if another process has just made it."""
        if self._opened is None and (self.folder / FILE_NAME).exists():
            self._opened = Store(self.folder)
        return self._opened is not None

    @property
    def _store(self) -> Store:
        if not self._exists() or self._opened is None:
            raise StorageError(
                f"There is no memory in {self.folder}. Teach first, or check --memory."
            )
        return self._opened

    def _names(self, kind: str | None) -> list[tuple[Kind, str]]:
        """Return the kind and name of every task object, class and word, or of those of `kind`."""
        names: list[tuple[Kind, str]]
        names = [("object", name) for task in self._store.tasks() for name in task.objects]
        names += [(e.kind, e.name) for e in self._store.examples() if e.name]
        return [pair for pair in names if kind is None or pair[0] == choose("kind", kind, KINDS)]

    def _runs(self, task: str | None, run: str | None) -> list[Run]:
        if task is not None and run is not None:
            raise TaskError("A run belongs to one task. Give --task or --run, not both.")
        runs = self.runs()
        if task is not None:
            text = find_task(task, (each.task.text for each in runs))
            runs = [each for each in runs if each.task.text == text]
        elif run is not None:
            runs = runs[-1:] if run == "last" else [each for each in runs if _begins(each.id, run)]
        if (task is not None and not runs) or (run is not None and len(runs) != 1):
            named = f'"{run}" does not name one run' if task is None else f'"{task}" is no task'
            raise TaskError(f"{named}. See `robot-tral memory list --runs`.")
        return runs


def _class_named(what: str, names: list[tuple[Kind, str]]) -> tuple[Kind, str] | None:
    """Return the kind and name that `what` means. Raises `TaskError` if it can mean several."""
    matches = matching_names(what, (name for _, name in names))
    if len(matches) > 1:
        raise TaskError(f'"{what}" could be {" or ".join(matches)}. Give one of them exactly.')
    keys = set(map(spelling_key, matches))
    kinds = sorted({kind for kind, name in names if spelling_key(name) in keys})
    if len(kinds) > 1:
        options = " or ".join(f"--kind {kind}" for kind in kinds)
        raise TaskError(f'"{what}" has {len(kinds)} meanings. Say which with {options}.')
    return (kinds[0], matches[0]) if matches else None


def _example_with_id(start: str, examples: list[Example]) -> Example:
    found = [example for example in examples if _begins(example.id, start)]
    if len(found) != 1:
        cause = f"begins {len(found)} ids" if found else "is no class or example"
        raise TaskError(f'"{start}" {cause}. See `robot-tral memory list --examples`.')
    return found[0]


def _begins(identifier: str, typed: str) -> bool:
    return len(typed.strip()) >= _MIN_ID_LENGTH and identifier.startswith(typed.strip().lower())
