"""Runs blocking Graph calls for an event loop.

Reads and writes have separate threads. A write first waits its turn on the loop, where waiting
costs no thread and cancelling is clean, so one busy graph occupies at most one thread.
"""

import asyncio
import contextvars
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from leangraph import _limits
from leangraph.errors import InputError, StoreError

T = TypeVar("T")

# This also bounds how many graphs, and so file handles, a burst of calls can have in use.
_THREADS = 16


class _Turn:
    """A place in the queue of one graph's writers, which may be on different event loops."""

    def __init__(self, key: object) -> None:
        self.key = key
        self.transaction_of: asyncio.Task[Any] | None = None
        self.granted: Future[None] = Future()
        # A running future cannot be cancelled, so granting it never races with a waiter leaving.
        self.granted.set_running_or_notify_cancel()

    async def wait(self) -> None:
        with _shared.lock:
            queue = _shared.queues.setdefault(self.key, deque())
            first = queue[0] if queue else None
            if first and first.transaction_of is asyncio.current_task():
                raise InputError(
                    "This task has a transaction open. Write through the graph that it gave you."
                )
            queue.append(self)
        if first is None:
            return
        granted = asyncio.wrap_future(self.granted)
        try:
            while not (await asyncio.wait([granted], timeout=_limits.LOCK_SECONDS))[0]:
                if queue[0] is first:
                    raise StoreError(
                        f"Another write has held this graph for {_limits.LOCK_SECONDS:g} s.",
                        written=False,
                    )
                first = queue[0]
        except BaseException:
            granted.cancel()
            self.leave()
            raise

    def leave(self, _: object = None) -> None:
        with _shared.lock:
            queue = _shared.queues[self.key]
            was_first = queue[0] is self
            queue.remove(self)
            if not queue:
                del _shared.queues[self.key]
            successor = queue[0] if queue and was_first else None
        if successor:
            successor.granted.set_result(None)


class _Shared:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self.lock = threading.Lock()
        self.queues: dict[object, deque[_Turn]] = {}
        self.readers = ThreadPoolExecutor(_THREADS, "leangraph-read")
        self.writers = ThreadPoolExecutor(_THREADS, "leangraph-write")


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    # A forked child has none of the parent's threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=_shared.start_afresh)


def _submit(executor: Executor, call: Callable[[], T]) -> Future[T]:
    return executor.submit(contextvars.copy_context().run, call)


class Threads:
    """Where one graph's calls run. Writes with an equal `key` take turns."""

    def __init__(self, key: object) -> None:
        self._key = key

    def start(self, call: Callable[[], T]) -> Future[T]:
        """Begin a call that never waits for a writer."""
        return _submit(_shared.readers, call)

    async def run(self, call: Callable[[], T], *, writes: bool) -> T:
        if not writes:
            return await asyncio.wrap_future(self.start(call))
        turn = _Turn(self._key)
        await turn.wait()
        try:
            job = _submit(_shared.writers, call)
        except BaseException:
            turn.leave()
            raise
        job.add_done_callback(turn.leave)
        return await asyncio.wrap_future(job)

    @asynccontextmanager
    async def alone(self) -> AsyncIterator["Threads"]:
        """The turn to write, with a thread of its own: a store's locks belong to a thread."""
        turn = _Turn(self._key)
        await turn.wait()
        turn.transaction_of = asyncio.current_task()
        thread = ThreadPoolExecutor(1, "leangraph-transaction")
        own = _OneThread(thread)
        try:
            yield own
        finally:
            turn.transaction_of, own.ended = None, True
            thread.submit(turn.leave)
            thread.shutdown(wait=False)


class _OneThread(Threads):
    """A transaction's thread, which takes reads and writes in the order they came."""

    def __init__(self, thread: Executor) -> None:
        self._thread = thread
        self.ended = False

    def start(self, call: Callable[[], T]) -> Future[T]:
        if self.ended:
            raise InputError("This transaction has ended. Use the graph that it came from.")
        return _submit(self._thread, call)

    async def run(self, call: Callable[[], T], *, writes: bool) -> T:
        return await asyncio.wrap_future(self.start(call))

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[Threads]:
        yield self


async def finish(job: Future[T]) -> T:
    """Wait for a clean-up, which goes ahead even if the wait is cancelled."""
    return await asyncio.shield(asyncio.wrap_future(job))
