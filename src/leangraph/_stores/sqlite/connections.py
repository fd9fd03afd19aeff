"""The connections that this process has open to one SQLite file."""

import threading
import time
import weakref
from pathlib import Path

from leangraph._stores.sqlite.connection import Connection
from leangraph.errors import StoreError

_FORK_SECONDS = 2.0
RETRY_SECONDS = 0.002


class Connections:
    """SQLite's locks do not survive a fork, so no connection may be open across one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._references: list[weakref.ref[Connection]] = []
        self._forking = self._forked_in_use = False

    def open(self) -> Connection:
        """A new connection to the file, which must exist."""
        if self._forked_in_use:
            raise StoreError(
                f"This process was forked while a transaction on {self._path} was open, so SQLite "
                'cannot lock the file safely. Fork between transactions, or use "spawn".'
            )
        while self._forking and not self.of_this_thread():
            time.sleep(RETRY_SECONDS)
        with self._lock:
            self.close_stale()
            connection = Connection(self._path)
            self._references = [*map(weakref.ref, self._all()), weakref.ref(connection)]
            return connection

    def close_stale(self) -> None:
        """Close connections to an earlier file, which would share their WAL with a new one."""
        for stale in filter(Connection.is_stale, self._all()):
            stale.close()

    def of_this_thread(self) -> list[Connection]:
        return [c for c in self._all() if c.thread == threading.get_ident()]

    def before_fork(self) -> None:
        self._forking = True
        deadline = time.monotonic() + _FORK_SECONDS
        self._lock.acquire()
        while self._all() and time.monotonic() < deadline:
            self._lock.release()
            time.sleep(RETRY_SECONDS)
            self._lock.acquire()

    def after_fork(self, *, child: bool) -> None:
        self._forking = False
        if child:
            self._lock = threading.RLock()
            self._forked_in_use = self._forked_in_use or bool(self._all())
            self._references = []
        else:
            self._lock.release()

    def _all(self) -> list[Connection]:
        return [c for reference in self._references if (c := reference()) and c.is_open]
