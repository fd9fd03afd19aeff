"""A connection that notices when the link to the server has gone silent.

TCP keepalives cannot tell: a proxy or tunnel answers them even when it forwards nothing.
"""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.rows import TupleRow

T = TypeVar("T")

SILENCE_SECONDS = 10.0
# A backend that has only just finished counts as busy, because its answer may be on the way.
_IS_BUSY = """
    SELECT 1 FROM pg_stat_activity WHERE pid = %s AND (
        state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
        OR state_change > clock_timestamp() - make_interval(secs => %s))
"""
_END = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid = %s AND extract(epoch FROM xact_start) = %s
"""


class WatchedConnection(psycopg.Connection[TupleRow]):
    """After a silence it calls `is_busy`, and fails unless the server is still working for it."""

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
                silent = not ready and time.monotonic() - heard > SILENCE_SECONDS
                if silent and not (self.is_busy and self.is_busy()):
                    self.pgconn.finish()
                    raise psycopg.OperationalError(
                        f"the server has not answered for {SILENCE_SECONDS:g} s"
                    )
                if ready or silent:
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result


def keep_if_busy(arguments: dict[str, Any], backend: int, started: object) -> bool:
    """Ask, on a new connection, whether a backend is still working on its transaction.

    If it is not, end the transaction, which would otherwise keep its locks for ever.
    """
    try:
        with closing(WatchedConnection.connect(**arguments)) as connection:
            if connection.execute(_IS_BUSY, (backend, SILENCE_SECONDS / 2)).fetchall():
                return True
            connection.execute(_END, (backend, started))
    except psycopg.Error:
        pass
    return False
