"""A psycopg pool that reports why it cannot connect, and recovers as soon as the server does."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.rows import TupleRow
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from leangraph import _limits

T = TypeVar("T")

POOL_SIZE = 10
RECONNECT_SECONDS = 15.0
SILENCE_SECONDS = 10.0
_POLL_SECONDS = 0.1
# A forked child keeps the inherited pool here: collecting it would close the parent's sockets.
_INHERITED: list[object] = []
# A backend that has only just finished counts as busy, because its answer may be on the way.
_IS_BUSY = """SELECT 1 FROM pg_stat_activity WHERE pid = %s AND (
    state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
    OR state_change > clock_timestamp() - make_interval(secs => %s))"""
_END = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid = %s AND extract(epoch FROM xact_start) = %s"""


class Connection(psycopg.Connection[TupleRow]):
    """Fails after a long silence, unless `is_busy` says that the server is still working.

    TCP keepalives cannot tell: a proxy or tunnel answers them even when it forwards nothing.
    """

    is_busy: Callable[[], bool] | None = None

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        """psycopg resumes this several times a second, with `ready` false if nothing came."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready or time.monotonic() - heard > SILENCE_SECONDS:
                    if not (ready or (self.is_busy and self.is_busy())):
                        self.pgconn.finish()
                        raise psycopg.OperationalError(
                            f"the server has not answered for {SILENCE_SECONDS:g} s"
                        )
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result
        finally:
            # Left to the garbage collector, an unfinished pipeline would print a traceback.
            with suppress(psycopg.Error, RuntimeError):
                steps.close()


Pool = ConnectionPool[Connection]


class Connections:
    """Connects directly at first and after any failure, and otherwise lends from a pool.

    The pool connects in the background, so through it a wrong password would look like a timeout.
    """

    def __init__(self, arguments: dict[str, Any]) -> None:
        # Nothing is prepared, because a pooler may give each transaction another connection.
        self._arguments: dict[str, Any] = dict(arguments, autocommit=True, prepare_threshold=None)
        self._pool: Pool | None = None
        self._closer: weakref.finalize[Any, Any] | None = None
        self._lock = threading.RLock()
        self._loans: dict[object, int] = {}  # The thread that has each connection.
        self._was_up = False

    @contextmanager
    def lend(self, *, may_wait: bool = True) -> Iterator[Connection]:
        """Lend a connection, which may have died while idle. Roll back what is left open."""
        thread, process, loan = threading.get_ident(), os.getpid(), object()
        connection = None
        try:
            pool, connection = self._take(may_wait, nested=thread in list(self._loans.values()))
            try:
                self._loans[loan] = thread
                yield connection
            finally:
                if process == os.getpid():
                    self._loans.pop(loan, None)
                    self._reset(pool, connection)
                    returned, connection = connection, None
                    if pool:
                        pool.putconn(returned)
        except (KeyboardInterrupt, SystemExit):
            # The pool may have lost count of a connection, so the next call starts a new pool.
            if process == os.getpid():
                self._loans.pop(loan, None)
                if connection:
                    connection.close()
                self.close()
            raise

    def keep_if_busy(self, backend: int, started: object) -> bool:
        """Ask, on a new connection, whether a backend is still working on its transaction.

        If it is not, end the transaction, which would otherwise keep its locks for ever.
        """
        with suppress(psycopg.Error), Connection.connect(**self._arguments) as connection:
            if connection.execute(_IS_BUSY, (backend, SILENCE_SECONDS / 2)).fetchall():
                return True
            connection.execute(_END, (backend, started))
        return False

    def close(self, only: Pool | None = None) -> None:
        with self._lock:
            if self._closer and only in (None, self._pool):
                self._pool = None
                self._closer()

    def after_fork(self) -> None:
        _INHERITED.append(self._pool)
        self._pool = self._closer = None
        self._lock, self._loans = threading.RLock(), {}

    def _take(self, may_wait: bool, nested: bool) -> tuple[Pool | None, Connection]:
        deadline = time.monotonic() + _limits.LOCK_SECONDS
        while pool := self._pool:
            with suppress(PoolTimeout, PoolClosed):
                return pool, pool.getconn(_POLL_SECONDS)
            if pool.get_stats().get("connections_errors"):
                self.close(pool)
            elif nested:
                break  # Threads that each wait for a second connection could deadlock.
            elif not may_wait or time.monotonic() > deadline:
                raise PoolTimeout(f"all {POOL_SIZE} of this process's connections are in use")
        connection = self._connect(may_wait)
        with self._lock:
            if self._pool is None:
                pool = ConnectionPool(
                    connection_class=Connection,
                    kwargs=self._arguments,
                    min_size=0,
                    max_size=POOL_SIZE,
                    num_workers=1,
                    open=True,
                )
                self._closer = weakref.finalize(self, _close, pool, os.getpid())
                self._pool = pool
        return None, connection

    def _connect(self, may_wait: bool) -> Connection:
        # A server that never answered is more likely a wrong address than a restart.
        deadline = time.monotonic() + (RECONNECT_SECONDS if may_wait else 0)
        while True:
            try:
                connection = Connection.connect(**self._arguments)
            except psycopg.OperationalError as error:
                restarting = self._was_up or "the database system is" in str(error)
                if not restarting or time.monotonic() >= deadline:
                    raise
                time.sleep(_POLL_SECONDS)
            else:
                self._was_up = True
                return connection

    def _reset(self, pool: Pool | None, connection: Connection) -> None:
        """End the connection's transaction, and close the connection unless it can be reused."""
        try:
            connection.rollback()
        except psycopg.Error:
            connection.close()
        connection.is_busy = None
        if pool is None:
            connection.close()
        elif connection.closed:
            self.close(pool)  # Its other connections have most likely died too.


def _close(pool: Pool, process: int) -> None:
    if process == os.getpid():
        pool.close(timeout=1)
