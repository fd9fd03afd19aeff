"""Transactions on one SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from leangraph import _limits
from leangraph._stores.held import turn
from leangraph._stores.sql import schema
from leangraph._stores.sql.database import Database
from leangraph._stores.sql.session import Session
from leangraph._stores.sqlite.connections import Connections
from leangraph._stores.sqlite.session import SqliteSession
from leangraph.errors import StoreError

T = TypeVar("T")

_READ = "PRAGMA cache_size = -8000; BEGIN"
_WRITE = """
    PRAGMA cache_size = -48000; PRAGMA journal_size_limit = 16000000;
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN IMMEDIATE
"""
_TOUCH = "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"
_RETRY_SECONDS = 0.002


class BusyError(Exception):
    """Another connection is in the way."""


class SqliteDatabase(Database):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.location = address
        self._path = Path(address)
        self._connections = Connections(self._path)
        self._turn = threading.Lock()
        self._writer: int | None = None

    @contextmanager
    def reading(self) -> Iterator[Session | None]:
        with self._if_written("read", _READ, _limits.LOCK_SECONDS) as session:
            yield session

    @contextmanager
    def touching(self) -> Iterator[Session | None]:
        with self._if_written("write", _TOUCH, 0) as session:
            yield session

    @contextmanager
    def writing(self, key: str) -> Iterator[Session]:
        if self._writer == threading.get_ident():
            raise StoreError(
                f"This thread has a transaction open on {self.location}, and SQLite takes one "
                "writer at a time, whatever the namespace. End that one first."
            )
        with turn(self._turn, self.location):
            self._writer = threading.get_ident()
            try:
                self._prepare()
                with self._transaction("write", _WRITE, _limits.LOCK_SECONDS) as session:
                    schema.is_current(session.version, self.location)
                    yield session
            finally:
                self._writer = None

    def outside_transaction(self, statement: str, seconds: float) -> None:
        """Run VACUUM or a checkpoint, trying for so long while others are in the way."""

        def attempt() -> None:
            row = connection.execute(statement).fetchone()
            if row and row[0] == 1:  # How a checkpoint says that it was blocked.
                raise BusyError

        with self._explained("write"), self._connections.lend() as connection:
            _patiently(attempt, seconds)

    def disconnect(self) -> None:
        self._connections.close()

    def before_fork(self) -> None:
        self._connections.before_fork()

    def after_fork(self, *, child: bool) -> None:
        self._connections.after_fork(child=child)
        if child:
            self._turn, self._writer = threading.Lock(), None

    def _prepare(self) -> None:
        """Create the file, or migrate it, unless it is somebody else's."""
        with self.reading() as session:
            if session and schema.is_current(session.version, self.location):
                return
        with self._explained("write"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # Not `touch`: closing any descriptor of a file drops this process's locks on it.
            sqlite3.connect(self._path).close()
        self.outside_transaction("PRAGMA journal_mode = WAL", _limits.LOCK_SECONDS)
        with self._transaction("write", _WRITE, _limits.LOCK_SECONDS) as session:
            schema.migrate(session)
            session.commit()

    @contextmanager
    def _if_written(self, verb: str, begin: str, seconds: float) -> Iterator[Session | None]:
        with self._explained(verb):
            exists = self._path.exists()
        if not exists:
            yield None
            return
        with self._transaction(verb, begin, seconds) as session:
            yield session if session.version else None

    @contextmanager
    def _transaction(self, verb: str, begin: str, seconds: float) -> Iterator[SqliteSession]:
        def start() -> int:
            connection.rollback()
            connection.executescript(begin)
            return self._version(connection)

        with ExitStack() as stack:
            with self._explained(verb):
                connection = stack.enter_context(self._connections.lend())
                version = _patiently(start, seconds)
            session = SqliteSession(connection, version, partial(self._error, verb))
            stack.callback(setattr, session, "connection", None)
            yield session

    def _version(self, connection: sqlite3.Connection) -> int:
        try:
            return int(connection.execute(schema.VERSION_QUERY).fetchone()[0])
        except sqlite3.OperationalError as error:
            if "no such table" not in str(error):
                raise
        if table := connection.execute("SELECT name FROM sqlite_master LIMIT 1").fetchone():
            raise StoreError(
                f"{self.location} is another program's SQLite database (it has a table "
                f"{table[0]!r:.60}), and was left alone. Choose another file; `leangraph import` "
                "reads claude-memory's database into it."
            )
        return 0

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, BusyError) as error:
            raise self._error(verb, error) from error

    def _error(self, verb: str, error: Exception) -> StoreError:
        reason = getattr(error, "strerror", None) or str(error)
        with suppress(OSError):
            if isinstance(error, BusyError):
                reason = "another transaction holds it"
            elif self._path.is_dir():
                reason = "it is a folder"
            elif _code(error) == sqlite3.SQLITE_NOTADB:
                reason = "it is not a SQLite database. If it is JSONL, give it the ending .jsonl"
            elif self._path.exists() and not os.access(self._path, os.R_OK):
                reason = "permission denied"
        written = False if verb == "write" else None
        return StoreError(f"Cannot {verb} {self.location}: {reason}.", written=written)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _patiently(attempt: Callable[[], T], seconds: float) -> T:
    """SQLite's own waiting ignores Ctrl-C, and backs off until a busy writer starves the rest."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except (sqlite3.OperationalError, BusyError) as error:
            if not isinstance(error, BusyError) and _code(error) != sqlite3.SQLITE_BUSY:
                raise
            if time.monotonic() >= deadline:
                raise BusyError from error
        time.sleep(_RETRY_SECONDS)
