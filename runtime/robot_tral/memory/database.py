"""An SQLite file that only its owner can read, whose faults come out as plain errors."""

import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from robot_tral.errors import StorageError

_LOCK_WAIT_SECONDS = 30


class DamagedError(StorageError):
    """The file is there, but is not what was written."""


class Database:
    """Any thread may use it."""

    def __init__(self, path: Path, steps: Sequence[Sequence[str]], fix: str) -> None:
        """`steps[n]` takes format n to n + 1. `fix` says what to do if the file is damaged."""
        self.path, self._steps, self._fix = path, steps, fix
        self._lock = threading.RLock()
        with self._explaining():
            if not path.exists():
                self._create()
            self._connection = _connect(path)
        try:
            self._upgrade()
        except StorageError:
            self.close()
            raise

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._explaining():
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explaining(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def revision(self) -> tuple[int, int]:
        """Changes whenever this or another process changes the file."""
        with self._lock:
            return self.rows("PRAGMA data_version")[0][0], self._connection.total_changes

    def check(self, *tables: str) -> None:
        """With no `tables`, the whole file."""
        for part in [f"({table})" for table in tables] or [""]:
            if (finding := self.rows(f"PRAGMA integrity_check{part}")[0][0]) != "ok":
                raise self.damaged(" ".join(finding.split())[:100])

    def damaged(self, cause: object) -> DamagedError:
        return DamagedError(f"{self.path} is damaged ({cause}). {self._fix}")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _create(self) -> None:
        """It appears whole or not at all, so an empty file is always a damaged one."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        from filelock import FileLock

        with FileLock(self.path.with_name(".lock"), mode=0o600):
            if self.path.exists():  # Another process was quicker.
                return
            descriptor, draft = tempfile.mkstemp(".draft", ".", self.path.parent)
            try:
                with closing(_connect(draft)) as connection, connection:
                    connection.execute("BEGIN")
                    self._migrate(connection)
                Path(draft).replace(self.path)
            finally:
                os.close(descriptor)
                Path(draft).unlink(missing_ok=True)

    def _upgrade(self) -> None:
        version = self.rows("PRAGMA user_version")[0][0]
        if version < 1:
            raise self.damaged("it is empty, or is another program's")
        if version > len(self._steps):
            raise StorageError(f"{self.path} was written by a newer release. Upgrade robot-tral.")
        if version == len(self._steps):
            return
        is_writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        with self._explaining():
            if not is_writable:  # It can still be read, through a private copy.
                with closing(self._connection) as original:
                    self._connection = _connect("")
                    original.backup(self._connection)
            with self.transaction() as connection:
                self._migrate(connection)
            self._connection.execute(f"PRAGMA query_only = {not is_writable}")

    def _migrate(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        for statement in (statement for step in self._steps[version:] for statement in step):
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(self._steps)}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise StorageError(
                "The memory has been closed. Use it within its `with` block."
            ) from error
        except (OSError, sqlite3.OperationalError) as error:
            if str(error).startswith(("no such", "Could not decode", "unsupported file")):
                raise self.damaged(str(error)[:100]) from error
            raise StorageError(
                f"{self.path} cannot be used ({getattr(error, 'strerror', None) or error}). "
                "Check the disk's space and the folder's permissions, or give another --memory."
            ) from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self.damaged(error) from error


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    # EXTRA also syncs the folder, without which a power cut can undo a commit.
    for setting in ("synchronous = EXTRA", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {setting}")
    return connection
