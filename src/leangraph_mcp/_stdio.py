"""MCP over standard input and output.

The SDK's own stdio transport reads lines of any length, ignores most malformed ones, abandons the
requests that are running when the input ends, and cannot be stopped while it waits for a line.
"""

import asyncio
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import anyio
import mcp_types as types
from anyio.abc import TaskGroup
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.shared.message import ServerMessageMetadata, SessionMessage

from leangraph import InputError
from leangraph_mcp._memories import Memories
from leangraph_mcp._messages import MalformedError, parse
from leangraph_mcp._order import RequestOrder
from leangraph_mcp._pipes import LINE_BYTES, Pipes
from leangraph_mcp._roots import Roots
from leangraph_mcp._server import Caller, make_server

_TOO_LONG = f"A request may take up to {LINE_BYTES >> 20} MB. Send several smaller ones."
_MOST_UNANSWERED = 10_000


class _Transport:
    def __init__(self) -> None:
        self._pipes = Pipes()
        self._unanswered: Counter[types.RequestId | None] = Counter()
        self._answered = anyio.Event()
        self._queued: list[types.JSONRPCMessage] = []
        self.bad_input: InputError | None = None

    async def serve(self, server: Server[TaskGroup]) -> None:
        to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
        to_client, replies = anyio.create_memory_object_stream[SessionMessage]()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._read, to_server, to_client.clone())
            tasks.start_soon(self._write, replies)
            options = server.create_initialization_options(NotificationOptions(tools_changed=True))
            await server.run(requests, to_client, options)

    async def _read(
        self,
        to_server: MemoryObjectSendStream[SessionMessage | Exception],
        to_client: MemoryObjectSendStream[SessionMessage],
    ) -> None:
        with to_server, to_client:
            try:
                async for line in self._pipes.lines():
                    try:
                        if line is None:
                            raise MalformedError(types.INVALID_REQUEST, _TOO_LONG)
                        for message in self._without_stale_probe(line):
                            await to_server.send(self._tracked(message))
                    except MalformedError as error:
                        self._unanswered[error.reply.id] += 1
                        await to_client.send(SessionMessage(error.reply))
                        for message in self._without_stale_probe(b""):
                            await to_server.send(self._tracked(message))
                    await self._wait_for_replies(unanswered=_MOST_UNANSWERED)
            except InputError as error:
                self.bad_input = error
            # Closing `to_server` cancels whatever is still running.
            await self._wait_for_replies(unanswered=0)

    def _without_stale_probe(self, line: bytes) -> list[types.JSONRPCMessage]:
        """The messages to pass on, now that this line has come.

        A client that tires of waiting for our start gives up on `server/discover` and sends
        `initialize`. The SDK would take the first as the choice of protocol, and refuse the second.
        """
        queued = self._queued
        queued += [parse(line)] if line.strip() else []
        methods = [getattr(message, "method", None) for message in queued]
        if methods[:1] == ["server/discover"]:
            if methods[-1] == "initialize":
                del queued[:-1]
            elif self._pipes.has_next_line and len(queued) < 3:
                return []
        self._queued = []
        return queued

    def _tracked(self, message: types.JSONRPCMessage) -> SessionMessage:
        # A request to listen is not answered until the connection ends.
        if isinstance(message, types.JSONRPCRequest) and message.method != "subscriptions/listen":
            self._unanswered[message.id] += 1
            cancelled = partial(self._mark_answered, message.id)
            return SessionMessage(message, ServerMessageMetadata(on_request_unanswered=cancelled))
        return SessionMessage(message)

    async def _mark_answered(self, request_id: types.RequestId | None) -> None:
        self._unanswered[request_id] -= 1
        if self._unanswered[request_id] <= 0:
            del self._unanswered[request_id]
        self._answered.set()

    async def _wait_for_replies(self, *, unanswered: int) -> None:
        while len(self._unanswered) > unanswered:
            self._answered = anyio.Event()
            await self._answered.wait()

    async def _write(self, replies: MemoryObjectReceiveStream[SessionMessage]) -> None:
        with replies:
            async for reply in replies:
                text = reply.message.model_dump_json(by_alias=True, exclude_unset=True)
                await self._pipes.write(f"{text}\n".encode())
                if isinstance(reply.message, types.JSONRPCResponse | types.JSONRPCError):
                    await self._mark_answered(reply.message.id)


@contextmanager
def _cancelled_by_signals(received: list[int]) -> Iterator[None]:
    """Cancel the block on SIGINT or SIGTERM. A tool that is running finishes first."""
    loop = asyncio.get_running_loop()

    def cancel(number: int, _: object) -> None:
        received.append(number)
        loop.call_soon_threadsafe(scope.cancel)

    is_main = threading.current_thread() is threading.main_thread()
    with anyio.CancelScope() as scope:
        before = {n: signal.signal(n, cancel) for n in (signal.SIGINT, signal.SIGTERM) if is_main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def serve_stdio(
    memories: Memories,
    instructions: str | None,
    *,
    follow_roots: bool = False,
    corrections: Callable[[], str] | None = None,
) -> None:
    signals: list[int] = []

    async def run() -> None:
        transport, order, session = _Transport(), RequestOrder(), memories.default.session
        server = make_server(
            memories,
            instructions,
            lambda _: Caller(memories.default, False, session, order=order),
            corrections,
        )
        server.middleware.clear()  # The SDK's default is OpenTelemetry, and we have no telemetry.
        if follow_roots:
            server.middleware.append(Roots(memories.move_to))
        with _cancelled_by_signals(signals):
            await transport.serve(server)
        if transport.bad_input:
            raise transport.bad_input

    anyio.run(run)
    if signals:
        signal.raise_signal(signals[0])
