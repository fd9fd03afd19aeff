"""An import or an export widens no scope."""

import io
import sqlite3
from contextlib import closing

import pytest

import leangraph
from leangraph import Entity, Fact, InputError, Relation
from leangraph._stores.team import paths
from tests.support.git import new_repository

A, B = "project:a", "project:b"
NOTE = "---\ntitle: Tea\n---\n- steep\n- needs [[Water]]\n"
UNSCOPED = {
    "reference": '{"name":"a","entityType":"t","observations":["x"],"relations":[{"to":"b","type":"r"}]}',  # noqa: E501
    "mem0": '[{"id":"1","memory":"x","user_id":"ada"},{"source":"a","relationship":"r","target":"b"}]',  # noqa: E501
    "engram": '{"id":"1","text":"x"}',
    "note": NOTE,
    "export": "# Memory\n## a [t]\n- x\n- → *r* b",
}


def scopes(graph):
    found = list(graph.records())
    edges = (r for r in found if isinstance(r, Relation | Entity) and r.type != "notes")
    return {r.scope for r in found if isinstance(r, Fact)} | {
        scope for record in edges for scope in record.scopes or ["global"]
    }


def current(graph):
    return sorted((fact.scope, fact.text) for fact in graph.facts())


@pytest.mark.parametrize("text", UNSCOPED.values(), ids=UNSCOPED)
def test_what_states_no_scope_gets_the_views_or_the_given_one(graph, text):
    leangraph.import_from(graph.using(scope=A), io.BytesIO(text.encode()))
    assert scopes(graph) == {A}
    own = current(graph)
    leangraph.import_from(graph, io.BytesIO(text.encode()), scope=B)
    assert current(graph) == own + [(B, text) for _, text in own]
    assert scopes(graph) == {A, B}
    assert leangraph.import_from(graph, io.BytesIO(text.encode()), scope=B).revision is None


def test_claude_memory_goes_into_the_scope(graph, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "claude.db")) as database:
        database.executescript("CREATE TABLE memories AS SELECT 1 AS id, 'x' AS content")
    leangraph.import_from(graph, path, scope=A)
    assert [(fact.entity, fact.scope) for fact in graph.facts()] == [(f"notes:{A}", A)]


def test_a_stated_scope_is_kept(graph, take):
    take({"text": "x", "scope": B}, {"name": f"notes:{B}", "observations": ["y"]}, scope=A)
    assert current(graph) == [(B, "x"), (B, "y")]


def test_mem0s_users_are_put_together_only_in_a_named_scope(graph, take):
    memories = [{"memory": "likes tea", "user_id": user} for user in ("ada", "bob")]
    with pytest.raises(InputError, match="several users"):
        take(*memories)
    assert graph.revision == 0
    assert take(*memories, scope=A).added["facts"] == 2


@pytest.mark.parametrize("format_", ["markdown", "reference", "lossless"])
def test_an_export_lists_a_text_once_or_keeps_its_scopes(graph, format_):
    for scope in (A, B, 'odd --> "é"'):
        for text in ("shared", "two\nlines"):
            graph.using(scope=scope).remember(text, entity="shop", kind="snippet")
    graph.using(scope=A).relate("shop", "calls", "shop")
    leangraph.export_to(graph, stream := io.BytesIO(), format=format_)
    assert stream.getvalue().count(b"shared") == (3 if format_ == "lossless" else 1)
    if format_ != "reference":
        with leangraph.open(":memory:") as other:
            leangraph.import_from(other, io.BytesIO(stream.getvalue()))
            assert (current(other), scopes(other)) == (current(graph), scopes(graph))


@pytest.mark.parametrize("other", [B, "global"])
def test_a_reimport_leaves_other_scopes_alone(graph, tmp_path, other):
    def save(text, scope):
        (path := tmp_path / "tea.md").write_text(text)
        leangraph.import_from(graph, path, scope=scope)

    save(NOTE, other)
    theirs, short = current(graph), NOTE.partition("- steep")[0] + "- pour"
    save(NOTE, A)
    save(short, A)
    assert current(graph) == sorted([*theirs, (A, "pour")])
    assert graph.using(scope=other).stats().relations == 1
    save(short, other)
    save(NOTE, "project:c")
    assert {fact.scope for fact in graph.facts(include_superseded=True) if fact.retired} == {
        A,
        other,
    }


def test_a_shared_import_takes_no_ignored_file_and_leaves_personal_facts_alone(tmp_path):
    root = new_repository(tmp_path / "shop")
    (root / ".gitignore").write_text("secret.*\n")
    (root / "secret.md").write_text("- hidden")
    (root / "secret.json").write_text('{"text": "hidden"}')
    (note := root / "open.md").write_text("- one\n- two")
    paths.create(root / ".leangraph")
    with leangraph.open(tmp_path / "memory.jsonl", team=root / ".leangraph") as graph:
        shared = graph.using(share=True)
        leangraph.import_from(graph, note, scope=shared.scope)
        with (root / "secret.md").open("rb") as stream:
            for file in (root / "secret.md", root / "secret.json", stream):
                with pytest.raises(InputError, match="git ignores secret"):
                    leangraph.import_from(shared, file)
        assert "git ignores secret.md" in leangraph.import_from(shared, root).problems[0]
        note.write_text("- one")
        assert leangraph.import_from(shared, note).revision == "repo:2"
        texts = [
            [record.text for record in view.records() if getattr(record, "state", "") == "current"]
            for view in (graph, shared)
        ]
    assert texts == [["one", "two"], ["one"]]
