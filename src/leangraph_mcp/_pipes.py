"""Standard input and output for the SDK's stdio transport, where they are POSIX pipes.

The SDK's own streams hand every read, write and flush to a thread, which costs more than most of
our answers do. Pipes can be polled from the event loop instead.
"""

import os
import stat
import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio


class _Input:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    async def __aiter__(self) -> AsyncIterator[str]:
        pending = bytearray()
        while True:
            await anyio.wait_readable(self._descriptor)
            chunk = os.read(self._descriptor, 65_536)
            pending += chunk or b"\n"
            if not chunk or b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                for line in filter(bytearray.strip, lines):
                    yield line.decode("utf-8", "replace")
            if not chunk:
                return


class _Output:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        os.set_blocking(descriptor, False)

    async def write(self, text: str) -> None:
        rest = memoryview(text.encode())
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._descriptor)
            except ConnectionError:  # The client has gone; the end of its input stops the server.
                return

    async def flush(self) -> None:
        """Nothing is buffered."""


def pipes() -> tuple[Any, Any]:
    """The streams to give `stdio_server`, or `None` twice for its own."""
    if sys.platform == "win32":
        return None, None
    incoming, outgoing, errors = (os.fstat(descriptor) for descriptor in (0, 1, 2))
    pollable = all(
        stat.S_ISFIFO(s.st_mode) or stat.S_ISSOCK(s.st_mode) for s in (incoming, outgoing)
    )
    if not pollable or os.path.samestat(outgoing, errors):
        return None, None
    streams = _Input(os.dup(0)), _Output(os.dup(1))
    # As the SDK does: a library or a child process must not be able to touch the wire.
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    os.dup2(2, 1)
    return streams
