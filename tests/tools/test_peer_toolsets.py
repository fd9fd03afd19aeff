import json
import re

import pytest

from leangraph.tools import Toolbox

TOOLBOX = Toolbox("graph,notes,engram", scope="project:shop", open_ui=lambda graph: "a link")


@pytest.fixture
def call(graph):
    def call(tool, **arguments):
        reply = TOOLBOX.call(graph, tool, arguments)
        assert not reply.is_error, reply.text
        return reply.text

    return call


def id_in(text):
    return re.search(r"\b[0-9a-f]{14}\b", text)[0]


def test_the_toolsets_have_their_peers_tools():
    assert len(Toolbox("notes", open_ui=str).tools) == 10
    assert len(Toolbox("engram").tools) == 8


def test_a_fact_written_by_any_toolset_is_found_by_all(call):
    call(
        "create_entities",
        entities=[{"name": "a", "entityType": "t", "observations": ["walrus one"]}],
    )
    call("remember", content="walrus two")
    call("memory_add", text="walrus three")
    for tool in ("search_nodes", "recall", "memory_search", "memory_context"):
        answer = call(tool, query="walrus")
        assert all(f"walrus {n}" in answer for n in ("one", "two", "three")), tool


def test_notes_are_stored_linked_merged_and_forgotten(graph, call):
    jwt = id_in(
        call(
            "remember",
            content="Use JWT for auth",
            category="decision",
            tags="auth, web",
            source_file="a.ts",
        )
    )
    audit = id_in(call("remember", content="Security audit findings"))
    twin = call("remember", content="Use JWTs for auth")
    assert f"still true: {jwt}" in twin
    call("relate", source_id=jwt, target_id=audit, relation_type="caused_by")
    related = call("find_related", id=jwt)
    assert "-caused_by->" in related
    assert "Use JWTs for auth" in related
    assert jwt in call("consolidate")
    call("merge", ids=[jwt, id_in(twin)])
    call("update_memory", id=jwt, importance=5, pinned=True)
    fact = graph.get(jwt)
    assert (fact.tags, fact.scope, fact.source.file, fact.pinned) == (
        ("auth", "web"),
        "project:shop",
        "a.ts",
        True,
    )
    assert jwt in call("recall", query="auth", category="decision")
    assert "decision 1" in call("list_categories")
    call("forget", id=jwt)
    assert graph.stats().facts == 1
    assert "a link" in call("visualize")


def test_engram_tools_keep_to_the_project_unless_asked(graph, call):
    old = id_in(call("memory_add", text="deploys use ftp", importance=9, source="chat"))
    call("memory_add", text="deploys use helm", scope="project:other")
    new = id_in(call("memory_add", text="deploys use rsync", replaces=old))
    assert "helm" not in call("memory_search", query="deploys") + call("memory_list")
    assert "helm" in call("memory_search", query="deploys", all_scopes=True)
    assert "ftp" in call("memory_list", include_superseded=True)
    assert (
        call("memory_context", query="deploys") == "<memory>\n- [fact] deploys use rsync\n</memory>"
    )
    memory = json.loads(call("memory_get", id=old))
    assert (memory["supersededBy"], memory["importance"], memory["source"]) == (new, 5, "chat")
    call("memory_update", id=new, kind="decision")
    assert json.loads(TOOLBOX.read(graph, f"engram://memory/{new}"))["kind"] == "decision"
    assert len(json.loads(TOOLBOX.read(graph, "engram://scope/project%3Aother"))) == 1
    call("memory_delete", id=old)
    assert json.loads(TOOLBOX.read(graph, "engram://stats"))["superseded"] == 0
    assert graph.location in call("memory_stats")


def test_a_long_memory_is_cut_and_stays_json(call):
    long = id_in(call("memory_add", text='"quoted" 部署\n' * 300))
    assert "cut" in json.loads(call("memory_get", id=long, max_tokens=200))
