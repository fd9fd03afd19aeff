"""Limits what each bearer token may keep open, so that one client cannot shut out the others."""

from collections import Counter, defaultdict

import mcp_types as types
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_SESSIONS = 1_000
MOST_REQUESTS = 200
_SESSION = "mcp-session-id"


def token_id(scope: Scope) -> str:
    """Which token a request came with, or "" if it has none."""
    token = getattr(scope.get("user"), "access_token", None)
    return str(token.client_id) if token else ""


class TokenQuota:
    """ASGI middleware. A server without tokens counts all its clients' sessions together."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # Each token's session ids, from the least to the most recently used.
        self._sessions: defaultdict[str, dict[str, None]] = defaultdict(dict)
        # The session id of each request or event stream that a token has open.
        self._requests: defaultdict[str, Counter[str]] = defaultdict(Counter)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        token, session = token_id(scope), Headers(scope=scope).get(_SESSION, "")
        sessions, requests = self._sessions[token], self._requests[token]
        if token and requests.total() >= MOST_REQUESTS:
            return await _too_many_requests()(scope, receive, send)

        async def note_session(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 400:
                used = Headers(raw=message.get("headers", [])).get(_SESSION, session)
                if used in sessions or (used and not session):
                    sessions.pop(used, None)
                    if scope["method"] != "DELETE":
                        sessions[used] = None
                if len(sessions) > MOST_SESSIONS:
                    # A client that reconnects in a loop leaves idle sessions, so those go first.
                    idle = (other for other in sessions if other not in requests and other != used)
                    del sessions[oldest := next(idle, next(iter(sessions)))]
                    await self._end_session(oldest, scope)
            await send(message)

        requests[session] += 1
        try:
            return await self._app(scope, receive, note_session)
        finally:
            requests -= Counter([session])

    async def _end_session(self, session: str, scope: Scope) -> None:
        """Send the request by which the token's owner would end a session. The SDK has no call."""

        async def no_body() -> Message:
            return {"type": "http.request"}

        async def ignore(_: Message) -> None:
            pass

        kept = [header for header in scope["headers"] if header[0] in (b"host", b"authorization")]
        headers = [*kept, (_SESSION.encode(), session.encode())]
        await self._app({**scope, "method": "DELETE", "headers": headers}, no_body, ignore)


def _too_many_requests() -> JSONResponse:
    reason = f"This token has {MOST_REQUESTS} requests and streams open. Close some, or wait."
    error = {"code": types.INTERNAL_ERROR, "message": reason}
    headers = {"Retry-After": "1", "Connection": "close"}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 429, headers)
