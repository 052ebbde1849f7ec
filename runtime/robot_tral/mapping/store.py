"""The object map's file. It lies beside the answers, and shares nothing with them."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from robot_tral.errors import StorageError
from robot_tral.mapping.entry import Entry, Remembered
from robot_tral.memory.database import DamagedError, Database, DiskFullError
from robot_tral.records import Kind
from robot_tral.tasks.names import spelling_key, task_key

FILE_NAME = "map.sqlite"
MAX_OBJECTS = 2000  # By judgement, far more than a home has of a few tasks' objects.
_FORMAT = 1
_SCHEMA = (
    "CREATE TABLE objects (id INTEGER PRIMARY KEY AUTOINCREMENT, entry TEXT NOT NULL)",
    """CREATE TABLE pictures (
        id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
        jpeg BLOB NOT NULL
    )""",
    f"PRAGMA user_version = {_FORMAT}",
)
_DECODER = msgspec.json.Decoder(Entry)


class MapChange:
    """The map within one transaction. Another process may have changed it since the last."""

    def __init__(self, connection: sqlite3.Connection, entries: dict[int, Entry]) -> None:
        self.entries = entries
        self._connection = connection

    def put(self, number: int | None, entry: Entry, jpeg: bytes | None = None) -> int:
        """Store `entry` under `number`, or as a new object, and return its number."""
        ((stored,),) = self._connection.execute(
            "INSERT INTO objects VALUES (?, ?) "
            "ON CONFLICT (id) DO UPDATE SET entry = excluded.entry RETURNING id",
            (number, msgspec.json.encode(entry).decode()),
        )
        if jpeg:
            self._connection.execute(
                "INSERT OR REPLACE INTO pictures VALUES (?, ?)", (stored, jpeg)
            )
        self.entries[stored] = entry
        return int(stored)

    def remove(self, number: int) -> None:
        self._connection.execute("DELETE FROM objects WHERE id = ?", (number,))
        del self.entries[number]

    def keep_within_limit(self, spared: set[int]) -> None:
        """Remove the oldest objects, the unsure first. The `spared` ones are in view."""
        entries = self.entries
        if (surplus := len(entries) - MAX_OBJECTS) > 0:
            order = sorted(
                entries, key=lambda n: (n in spared, entries[n].is_sure, entries[n].date)
            )
            for number in order[:surplus]:
                self.remove(number)


class ObjectMap:
    """Any thread or process may use it. It holds no file open, so the file can be deleted."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self.sheet = folder / "sheets" / "where.jpg"
        """The pictures of the last `where`, which are forgotten with the objects."""

    def objects(self, select: Callable[[dict[int, Entry]], list[int]]) -> list[Remembered]:
        """Return the objects whose numbers `select` picks from all the entries."""
        if not self._path.exists():
            return []
        with self._opened() as database:
            entries = _entries(database)
            return [
                Remembered.of(number, entries[number], jpeg)
                for number in select(entries)
                for (jpeg,) in database.rows("SELECT jpeg FROM pictures WHERE id = ?", number)
            ]

    def revision(self) -> int:
        """Return a number that changes whenever the map does."""
        try:
            return self._path.stat().st_mtime_ns
        except FileNotFoundError:
            return 0

    @contextmanager
    def changing(self) -> Iterator[MapChange]:
        with self._opened() as database, database.transaction() as connection:
            yield MapChange(connection, _entries(database))

    def rename(self, kind: Kind, new_name: Callable[[str], str]) -> None:
        """Replace each object's name, or else its words, with what `new_name` returns for it."""
        if not self._path.exists():
            return
        with self.changing() as change:
            for number, entry in list(change.entries.items()):
                if kind == "object":
                    renamed = replace(entry, name=new_name(entry.name))
                else:
                    renamed = replace(entry, words=list(map(new_name, entry.words)))
                if renamed != entry:
                    change.put(number, renamed)

    def forget(self, names: Iterable[str], task_keys: Collection[str] = ()) -> None:
        """Remove the objects with these names, words or tasks.

        If the file cannot be edited, it is deleted instead.
        """
        keys = set(map(spelling_key, names))
        self.sheet.unlink(missing_ok=True)
        if not self._path.exists():
            return
        try:
            with self.changing() as change:
                for number, entry in list(change.entries.items()):
                    own = map(spelling_key, (entry.name, *entry.words))
                    if task_key(entry.task) in task_keys or not keys.isdisjoint(own):
                        change.remove(number)
        except (DamagedError, DiskFullError):
            self.clear()

    def clear(self) -> None:
        self.sheet.unlink(missing_ok=True)
        for name in (f"{FILE_NAME}-journal", FILE_NAME):
            self._path.with_name(name).unlink(missing_ok=True)

    @contextmanager
    def _opened(self) -> Iterator[Database]:
        fix = "It holds no answers. Start a new map with `robot-tral memory forget --map`."
        with closing(Database(self._path, _SCHEMA, fix)) as database:
            if database.pragma("user_version") > _FORMAT:
                raise StorageError(f"{self._path} is from a later release. Upgrade robot-tral.")
            yield database


def _entries(database: Database) -> dict[int, Entry]:
    try:
        rows = database.rows("SELECT id, entry FROM objects")
        return {number: _DECODER.decode(text) for number, text in rows}
    except (msgspec.MsgspecError, TypeError) as error:
        raise database.damaged(error) from error
