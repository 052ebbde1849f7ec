"""memory.sqlite: upgrades, reads that never wait, and full or read-only disks.

It uses SQLite's rollback journal. A write-ahead log would need free space even to be read, and
would keep copies of forgotten pictures.
"""

import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from robot_tral.errors import StorageError
from robot_tral.memory import schema
from robot_tral.memory.database import DamagedError, Database, DiskFullError

# The largest file that is rewritten in RAM when the disk is full. By judgement: it takes twice
# this much RAM, and a few seconds.
_MAX_REWRITE_BYTES = 100_000_000


class MemoryFile(Database):
    """The database, and a second connection that polls it for changes without waiting."""

    def __init__(self, path: Path) -> None:
        fix = "Nothing was changed. Restore it from a backup, or give another --memory."
        super().__init__(path, chain(*schema.STEPS), fix)
        self._poll_lock = threading.Lock()
        self._polled_version: object = None
        self._writing_thread: int | None = None
        try:
            self._upgrade_or_overlay()
            # Pictures can take gigabytes, so each is checked only when it is read.
            self.check("tasks", "runs", "answers")
            self._snapshot = (0, self.rows(schema.TASKS))
        except StorageError:
            self.close()
            raise

    def poll(self) -> tuple[int, list[Any]]:
        """Return a number that grows with each commit, and the rows of `schema.TASKS`.

        While a commit is under way, this returns the last result instead of waiting.
        """
        if self._writing_thread == threading.get_ident():
            return self._snapshot[0], self.rows(schema.TASKS)
        with self._poll_lock, self._translating_errors():
            try:
                version = self._poller.execute("PRAGMA data_version").fetchall()
                if version != self._polled_version:
                    self._publish(self._poller.execute(schema.TASKS).fetchall(), version)
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
            return self._snapshot

    @contextmanager
    def writing(self, *, journal: bool = True) -> Iterator[sqlite3.Connection]:
        """Open a transaction. Without a `journal` it needs no free space, but is not crash-safe."""
        with self._lock:
            if journal and self.format < len(schema.STEPS):
                self._upgrade()
            self.pragma(f"journal_mode = {'DELETE' if journal else 'MEMORY'}")
            with self.transaction() as connection:
                self._writing_thread = threading.get_ident()
                try:
                    yield connection
                finally:
                    self._writing_thread = None
                tasks = self.rows(schema.TASKS)
            with self._poll_lock:  # Our own change shows even if the next poll meets a lock.
                self._publish(tasks, None)

    def check(self, *tables: str) -> None:
        """Raise `DamagedError` unless the structure of `tables` is sound."""
        for table in tables:
            if (finding := self.pragma(f"main.integrity_check({table})")) != "ok":
                raise self.damaged(finding)

    def shrink(self) -> None:
        """Give unused pages back to the disk. Only a file from before format 3 keeps any."""
        if self.pragma("freelist_count"):
            with suppress(StorageError):
                try:
                    self._rewrite("temp_store = FILE", "cache_spill = ON")
                except DiskFullError:
                    if self.path.stat().st_size <= _MAX_REWRITE_BYTES:
                        self._rewrite("journal_mode = MEMORY")

    def close(self) -> None:
        super().close()
        with self._poll_lock:
            self._poller.close()

    def _publish(self, tasks: list[Any], version: object) -> None:
        self._snapshot = (self._snapshot[0] + 1, tasks)
        self._polled_version = version

    def _connect(self, path: Path) -> sqlite3.Connection:
        connection = super()._connect(path)
        for function in schema.FUNCTIONS:
            connection.create_function(function.__name__, 1, function)
        return connection

    def _open(self, path: Path) -> None:
        journal = Path(f"{path}-journal")
        try:
            super()._open(path)
            self._poller = self._connect(path)
        except sqlite3.OperationalError:
            if not journal.exists() or all(os.access(p, os.W_OK) for p in (path, path.parent)):
                raise
            # An interrupted write cannot be rolled back on a read-only disk, so that is done in a
            # copy. Once its folder is gone, the open copy can be read but not written.
            places = (os.environ.get("TMPDIR", "/tmp"), "/dev/shm")
            place = next((place for place in places if os.access(place, os.W_OK)), None)
            with tempfile.TemporaryDirectory(dir=place) as folder:
                for file in (journal, path):
                    shutil.copyfile(file, Path(folder, file.name))
                self._open(Path(folder, path.name))

    def _upgrade_or_overlay(self) -> None:
        version = self.pragma("user_version")
        if version < 1:
            raise self.damaged("it is empty, or is another program's")
        if version > len(schema.STEPS):
            raise StorageError(f"{self.path} was written by a newer release. Upgrade robot-tral.")
        self.format: int = version
        with self._translating_errors():
            try:
                if version < len(schema.STEPS):
                    self.check("tasks", "runs", "answers")
                    self._upgrade()
                if version < 3:  # Later files shrink by themselves already.
                    with suppress(StorageError):
                        self._rewrite("temp_store = FILE", "cache_spill = ON")
            except DamagedError:
                raise
            except StorageError:  # The disk is full or read-only.
                for statement in chain(*schema.OVERLAYS[version - 1 :]):
                    self._connection.execute(statement)
                    self._poller.execute(statement)
            self._poller.execute("PRAGMA busy_timeout = 0")

    def _upgrade(self) -> None:
        self.pragma("journal_mode = DELETE")
        with self.transaction() as connection:
            for kind, name in self.rows("SELECT type, name FROM sqlite_temp_master"):
                connection.execute(f"DROP {kind} temp.{name}")
            for statement in chain(*schema.STEPS[self.pragma("user_version") :]):
                connection.execute(statement)
        self.format = len(schema.STEPS)

    def _rewrite(self, *pragmas: str) -> None:
        """Rewrite the whole file as one that shrinks by itself whenever something is deleted."""
        with self._lock, self._translating_errors(), closing(self._connect(self.path)) as own:
            for pragma in (*pragmas, "auto_vacuum = FULL"):
                own.execute(f"PRAGMA {pragma}")
            own.execute("VACUUM")
