"""Takes the project from the folders that a client lists as its roots."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
import mcp_types as types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.shared.exceptions import MCPError

from leangraph_mcp._folders import if_folder

_log = logging.getLogger("leangraph")
_ROOTS_SECONDS = 3
_NEED_THE_PROJECT = ("tools/call", "resources/read", "resources/subscribe", "subscriptions/listen")


class Roots:
    """Asks the client for its folders, once, before the first request that needs the project."""

    def __init__(self, move_to: Callable[[Path], None]) -> None:
        self._move_to = move_to
        self._asked = False
        self._queue = anyio.Lock(fast_acquire=True)  # Requests leave it in the order they came.

    async def __call__(
        self, ctx: ServerRequestContext[Any, Any], call_next: CallNext
    ) -> HandlerResult:
        if ctx.method in _NEED_THE_PROJECT:
            async with self._queue:
                if not self._asked:
                    self._follow(await _roots(ctx.session))
        return await call_next(ctx)

    def _follow(self, folders: list[Path]) -> None:
        self._asked, here = True, Path.cwd().resolve()
        # Of a workspace's several folders, the project is the one that the server was started in.
        around = (folder for folder in folders if here.is_relative_to(folder.resolve()))
        if folders and (folder := next(around, folders[0])).resolve() != here:
            self._move_to(folder)


async def _roots(session: ServerSession) -> list[Path]:
    offered = session.client_capabilities
    if offered and offered.roots is not None and session.can_send_request:
        with anyio.move_on_after(_ROOTS_SECONDS), suppress(MCPError, ValueError):
            answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            paths = (url2pathname(urlsplit(str(root.uri)).path) for root in answer.roots)
            return list(filter(None, map(if_folder, paths)))
        _log.warning("The client did not list its folders, so the project is the working folder.")
    return []
