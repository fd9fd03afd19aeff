"""Transactions on one PostgreSQL database."""

import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import psycopg
from psycopg.rows import TupleRow

from leangraph import _limits
from leangraph._stores.locking import turn
from leangraph._stores.postgres import search_path, url
from leangraph._stores.postgres.connections import Connection, Connections
from leangraph._stores.postgres.session import PostgresSession, Statement, bound, exchange, failure
from leangraph._stores.sql import schema
from leangraph._stores.sql.database import Database
from leangraph._stores.sql.session import Rows, Session, namespace_query
from leangraph.errors import StoreError

# Settings last for one transaction, because a pooler may give the next one another connection.
# During a first import the statistics say that tables are empty, and the planner would scan them.
_PLANS = {"enable_seqscan": "off", "jit": "off", "plan_cache_mode": "force_generic_plan"}
# Keepalives free the namespace's lock within a minute if its holder's host vanishes.
_WRITE = {"tcp_keepalives_idle": 20, "tcp_keepalives_interval": 5, "tcp_keepalives_count": 3}
_TOUCH = {"lock_timeout": 50, "synchronous_commit": "off"}
_BEGIN = {
    "read": Statement("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
    "write": Statement("BEGIN ISOLATION LEVEL READ COMMITTED"),
}
_VERSION = bound(schema.VERSION_QUERY)
_SCHEMA_LOCK = int.from_bytes(b"leangrph")
_IDENTITY = "pg_backend_pid(), extract(epoch FROM now())"
_ATTEMPTS = 3


class PostgresDatabase(Database):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.location, self._arguments = url.parse(address)
        self._connections = Connections(self._arguments)
        self.other_memory = ""  # A warning that holds while this schema has no tables.
        self._reset_writer_locks()

    @contextmanager
    def reading(self, key: str | None = None) -> Iterator[Session | None]:
        with self._transaction("read", {}, key) as session:
            yield session if session.version else None

    @contextmanager
    def best_effort_write(self, key: str | None = None) -> Iterator[Session | None]:
        with self._transaction("write", _TOUCH, key, may_wait=False) as session:
            yield session if session.version else None

    @contextmanager
    def writing(self, key: str) -> Iterator[Session]:
        # Writers queue here first, so that those who wait do not use up the readers' connections.
        with self._registry_lock:
            lock = self._writer_locks.setdefault(key, threading.Lock())
        with turn(lock, self.location), self.unlocked_write(key) as session:
            yield session

    @contextmanager
    def unlocked_write(self, key: str | None = None) -> Iterator[Session]:
        """A transaction on the current schema that does not queue for a namespace's lock.

        It locks the row of the namespace `key` if nobody else has.
        """
        settings = {**_WRITE, "lock_timeout": int(_limits.LOCK_SECONDS * 1000)}
        while True:
            with self._transaction("write", settings, key, lock=True) as session:
                if schema.is_current(session.version, self.location):
                    yield session
                    return
                self._migrate(session)

    def connect(self) -> psycopg.Connection:
        """A connection of the caller's own, for statements that cannot be in a transaction."""
        return psycopg.connect(**self._arguments, autocommit=True, prepare_threshold=None)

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
        self,
        verb: str,
        settings: Mapping[str, object],
        key: str | None,
        *,
        lock: bool = False,
        may_wait: bool = True,
    ) -> Iterator[PostgresSession]:
        """The round trip that begins it also reads the row of the namespace `key`."""
        row_query = namespace_query(PostgresSession.row_lock if lock else "")
        # A wait for the lock here would be taken for a dead link, as `is_busy` is not yet set.
        ahead = [bound(row_query + " SKIP LOCKED" * lock, key)] if key else []
        for attempts_left in reversed(range(_ATTEMPTS)):
            with ExitStack() as stack:
                connection = None
                try:
                    connection = stack.enter_context(self._connections.lend(may_wait=may_wait))
                    path, identity, version, row = _start(connection, verb, settings, ahead)
                    backend, started, *_ = identity
                    connection.is_busy = partial(self._connections.keep_if_busy, backend, started)
                except psycopg.Error as error:
                    # The connection died while idle. Nothing was done, so it is safe to retry.
                    if connection and connection.closed and attempts_left:
                        continue
                    raise failure(verb, self.location, error) from None
                session = PostgresSession(connection, version, self.location, verb)
                if row:
                    session.answers[bound(row_query, key)] = row
                stack.callback(setattr, session, "connection", None)
                given, own, user, other = path
                search_path.check_first(self.location, given, own, user)
                if version:
                    self.other_memory = ""
                elif other and not self.other_memory:
                    self.other_memory = search_path.report_other(session, self.location, own, other)
                yield session
                return


def has_table(session: Session, name: str) -> bool:
    # This reads the catalogue, because the connection's cache may not know of a new table yet.
    statement = "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = current_schema()"
    return bool(session.run(statement, name))


def _start(
    connection: Connection,
    verb: str,
    settings: Mapping[str, object],
    ahead: list[Statement],
) -> tuple[TupleRow, TupleRow, int, Rows]:
    """Begin a transaction, and return its path, `_IDENTITY`, schema version and `ahead`'s rows."""
    calls = (f"set_config('{n}', '{v}', true)" for n, v in {**_PLANS, **settings}.items())
    setup = bound(f"SELECT {_IDENTITY}, {search_path.NARROW}, {', '.join(calls)}")
    begin = [_BEGIN[verb], search_path.QUERY, setup]
    if ahead:
        # A schema other than today's may lack the table or its columns.
        with suppress(psycopg.ProgrammingError):
            _, [path], [identity], [(version,)], rows = exchange(
                connection, [*begin, _VERSION, *ahead]
            )
            return path, identity, version, rows
        connection.rollback()
    try:
        _, [path], [identity], [(version,)] = exchange(connection, [*begin, _VERSION])
    except psycopg.errors.UndefinedTable:
        connection.rollback()
        _, [path], [identity] = exchange(connection, begin)
        version = 0
    return path, identity, version, []
