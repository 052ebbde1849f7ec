"""Read and write the memory's tasks, runs, answers and log."""

import hashlib
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from robot_tral.errors import StorageError
from robot_tral.memory.cache import delete_cache
from robot_tral.memory.database import DamagedError, DiskFullError
from robot_tral.memory.memory_file import MemoryFile
from robot_tral.memory.schema import LATEST_MODE, RUN_ORDER
from robot_tral.records import SHORT_ID, Contents, Example, Exchange, KnownClass, Run, Scope, Task
from robot_tral.sources.passwords import without_passwords
from robot_tral.tasks.names import find_task, spelling_key, spoken, task_key
from robot_tral.tasks.scope import scope_of

FILE_NAME = "memory.sqlite"
# The most bytes of pictures, and answers, in one transaction of a long job. By judgement, an SD
# card commits that in well under a second.
BATCH_BYTES = 4_000_000
BATCH_ANSWERS = 500
# The pause between those transactions. SQLite retries a lock every 0.1 s, so others get a turn.
BATCH_PAUSE_SECONDS = 0.11
_FIELDS = [field.name for field in fields(Example)]
_COLUMNS = [name for name in _FIELDS if name != "task"]
_JSON_COLUMNS = ("box", "ruled_out")
_LISTED = "(SELECT value FROM json_each(?))"
_T = TypeVar("_T")


class ForgottenError(StorageError):
    """The example was forgotten or undone after it was read."""

    def __init__(self, example: Example) -> None:
        super().__init__(f"Example {example.id[:SHORT_ID]} has been forgotten. Go on without it.")


