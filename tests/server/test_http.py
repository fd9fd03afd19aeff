import asyncio
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

import leangraph
from leangraph_mcp import _http, _quota
from tests.support import program, unavailable
from tests.support.mcp import call, new_entity
from tests.support.reference import node_package

A, A_READER, B = "a" * 24, "r" * 24, "b" * 24
TOKENS = [
    {"token": A, "namespace": "team-a", "name": "ci"},
    {"token": A_READER, "namespace": "team-a", "read_only": True},
    {"token": B, "namespace": "team-b"},
]
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}
# The others need the tools, prompts and resources of the suite's own demo server.
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "resources-subscribe",
    "resources-unsubscribe",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


@contextmanager
def serving(folder, *arguments):
    command = [
        program("leangraph-mcp"),
        "--http",
        "--port",
        "0",
        "--store",
        folder / "memory.jsonl",
        *arguments,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.terminate()
            server.communicate()


@pytest.fixture(scope="module")
def open_url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("open")) as url:
        yield url


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "tokens.json").write_text(json.dumps(TOKENS), "utf-16")
    with serving(
        folder,
        "--tokens",
        folder / "tokens.json",
        "--allow-host",
        "memory.example",
        "--tools",
        "graph,history,engram",
    ) as url:
        yield url, folder / "memory.jsonl"


@asynccontextmanager
async def connect(url, token, mode="auto"):
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
        ) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def post(url, message=HELLO, **headers):
    headers = {"Accept": "application/json, text/event-stream", **headers}
    return httpx2.post(url, json=message, headers=headers, trust_env=False, timeout=60)


def test_loopback_needs_no_token_but_checks_host_and_origin(open_url):
    assert open_url.startswith("http://127.0.0.1:")
    assert post(open_url).status_code == 200
    assert post(open_url, Host="rebound.example").status_code == 421
    assert post(open_url, Origin="https://site.example").status_code == 403


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_token_reaches_only_its_namespace(guarded, mode):
    url, store = guarded
    async with (
        connect(url, A, mode) as a,
        connect(url, B, mode) as b,
        connect(url, A_READER, mode) as reader,
    ):
        await call(a, "create_entities", **new_entity(f"walrus {mode}", "tusks"))
        assert f"walrus {mode}" in await call(reader, "recall", query="tusks")
        with pytest.raises(MCPError, match="read-only"):
            await reader.call_tool("delete_entities", {"entityNames": [f"walrus {mode}"]})
        assert all(tool.annotations.read_only_hint for tool in (await reader.list_tools()).tools)
        seen = (
            await call(b, "read_graph")
            + await call(b, "history")
            + str(await b.read_resource("memory://knowledge-graph"))
        )
        assert "walrus" not in seen
    assert leangraph.open(store, namespace="team-a").history().changes[0].agent == "ci via mcp"


async def test_only_a_namespaces_own_listeners_hear_of_its_writes(guarded):
    url, uris = guarded[0], ["memory://knowledge-graph"]
    async with (
        connect(url, A) as a,
        connect(url, B) as b,
        a.listen(resource_subscriptions=uris) as a_events,
        b.listen(resource_subscriptions=uris) as b_events,
    ):
        await call(a, "create_entities", **new_entity("heard"))
        await asyncio.wait_for(anext(a_events), 20)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(b_events), 1)


def test_a_missing_or_wrong_token_and_a_borrowed_session_are_refused(guarded):
    url, bearer = guarded[0], lambda token: {"Authorization": f"Bearer {token}"}
    assert post(url).status_code == post(url, **bearer("c" * 24)).status_code == 401
    assert post(url, Host="rebound.example", **bearer(A)).status_code == 421
    session = post(url, Host="memory.example", **bearer(A)).headers["mcp-session-id"]
    ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
    assert post(url, ping, **bearer(B), **{"mcp-session-id": session}).status_code == 404


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        (None, "needs bearer tokens"),
        ([{"token": "short", "namespace": "a"}], "16 or more"),
        ([{"token": A, "namespace": "a", "readonly": True}], "must look like"),
    ],
)
def test_another_address_is_never_served_without_sound_tokens(tmp_path, tokens, message):
    (tmp_path / "tokens.json").write_text(json.dumps(tokens))
    command = [program("leangraph-mcp"), "--http", "--store", ":memory:", "--host", "0.0.0.0"]
    command += ["--tokens", tmp_path / "tokens.json"] if tokens else []
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert message in done.stderr
    assert A not in done.stderr


def open_session(http, url, token):
    headers = {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {token}"}
    return {
        **headers,
        "mcp-session-id": http.post(url, json=HELLO, headers=headers).headers["mcp-session-id"],
    }


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 2, "method": method, "params": params}


def open_unread_stream(url, headers):
    address = httpx2.URL(url)
    stream = socket.socket()
    stream.settimeout(60)
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1_024)
    stream.connect((address.host, address.port))
    lines = ["GET /mcp HTTP/1.1", "Host: localhost", *(f"{k}: {v}" for k, v in headers.items())]
    stream.sendall("\r\n".join([*lines, "", ""]).encode())
    assert stream.recv(12) == b"HTTP/1.1 200"
    return stream


