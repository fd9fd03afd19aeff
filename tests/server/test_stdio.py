import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp.shared.exceptions import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

import leangraph
from tests.support import DATA, program, shared_copy
from tests.support.files import entity, write_records
from tests.support.mcp import call, connect, new_entity

GRAPH = "memory://knowledge-graph"
ERAS = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def store(tmp_path):
    write_records(tmp_path / "memory.jsonl", [entity("Shop_Backend", "NestJS API")])
    return tmp_path / "memory.jsonl"


async def test_a_real_graph_is_searched_opened_written_and_read_back(tmp_path):
    store = shared_copy("graphs/logreport.jsonl", tmp_path)
    async with connect(store) as client:
        found = await call(client, "search_nodes", query="command queue depth")
        assert "max depth 1000" in found
        assert leangraph.estimate_tokens(found) <= 400
        assert "FIFO" in await call(client, "open_nodes", names=["command-queue-pattern"])
        addition = {"entityName": "CommandQueuePattern", "contents": ["drained on shutdown"]}
        await call(client, "add_observations", observations=[addition])
    async with connect(store) as client:
        assert "drained on shutdown" in await call(client, "recall", query="queue shutdown")


@ERAS
async def test_tools_are_annotated_and_answer_in_text(store, mode):
    async with connect(store, mode=mode) as client:
        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert len(tools) == 13
        assert {name for name, hints in tools.items() if hints.read_only_hint} == {
            "recall",
            "search_nodes",
            "open_nodes",
            "read_graph",
        }
        assert tools["delete_entities"].destructive_hint
        assert not tools["add_observations"].destructive_hint
        assert (await client.call_tool("read_graph")).structured_content is None
        assert (await client.call_tool("search_nodes", {"query": {}})).is_error
        await call(client, "create_entities", **new_entity("部署 😀"))
        graph = json.loads((await client.read_resource(GRAPH)).contents[0].text)
        assert [e["name"] for e in graph["entities"]] == ["Shop_Backend", "部署 😀"]
        with pytest.raises(MCPError, match="No resource"):
            await client.read_resource("memory://other")
    assert leangraph.open(store).history().changes[0].agent == "mcp"


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
def test_every_protocol_version_is_served_with_nothing_else_on_stdout(tmp_path, version):
    store = shutil.copyfile(DATA / "odd-files" / "broken-line.jsonl", tmp_path / "memory.jsonl")
    hello = {
        "protocolVersion": version,
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([program("leangraph-mcp"), "--store", store], **pipes) as server:

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\r\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["protocolVersion"] == version
        send(method="notifications/initialized")
        answer = send(id=2, method="tools/call", params={"name": "read_graph"})["content"][0][
            "text"
        ]
        rest, log = server.communicate(timeout=60)
    assert answer.startswith("Warning: memory.jsonl is damaged at line 2")
    assert (rest, server.returncode) == (b"", 0)
    assert b"damaged at line 2" in log


async def test_parallel_calls_all_land_and_a_read_waits_for_the_writes_before_it(store):
    async with connect(store) as client:
        (lock := Path(f"{store}.lock")).write_text(
            json.dumps({"pid": os.getpid(), "hostname": "x"})
        )
        writes = asyncio.gather(
            *(call(client, "create_entities", **new_entity(f"e{n}")) for n in range(60))
        )
        await asyncio.sleep(0.3)
        read = asyncio.ensure_future(call(client, "read_graph"))
        await asyncio.wait_for(client.list_tools(), 20)
        assert not writes.done()
        lock.unlink()
        assert "e59" in await read
        await writes
    assert leangraph.open(store).stats().entities == 61


async def test_a_large_request_and_a_large_answer_pass_whole(store):
    facts = [f"fact {n} 部署" for n in range(20_000)]
    async with connect(store, "--tools", "reference") as client:
        answer = await call(client, "create_entities", **new_entity("big", *facts))
    assert json.loads(answer)[0]["observations"] == facts


@pytest.mark.filterwarnings("ignore:resources/.*subscribe is removed")
async def test_an_older_client_hears_of_every_processs_writes(store):
    heard = asyncio.Queue()

    async def on_message(message):
        await heard.put(message.params.uri)

    async with connect(store, mode="legacy", message_handler=on_message) as client:
        await client.subscribe_resource(GRAPH)
        await call(client, "create_entities", **new_entity("ours"))
        assert await asyncio.wait_for(heard.get(), 20) == GRAPH
        for write in (
            lambda: leangraph.open(store).remember("theirs"),
            lambda: write_records(store, [entity("by hand")]),
        ):
            write()
            assert await asyncio.wait_for(heard.get(), 20) == GRAPH
        await client.unsubscribe_resource(GRAPH)
        await call(client, "create_entities", **new_entity("unheard"))
        assert heard.empty()


async def test_a_newer_client_hears_of_every_processs_writes(store):
    async with connect(store) as client, client.listen(resource_subscriptions=[GRAPH]) as events:
        await call(client, "create_entities", **new_entity("ours"))
        assert (await asyncio.wait_for(anext(events), 20)).uri == GRAPH
        leangraph.open(store).remember("theirs")
        assert (await asyncio.wait_for(anext(events), 20)).uri == GRAPH


async def test_instructions_name_the_folders_entity_and_can_be_turned_off(store):
    (folder := store.with_name("shop-backend")).mkdir()
    async with connect(store, cwd=folder) as client:
        assert '"Shop_Backend"' in client.instructions
        assert leangraph.estimate_tokens(client.instructions) < 190
    async with connect(store, env={"MEMORY_INSTRUCTIONS": "off"}) as client:
        assert not client.instructions


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
async def test_the_handshake_does_not_wait_for_the_graph(tmp_path):
    os.mkfifo(never_ready := tmp_path / "memory.jsonl")
    async with asyncio.timeout(60), connect(never_ready) as client:
        assert len((await client.list_tools()).tools) == 13


async def test_settings_and_paths_come_from_the_environment(tmp_path):
    env = {
        "WHERE": "deep/er",
        "HOME": str(tmp_path),
        "USERPROFILE": str(tmp_path),
        "MEMORY_OBS_MAX_CHARS": "20",
    }
    async with connect("~/${WHERE}/../memory.jsonl", env=env) as client:
        assert str(tmp_path / "deep" / "memory.jsonl") in await call(client, "read_graph")
        assert (await client.call_tool("create_entities", new_entity("a", "x" * 21))).is_error
        await call(client, "create_entities", **new_entity("a", "x" * 20))
    assert (tmp_path / "deep" / "memory.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--store", "${NOT_SET_ANYWHERE}/m.jsonl"], "NOT_SET_ANYWHERE, which is not set"),
        (["--store", ":memory:", "--tools", "graph,reference"], "Choose one"),
    ],
)
def test_a_bad_setting_stops_the_server_with_one_line(arguments, message):
    done = subprocess.run(
        [program("leangraph-mcp"), *arguments], capture_output=True, text=True, input=""
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


async def test_read_only_serves_no_writing_tool_and_engram_has_its_resources(store):
    async with connect(store, "--tools", "graph,notes,engram,history", "--read-only") as client:
        assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
        with pytest.raises(MCPError, match="read-only"):
            await client.call_tool("memory_add", {"text": "x"})
        assert len((await client.list_resource_templates()).resource_templates) == 2
        assert (
            json.loads((await client.read_resource("engram://stats")).contents[0].text)["facts"]
            == 1
        )


async def test_every_odd_file_reads_right_through_the_server_before_and_after_a_write(tmp_path):
    store = tmp_path / "memory.jsonl"
    async with connect(store) as client:

        async def seen():
            graph = json.loads((await client.read_resource(GRAPH)).contents[0].text)
            return {e["name"]: e["observations"] for e in graph["entities"]}, len(
                graph["relations"]
            )

        for name, expected in json.loads(
            (DATA / "odd-files" / "expected.json").read_bytes()
        ).items():
            shutil.rmtree(f"{store}.leangraph", ignore_errors=True)
            store.unlink(missing_ok=True)
            await seen()
            shutil.copyfile(DATA / "odd-files" / name, store)
            assert await seen() == (expected["facts"], expected["relations"]), name
            assert ("Warning" in await call(client, "read_graph")) == expected["warns"], name
            await call(client, "create_entities", **new_entity("new"))
            assert await seen() == ({**expected["facts"], "new": []}, expected["relations"]), name


def test_the_library_loads_neither_mcp_nor_its_outer_ring():
    code = "import sys, leangraph; leangraph.open(':memory:').remember('x'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    outer = (
        "mcp",
        "numpy",
        "cattrs",
        "leangraph._cli",
        "leangraph._ui",
        "leangraph.integrations",
        "leangraph.testing",
    )
    assert "leangraph" in loaded
    assert not set(loaded) & set(outer)
