"""Makes one client's requests take effect in the order that it sent them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio


class RequestOrder:
    """Reads run side by side. A write waits for all before it, and all after it wait for it."""

    def __init__(self) -> None:
        self._queue = anyio.Lock(fast_acquire=True)  # First come, first served.
        self._reads: set[anyio.Event] = set()

    @asynccontextmanager
    async def turn(self, *, writes: bool) -> AsyncIterator[None]:
        async with self._queue:
            if writes:
                for read in list(self._reads):
                    await read.wait()
                yield
                return
            self._reads.add(finished := anyio.Event())
        try:
            yield
        finally:
            self._reads.remove(finished)
            finished.set()
