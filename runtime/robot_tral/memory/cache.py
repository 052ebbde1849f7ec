"""Embeddings that can be computed again. Losing them costs only time, so no fault here is fatal."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from robot_tral.errors import StorageError
from robot_tral.memory.database import DamagedError, Database
from robot_tral.progress import Progress

FILE_NAME = "cache.sqlite"
_FORMAT = 3  # A file in any other format is replaced, so this may change freely.
_SCHEMA = (
    """CREATE TABLE embeddings (
        space TEXT NOT NULL,
        key TEXT NOT NULL,
        value BLOB NOT NULL,
        crc32 INTEGER NOT NULL,
        PRIMARY KEY (key, space)
    )""",
    f"PRAGMA user_version = {_FORMAT}",
)


class Cache:
    """Bytes under a key. `space` names the models, so those of two encoders are never mixed."""

    def __init__(self, folder: Path, progress: Progress | None = None) -> None:
        self._path = folder / FILE_NAME
        self._progress = progress or Progress()
        self._database: Database | None = None
        with self._ignoring_faults():
            if self._open().pragma("user_version") != _FORMAT:
                self._replace()

    def get(self, space: str, key: str) -> bytes | None:
        query = "SELECT value, crc32 FROM embeddings WHERE space = ? AND key = ?"
        with self._ignoring_faults():
            for value, crc32 in self._database.rows(query, space, key) if self._database else ():
                if isinstance(value, bytes) and crc32 == zlib.crc32(value):
                    return value
                self._progress.note(f"An entry in {self._path} is damaged. Rebuilding it.")
                self.drop([key])
        return None

    def put(self, space: str, values: dict[str, bytes]) -> None:
        rows = ((space, key, value, zlib.crc32(value)) for key, value in values.items())
        self._write("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?, ?)", rows)

    def fetch(
        self, space: str, keys: Sequence[str], compute: Callable[[list[str]], Sequence[bytes]]
    ) -> bytes:
        """Return the values of `keys`, joined. `compute` is called for any that are missing."""
        known = {key: value for key in keys if (value := self.get(space, key))}
        if missing := [key for key in dict.fromkeys(keys) if key not in known]:
            computed = dict(zip(missing, compute(missing), strict=True))
            self.put(space, computed)
            known |= computed
        return b"".join(known[key] for key in keys)

    def drop(self, keys: Iterable[str]) -> None:
        self._write("DELETE FROM embeddings WHERE key = ?", ((key,) for key in keys))

    def keep_only(self, keys: Iterable[str]) -> None:
        """Remove every other entry. If the file cannot be edited, it is replaced instead."""
        statement = "DELETE FROM embeddings WHERE key NOT IN (SELECT value FROM json_each(?))"
        if not self._write(statement, [[json.dumps(list(keys))]]):
            self._replace()

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _open(self) -> Database:
        self._database = Database(self._path, _SCHEMA, "It holds no answers, and is being rebuilt.")
        return self._database

    def _replace(self) -> None:
        self.close()
        self._database = None
        with suppress(StorageError, OSError):
            delete_cache(self._path.parent)
            self._open()

    def _write(self, statement: str, rows: Iterable[Sequence[object]]) -> bool:
        """Run `statement` for each of `rows`, and return whether that was committed."""
        with self._ignoring_faults():
            if self._database:
                with self._database.transaction() as connection:
                    connection.executemany(statement, rows)
                return True
        return False

    @contextmanager
    def _ignoring_faults(self) -> Iterator[None]:
        """Rebuild a damaged file, and ignore a full or read-only disk, so that finding goes on."""
        try:
            yield
        except DamagedError as error:
            self._progress.note(str(error))
            self._replace()
        except StorageError:
            pass


def delete_cache(folder: Path) -> None:
    """Delete the cache's file, and the journal that a killed write may have left."""
    for name in (f"{FILE_NAME}-journal", FILE_NAME):
        (folder / name).unlink(missing_ok=True)


def seen_key(task: str) -> str:
    """Return the cache key for the sample of objects seen in the task with the key `task`."""
    return f"seen {task}"
