from contextlib import AsyncExitStack

import anyio
import mcp_types as types
import pytest

import leangraph
from leangraph._stores.team import paths
from tests.support.files import entity, repository, write_records
from tests.support.mcp import call, connect, new_entity

SHOP = "project:example.com/acme/shop"
ASK = 'recall("where were we?")'


@pytest.fixture
def store(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    with leangraph.open(tmp_path / "memory.jsonl") as graph:
        graph.remember("Never deploy on Fridays", kind="rule", scope=SHOP)
        graph.remember("Never publish drafts", kind="rule", scope="project:blog")
    return tmp_path / "memory.jsonl"


@pytest.fixture
def shop(tmp_path):
    folder = repository(tmp_path / "my shop", "git@example.com:acme/shop.git")
    (folder / "app.py").write_text("TIMEOUT = 30\n")
    return folder


async def writes_to_the_shop(client, store):
    await call(client, "create_entities", **new_entity("api", "TIMEOUT is 30 in app.py:1"))
    (fact,) = leangraph.open(store).facts(entity="api")
    assert (fact.scope, fact.cites[0].text) == (SHOP, "TIMEOUT = 30")
    assert "drafts" not in await call(client, "recall", query="never")


async def test_auto_takes_the_clients_variable_and_the_note_holds_the_brief(store, shop):
    env = {"CLAUDE_PROJECT_DIR": str(shop)}
    async with connect(store, "--project", "auto", env=env, cwd=store.parent) as client:
        assert "Fridays" in client.instructions
        assert "drafts" not in client.instructions
        assert "path:line" in client.instructions
        await writes_to_the_shop(client, store)
    assert SHOP in (shop / ".git" / "leangraph-scopes").read_text()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_auto_takes_the_clients_roots(store, shop, mode):
    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=shop.as_uri())])

    options = {"cwd": store.parent, "mode": mode, "list_roots_callback": roots}
    async with connect(store, "--project", "auto", **options) as client:
        assert ASK in client.instructions
        assert "Fridays" in await call(client, "recall", query="where were we?")
        await writes_to_the_shop(client, store)


async def test_without_a_project_a_write_must_name_its_folder(store, shop):
    async with connect(store, "--project", "auto", cwd=store.parent) as client:
        assert "pass `project`" in client.instructions
        for tool in (await client.list_tools()).tools:
            assert "project" in tool.input_schema["properties"]
        fact = new_entity("api", "Listens on port 80")
        for given in ({}, {"project": str(store.parent)}, {"project": "my shop"}, {"project": 7}):
            refusal = await client.call_tool("create_entities", {**fact, **given})
            assert refusal.is_error
            assert "absolute path" in refusal.content[0].text
        await call(client, "create_entities", **fact, project=str(shop))
        assert "port 80" in await call(client, "recall", query="api port", project=str(shop))
        assert "port 80" not in await call(client, "recall", query="api port")
    assert [fact.scope for fact in leangraph.open(store).facts(entity="api")] == [SHOP]


async def test_no_project_ignores_the_working_folder(store, shop):
    async with connect(store, "--no-project", "--tools", "notes", cwd=shop) as client:
        await call(client, "remember", content="Dana's birthday is on 4 May")
    assert leangraph.open(store).recall("birthday").hits[0].fact.scope == "global"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_running_server_follows_init_and_says_that_its_tools_changed(store, shop, mode):
    changed = anyio.Event()

    async def hear(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    options = {"cwd": shop, "mode": mode, "message_handler": hear}
    async with connect(store, "--project", "auto", **options) as client, AsyncExitStack() as stack:
        assert '"share"' not in (await client.list_tools()).model_dump_json()
        if mode == "auto":
            events = await stack.enter_async_context(client.listen(tools_list_changed=True))
        paths.create(shop / paths.NAME)
        with anyio.fail_after(30):
            await (anext(aiter(events)) if mode == "auto" else changed.wait())
        assert '"share"' in (await client.list_tools()).model_dump_json()
        with leangraph.open(shop / paths.NAME) as team:
            team.remember("Uploads time out after 30 seconds")
        assert "30 seconds" in await call(client, "recall", query="uploads")


async def test_no_brief_leaves_the_brief_to_a_hook(store, shop):
    async with connect(store, "--project", str(shop), "--no-brief") as client:
        assert "Fridays" not in client.instructions
        assert ASK not in client.instructions
        await writes_to_the_shop(client, store)


async def test_a_large_stores_brief_is_left_for_the_agent_to_ask(store, shop):
    write_records(store, [entity(f"e{n}", "words " * 40) for n in range(2_000)])
    async with connect(store, "--project", "auto", cwd=shop) as client:
        assert ASK in client.instructions
