"""Reads standard input and writes standard output without blocking the event loop.

A thread that waits for input would keep the process alive after SIGTERM. So threads are used only
for what the event loop cannot poll: files, terminals and Windows.
"""

import os
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

import anyio
from anyio import to_thread
from mcp.os.win32.utilities import rebind_std_handle_to_fd

from leangraph import InputError

LINE_BYTES = 64 << 20
_ENDLESS_BYTES = 256 << 20


def _can_poll(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


class Pipes:
    def __init__(self) -> None:
        self.has_next_line = False
        # Polled output is made non-blocking, which the log must not become by sharing it.
        self._polled = _can_poll(0) and _can_poll(1) and not os.path.sameopenfile(1, 2)
        self._input, self._output = os.dup(0), os.dup(1)
        if self._polled:
            os.set_blocking(self._output, False)
        # A library or a child process must not be able to read a request or print into a reply.
        with open(os.devnull, "rb") as null:  # noqa: PTH123
            os.dup2(null.fileno(), 0)
        os.dup2(2, 1)
        rebind_std_handle_to_fd(0)
        rebind_std_handle_to_fd(1)
        # One thread for each direction, however many the tools are using.
        self._in_thread = partial(
            to_thread.run_sync, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(2)
        )

    async def lines(self) -> AsyncIterator[bytes | None]:
        """Each line of input. `None` stands for one over `LINE_BYTES`, whose rest is skipped."""
        line, size = bytearray(), 0
        while chunk := await self._read():
            parts = chunk.split(b"\n")
            for number, part in enumerate(parts):
                if number:
                    self.has_next_line = number < len(parts) - 1
                    yield bytes(line)
                    line, size = bytearray(), 0
                size += len(part)
                if size <= LINE_BYTES:
                    line += part
                elif size - len(part) <= LINE_BYTES:
                    line.clear()
                    yield None
                elif size > _ENDLESS_BYTES:
                    raise InputError(f"The input has no line break in {size >> 20} MB.")
        yield bytes(line)

    async def _read(self) -> bytes:
        if not self._polled:
            return await self._in_thread(os.read, self._input, 1 << 20)
        await anyio.wait_readable(self._input)
        return os.read(self._input, 65_536)

    async def write(self, line: bytes) -> None:
        rest = memoryview(line)
        # If the client has gone, the writes that it sent are still carried out.
        with suppress(OSError):
            while rest:
                send = partial(os.write, self._output, rest)
                try:
                    rest = rest[send() if self._polled else await self._in_thread(send) :]
                except BlockingIOError:
                    await anyio.wait_writable(self._output)
