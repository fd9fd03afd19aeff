"""Connections to one SQLite file, reused between transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leangraph.errors import StoreError

_MOST_IDLE = 4
_FORK_SECONDS = 2.0
# Closing a connection that a fork inherited in use would roll back the parent's shared memory.
_INHERITED: list[object] = []


class Connections:
    """SQLite's locks do not survive a fork, so no connection may be open across one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._state = threading.Condition()
        self._idle: list[sqlite3.Connection] = []
        self._lent: dict[sqlite3.Connection, int] = {}  # To which thread.
        self._reusable: set[sqlite3.Connection] = set()
        self._file: tuple[int, int] | None = None
        self._forking = self._forked_in_use = False

    @contextmanager
    def lend(self) -> Iterator[sqlite3.Connection]:
        """A connection to the file, which must exist. What it leaves open is rolled back."""
        connection = self._take()
        try:
            yield connection
        finally:
            if connection in self._lent:
                self._give_back(connection)

    def close(self) -> None:
        with self._state:
            self._reusable.clear()
            while self._idle:
                self._idle.pop().close()

    def before_fork(self) -> None:
        self._state.acquire()
        self._forking = True
        self._state.wait_for(lambda: not self._lent, _FORK_SECONDS)
        self.close()

    def after_fork(self, *, child: bool) -> None:
        self._forking = False
        if not child:
            self._state.notify_all()
            self._state.release()
            return
        self._state = threading.Condition()
        if self._lent:
            _INHERITED.extend(self._lent)
            self._lent, self._forked_in_use = {}, True

    def _take(self) -> sqlite3.Connection:
        if self._forked_in_use:
            raise StoreError(
                f"This process was forked while a transaction on {self._path} was open, so SQLite "
                'cannot lock the file safely. Fork between transactions, or use "spawn".'
            )
        thread = threading.get_ident()
        with self._state:
            self._state.wait_for(lambda: not self._forking or thread in self._lent.values())
            status = self._path.stat()
            if (file := (status.st_dev, status.st_ino)) != self._file:
                self.close()  # The file was deleted or replaced.
                self._file = file
            connection = self._idle.pop() if self._idle else self._connect()
            self._lent[connection] = thread
            return connection

    def _give_back(self, connection: sqlite3.Connection) -> None:
        try:
            connection.rollback()
        except sqlite3.Error:
            self._reusable.discard(connection)
        with self._state:
            if connection in self._reusable and len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            else:
                self._reusable.discard(connection)
                connection.close()
            del self._lent[connection]
            self._state.notify_all()

    def _connect(self) -> sqlite3.Connection:
        path = self._path
        # A reader of a WAL database makes two files beside it. Where it may not, or would leave
        # ones that the owner cannot write, and no writer is at work, it reads the file as it is.
        writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        frozen = not writable and not Path(f"{path}-wal").exists()
        connection = sqlite3.connect(
            f"{path.as_uri()}?{'mode=ro&immutable=1' if frozen else 'mode=rw'}",
            uri=True,
            timeout=0,
            isolation_level=None,
            check_same_thread=False,
        )
        if writable:
            self._reusable.add(connection)
        return connection