@pytest.fixture
def http():
    with httpx2.Client(trust_env=False, timeout=60) as client:
        yield client


def test_a_token_past_its_sessions_loses_its_own_oldest_idle_one(guarded, http):
    url = guarded[0]
    others, listening, idle = (open_session(http, url, token) for token in (A, B, B))
    with open_unread_stream(url, listening):
        http.post(url, json=rpc("ping"), headers=idle)
        for _ in range(_quota.MOST_SESSIONS - 1):
            newest = open_session(http, url, B)
        codes = [
            http.post(url, json=rpc("ping"), headers=session).status_code
            for session in (others, listening, idle, newest)
        ]
    assert codes == [200, 200, 404, 200]


def test_a_token_with_too_many_open_streams_is_refused_alone(guarded, http):
    url = guarded[0]
    # Sessions first: a request still counts for a moment after its answer has arrived.
    sessions = [open_session(http, url, A_READER) for _ in range(_quota.MOST_REQUESTS)]
    with ExitStack() as streams:
        for session in sessions:
            streams.enter_context(open_unread_stream(url, session))
        assert post(url, Authorization=f"Bearer {A_READER}").status_code == 429
        assert post(url, Authorization=f"Bearer {A}").status_code == 200


async def test_a_subscriber_that_stops_reading_holds_up_no_write_or_listener(guarded, http):
    url = guarded[0]
    stalled = open_session(http, url, A)
    for n in range(30):  # Long addresses fill the connection's buffers with one write.
        uri = f"engram://scope/{n}" + "x" * 500_000
        http.post(url, json=rpc("resources/subscribe", uri=uri), headers=stalled)
    with open_unread_stream(url, stalled):
        async with (
            asyncio.timeout(20),
            connect(url, A) as client,
            client.listen(resource_subscriptions=["memory://knowledge-graph"]) as events,
        ):
            for n in range(4):
                await call(client, "create_entities", **new_entity(f"unstalled {n}"))
                await anext(events)
    http.delete(url, headers=stalled)


async def test_a_waiting_write_blocks_no_read(tmp_path):
    leangraph.open(tmp_path / "memory.jsonl").remember("NestJS API")
    with serving(tmp_path) as url:
        async with connect(url, A) as client:
            lock = Path(tmp_path, "memory.jsonl.lock")
            lock.write_text(json.dumps({"pid": os.getpid(), "hostname": "x"}))
            writes = asyncio.gather(
                *(call(client, "create_entities", **new_entity(f"e{n}")) for n in range(50))
            )
            await asyncio.sleep(0.5)
            assert "NestJS" in await asyncio.wait_for(call(client, "recall", query="nestjs"), 20)
            assert not writes.done()
            lock.unlink()
            await writes


def test_clients_are_not_told_where_the_store_is(guarded, http):
    url, store = guarded
    session = open_session(http, url, B)
    for message in (
        rpc("tools/call", name="memory_stats"),
        rpc("resources/read", uri="engram://stats"),
    ):
        answer = http.post(url, json=message, headers=session).text
        assert "[hidden]" in answer
        assert store.parent.name not in answer


def test_half_an_emoji_is_stored_as_a_replacement_character(guarded, http):
    url, store = guarded
    session = {**open_session(http, url, A), "Content-Type": "application/json"}
    body = json.dumps(rpc("tools/call", name="create_entities", arguments=new_entity("cut \ud83d")))
    assert http.post(url, content=body, headers=session).status_code == 200
    assert leangraph.open(store, namespace="team-a").entity("cut \ufffd")


def test_a_body_past_the_limit_is_refused(open_url):
    assert post(open_url, rpc("ping", pad="x" * (4 << 20))).status_code == 413


def test_answers_are_sent_without_waiting_for_an_acknowledgement():
    with (
        _http._listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
async def test_sigterm_leaves_every_namespace_in_the_database_file(tmp_path):
    (tmp_path / "tokens.json").write_text(json.dumps(TOKENS))
    store = tmp_path / "memory.db"
    with serving(tmp_path, "--store", store, "--tokens", tmp_path / "tokens.json") as url:
        for token in (A, B):
            async with connect(url, token) as client:
                await call(client, "create_entities", **new_entity("kept"))
    assert not Path(f"{store}-wal").exists()
    for namespace in ("team-a", "team-b"):
        with leangraph.open(store, namespace=namespace) as graph:
            assert graph.entity("kept")


def test_the_official_conformance_scenarios_pass(open_url, tmp_path):
    package, node = node_package("@modelcontextprotocol/conformance"), shutil.which("node")
    if not package or int(subprocess.check_output([node, "--version"])[1:].split(b".")[0]) < 24:
        unavailable("needs Node 24 and the conformance suite: run `npm ci` in tests/node")
    for scenario in SCENARIOS:
        command = [
            node,
            package / "dist" / "index.js",
            "server",
            "--url",
            open_url,
            "--scenario",
            scenario,
        ]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        assert " 0 failed" in done.stdout
        assert "Passed: 0/" not in done.stdout, scenario
