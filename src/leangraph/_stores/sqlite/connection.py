"""A connection to a SQLite file that other programs may copy, move or replace.

SQLite assumes that nobody does. Its recent writes are in a second file, the WAL, which it finds
by name, and POSIX drops its locks as soon as any code in the process closes the same file. So a
connection lasts for one transaction, and empties the WAL into the file when it closes.
"""

import os
import sqlite3
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from leangraph._stores.disk import sqlite_uri
from leangraph._stores.sql.session import Rows

if sys.platform != "win32":
    import fcntl

# A forked child must not close what it inherited: that would roll back the parent's transaction.
_INHERITED: list[sqlite3.Connection] = []


class BusyError(Exception):
    """Another connection is in the way."""


class FileChangedError(OSError):
    def __init__(self) -> None:
        super().__init__("the file was moved, replaced or copied while it was in use. Try again")


class Connection:
    """Closes itself when it is dropped, so that an interrupt cannot leave the file locked."""

    _sqlite: sqlite3.Connection | None = None
    _reader: sqlite3.Connection | None = None
    _wal: BinaryIO | None = None

    def __init__(self, path: Path) -> None:
        self.thread, self._process = threading.get_ident(), os.getpid()
        self.is_writer = False
        self._has_read = False
        self._path, self._wal_path = path, Path(f"{path}-wal")
        self._in_use = threading.RLock()
        self._file = path.stat()
        # A reader of a WAL database makes two files beside it. If it may not, or if the owner could
        # not write to them, it reads the file without locks, provided that no writer is at work.
        writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        self.is_unlocked = not writable and not self._wal_path.exists()
        self._unchanged_since = self._file if self.is_unlocked else None
        self._sqlite = sqlite3.connect(
            sqlite_uri(path, "mode=ro&immutable=1" if self.is_unlocked else "mode=rw"),
            uri=True,
            timeout=0,
            isolation_level=None,
            check_same_thread=False,
        )

    def __del__(self) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        return self._sqlite is not None

    @property
    def has_wal(self) -> bool:
        return self._wal is not None

    def run(self, statement: str, values: Any = (), *, many: bool = False) -> Rows:
        with self._in_use:
            if self._sqlite is None:
                raise FileChangedError
            execute = self._sqlite.executemany if many else self._sqlite.execute
            return execute(statement, values).fetchall()

    def reserve(self) -> None:
        """Take the writers' lock before SQLite opens the WAL, so that both use the same file."""
        with self._in_use:
            if self._wal or self.is_unlocked:
                return
            uses_wal = self._wal_path.exists() or self._open_reader()
            self._close_reader()
            self._open_wal()
            if uses_wal and not (self._wal and self._lock_wal() and self._wal_is_in_place()):
                self._close_wal()
                raise BusyError

    def begin(self, script: str, *, write: bool) -> None:
        """Run the statements that start a transaction. If the file is busy, call this again."""
        with self._in_use:
            if self._sqlite is None:
                raise FileChangedError
            self._sqlite.rollback()
            self.run("PRAGMA schema_version")  # The first read makes SQLite open the WAL.
            self._open_wal()
            self._has_read = True
            if write and not self._lock_wal():
                raise BusyError
            self._sqlite.executescript(script)
            self.is_writer = write
            if write and not self._wal_size():
                # With nothing in the WAL, SQLite has no reason to alter the file before we commit.
                self._unchanged_since = self._path.stat()

    def is_stale(self) -> bool:
        """Whether the file, or its WAL, is no longer the one that has its name."""
        try:
            same_file = os.path.samestat(self._file, self._path.stat())
            return not same_file or (self._has_read and not self._wal_is_in_place())
        except FileNotFoundError:
            return True

    def check_file(self) -> None:
        """Raise if the file was moved, replaced or overwritten during this transaction."""
        before = self._unchanged_since
        if self.is_stale() or (before and _stamp(before) != _stamp(self._path.stat())):
            raise FileChangedError

    def close(self) -> None:
        if self._sqlite is None:
            return
        if self._process != os.getpid():
            _INHERITED.append(self._sqlite)
            self._sqlite = None
            return
        with self._in_use:
            if self._sqlite is None:
                return
            # SQLite empties the WAL by itself only on the last close, and never for a moved file.
            # If this fails, the writes stay safe in the WAL, and the next close tries again.
            with suppress(sqlite3.Error, OSError):
                self._sqlite.rollback()
                if self._wal_size() and self._lock_wal():
                    self.run("PRAGMA wal_checkpoint(TRUNCATE)")
            if not (self._lock_wal() and self._wal_is_in_place()):
                # A writer is at work. If its SQLite locks were dropped, we would seem to be the
                # last connection and would delete its WAL. A second connection prevents that.
                self._open_reader()
            if sys.platform == "win32":
                self._close_wal()  # Otherwise SQLite could not delete it.
            self._sqlite.close()
            self._close_reader()
            self._close_wal()
            self._sqlite = None

    def _open_reader(self) -> bool:
        """Open a read-only connection, which cannot delete the WAL. Say if the file has a WAL."""
        self._close_reader()
        with suppress(sqlite3.Error):
            uri = sqlite_uri(self._path, "mode=ro")
            self._reader = sqlite3.connect(uri, uri=True, timeout=1, check_same_thread=False)
            self._reader.execute("PRAGMA schema_version").fetchall()
            return self._reader.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
        return False

    def _close_reader(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None

    def _open_wal(self) -> None:
        if self._wal is None:
            with suppress(FileNotFoundError):
                self._wal = self._wal_path.open("rb", buffering=0)

    def _close_wal(self) -> None:
        if wal := self._wal:
            if sys.platform != "win32":
                fcntl.flock(wal, fcntl.LOCK_UN)  # A forked child may have it open too.
            self._wal = None
            wal.close()

    def _wal_is_in_place(self) -> bool:
        wal = self._wal
        try:
            return not wal or os.path.samestat(os.fstat(wal.fileno()), self._wal_path.stat())
        except (OSError, ValueError):  # Another thread may have just closed it.
            return not self._wal

    def _wal_size(self) -> int:
        return os.fstat(self._wal.fileno()).st_size if self._wal else 0

    def _lock_wal(self) -> bool:
        """Keep other writers out with a lock that, unlike SQLite's, survives a copy of the files.

        SQLite has no lock on the WAL for us to disturb. On Windows, its own locks are enough.
        """
        if self._wal and sys.platform != "win32":
            try:
                fcntl.flock(self._wal, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
