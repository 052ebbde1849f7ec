"""An SQLite file that only its owner can read, whose faults come out as plain errors."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from robot_tral.errors import StorageError

_LOCK_WAIT_SECONDS = 30


class Database:
    def __init__(self, path: Path, schema: Sequence[str], version: int, fix: str) -> None:
        """`fix` tells the user what to do if the file is damaged."""
        self._path, self._fix = path, fix
        with self._explaining():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            # EXTRA also syncs the folder, without which a power cut can undo a commit.
            for setting in ("synchronous = EXTRA", "foreign_keys = ON", "secure_delete = ON"):
                self._connection.execute(f"PRAGMA {setting}")
        if self._version() == 0:
            with self.transaction() as connection:
                if self._version() == 0:  # Another process may have been quicker.
                    for statement in (*schema, f"PRAGMA user_version = {version}"):
                        connection.execute(statement)
        if self._version() > version:
            self.close()
            raise StorageError(f"{path} was written by a newer release. Upgrade robot-tral.")

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._explaining():
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explaining(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def close(self) -> None:
        self._connection.close()

    def _version(self) -> int:
        return int(self.rows("PRAGMA user_version")[0][0])

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise StorageError(
                f"{self._path} cannot be used ({getattr(error, 'strerror', None) or error}). "
                "Check the disk's space and the folder's permissions, or give another --memory."
            ) from error
        except sqlite3.DatabaseError as error:
            raise StorageError(f"{self._path} is damaged ({error}). {self._fix}") from error
