"""A psycopg pool that reports why it cannot connect, and recovers as soon as the server does."""

import os
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from leangraph import _limits
from leangraph._stores.postgres.link import keep_if_busy
from leangraph._stores.postgres.pipeline import ROLLBACK, PipelinedConnection

Pool = ConnectionPool[PipelinedConnection]

POOL_SIZE = 10
RECONNECT_SECONDS = 15.0
_POLL_SECONDS = 0.1
# A forked child keeps the inherited pool here: collecting it would close the parent's sockets.
_INHERITED: list[object] = []


class Connections:
    """Connects directly at first and after any failure, and otherwise lends from a pool.

    The pool connects in the background, so through it a wrong password would look like a timeout.
    """

    def __init__(self, arguments: dict[str, Any]) -> None:
        self._arguments = {**arguments, "autocommit": True}
        self._pool: Pool | None = None
        self._closer: weakref.finalize[Any, Any] | None = None
        self._lock = threading.RLock()
        self._loans: dict[object, int] = {}  # The thread that has each connection.
        self._was_up = False
        # The connection that was used last. The pool would refuse it, as an answer may be unread.
        self._latest: list[tuple[Pool, PipelinedConnection]] = []

    @contextmanager
    def lend(self, *, may_wait: bool = True) -> Iterator[PipelinedConnection]:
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
                        self._give_back(pool, returned)
        except (KeyboardInterrupt, SystemExit):
            # The pool may have lost count of a connection, so the next call starts a new pool.
            if process == os.getpid():
                self._loans.pop(loan, None)
                if connection:
                    connection.close()
                self.close()
            raise

    def watch(self, connection: PipelinedConnection, backend: int, started: object) -> None:
        """Let a transaction that has begun wait for as long as the server works on it."""
        connection.is_busy = partial(keep_if_busy, self._arguments, backend, started)

    def close(self, only: Pool | None = None) -> None:
        with self._lock:
            if self._closer and only in (None, self._pool):
                self._pool = None
                self._closer()

    def after_fork(self) -> None:
        _INHERITED.append((self._pool, self._latest))
        self._latest = []
        self._pool = self._closer = None
        self._lock, self._loans = threading.RLock(), {}

    def _take(self, may_wait: bool, nested: bool) -> tuple[Pool | None, PipelinedConnection]:
        deadline = time.monotonic() + _limits.LOCK_SECONDS
        while pool := self._pool:
            with suppress(IndexError):
                return self._latest.pop()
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
                    connection_class=PipelinedConnection,
                    kwargs=self._arguments,
                    min_size=0,
                    max_size=POOL_SIZE,
                    num_workers=1,
                    open=True,
                )
                self._closer = weakref.finalize(self, _close, pool, self._latest, os.getpid())
                self._pool = pool
        return None, connection

    def _connect(self, may_wait: bool) -> PipelinedConnection:
        # A server that never answered is more likely a wrong address than a restart.
        deadline = time.monotonic() + (RECONNECT_SECONDS if may_wait else 0)
        while True:
            try:
                connection = PipelinedConnection.connect(**self._arguments)
            except psycopg.OperationalError as error:
                restarting = self._was_up or "the database system is" in str(error)
                if not restarting or time.monotonic() >= deadline:
                    raise
                time.sleep(_POLL_SECONDS)
            else:
                self._was_up = True
                return connection

    def _reset(self, pool: Pool | None, connection: PipelinedConnection) -> None:
        """End the connection's transaction, and close the connection unless it can be reused."""
        try:
            if pool is None:
                connection.drain()
            elif connection.needs_rollback:
                connection.exchange([ROLLBACK])
        except psycopg.Error:
            connection.close()
        connection.is_busy = None
        if pool is None:
            connection.close()
        elif connection.closed:
            self.close(pool)  # Its other connections have most likely died too.

    def _give_back(self, pool: Pool, connection: PipelinedConnection) -> None:
        with self._lock:
            if pool is self._pool and not self._latest and not pool.get_stats()["requests_waiting"]:
                self._latest.append((pool, connection))
                return
        _put_back(pool, connection)


def _put_back(pool: Pool, connection: PipelinedConnection) -> None:
    try:
        connection.drain()
    except psycopg.Error:
        connection.close()
    pool.putconn(connection)


def _close(pool: Pool, latest: list[tuple[Pool, PipelinedConnection]], process: int) -> None:
    if process == os.getpid():
        pool.close(timeout=1)
        with suppress(IndexError):
            _put_back(*latest.pop())
