"""Tasks and answers in SQLite. docs/memory.md describes the format."""

import hashlib
import json
import sqlite3
import time
import uuid
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from robot_tral.boxes import Box
from robot_tral.memory.database import Database
from robot_tral.memory.records import Contents, Example, KnownClass, Task, Verdict
from robot_tral.tasks.names import name_key, task_key

FILE_NAME = "memory.sqlite"
_VERSION = 1
_SCHEMA = (
    """CREATE TABLE tasks (
        key TEXT PRIMARY KEY,
        text TEXT NOT NULL,
        objects TEXT NOT NULL
    )""",
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        task TEXT NOT NULL REFERENCES tasks,
        started_at REAL NOT NULL
    )""",
    """CREATE TABLE pictures (
        sha256 TEXT PRIMARY KEY,
        jpeg BLOB NOT NULL
    )""",
    """CREATE TABLE answers (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        run TEXT NOT NULL REFERENCES runs (id),
        picture TEXT NOT NULL REFERENCES pictures,
        frame TEXT NOT NULL,
        box TEXT NOT NULL,
        whole_frame INTEGER NOT NULL,
        guess TEXT NOT NULL,
        verdict TEXT NOT NULL,
        name TEXT,
        ruled_out TEXT NOT NULL,
        joined_task INTEGER NOT NULL,
        asked_at REAL NOT NULL,
        answered_at REAL NOT NULL
    )""",
)


class Store:
    def __init__(self, folder: Path) -> None:
        fix = "Restore it from a backup, or give another --memory."
        self._database = Database(folder / FILE_NAME, _SCHEMA, _VERSION, fix)

    def tasks(self) -> tuple[Task, ...]:
        """The last one taught comes first."""
        rows = self._database.rows(
            "SELECT text, objects FROM tasks JOIN runs ON task = key "
            "GROUP BY key ORDER BY max(number) DESC"
        )
        return tuple(Task(text, tuple(json.loads(objects))) for text, objects in rows)

    def task(self, text: str) -> Task | None:
        return next((task for task in self.tasks() if task_key(task.text) == task_key(text)), None)

    def start_run(self, task: Task) -> str:
        """Record the task as the last one taught. Returns the run's id."""
        run, key = uuid.uuid4().hex, task_key(task.text)
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO tasks VALUES (?, ?, ?) "
                "ON CONFLICT (key) DO UPDATE SET objects = excluded.objects",
                (key, task.text, json.dumps(task.objects)),
            )
            connection.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", (run, key, time.time()))
        return run

    def examples(self) -> list[Example]:
        """Oldest first."""
        rows = self._database.rows(
            "SELECT answers.id, task, frame, box, whole_frame, guess, verdict, name, ruled_out, "
            "joined_task FROM answers JOIN runs ON runs.id = run ORDER BY answers.number"
        )
        return [_example(row) for row in rows]

    def answer_count(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM answers")[0][0])

    def jpeg(self, example: Example) -> bytes:
        query = "SELECT jpeg FROM pictures JOIN answers ON picture = sha256 WHERE id = ?"
        return bytes(self._database.rows(query, example.id)[0][0])

    def save(self, example: Example, run: str, jpeg: bytes, asked_at: float) -> None:
        """On return the answer is on disk. It replaces an earlier one with the same id."""
        picture = hashlib.sha256(jpeg).hexdigest()
        values = (
            example.id,
            run,
            picture,
            example.frame.encode(errors="replace").decode(),  # A file name need not be UTF-8.
            json.dumps(example.box),
            example.whole_frame,
            example.guess,
            example.verdict.value,
            example.name,
            json.dumps(example.ruled_out),
            example.joined_task,
            asked_at,
            time.time(),
        )
        with self._database.transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?)", (picture, jpeg))
            connection.execute(
                f"INSERT OR REPLACE INTO answers VALUES (NULL{', ?' * len(values)})",
                values,
            )
            _update_objects(connection, example, is_kept=True)

    def remove(self, example: Example) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM answers WHERE id = ?", (example.id,))
            connection.execute(
                "DELETE FROM pictures WHERE sha256 NOT IN (SELECT picture FROM answers)"
            )
            _update_objects(connection, example, is_kept=False)

    def contents(self) -> Contents:
        examples = self.examples()
        spellings: dict[str, str] = {}
        counts = Counter(
            spellings.setdefault(name_key(example.name), example.name)
            for example in examples
            if example.name
        )
        classes = tuple(KnownClass(name, count) for name, count in counts.most_common())
        return Contents(len(examples), classes, self.tasks())

    def close(self) -> None:
        self._database.close()


@lru_cache(maxsize=8192)  # Every answer is read again after each new one.
def _example(row: tuple[Any, ...]) -> Example:
    example, task, frame, box, whole_frame, guess, verdict, name, ruled_out, joined_task = row
    return Example(
        id=example,
        task=task,
        frame=frame,
        box=Box(*json.loads(box)),
        whole_frame=bool(whole_frame),
        guess=guess,
        verdict=Verdict(verdict),
        name=name,
        ruled_out=tuple(json.loads(ruled_out)),
        joined_task=bool(joined_task),
    )


def _update_objects(connection: sqlite3.Connection, example: Example, *, is_kept: bool) -> None:
    if not (example.joined_task and example.name):
        return
    (stored,) = connection.execute(
        "SELECT objects FROM tasks WHERE key = ?", [example.task]
    ).fetchone()
    objects = [name for name in json.loads(stored) if name_key(name) != name_key(example.name)]
    if is_kept or not objects:
        objects.append(example.name)
    connection.execute(
        "UPDATE tasks SET objects = ? WHERE key = ?", (json.dumps(objects), example.task)
    )
