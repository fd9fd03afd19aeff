"""Transactions on one PostgreSQL database."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psycopg
from psycopg.rows import TupleRow

from leangraph import _limits
from leangraph._stores.locking import turn
from leangraph._stores.postgres import url
from leangraph._stores.postgres.connections import Connections
from leangraph._stores.postgres.session import PostgresSession, failure
from leangraph._stores.sql import schema
from leangraph._stores.sql.database import Database
from leangraph._stores.sql.session import Session
from leangraph.errors import StoreError

# During a first import the statistics say that tables are empty, and the planner would scan them.
_PLANS = "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_PLANS}"
_BEGIN = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_PLANS}"
# Keepalives free the namespace's lock within a minute if its holder's host vanishes.
_WRITE = f"""{_BEGIN}; SET LOCAL tcp_keepalives_idle = 20; SET LOCAL tcp_keepalives_interval = 5;
    SET LOCAL tcp_keepalives_count = 3"""
_TOUCH = f"{_BEGIN}; SET LOCAL lock_timeout = 50; SET LOCAL synchronous_commit = off"
_SCHEMA_LOCK = int.from_bytes(b"leangrph")
_IDENTITY = "pg_backend_pid(), extract(epoch FROM now())"
_ATTEMPTS = 3


class PostgresDatabase(Database):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.location, arguments = url.parse(address)
        self._connections = Connections(arguments)
        self._reset_writer_locks()

    @contextmanager
    def reading(self) -> Iterator[Session | None]:
        with self._transaction("read", _READ) as session:
            yield session if session.version else None
            # A rollback would make psycopg forget its prepared statements.
            with suppress(StoreError):
                session.commit()

    @contextmanager
    def best_effort_write(self) -> Iterator[Session | None]:
        with self._transaction("write", _TOUCH, may_wait=False) as session:
            yield session if session.version else None

    @contextmanager
    def writing(self, key: str) -> Iterator[Session]:
        # Writers queue here first, so that those who wait do not use up the readers' connections.
        with self._registry_lock:
            lock = self._writer_locks.setdefault(key, threading.Lock())
        with turn(lock, self.location), self.unlocked_write() as session:
            yield session

    @contextmanager
    def unlocked_write(self) -> Iterator[Session]:
        """A transaction on the current schema that does not queue for a namespace's lock."""
        begin = f"{_WRITE}; SET LOCAL lock_timeout = {int(_limits.LOCK_SECONDS * 1000)}"
        while True:
            with self._transaction("write", begin) as session:
                if schema.is_current(session.version, self.location):
                    yield session
                    return
                self._migrate(session)

    def lock_schema(self, session: Session) -> None:
        """Keep others from creating tables until this transaction ends."""
        session.run("SELECT pg_advisory_xact_lock(?)", _SCHEMA_LOCK)

    def disconnect(self) -> None:
        self._connections.close()

    def after_fork(self, *, child: bool) -> None:
        if child:
            self._connections.after_fork()
            self._reset_writer_locks()

    def _reset_writer_locks(self) -> None:
        self._writer_locks: weakref.WeakValueDictionary[str, threading.Lock]
        self._writer_locks, self._registry_lock = weakref.WeakValueDictionary(), threading.Lock()

    def _migrate(self, session: Session) -> None:
        [(encoding,)] = session.run("SELECT current_setting('server_encoding')")
        if encoding != "UTF8":
            raise StoreError(
                f"{self.location} has the encoding {encoding}, which cannot hold all text. "
                "Use a database made with `createdb --encoding=UTF8 --template=template0`."
            )
        self.lock_schema(session)
        if has_table(session, "leangraph_migrations"):
            [(session.version,)] = session.run(schema.VERSION_QUERY)
        schema.migrate(session)
        session.commit()

    @contextmanager
    def _transaction(
        self, verb: str, begin: str, may_wait: bool = True
    ) -> Iterator[PostgresSession]:
        for attempts_left in reversed(range(_ATTEMPTS)):
            with ExitStack() as stack:
                connection = None
                try:
                    connection = stack.enter_context(self._connections.lend(may_wait=may_wait))
                    version, backend, started = _start(connection, begin)
                    self._connections.watch(connection, backend, started)
                except psycopg.Error as error:
                    # The connection died while idle. Nothing was done, so it is safe to retry.
                    if connection and connection.closed and attempts_left:
                        continue
                    raise failure(verb, self.location, error) from None
                session = PostgresSession(connection, version, self.location, verb)
                stack.callback(setattr, session, "cursor", None)
                yield session
                return


def has_table(session: Session, name: str) -> bool:
    # This reads the catalogue, because the connection's cache may not know of a new table yet.
    statement = (
        "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = ANY(current_schemas(false))"
    )
    return bool(session.run(statement, name))


def _start(connection: psycopg.Connection, begin: str) -> TupleRow:
    """Begin, and in the same round trip get the schema's version, backend and start time."""
    try:
        query = f"{begin}; SELECT ({schema.VERSION_QUERY}), {_IDENTITY}"
        cursor = connection.execute(query, prepare=False)
    except psycopg.errors.UndefinedTable:
        cursor = connection.execute(f"ROLLBACK; {begin}; SELECT 0, {_IDENTITY}", prepare=False)
    while cursor.nextset():
        pass
    return cursor.fetchall()[0]
