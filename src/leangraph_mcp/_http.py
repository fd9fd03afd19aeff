"""Streamable HTTP through the SDK, with Host and Origin checks and bearer tokens."""

import ipaddress
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leangraph import InputError
from leangraph_mcp._memories import Memories
from leangraph_mcp._messages import replace_lone_surrogates
from leangraph_mcp._quota import TokenQuota, token_id
from leangraph_mcp._server import Caller, Request, make_server
from leangraph_mcp._tokens import Tokens

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_BODY_BYTES = 4 << 20


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error}. Try another --port."
        ) from None
    # Without this, each answer on a kept-alive connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _without_lone_surrogates(app: ASGIApp) -> ASGIApp:
    async def middleware(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_whole() -> Message:
            body = bytearray()
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                # The SDK refuses a body that is past the limit.
                if not message.get("more_body") or len(body) > _BODY_BYTES:
                    return {**message, "body": replace_lone_surrogates(bytes(body))}
            return message

        await app(scope, receive_whole, send)

    return middleware


def _host_and_origin_checks(names: Sequence[str]) -> TransportSecuritySettings:
    hosts = [form for name in names for form in (name, f"{name}:*")]
    origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts]
    return TransportSecuritySettings(
        enable_dns_rebinding_protection=True, allowed_hosts=hosts, allowed_origins=origins
    )


def serve_http(
    memories: Memories,
    instructions: str | None,
    host: str,
    port: int,
    tokens_file: Path | None,
    allowed_hosts: Sequence[str],
) -> None:
    # An allowed name that is not loopback means that a proxy brings in other machines' requests.
    if tokens_file is None and not all(map(_is_loopback, (host, *allowed_hosts))):
        raise InputError("Serving beyond this machine needs bearer tokens: add --tokens FILE.")
    tokens = Tokens(tokens_file) if tokens_file else None

    def identify(request: Request) -> Caller:
        assert request.request is not None
        http = request.request
        key = token_id(http.scope)
        grant = tokens.grants[key] if tokens else None
        memory = memories.of(grant.namespace) if grant else memories.default
        # The newest protocol has no sessions, so there a token's writes in one run count as one.
        session = http.headers.get("mcp-session-id", "")[:12].strip() or memory.session + key[:4]
        read_only = bool(grant and grant.read_only)
        return Caller(memory, read_only, session, grant.name if grant else None, key)

    listener = _listen(host, port)
    name = f"[{host}]" if ":" in host else host
    url = f"http://{name}:{listener.getsockname()[1]}/mcp"
    # The SDK requires an OAuth issuer, though our tokens come from a file and it is never used.
    auth = AuthSettings.model_validate(
        {"issuer_url": "http://localhost", "resource_server_url": None}
    )
    app = make_server(memories, instructions, identify).streamable_http_app(
        transport_security=_host_and_origin_checks([*_LOOPBACK_NAMES, name, *allowed_hosts]),
        auth=auth if tokens else None,
        token_verifier=tokens,
        max_request_body_size=_BODY_BYTES,
        max_sessions=None,  # TokenQuota limits them for each token instead.
    )
    # These go after the SDK's own middleware, which finds the request's token.
    app.user_middleware += [Middleware(TokenQuota), Middleware(_without_lone_surrogates)]
    print(f"leangraph-mcp: serving {url}", file=sys.stderr, flush=True)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
