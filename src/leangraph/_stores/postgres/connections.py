"""A psycopg pool that reports why it cannot connect, and recovers as soon as the server does."""

import os
import threading
import time
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from leangraph import _limits

POOL_SIZE = 10
RECONNECT_SECONDS = 15.0
_LOOK_SECONDS = 0.1
# A fork must never close, or even collect, what it inherited: the sockets are the parent's.
_INHERITED: list[object] = []


class Connections:
    """The pool connects in the background, where a wrong password is only a long wait.

    So whenever the server's state is in doubt there is no pool, and the caller connects by itself.
    """

    def __init__(self, arguments: dict[str, Any]) -> None:
        self._arguments = {**arguments, "autocommit": True}
        self._pool: ConnectionPool | None = None
        self._closer: weakref.finalize[Any, Any] | None = None
        self._lock = threading.RLock()
        self._held: Counter[int] = Counter()
        self._was_up = False

    @contextmanager
    def lend(self, *, patient: bool = True) -> Iterator[psycopg.Connection]:
        """A connection, which may prove dead. What it leaves open is rolled back."""
        thread, process = threading.get_ident(), os.getpid()
        pool, connection = self._take(patient, nested=thread in self._held)
        with self._lock:
            self._held[thread] += 1
        try:
            yield connection
        finally:
            if process == os.getpid():
                with self._lock:
                    self._held -= Counter([thread])
                self._give_back(pool, connection)

    def close(self, only: ConnectionPool | None = None) -> None:
        with self._lock:
            if self._closer and only in (None, self._pool):
                self._pool = None
                self._closer()

    def after_fork(self) -> None:
        _INHERITED.append(self._pool)
        self._pool = self._closer = None
        self._lock, self._held = threading.RLock(), Counter()

    def _take(
        self, patient: bool, nested: bool
    ) -> tuple[ConnectionPool | None, psycopg.Connection]:
        deadline = time.monotonic() + _limits.LOCK_SECONDS
        while pool := self._pool:
            with suppress(PoolTimeout, PoolClosed):
                return pool, pool.getconn(_LOOK_SECONDS)
            if pool.get_stats().get("connections_errors"):
                self.close(pool)
            elif nested:
                break  # If every holder waited for a second connection, none would ever get one.
            elif not patient or time.monotonic() > deadline:
                raise PoolTimeout(f"all {POOL_SIZE} of this process's connections are in use")
        connection = self._connect(patient)
        with self._lock:
            if self._pool is None:
                self._pool = pool = ConnectionPool(
                    kwargs=self._arguments, min_size=0, max_size=POOL_SIZE, num_workers=1, open=True
                )
                self._closer = weakref.finalize(self, _close, pool, os.getpid())
        return None, connection

    def _connect(self, patient: bool) -> psycopg.Connection:
        # A server that never answered is more likely a wrong address than a restart.
        deadline = time.monotonic() + (RECONNECT_SECONDS if patient else 0)
        while True:
            try:
                connection = psycopg.connect(**self._arguments)
            except psycopg.OperationalError as error:
                restarting = self._was_up or "the database system is" in str(error)
                if not restarting or time.monotonic() >= deadline:
                    raise
                time.sleep(_LOOK_SECONDS)
            else:
                self._was_up = True
                return connection

    def _give_back(self, pool: ConnectionPool | None, connection: psycopg.Connection) -> None:
        try:
            if pool and connection.info.transaction_status != TransactionStatus.IDLE:
                connection.rollback()
        except psycopg.Error:
            connection.close()
        finally:
            if pool is None:
                connection.close()
            else:
                if connection.closed:
                    self.close(pool)  # Its other connections most likely died too.
                pool.putconn(connection)


def _close(pool: ConnectionPool, process: int) -> None:
    if process == os.getpid():
        pool.close(timeout=1)