class Store:
    """The memory in one folder. Any thread may use it, beside other processes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = MemoryFile(folder / FILE_NAME)
        self._counts: tuple[object, tuple[KnownClass, ...], tuple[KnownClass, ...]] = (None, (), ())

    def revision(self) -> object:
        """Return a value that changes whenever any process changes the memory. It never waits."""
        return self._file.poll()[0]

    def tasks(self) -> tuple[Task, ...]:
        """Return every task, the last one taught first. It never waits."""
        with self._decoding():
            return tuple(_task(*row) for row in self._file.poll()[1])

    def task(self, text: str) -> Task | None:
        """Return the task that a text or a key names. It never waits."""
        tasks = {task.text: task for task in self.tasks()}
        return tasks.get(find_task(text, tasks) or "")

    def scopes(self) -> dict[str, Scope]:
        """Return the scopes that the person has chosen, by their classes' spelling keys."""
        rows = self._file.rows("SELECT key, scope FROM scopes")
        with self._decoding():
            return msgspec.convert(dict(rows), dict[str, Scope])

    def class_names(self) -> list[str]:
        """Return the name of each class that a task lists or an answer names."""
        return class_names(self.tasks(), self.examples())

    def runs(self) -> list[Run]:
        """Return every run, oldest first, with imported ones before the robot's own."""
        rows = self._file.rows(
            "SELECT id, started_at, text, objects, whole_frame FROM runs JOIN tasks ON task = key "
            f"ORDER BY {RUN_ORDER}"
        )
        with self._decoding():
            return [Run(run, _task(*task), started_at) for run, started_at, *task in rows]

    def own_run_ids(self) -> set[str]:
        """Return the ids of the runs that were not imported."""
        return {run for (run,) in self._file.rows("SELECT id FROM runs WHERE NOT imported")}

    def additions(self, task: Task) -> dict[str, str]:
        """Return the objects that joined `task` after it was made, each with its run's id."""
        query = "SELECT name, run FROM additions JOIN runs ON id = run JOIN tasks ON task = key"
        return dict(self._file.rows(f"{query} WHERE text = ?", task.text))

    def examples(self, *, own_only: bool = False) -> list[Example]:
        """Return every answer, oldest first. `own_only` leaves out those of imported runs."""
        return list(self._stored_examples("NOT imported" if own_only else "1"))

    def example(self, identifier: str) -> Example | None:
        rows = self._file.rows(_examples_query("answers.id = ?"), identifier)
        return next(iter(self._examples(rows)), None)

    def answer_count(self) -> int:
        return int(self._file.rows("SELECT count(*) FROM answers")[0][0])

    def exchanges(self) -> list[Exchange]:
        columns = ", ".join(field.name for field in fields(Exchange))
        rows = self._file.rows(f"SELECT {columns} FROM exchanges ORDER BY number")
        return [Exchange(*row) for row in rows]

    def jpeg(self, example: Example) -> bytes:
        """Return the frame of `example`, or raise `ForgottenError` if it is no longer stored."""
        query = "SELECT jpeg FROM answers LEFT JOIN pictures ON sha256 = picture WHERE id = ?"
        if not (rows := self._file.rows(f"{query} AND picture = ?", example.id, example.picture)):
            raise ForgottenError(example)
        if not isinstance(rows[0][0], bytes) or digest(rows[0][0]) != example.picture:
            short = example.id[:SHORT_ID]
            raise DamagedError(
                f"The picture of example {short} in {self._file.path} is damaged. "
                f"Import a lesson file that has it, or run `robot-tral memory forget {short}`."
            )
        return rows[0][0]

    def with_jpegs(self, examples: Iterable[Example]) -> Iterator[tuple[Example, bytes]]:
        """Yield each of `examples` with its frame, skipping any that has been forgotten."""
        for example in examples:
            with suppress(ForgottenError):
                yield example, self.jpeg(example)

    def contents(self) -> Contents:
        # The names are listed several times for each answer, so they are counted once a change.
        counted, classes, words = self._counts
        if (examples := self._stored_examples("1")) is not counted:
            classes = count_classes(example for example in examples if example.kind == "object")
            words = count_classes(example for example in examples if example.kind != "object")
            self._counts = examples, classes, words
        chosen = self.scopes()
        classes = tuple(replace(known, scope=scope_of(known.name, chosen)) for known in classes)
        return Contents(len(examples), classes, self.tasks(), words)

    def check(self) -> None:
        """Read every table and picture, and raise `DamagedError` at the first fault."""
        self._file.check("tasks", "runs", "answers")
        added_by_later_formats = ("exchanges", "additions", "scopes")
        self._file.check(*added_by_later_formats[: self._file.format - 1])
        self.runs()
        self.scopes()
        for _ in self.with_jpegs({each.picture: each for each in self.examples()}.values()):
            pass

    @contextmanager
    def changing(self) -> Iterator["Change"]:
        """Open a transaction, which is on disk when the block ends. This thread's reads see it."""
        with self._file.writing() as connection:
            yield Change(self, connection, self._file.format)

    def removing(self, action: Callable[["Change"], _T]) -> _T:
        """Run `action` in a transaction, even on a full disk, and delete the pictures left unused.

        Returns what `action` returns. It may be tried several times, and may only remove things.
        """
        result, has_more = self._remove(action)
        while has_more:
            time.sleep(BATCH_PAUSE_SECONDS)
            _, has_more = self._remove(lambda _: None)
        self._file.shrink()
        return result

    def close(self) -> None:
        self._file.close()

    def _remove(self, action: Callable[["Change"], _T]) -> tuple[_T, bool]:
        def attempt(*, journal: bool) -> tuple[_T, bool]:
            with self._file.writing(journal=journal) as connection:
                change = Change(self, connection, self._file.format)
                return action(change), change.remove_unused_pictures()

        with suppress(DiskFullError):
            return attempt(journal=True)
        delete_cache(self.folder)  # Losing the cache is better than going without a journal.
        with suppress(DiskFullError):
            return attempt(journal=True)
        return attempt(journal=False)

    def _stored_examples(self, condition: str) -> list[Example]:
        """Return the very same list for as long as the memory has not changed."""
        return self._file.rows_once(_examples_query(condition), self._examples)

    def _examples(self, rows: list[Any]) -> list[Example]:
        with self._decoding():
            return [_example(row) for row in rows]

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, AttributeError, msgspec.MsgspecError) as error:
            raise self._file.damaged(error) from error


