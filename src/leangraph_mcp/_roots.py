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
from mcp.shared.exceptions import MCPError

from leangraph.programs import client_folder
from leangraph_mcp._folders import if_folder

_log = logging.getLogger("leangraph")
_ROOTS_SECONDS = 3
_CAN_ASK_FOR_INPUT = ("tools/call", "resources/read", "prompts/get")
_NEED_THE_PROJECT = (*_CAN_ASK_FOR_INPUT, "resources/subscribe")
_KEY = "roots"


class Roots:
    """Asks the client for its folders, once, before the first request that needs the project."""

    def __init__(self, move_to: Callable[[Path | None], None]) -> None:
        self._move_to = move_to
        self._answered = False
        self._queue = anyio.Lock(fast_acquire=True)  # Requests leave it in the order they came.

    async def __call__(
        self, ctx: ServerRequestContext[Any, Any], call_next: CallNext
    ) -> HandlerResult:
        offered, params = ctx.session.client_capabilities, ctx.params or {}
        if ctx.method in _NEED_THE_PROJECT and offered and offered.roots is not None:
            async with self._queue:
                if self._answered:
                    pass
                elif ctx.session.can_send_request:
                    self._follow(await _ask(ctx))
                elif isinstance(responses := params.get("inputResponses"), dict):
                    self._follow(responses.get(_KEY))
                elif ctx.method in _CAN_ASK_FOR_INPUT:
                    # From protocol 2026-07-28, the client answers by sending its request again.
                    return types.InputRequiredResult(
                        input_requests={_KEY: types.ListRootsRequest()}
                    )
        return await call_next(ctx)

    def _follow(self, answer: object) -> None:
        self._answered = True
        try:
            roots = types.ListRootsResult.model_validate(answer).roots
        except ValueError:
            _log.warning("The client did not list its folders, so the working folder is used.")
            return
        # Editors escape a drive's colon, which hides the drive from an older `url2pathname`.
        paths = (url2pathname(urlsplit(str(root.uri)).path.replace("%3A", ":")) for root in roots)
        self._move_to(client_folder(list(filter(None, map(if_folder, paths)))))


async def _ask(ctx: ServerRequestContext[Any, Any]) -> types.ListRootsResult | None:
    with anyio.move_on_after(_ROOTS_SECONDS), suppress(MCPError, ValueError):
        return await ctx.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
    return None
