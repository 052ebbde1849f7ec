"""Embeddings that can be computed again. Deleting the file costs only time."""

from collections.abc import Callable, Sequence
from pathlib import Path

from robot_tral.memory.database import Database

_VERSION = 1
_SCHEMA = (
    """CREATE TABLE embeddings (
        space TEXT NOT NULL,
        key TEXT NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (space, key)
    )""",
)


class Cache:
    """Bytes under a key. `space` names the models, so those of two encoders are never mixed."""

    def __init__(self, folder: Path) -> None:
        fix = "Delete it: it holds no answers, and is rebuilt."
        self._database = Database(folder / "cache.sqlite", _SCHEMA, _VERSION, fix)

    def get(self, space: str, key: str) -> bytes | None:
        query = "SELECT value FROM embeddings WHERE space = ? AND key = ?"
        return next((bytes(value) for (value,) in self._database.rows(query, space, key)), None)

    def put(self, space: str, values: dict[str, bytes]) -> None:
        with self._database.transaction() as connection:
            rows = ((space, key, value) for key, value in values.items())
            connection.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)", rows)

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

    def drop(self, key: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM embeddings WHERE key = ?", (key,))

    def close(self) -> None:
        self._database.close()
