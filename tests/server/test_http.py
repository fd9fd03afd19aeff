import asyncio
import json
import shutil
import subprocess
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

import leangraph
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
    "tools-call-error",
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
        "graph,history",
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
        assert (
            await reader.call_tool("delete_entities", {"entityNames": [f"walrus {mode}"]})
        ).is_error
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
