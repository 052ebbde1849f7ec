"""Tasks and answers in SQLite."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from robot_tral.errors import StorageError
from robot_tral.memory.database import DamagedError, Database
from robot_tral.memory.schema import STEPS
from robot_tral.records import SHORT_ID, Contents, Example, Exchange, KnownClass, Run, Task
from robot_tral.tasks.names import name_key, task_key

FILE_NAME = "memory.sqlite"
_FIELDS = [field.name for field in fields(Example)]
_COLUMNS = [name for name in _FIELDS if name != "task"]
_JSON_COLUMNS = ("box", "ruled_out")


class Store:
    def __init__(self, folder: Path) -> None:
        fix = "Nothing was changed. Restore it from a backup, or give another --memory."
        self.folder = folder
        self._database = Database(folder / FILE_NAME, STEPS, fix)
        try:
            # Pictures can be gigabytes, so each is checked when it is read.
            self._database.check("tasks", "runs", "answers")
        except StorageError:
            self.close()
            raise

    def revision(self) -> object:
        return self._database.revision()

    def runs(self) -> list[Run]:
        """Oldest first, with imported ones before the robot's own. A clock cannot reorder those."""
        rows = self._database.rows(
            "SELECT id, text, objects, started_at FROM runs JOIN tasks ON task = key "
            "ORDER BY imported DESC, imported * started_at, CASE WHEN imported THEN id END, number"
        )
        with self._decoding():
            return [Run(run, _task(text, objects), started) for run, text, objects, started in rows]

    def tasks(self) -> tuple[Task, ...]:
        """The last one taught comes first."""
        return tuple(dict.fromkeys(run.task for run in reversed(self.runs())))

    def task(self, text: str) -> Task | None:
        rows = self._database.rows("SELECT text, objects FROM tasks WHERE key = ?", task_key(text))
        with self._decoding():
            return _task(*rows[0]) if rows else None

    def examples(self, *, own_only: bool = False) -> list[Example]:
        """Oldest first."""
        columns = ", ".join(name if name == "task" else f"answers.{name}" for name in _FIELDS)
        rows = self._database.rows(
            f"SELECT {columns} FROM answers JOIN runs ON runs.id = run "
            "WHERE NOT (? AND imported) ORDER BY answers.number",
            own_only,
        )
        with self._decoding():
            return [_example(row) for row in rows]

    def answer_count(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM answers")[0][0])

    def exchanges(self) -> list[Exchange]:
        columns = ", ".join(field.name for field in fields(Exchange))
        rows = self._database.rows(f"SELECT {columns} FROM exchanges ORDER BY number")
        return [Exchange(*row) for row in rows]

    def jpeg(self, example: Example) -> bytes:
        rows = self._database.rows("SELECT jpeg FROM pictures WHERE sha256 = ?", example.picture)
        if not rows or not isinstance(rows[0][0], bytes) or digest(rows[0][0]) != example.picture:
            short = example.id[:SHORT_ID]
            raise DamagedError(
                f"The picture of example {short} in {self._database.path} is damaged. "
                f"Import a lesson file that has it, or run `robot-tral memory forget {short}`."
            )
        return rows[0][0]

    def contents(self) -> Contents:
        examples = self.examples()
        classes = _count(example for example in examples if example.kind == "object")
        words = _count(example for example in examples if example.kind != "object")
        return Contents(len(examples), classes, self.tasks(), words)

    def check(self) -> None:
        """Read everything."""
        self._database.check()
        self.runs()
        for example in {example.picture: example for example in self.examples()}.values():
            self.jpeg(example)

    @contextmanager
    def changing(self) -> Iterator["Change"]:
        """All of it is on disk when the block ends, or none of it. Reads within it see it."""
        with self._database.transaction() as connection:
            yield Change(connection)

    def shrink(self) -> None:
        """Give the space of deleted pictures back. They were overwritten when they were deleted."""
        self._database.rows("VACUUM")

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, msgspec.MsgspecError) as error:
            raise self._database.damaged(error) from error


class Change:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def put_task(self, task: Task) -> None:
        self._execute(
            "INSERT INTO tasks VALUES (?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET text = excluded.text, objects = excluded.objects",
            (task_key(task.text), task.text, _json(task.objects)),
        )

    def add_run(self, run: Run, *, imported: bool = False) -> None:
        """What is there already stays as it is."""
        key, task = task_key(run.task.text), run.task
        self._execute(
            "INSERT OR IGNORE INTO tasks VALUES (?, ?, ?)", (key, task.text, _json(task.objects))
        )
        self._execute(
            "INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?, ?, ?)",
            (run.id, key, run.started_at, imported),
        )

    def put_picture(self, jpeg: bytes) -> None:
        """This also mends a damaged copy."""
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

    def log(self, exchange: Exchange) -> None:
        self._execute(
            "INSERT INTO exchanges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(exchange)
        )

    def remove(self, examples: Iterable[Example]) -> None:
        for example in examples:
            self._execute("DELETE FROM answers WHERE id = ?", (example.id,))
            self._execute(
                "DELETE FROM pictures WHERE sha256 = ? "
                "AND NOT EXISTS (SELECT 1 FROM answers WHERE picture = sha256)",
                (example.picture,),
            )

    def unlog(self, examples: Iterable[Example]) -> None:
        ids = _json([example.id for example in examples])
        self._execute(
            "DELETE FROM exchanges WHERE example IN (SELECT value FROM json_each(?))", [ids]
        )

    def remove_runs(self, runs: Iterable[Run]) -> None:
        """Their examples must be gone. A task goes with its last run."""
        for run in runs:
            self._execute("DELETE FROM runs WHERE id = ?", (run.id,))
        self._execute("DELETE FROM tasks WHERE key NOT IN (SELECT task FROM runs)")


def digest(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _task(text: str, objects: str) -> Task:
    return Task(text, msgspec.json.decode(objects, type=tuple[str, ...]))


@lru_cache(maxsize=16384)  # Every answer is read again after each new one.
def _example(row: tuple[Any, ...]) -> Example:
    values = dict(zip(_FIELDS, row, strict=True))
    values |= {name: msgspec.json.decode(values[name]) for name in _JSON_COLUMNS}
    return msgspec.convert(values, Example, strict=False)


def _count(examples: Iterable[Example]) -> tuple[KnownClass, ...]:
    spellings = defaultdict(list)
    for name in filter(None, (example.name for example in examples)):
        spellings[name_key(name)].append(name)
    counted = (
        KnownClass(max(sorted(set(names)), key=names.count), len(names))
        for names in spellings.values()
    )
    return tuple(sorted(counted, key=lambda known: (-known.examples, known.name)))
