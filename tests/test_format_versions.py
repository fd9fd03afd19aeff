"""Versions 2 and 3 of each stored format, and version 1 of a team's folder, open whole."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import leangraph
from tests.support import DATA

SCOPE = "project:shop"


def fill(graph):
    """What the fixtures hold. The graph's root has app.py, whose one line is `PORT = 8080`."""
    shop = graph.using(scope=SCOPE, session="first")
    shop.remember(
        "The PORT is 8080", entity="backend", cites=["app.py:1"], tags=["net"], pinned=True
    )
    shop.remember("runs in Paris", entity="backend", key="region")
    shop.remember("runs in Rome", entity="backend", key="region", expires_at="2999-01-01")
    shop.remember("is frozen", entity="backend", expires_at="2020-01-01")
    shop.create_entity("redis", "cache")
    shop.relate("backend", "uses", "redis")
    graph.undo(shop.remember("a mistake", entity="backend").revision)


def add_version_3(graph):
    """What the fixtures of version 3 hold after that, in scopes of their own."""
    for scope in ("project:a", "project:b"):
        view = graph.using(scope=scope)
        view.remember("no force", entity="git", kind="rule", when="pushing", before=["git push -f"])
    old = view.remember("uses svn", entity="git").fact
    view.forget(view.remember("uses hg", replaces=old.id).fact.id)


@pytest.fixture(params=[2, 3])
def version(request):
    return request.param


@pytest.fixture
def root(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "app.py").write_text("PORT = 9090\n")
    return tmp_path / "shop"


@pytest.fixture(params=["jsonl", "sqlite", "postgres", "export", "team"])
def graph(request, version, tmp_path, root, new_location):
    # A team's folder has kept its layout, so its one fixture serves both.
    fixtures = DATA / f"format-{2 if request.param == 'team' else version}"
    kind, location = request.param, ":memory:"
    if kind == "jsonl":
        location = shutil.copytree(fixtures / kind, tmp_path / kind) / "memory.jsonl"
    elif kind == "team":
        location = shutil.copytree(fixtures / kind, root / ".leangraph")
    elif kind != "export":
        location, script = new_location(kind), (fixtures / f"{kind}.sql").read_text("utf-8")
        if kind == "postgres":
            request.getfixturevalue("postgres").sql(script, url=location)
        else:
            with closing(sqlite3.connect(location)) as connection:
                connection.executescript(script)
    with leangraph.open(location, root=root) as graph:
        if kind == "export":
            leangraph.import_from(graph, fixtures / "export.jsonl")
        yield graph


def test_every_field_is_there_and_works(graph):
    graph = graph.using(scope=graph.facts(entity="backend")[0].scope)
    rome, port = graph.facts()
    assert (rome.text, rome.fact_key, rome.expires_at.year) == ("runs in Rome", "region", 2999)
    assert (port.tags, port.pinned) == (("net",), True)
    assert [(stale.was, stale.now) for stale in graph.check().stale] == [
        ("PORT = 8080", "PORT = 9090")
    ]
    assert [step.node.name for step in graph.related("backend")] == ["redis"]
    assert not graph.using(scope="project:blog").entity("redis")
    assert [hit.fact for hit in graph.recall("running")] == [rome]
    graph.remember("runs in Oslo", entity="backend", key="region", scope=rome.scope)
    assert graph.stats().superseded == 2


@pytest.mark.parametrize("graph", ["jsonl", "sqlite", "postgres"], indirect=True)
def test_the_history_is_there(graph):
    assert graph.history(before=9).changes[0].effects.undone == (7,)
    graph.undo(8)
    assert graph.find_fact("backend", "a mistake")


@pytest.mark.parametrize("version", [3], indirect=True)
@pytest.mark.parametrize("graph", ["jsonl", "sqlite", "postgres", "export"], indirect=True)
def test_what_version_3_added_is_there(graph):
    rules = graph.facts(entity="git")
    assert {(f.text, f.when, f.before) for f in rules} == {
        ("no force", "pushing", ("git push -f",))
    }
    assert {rule.scope for rule in rules} == {"project:a", "project:b"}
    assert graph.facts(entity="git", include_superseded=True)[0].retired