class Change:
    """The writes of one transaction.

    Those that removing needs name their tables as `main.`, so that they also work on an outdated
    file, beneath the views of `schema.OVERLAYS`.
    """

    def __init__(self, store: Store, connection: sqlite3.Connection, format: int) -> None:
        self._store = store
        self._execute = connection.execute
        self._has_modes = format >= 3

    def put_task(self, task: Task) -> None:
        self._execute(
            "INSERT INTO tasks VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET "
            "text = excluded.text, objects = excluded.objects, whole_frame = excluded.whole_frame",
            (task_key(task.text), task.text, _json(task.objects), task.whole_frame),
        )

    def put_objects(self, task: Task, objects: Iterable[str], additions: dict[str, str]) -> None:
        """Replace a stored task's objects. `additions` is as `Store.additions` returns it."""
        objects = tuple(objects)
        self._execute(
            "UPDATE main.tasks SET objects = ? WHERE text = ?", (_json(objects), task.text)
        )
        runs = "SELECT id FROM runs JOIN tasks ON task = key WHERE text = ?"
        self._execute(f"DELETE FROM additions WHERE run IN ({runs})", (task.text,))
        for name in filter(additions.__contains__, objects):
            self._execute("INSERT INTO additions VALUES (?, ?)", (additions[name], name))

    def put_scope(self, name: str, scope: Scope | None) -> None:
        """Store the person's choice for a class, or with None, remove it."""
        key = spelling_key(name)
        self._execute("DELETE FROM scopes WHERE key = ?", (key,))
        if scope:
            self._execute("INSERT INTO scopes VALUES (?, ?)", (key, scope))

    def keep_scopes(self, keys: set[str]) -> None:
        """Remove the choices of all classes but those with these spelling keys."""
        self._execute(f"DELETE FROM scopes WHERE key NOT IN {_LISTED}", [_json(keys)])

    def add_run(self, run: Run, *, imported: bool = False) -> None:
        """Store `run` and its task, unless they are stored already."""
        task = run.task if imported else self._store.task(run.task.text) or run.task
        key = task_key(task.text)
        self._execute(
            "INSERT OR IGNORE INTO tasks VALUES (?, ?, ?, ?)",
            (key, task.text, _json(task.objects), task.whole_frame),
        )
        self._execute(
            "INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?, ?, ?)",
            (run.id, key, run.started_at, imported),
        )

    def put_picture(self, jpeg: bytes) -> None:
        """Store a frame under its digest, replacing a damaged copy."""
        self._execute(
            "INSERT INTO pictures VALUES (?, ?) ON CONFLICT (sha256) "
            "DO UPDATE SET jpeg = excluded.jpeg WHERE jpeg != excluded.jpeg",
            (digest(jpeg), jpeg),
        )

    def put_example(self, example: Example) -> None:
        values = msgspec.to_builtins(example)
        values |= {name: _json(values[name]) for name in _JSON_COLUMNS}
        self._execute(
            f"INSERT INTO answers ({', '.join(_COLUMNS)}) "
            f"VALUES ({', '.join(f':{name}' for name in _COLUMNS)}) ON CONFLICT (id) "
            f"DO UPDATE SET {', '.join(f'{name} = :{name}' for name in _COLUMNS)}",
            values,
        )

    def make_latest(self, example: Example) -> None:
        """Move a stored example to the end of the answers, where `undo` takes it first."""
        latest = "(SELECT max(number) + 1 FROM answers)"
        self._execute(f"UPDATE answers SET number = {latest} WHERE id = ?", (example.id,))

    def log(self, exchange: Exchange) -> None:
        self._execute(
            "INSERT INTO exchanges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(exchange)
        )

    def remove(self, examples: Iterable[Example], *, with_log: bool = False) -> None:
        ids = _json([example.id for example in examples])
        self._execute(f"DELETE FROM main.answers WHERE id IN {_LISTED}", [ids])
        if with_log:
            self._execute(f"DELETE FROM exchanges WHERE example IN {_LISTED}", [ids])

    def remove_runs(self, runs: Iterable[Run]) -> None:
        """Remove runs that have no examples left, and each task that loses its last run."""
        ids = _json([run.id for run in runs])
        if self._has_modes:
            self._execute(
                f"UPDATE tasks SET whole_frame = coalesce({LATEST_MODE}, whole_frame) "
                f"WHERE key IN (SELECT task FROM runs WHERE id IN {_LISTED})",
                [ids],
            )
        self._execute(f"DELETE FROM main.runs WHERE id IN {_LISTED}", [ids])
        self._execute("DELETE FROM main.tasks WHERE key NOT IN (SELECT task FROM runs)")

    def remove_mentions(self, names: set[str]) -> None:
        """Erase `names` from the guesses, the ruled-out lists and the log of other answers."""
        for example in self._store.examples():
            if not names.isdisjoint((example.guess, *example.ruled_out)):
                guess = "" if example.guess in names else example.guess
                ruled_out = _json([name for name in example.ruled_out if name not in names])
                self._execute(
                    "UPDATE main.answers SET guess = ?, ruled_out = ? WHERE id = ?",
                    (guess, ruled_out, example.id),
                )
        listed = "|".join(re.escape(form) for name in names for form in (name, spoken(name)))
        whole = re.compile(rf"(?:\+|x )?(?:{listed})", re.IGNORECASE)
        within = re.compile(rf"(?<!\w)(?:{listed})(?!\w)", re.IGNORECASE)
        log = self._execute("SELECT number, question, guess, answer FROM exchanges").fetchall()
        for number, question, *said in log:
            erased = [within.sub("...", question), *("" if whole.fullmatch(s) else s for s in said)]
            if erased != [question, *said]:
                self._execute(
                    "UPDATE exchanges SET question = ?, guess = ?, answer = ? WHERE number = ?",
                    (*erased, number),
                )

    def remove_unused_pictures(self) -> bool:
        """Delete one batch of the pictures that no answer uses. Returns whether any are left."""
        unused = self._execute(
            "SELECT sha256, length(jpeg) FROM pictures WHERE sha256 IN "
            "(SELECT sha256 FROM pictures EXCEPT SELECT picture FROM answers LIMIT ?)",
            [BATCH_ANSWERS],
        ).fetchall()
        freed = 0
        for picture, size in unused:
            if freed > BATCH_BYTES:
                return True
            self._execute("DELETE FROM pictures WHERE sha256 = ?", (picture,))
            freed += size
        return len(unused) == BATCH_ANSWERS


