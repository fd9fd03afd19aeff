"""Keeps out every caller but the page itself and scripts that hold its key."""

from secrets import compare_digest, token_hex

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser itself refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._key = app, key.encode()
        self._tickets: set[str] = set()

    def new_ticket(self) -> str:
        """A value for `?ticket=`, which leads to the link with the key, once."""
        self._tickets.add(ticket := token_hex(24))
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        answer = self._refusal(request) or self._redeemed(request) or self._app
        await answer(scope, receive, send_with_headers)

    def _redeemed(self, request: Request) -> Response | None:
        if (ticket := request.query_params.get("ticket")) not in self._tickets:
            return None
        self._tickets.remove(ticket)
        return RedirectResponse(f"/?key={self._key.decode()}", 303)

    def _refusal(self, request: Request) -> JSONResponse | None:
        # A site that points its own name at 127.0.0.1 still sends that name. The port is not
        # compared, so that an SSH tunnel may use another.
        host = request.headers.get("host", "").lower()
        name, _, port = host.partition(":")
        if name not in ("127.0.0.1", "localhost") or (port and not port.isdecimal()):
            return JSONResponse({"error": "The Host must be 127.0.0.1 or localhost."}, 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"error": "Requests from other sites are refused."}, 403)
        if request.scope["path"].startswith("/api/") and not self._has_key(request):
            text = "This needs the key from the printed link: send Authorization: Bearer KEY."
            return JSONResponse({"error": text}, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _has_key(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        given = token if scheme.lower() == "bearer" else request.query_params.get("key", "")
        return compare_digest(given.strip().encode(), self._key)
