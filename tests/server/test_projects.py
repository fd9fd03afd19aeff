import mcp_types as types
import pytest

import leangraph
from tests.support.files import entity, repository, write_records
from tests.support.mcp import call, connect, new_entity

SHOP = "project:example.com/acme/shop"
ASK = 'recall("where were we?")'


@pytest.fixture
def store(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for variable in ("CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"):
        monkeypatch.delenv(variable, raising=False)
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


async def test_auto_takes_the_clients_roots(store, shop):
    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=shop.as_uri())])

    options = {"cwd": store.parent, "mode": "legacy", "list_roots_callback": roots}
    async with connect(store, "--project", "auto", **options) as client:
        assert ASK in client.instructions
        assert "Fridays" in await call(client, "recall", query="where were we?")
        await writes_to_the_shop(client, store)


async def test_no_brief_leaves_the_brief_to_a_hook(store, shop):
    async with connect(store, "--project", str(shop), "--no-brief") as client:
        assert "Fridays" not in client.instructions
        assert ASK not in client.instructions
        await writes_to_the_shop(client, store)


async def test_a_large_stores_brief_is_left_for_the_agent_to_ask(store, shop):
    write_records(store, [entity(f"e{n}", "words " * 40) for n in range(2_000)])
    async with connect(store, "--project", "auto", cwd=shop) as client:
        assert ASK in client.instructions