def digest(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()


def _examples_query(condition: str) -> str:
    columns = ", ".join("text" if name == "task" else f"answers.{name}" for name in _FIELDS)
    return (
        f"SELECT {columns} FROM answers JOIN runs ON runs.id = run JOIN tasks ON key = task "
        f"WHERE {condition} ORDER BY answers.number"
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


@lru_cache(maxsize=1024)  # Tasks are read for every frame.
def _task(text: str, objects: str, whole_frame: int) -> Task:
    return Task(text, msgspec.json.decode(objects, type=tuple[str, ...]), bool(whole_frame))


@lru_cache(maxsize=16384)  # Every answer is read again after each new one.
def _example(row: tuple[Any, ...]) -> Example:
    values = dict(zip(_FIELDS, row, strict=True))
    values |= {name: msgspec.json.decode(values[name]) for name in _JSON_COLUMNS}
    values |= {"task": task_key(values["task"]), "frame": without_passwords(values["frame"])}
    return msgspec.convert(values, Example, strict=False)


def class_names(tasks: Iterable[Task], examples: Iterable[Example]) -> list[str]:
    """Return the objects of `tasks`, and then the other classes of `examples`, each once."""
    listed = (name for task in tasks for name in task.objects)
    named = (example.name for example in examples if example.name and example.kind == "object")
    names: dict[str, str] = {}
    for name in (*listed, *named):
        names.setdefault(spelling_key(name), name)
    return list(names.values())


def count_classes(examples: Iterable[Example]) -> tuple[KnownClass, ...]:
    """Count the examples of each name, under its commonest spelling, the most numerous first."""
    spellings = defaultdict(list)
    for name in filter(None, (example.name for example in examples)):
        spellings[spelling_key(name)].append(name)
    counted = (
        KnownClass(max(sorted(set(names)), key=names.count), len(names))
        for names in spellings.values()
    )
    return tuple(sorted(counted, key=lambda known: (-known.examples, known.name)))
