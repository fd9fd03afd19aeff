"""The two locks that a writer takes: ours, then the `<file>.lock` that other servers honour."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

import filelock

from leangraph import _limits
from leangraph._stores.jsonl import disk
from leangraph.errors import StoreError

_OURS = "leangraph-"
# The reference server's lock names its holder. memory-lean's and engram's are empty and brief.
_STALE_NAMED, _STALE_EMPTY = 30.0, 10.0
_POLL = 0.005


@contextmanager
def exclusive(
    ours: Path, peers: Sequence[Path], like: os.stat_result | None, deadline: float, owner: int
) -> Iterator[Callable[[], bool]]:
    """Hold every lock. The function that it gives says whether they are still ours.

    `owner` tells apart the stores of one process.
    """
    if not ours.exists():
        disk.write(ours, (), like, append=True, sync=False)
    pid = os.getpid()
    lock = _file_lock(ours, pid, owner)
    try:
        lock.acquire(timeout=max(deadline - time.monotonic(), 0), poll_interval=_POLL)
    except filelock.Timeout:
        raise _timed_out(ours) from None
    holder = {"pid": pid, "hostname": _hostname(), "token": _OURS + os.urandom(12).hex()}
    body = json.dumps(holder).encode()
    stack = ExitStack()
    stack.callback(lock.release)
    try:
        for path in peers:
            _take(path, body, deadline)
            stack.callback(_release, path, body)
        stack.enter_context(_Heartbeat.of(pid).keeping_fresh(peers))
        yield lambda: all(disk.holds(path, body) for path in peers)
    finally:
        # A child forked during the write must not release its parent's locks.
        if os.getpid() == pid:
            stack.close()


@lru_cache(maxsize=64)
def _file_lock(path: Path, pid: int, owner: int) -> "filelock.BaseFileLock":
    """A lock object lets its holder in again, and raises in a forked child: so one for each."""
    return filelock.FileLock(path, thread_local=False)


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
        disk.write(path, [body], None, sync=False)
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


def _take(path: Path, body: bytes, deadline: float) -> None:
    breaker = Path(f"{path}.break")
    while not _create(path, body):
        if _is_stale(path):
            if _create(breaker, body):
                try:
                    if _is_stale(path):
                        path.unlink(missing_ok=True)
                finally:
                    breaker.unlink(missing_ok=True)
            elif _is_stale(breaker):
                breaker.unlink(missing_ok=True)
        if time.monotonic() > deadline:
            raise _timed_out(path)
        time.sleep(_POLL)


def _is_stale(path: Path) -> bool:
    try:
        age = time.time() - path.stat().st_mtime
        holder = json.loads(path.read_bytes())
        pid, here = int(holder["pid"]), holder["hostname"] == _hostname()
    except FileNotFoundError:
        return False
    except (PermissionError, ValueError, TypeError, KeyError):
        return age > _STALE_EMPTY
    # We hold our own lock, so a leangraph process that left this one is gone.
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
    with suppress(OSError):
        if disk.holds(path, body):
            path.unlink()


class _Heartbeat:
    """Touches held locks every second, because memory-lean breaks one that is five seconds old."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._held: list[Path] = []
        self._beating = False

    @staticmethod
    @cache
    def of(pid: int) -> "_Heartbeat":
        """One for each process: a forked child has none of its parent's threads."""
        return _Heartbeat()

    @contextmanager
    def keeping_fresh(self, paths: Sequence[Path]) -> Iterator[None]:
        with self._guard:
            self._held += paths
            if not self._beating:
                threading.Thread(target=self._beat, daemon=True).start()
                self._beating = True
        try:
            yield
        finally:
            with self._guard:
                for path in paths:
                    self._held.remove(path)

    def _beat(self) -> None:
        beating = True
        while beating:
            time.sleep(1.0)
            with self._guard:
                for path in self._held:
                    with suppress(OSError):
                        os.utime(path)
                beating = self._beating = bool(self._held)
