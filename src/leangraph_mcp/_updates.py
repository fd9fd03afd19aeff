"""Tells subscribers when a graph or the list of tools has changed.

Clients before protocol 2026-07-28 use `resources/subscribe`; later ones use `subscriptions/listen`.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

import anyio
import attrs
import mcp_types as types
from anyio import to_thread
from anyio.abc import TaskGroup
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    ResourceUpdated,
    ToolsListChanged,
)

from leangraph import LeangraphError
from leangraph.programs import Workspace

_POLL_SECONDS = 0.4
_TOOLS_POLL_SECONDS = 1
_MOST_SUBSCRIPTIONS = 10_000


@attrs.define
class _Subscription:
    """Has one notification on its way at most, so a client that stops reading costs nothing."""

    session: ServerSession
    uri: str
    _due: bool = False
    _sending: bool = False

    def notify(self, tasks: TaskGroup) -> None:
        self._due = True
        if not self._sending:
            self._sending = True
            tasks.start_soon(self._send)

    async def _send(self) -> None:
        # After the connection has closed, `_sending` stays set and nothing more is tried.
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            while self._due:
                self._due = False
                await self.session.send_resource_updated(self.uri)
            self._sending = False


class Updates:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._watches_tools = False
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus, max_subscriptions=_MOST_SUBSCRIPTIONS)
        self._listened: Counter[str] = Counter()
        # By token, then by session and address.
        self._subscribed: dict[str, dict[tuple[str, str], _Subscription]] = defaultdict(dict)
        self._version: str | None = None
        self._written: anyio.Event | None = None

    async def subscribe(
        self, request: ServerRequestContext[TaskGroup], token: str, session: str, uri: str
    ) -> None:
        await self._start_watching(request.lifespan_context)
        subscriptions = self._subscribed[token]
        subscriptions[session, uri] = _Subscription(request.session, uri)
        # An HTTP client can vanish without unsubscribing, so a token's oldest are dropped.
        if len(subscriptions) > _MOST_SUBSCRIPTIONS:
            del subscriptions[next(iter(subscriptions))]

    def unsubscribe(self, token: str, session: str, uri: str) -> None:
        self._subscribed[token].pop((session, uri), None)

    async def listen(
        self, request: ServerRequestContext[Any], params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        uris = Counter(params.notifications.resource_subscriptions or ())
        if uris:
            await self._start_watching(request.lifespan_context)
        self._listened += uris
        try:
            return await self._listen(request, params)
        finally:
            self._listened -= uris

    def watch_tools(self, tasks: TaskGroup, session: ServerSession | None) -> None:
        """Announce changes to listeners, and to `session`, whose protocol has no `listen`."""
        if not self._watches_tools and self._workspace.folder:
            self._watches_tools = True
            tasks.start_soon(self._watch_tools, session, self._tool_arguments())

    def _tool_arguments(self) -> object:
        """What decides the arguments that the tools have."""
        project, team, can_share = self._workspace.look(claim=False)
        return project.root is None, team is None, can_share

    async def _watch_tools(self, session: ServerSession | None, listed: object) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            while True:
                await anyio.sleep(_TOOLS_POLL_SECONDS)
                if (current := self._tool_arguments()) != listed:
                    listed = current
                    await self._bus.publish(ToolsListChanged())
                    if session:
                        await session.send_tool_list_changed()

    def check_soon(self) -> None:
        """Look for a change now instead of at the next poll. The caller does not wait."""
        if self._written:
            self._written.set()

    def _has_subscribers(self) -> bool:
        return bool(self._listened) or any(self._subscribed.values())

    async def _start_watching(self, tasks: TaskGroup) -> None:
        if not self._has_subscribers():
            self._version = await self._current_version()
        if self._written is None:
            self._written = anyio.Event()
            tasks.start_soon(self._watch, tasks)

    async def _watch(self, tasks: TaskGroup) -> None:
        """Polls, because the write may come from another process."""
        while self._written:
            with anyio.move_on_after(_POLL_SECONDS):
                await self._written.wait()
            self._written = anyio.Event()
            version = await self._current_version() if self._has_subscribers() else None
            if version not in (None, self._version):
                self._version = version
                for uri in list(self._listened):
                    await self._bus.publish(ResourceUpdated(uri=uri))
                for subscriptions in self._subscribed.values():
                    for subscription in subscriptions.values():
                        subscription.notify(tasks)

    async def _current_version(self) -> str | None:
        with suppress(LeangraphError, OSError):
            return await to_thread.run_sync(lambda: self._workspace.graph.version())
        return None
