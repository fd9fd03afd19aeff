"""The lock that lets one thread of a process write at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from leangraph import _limits
from leangraph.errors import StoreError


@contextmanager
def turn(lock: threading.Lock, location: str, timeout: float | None = None) -> Iterator[None]:
    """Wait for this process's other writers."""
    timeout = _limits.LOCK_SECONDS if timeout is None else timeout
    acquired: list[bool] = []
    try:
        # One built-in call takes the lock and notes it, so that Ctrl-C cannot come in between.
        acquired.extend(map(lock.acquire, [True], [timeout]))
        if acquired != [True]:
            raise StoreError(
                f"Another transaction has held {location} for {timeout:g} s.", written=False
            )
        yield
    finally:
        if acquired == [True]:
            lock.release()
