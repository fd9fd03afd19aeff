"""Transactions on one SQLite file."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from leangraph import _limits
from leangraph._stores import disk
from leangraph._stores.sql import schema
from leangraph._stores.sql.database import Database
from leangraph._stores.sql.session import Session
from leangraph._stores.sqlite.connection import BusyError, Connection
from leangraph._stores.sqlite.connections import RETRY_SECONDS, Connections
from leangraph._stores.sqlite.session import SqliteSession, error_code
from leangraph.errors import StoreError

T = TypeVar("T")

_READ = "PRAGMA cache_size = -8000; PRAGMA fullfsync = ON; BEGIN"
_DURABLE = "PRAGMA cache_size = -48000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"
# SQLite copies each page that a statement changes, in case it fails. By default it uses a file.
_WRITE = f"{_DURABLE}; PRAGMA temp_store = MEMORY; BEGIN IMMEDIATE"
_TOUCH = "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; BEGIN IMMEDIATE"


class SqliteDatabase(Database):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.location = address
        self._path = Path(address)
        self._connections = Connections(self._path)

    @contextmanager
    def reading(self, key: str | None = None) -> Iterator[Session | None]:
        if not self._exists("read"):
            yield None
            return
        with self._transaction("read", _READ, _limits.LOCK_SECONDS) as session:
            yield session if session.version else None
            if session.connection.is_unlocked:
                with self.explained("read"):
                    session.connection.check_file()

    @contextmanager
    def best_effort_write(self, key: str | None = None) -> Iterator[Session | None]:
        with self._transaction("write", _TOUCH, 0) as session:
            yield session if session.version else None

    @contextmanager
    def writing(self, key: str) -> Iterator[Session]:
        if any(connection.is_writer for connection in self._connections.of_this_thread()):
            raise StoreError(
                f"This thread has a transaction open on {self.location}, and SQLite takes one "
                "writer at a time, whatever the namespace. End that one first."
            )
        if not self._exists("write"):
            with self.explained("write"):
                self._create()
        asked_for_wal = False
        while True:
            with self._transaction("write", _WRITE, _limits.LOCK_SECONDS) as session:
                current = schema.is_current(session.version, self.location)
                if session.connection.has_wal or asked_for_wal:
                    if current:
                        yield session
                        return
                    schema.migrate(session)
                    session.commit()
                    continue
            # A new file, or a backup that was put in place.
            self.outside_transaction("PRAGMA journal_mode = WAL", _limits.LOCK_SECONDS)
            asked_for_wal = True

    def outside_transaction(self, statement: str, seconds: float) -> None:
        """Run VACUUM or a checkpoint, retrying for up to `seconds` while the file is busy."""

        def attempt() -> None:
            self._begin(connection, _DURABLE, write=True)
            rows = connection.run(statement)
            if rows and rows[0][0] == 1:  # This is how a checkpoint says that it was blocked.
                raise BusyError

        with self.explained("write"), closing(self._connections.open()) as connection:
            _retry_while_busy(attempt, seconds)

    def copy_into(self, target: Path) -> None:
        """Write the last committed state to an empty file. A damaged database fails here."""
        with self.explained("back up"), closing(self._connections.open()) as connection:
            copy = partial(connection.run, "VACUUM INTO ?", (disk.sqlite_uri(target),))
            _retry_while_busy(copy, _limits.LOCK_SECONDS)

    def integrity_faults(self) -> list[str]:
        try:
            with self.reading() as session:
                rows = session.run("PRAGMA integrity_check") if session else []
        except StoreError as error:
            if error_code(error.__cause__) != sqlite3.SQLITE_CORRUPT:
                raise
            return [str(error.__cause__)]
        lines = (line for (text,) in rows for line in text.splitlines())
        return [line for line in lines if line != "ok" and not line.startswith("***")]

    def disconnect(self) -> None:
        """There is nothing to do: no connection outlasts its transaction."""

    def before_fork(self) -> None:
        self._connections.before_fork()

    def after_fork(self, *, child: bool) -> None:
        self._connections.after_fork(child=child)

    def _begin(self, connection: Connection, script: str, *, write: bool) -> None:
        if write:
            connection.reserve()
            self._connections.close_stale()  # The WAL may have changed while we waited.
        connection.begin(script, write=write)

    def _create(self) -> None:
        disk.make_private_folder(self._path.parent)
        if not self._path.exists():
            # Not `touch`: closing any descriptor of a file drops this process's locks on it.
            sqlite3.connect(self._path).close()
            # SQLite gives its WAL the same mode. Some file systems have no modes.
            with suppress(PermissionError):
                self._path.chmod(0o600)

    def _wait_for_file(self, *, write: bool) -> None:
        """SQLite takes a file that a Windows program is keeping it out of for a read-only one.

        Only on Windows may we open the file ourselves: elsewhere, closing it drops SQLite's locks.
        """
        os.close(disk.open_descriptor(self._path, os.O_RDWR if write else os.O_RDONLY))

    def _exists(self, verb: str) -> bool:
        with self.explained(verb):
            if self._path.exists():
                return True
            self._connections.close_stale()
            return False

    @contextmanager
    def _transaction(self, verb: str, begin: str, seconds: float) -> Iterator[SqliteSession]:
        def start() -> int:
            self._begin(connection, begin, write=verb == "write")
            return self._version(connection)

        with self.explained(verb):
            if sys.platform == "win32" and seconds:
                self._wait_for_file(write=verb == "write")
            connection = self._connections.open()
        with closing(connection):
            with self.explained(verb):
                version = _retry_while_busy(start, seconds)
            session = SqliteSession(connection, version, partial(self._error, verb))
            try:
                yield session
            finally:
                session.ended = True

    def _version(self, connection: Connection) -> int:
        try:
            return int(connection.run(schema.VERSION_QUERY)[0][0])
        except sqlite3.OperationalError as error:
            if "no such table" not in str(error):
                raise
        if tables := connection.run("SELECT name FROM sqlite_master LIMIT 1"):
            raise StoreError(
                f"{self.location} is another program's SQLite database (it has a table "
                f"{tables[0][0]!r:.60}), and was left alone. Choose another file; "
                "`leangraph import` reads claude-memory's database into it."
            )
        return 0

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, BusyError) as error:
            raise self._error(verb, error) from error

    def _error(self, verb: str, error: Exception) -> StoreError:
        written = False if verb == "write" else None
        if isinstance(error, BusyError):
            return StoreError(
                f"Another transaction has held {self.location} for too long.", written=written
            )
        reason = getattr(error, "strerror", None) or str(error)
        with suppress(OSError):
            if self._path.is_dir():
                reason = "it is a folder"
            elif error_code(error) == sqlite3.SQLITE_NOTADB:
                reason = "it is not a SQLite database. If it is JSONL, give it the ending .jsonl"
            elif error_code(error) == sqlite3.SQLITE_CORRUPT:
                reason += ". Run `leangraph doctor`"
            elif self._path.exists() and not os.access(self._path, os.R_OK):
                reason = "permission denied"
        return StoreError(f"Cannot {verb} {self.location}: {reason}.", written=written)


def _retry_while_busy(attempt: Callable[[], T], seconds: float) -> T:
    """Used in place of SQLite's busy timeout, which ignores Ctrl-C and lets waiters starve."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except (sqlite3.OperationalError, BusyError) as error:
            if not isinstance(error, BusyError) and error_code(error) != sqlite3.SQLITE_BUSY:
                raise
            if time.monotonic() >= deadline:
                raise BusyError from error
        time.sleep(RETRY_SECONDS)
