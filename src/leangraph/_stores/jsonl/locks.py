"""The two locks that a writer takes: ours, then the `<file>.lock` that other servers honour."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

import filelock

from leangraph import _limits
from leangraph._stores import disk
from leangraph.errors import StoreError

_OURS = "leangraph-"
# The reference server's lock names its holder. memory-lean's and engram's are empty and brief.
_STALE_NAMED, _STALE_EMPTY = 30.0, 10.0
_POLL = 0.005


class FileLocks:
    """The locks of one write. Call `acquire` inside a `try` whose `finally` calls `release`.

    A thread of their own takes and frees them. Python raises KeyboardInterrupt only in the main
    thread, so Ctrl-C cannot come between taking a lock and noting that it must be freed.

    Attributes:
        release: Tells the thread to free the locks. It is a built-in method, because Ctrl-C can
            stop a Python function before its first line. Call `wait` after it.
    """

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._peers: Sequence[Path] = ()
        holder = {"pid": self._pid, "hostname": _hostname(), "token": _OURS + os.urandom(12).hex()}
        self._body = json.dumps(holder).encode()
        self._outcome: SimpleQueue[BaseException | None] = SimpleQueue()
        self._stop: SimpleQueue[None] = SimpleQueue()
        self._acquired = False
        self.release = partial(self._stop.put, None)

    def acquire(
        self, ours: Path, peers: Sequence[Path], access: os.stat_result | None, deadline: float
    ) -> None:
        # This gives it the graph's mode. On Windows, filelock deletes the file after each use.
        if sys.platform != "win32" and not ours.exists():
            disk.write(ours, (), access, append=True, sync=False)
        self._peers = peers
        threading.Thread(target=self._hold, args=(ours, deadline), daemon=True).start()
        if error := self._outcome.get():
            raise error
        self._acquired = True

    def are_held(self) -> bool:
        return all(disk.holds(path, self._body) for path in self._peers)

    def wait(self) -> None:
        """Wait until the locks are free. A child forked during the write has no such thread."""
        if self._acquired and os.getpid() == self._pid:
            self._outcome.get()

    def _hold(self, ours: Path, deadline: float) -> None:
        try:
            with ExitStack() as stack:
                lock = filelock.FileLock(ours)
                lock.acquire(timeout=max(deadline - time.monotonic(), 0), poll_interval=_POLL)
                stack.callback(lock.release)
                for path in self._peers:
                    _take(path, self._body, lambda: self._gave_up(deadline))
                    stack.callback(_release, path, self._body)
                self._outcome.put(None)
                self._keep_fresh()
        except BaseException as error:
            self._outcome.put(_timed_out(ours) if isinstance(error, filelock.Timeout) else error)
        else:
            self._outcome.put(None)

    def _gave_up(self, deadline: float) -> bool:
        return time.monotonic() > deadline or not self._stop.empty()

    def _keep_fresh(self) -> None:
        """Touch the locks every second, because memory-lean breaks one that is five seconds old."""
        while True:
            with suppress(Empty):
                return self._stop.get(timeout=1.0)
            for path in self._peers:
                with suppress(OSError):
                    os.utime(path)


def _hostname() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "")
    return os.uname().nodename


def _timed_out(path: Path) -> StoreError:
    return StoreError(
        f"Another writer has held {path} for {_limits.LOCK_SECONDS:g} s. "
        "Try again, or stop the program that holds it.",
        written=False,
    )


def _create(path: Path, body: bytes) -> bool:
    try:
        # Another account's server must be able to read who holds the lock.
        disk.write(path, [body], None, sync=False, mode=0o666)
    except FileExistsError:
        return False
    except OSError as error:
        # This is how Windows says that the last holder is just deleting it.
        if sys.platform == "win32" and isinstance(error, PermissionError):
            return False
        with suppress(OSError):
            if path.stat().st_size < len(body):
                path.unlink()
        raise
    return True


def _take(path: Path, body: bytes, gave_up: Callable[[], bool]) -> None:
    breaker = Path(f"{path}.break")

    def remove_if_stale() -> None:
        if _is_stale(path):
            path.unlink(missing_ok=True)

    while not _create(path, body):
        if _is_stale(path):
            if _create(breaker, body):
                try:
                    disk.when_free(remove_if_stale)
                finally:
                    disk.remove(breaker)
            elif _is_stale(breaker):
                disk.remove(breaker)
        if gave_up():
            raise _timed_out(path)
        time.sleep(_POLL)


def _is_stale(path: Path) -> bool:
    age = 0.0  # Windows refuses even the status of a file that is being deleted.
    try:
        age = time.time() - path.stat().st_mtime
        holder = json.loads(disk.read_without_holding(path))
        pid, here = int(holder["pid"]), holder["hostname"] == _hostname()
    except FileNotFoundError:
        return False
    except (PermissionError, ValueError, TypeError, KeyError):
        return age > _STALE_EMPTY
    # We hold our own lock, so no running leangraph process can be holding this one.
    abandoned = str(holder.get("token")).startswith(_OURS) or not _is_running(pid)
    return age > _STALE_NAMED or (here and abandoned)


def _is_running(pid: int) -> bool:
    if sys.platform == "win32" or pid <= 0:  # There, os.kill has no harmless signal.
        return True
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


def _release(path: Path, body: bytes) -> None:
    def remove_if_ours() -> None:
        if disk.holds(path, body):
            path.unlink()

    # A writer that waits for the lock keeps reading it, and Windows deletes no file that is open.
    with suppress(OSError):
        disk.when_free(remove_if_ours)
