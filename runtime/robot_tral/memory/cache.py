"""Embeddings that can be computed again. Losing them costs only time, so no fault here is fatal."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from robot_tral.errors import StorageError
from robot_tral.memory.database import DamagedError, Database
from robot_tral.progress import Progress

FILE_NAME = "cache.sqlite"
_STEPS = (
    (
        """CREATE TABLE embeddings (
            space TEXT NOT NULL,
            key TEXT NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (space, key)
        )""",
    ),
    (
        "ALTER TABLE embeddings ADD COLUMN crc32 INTEGER",
        "CREATE INDEX embeddings_by_key ON embeddings (key)",
        "UPDATE embeddings SET key = 'seen ' WHERE key = 'seen'",
    ),
)


class Cache:
    """Bytes under a key. `space` names the models, so those of two encoders are never mixed."""

    def __init__(self, folder: Path, progress: Progress | None = None) -> None:
        self._path, self._progress = folder / FILE_NAME, progress or Progress()
        self._database: Database | None = None
        with self._forgiving():
            self._open()

    def get(self, space: str, key: str) -> bytes | None:
        query = "SELECT value, crc32 FROM embeddings WHERE space = ? AND key = ?"
        with self._forgiving():
            for value, crc32 in self._database.rows(query, space, key) if self._database else ():
                if isinstance(value, bytes) and crc32 in (None, zlib.crc32(value)):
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
        """The values of `keys`, joined. `compute` is called only if some are missing."""
        known = {key: value for key in keys if (value := self.get(space, key))}
        if missing := [key for key in dict.fromkeys(keys) if key not in known]:
            computed = dict(zip(missing, compute(missing), strict=True))
            self.put(space, computed)
            known |= computed
        return b"".join(known[key] for key in keys)

    def drop(self, keys: Iterable[str]) -> None:
        self._write("DELETE FROM embeddings WHERE key = ?", ((key,) for key in keys))

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _open(self) -> None:
        self._database = Database(self._path, _STEPS, "It holds no answers, and is being rebuilt.")

    def _write(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        if self._database:
            with self._forgiving(), self._database.transaction() as connection:
                connection.executemany(statement, rows)

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """A full or read-only disk leaves finding possible. Teaching hears of it from the store."""
        try:
            yield
        except DamagedError as error:
            self._progress.note(str(error))
            self.close()
            self._database = None
            with suppress(StorageError, OSError):
                self._path.unlink(missing_ok=True)
                self._open()
        except StorageError:
            pass


def seen_key(task: str) -> str:
    """Each task has its own sample of what was seen, so that a later task cannot displace it."""
    return f"seen {task}"
