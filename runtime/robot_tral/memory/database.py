"""An SQLite file that only its owner can read, and whose faults are raised as `StorageError`."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from robot_tral.errors import StorageError
from robot_tral.files import replacing

# How long to wait for another process's lock. By judgement, far longer than any of our writes.
_LOCK_WAIT_SECONDS = 30
_PRAGMAS = (
    "synchronous = EXTRA",  # Also syncs the folder, without which a power cut can undo a commit.
    "foreign_keys = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",  # Reading must work on a full disk.
    "cache_spill = OFF",  # Readers are locked out only during the commit itself.
)
_T = TypeVar("_T")


class DamagedError(StorageError):
    """The file exists, but does not hold what was written."""


class DiskFullError(StorageError):
    """A write failed for lack of space, and changed nothing."""


class Database:
    """One connection, which any thread may use."""

    def __init__(self, path: Path, schema: Iterable[str], fix: str) -> None:
        """Open `path`, creating it from `schema` if needed. `fix` is the advice given on damage."""
        self.path = path
        self._fix = fix
        self._lock = threading.RLock()
        self._decoded: dict[str, tuple[object, object]] = {}
        with self._translating_errors():
            if not path.exists():
                self._create(schema)
            self._open(path)

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._translating_errors():
            return self._connection.execute(query, values).fetchall()

    def pragma(self, name: str) -> Any:
        return self.rows(f"PRAGMA {name}")[0][0]

    def rows_once(self, query: str, decode: Callable[[list[Any]], _T]) -> _T:
        """Return what `decode` makes of the query's rows, reading them only after a change."""
        with self._lock, self._translating_errors():
            version = self.pragma("data_version"), self._connection.total_changes
            read_at, decoded = self._decoded.get(query, (None, None))
            if read_at != version:
                decoded = decode(self.rows(query))
                if not self._connection.in_transaction:  # That may yet be rolled back.
                    self._decoded[query] = version, decoded
            return cast(_T, decoded)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._translating_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def damaged(self, cause: object) -> DamagedError:
        """Return the error to raise for damage, with `cause` cut to one short line."""
        brief = " ".join(str(cause).split())[:100]
        return DamagedError(f"{self.path} is damaged ({brief}). {self._fix}")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _open(self, path: Path) -> None:
        self._connection = self._connect(path)

    def _connect(self, path: Path) -> sqlite3.Connection:
        connection = sqlite3.connect(
            path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _create(self, schema: Iterable[str]) -> None:
        """Create the file atomically, so that an empty file is always a damaged one."""
        from filelock import FileLock

        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path.with_name(".lock"), mode=0o600):
            if self.path.exists():  # Another process was quicker.
                return
            with replacing(self.path) as draft, closing(self._connect(Path(draft.name))) as new:
                for statement in ("PRAGMA auto_vacuum = FULL", "BEGIN", *schema, "COMMIT"):
                    new.execute(statement)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise StorageError(
                "The memory has been closed. Use it within its `with` block."
            ) from error
        except (OSError, sqlite3.OperationalError) as error:
            cause = str(getattr(error, "strerror", None) or error)
            if cause.startswith(("no such", "Could not decode", "unsupported file")):
                raise self.damaged(cause) from error
            fix = "Check the disk's space and the folder's permissions, or give another --memory."
            if "locked" in cause:
                fix = "Close the other program that is writing to it, and try again."
            error_type = DiskFullError if "disk is full" in cause else StorageError
            raise error_type(f"{self.path} cannot be used ({cause}). {fix}") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self.damaged(error) from error
