"""Tells subscribers, of either protocol era, when a graph has changed."""

from collections import Counter
from contextlib import suppress
from typing import Any

import anyio
import mcp_types as types
from anyio import to_thread
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from leangraph import Graph, LeangraphError

POLL_SECONDS = 0.4
_MOST_SUBSCRIPTIONS = 10_000


class Updates:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._listened: Counter[str] = Counter()
        self._subscribed: dict[tuple[str, str], ServerSession] = {}
        self._version: str | None = None

    async def subscribe(self, client: str, uri: str, session: ServerSession) -> None:
        await self._start_watching()
        self._subscribed[client, uri] = session
        # An HTTP client can vanish without a word, so the oldest make way.
        if len(self._subscribed) > _MOST_SUBSCRIPTIONS:
            del self._subscribed[next(iter(self._subscribed))]

    def unsubscribe(self, client: str, uri: str) -> None:
        self._subscribed.pop((client, uri), None)

    async def listen(
        self, context: ServerRequestContext[Any], params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        uris = Counter(params.notifications.resource_subscriptions or ())
        if uris:
            await self._start_watching()
        self._listened += uris
        try:
            return await self._listen(context, params)
        finally:
            self._listened -= uris

    async def check(self) -> None:
        """Notify if anyone, in any process, has written. Costs nothing while nobody listens."""
        if not self._listened and not self._subscribed:
            return
        version = await self._current()
        if version in (None, self._version):
            return
        self._version = version
        for uri in list(self._listened):
            await self._bus.publish(ResourceUpdated(uri=uri))
        for key, session in list(self._subscribed.items()):
            try:
                with anyio.move_on_after(1):
                    await session.send_resource_updated(key[1])
            except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                self._subscribed.pop(key, None)

    async def _start_watching(self) -> None:
        if not self._listened and not self._subscribed:
            self._version = await self._current()

    async def _current(self) -> str | None:
        with suppress(LeangraphError):
            return await to_thread.run_sync(self._graph.version)
        return None
