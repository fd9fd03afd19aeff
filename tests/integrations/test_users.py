"""Listing, exporting and erasing users, and what they share."""

import io
from contextlib import ExitStack

import pytest

import leangraph
from leangraph import HybridSearcher, InputError, NotFoundError
from leangraph._stores.memory import MemoryStore
from leangraph.integrations import FunctionTools, Namespaces
from leangraph.tools import Toolbox

ANA = "Ana.Quixote@example.com"


class Embedder:
    name = "lengths"

    def embed(self, texts):
        return [[1.0, len(text)] for text in texts]


def fill(users):
    for name, text in ((ANA, "has vertigo"), ("bob", "likes espresso")):
        with users.open(name) as graph:
            graph.forget(graph.remember(f"once {text}").fact.id)
            graph.add_messages([{"role": "user", "content": f"someone {text}"}])
            graph.mark_used(graph.recall(text).hits[0].fact.id)
            graph.compact()
            graph.prune_history(days=0)


def test_users_are_listed_by_their_own_names_once_they_have_written(location):
    names = sorted([ANA, "bob", "default", "李\n\ud800", "x" * 2_000, "names"])
    with Namespaces(location, max_open=1) as users:
        assert users.names() == []
        for name in names:
            with users.open(name) as graph:
                graph.remember("hello")
        with users.open("Stranger") as graph:
            graph.recall("hello")
        assert users.names() == names


@pytest.mark.parametrize("kind", ["jsonl", "sqlite", "postgres"])
def test_no_user_reaches_the_applications_own_memory(new_location, kind):
    location, exported = new_location(kind), io.BytesIO()
    with leangraph.open(location) as own, Namespaces(location) as users:
        own.remember("the console is at /ops")
        assert users.names() == []
        with users.open("default") as graph:
            graph.remember("likes oolong")
            assert [fact.text for fact in graph.facts()] == ["likes oolong"]
        assert users.names() == ["default"]
        users.export("default", exported)
        assert (b"oolong" in exported.getvalue(), b"/ops" in exported.getvalue()) == (True, False)
        users.erase("default")
        assert users.names() == []
        assert [fact.text for fact in own.facts()] == ["the console is at /ops"]


def test_a_user_from_before_is_listed_by_key_until_used(tmp_path):
    for name in (ANA, "Bo"):
        with leangraph.open(tmp_path / "m.db", namespace=name) as graph:
            graph.remember("has vertigo")
    with Namespaces(tmp_path / "m.db") as users:
        ana, bo = users.names()
        # Someone who takes the key as their id gets a memory of their own.
        with users.open(f"{ana}"[:]) as other, users.open(ana) as graph, users.open("Bo"):
            assert (len(other.facts()), len(graph.facts())) == (0, 1)
        assert (users.names(), bo[:3]) == (["Bo", ana], "bo-")
        users.erase(ana)
        assert users.names() == ["Bo"]


def test_erasing_a_user_leaves_neither_text_nor_name(location, tmp_path, request):
    with ExitStack() as stack:
        users, other_worker = (
            stack.enter_context(Namespaces(location, searcher=HybridSearcher(Embedder())))
            for _ in range(2)
        )
        fill(users)
        with other_worker.open(ANA) as graph:
            graph.stats()
        assert bool(users.erase(ANA).remains) == ("://" in location)
        assert users.names() == ["bob"]
        for worker in (users, other_worker):
            with worker.open(ANA) as graph:
                assert not any([graph.recall("vertigo"), graph.history(), graph.revision])
        with users.open("bob") as graph:
            assert graph.recall("espresso")
        left = [
            str(p).encode() + (p.read_bytes() if p.is_file() else b"") for p in tmp_path.rglob("*")
        ]
        if "://" in location:
            left = [str(every_row(location)).encode()]
        assert any(b"espresso" in data for data in left) or location == ":memory:"
        assert not any(word in data.lower() for data in left for word in (b"vertigo", b"quixote"))
        with other_worker.open(ANA) as graph:
            graph.remember("is back")
            assert graph.stats().facts == 1
        nobody, somebody, again = (users.erase(name) for name in ("Bob", "bob", "bob"))
        assert (nobody.found, somebody.found, again.found) == (False, True, False)
        assert "Erased" not in str(nobody)


def every_row(url):
    import psycopg

    with psycopg.connect(url) as db:
        tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        return [db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables.fetchall()]


def test_a_function_can_open_each_users_store():
    stores = {name: MemoryStore() for name in (ANA, "bob")}
    with Namespaces(stores.__getitem__) as users:
        fill(users)
        with users.open(ANA) as graph:
            graph.forget(graph.remember("deleted vertigo").fact.id)
        users.erase(ANA)
        with pytest.raises(InputError, match="cannot be listed"):
            users.names()
    erased, kept = map(leangraph.open, stores.values())
    assert not any([*erased.records(), erased.history()])
    assert kept.recall("espresso")


def test_a_shared_layer_is_read_by_all_and_is_no_users_data(tmp_path):
    with leangraph.open(tmp_path / "shop.jsonl") as shop:
        rule = shop.remember("returns are free for 30 days").fact
    with Namespaces(tmp_path / "m.db", max_open=1, also=[tmp_path / "shop.jsonl"]) as users:
        fill(users)
        exported = io.BytesIO()
        users.export(ANA, exported)
        text = exported.getvalue().decode()
        assert ("vertigo" in text, "espresso" in text, "returns" in text) == (True, False, False)
        users.erase(ANA)
        with users.open("bob") as graph:
            with pytest.raises(NotFoundError):
                graph.forget(rule.id)
            assert graph.recall("are returns free?")[0].fact.text == rule.text


@pytest.mark.parametrize("toolsets", ["graph,engram", Toolbox("graph,engram", read_only=True)])
def test_a_model_never_sees_where_the_memory_is(tmp_path, toolsets):
    tools = FunctionTools(Namespaces(tmp_path / "m.jsonl"), toolsets)
    for call in (("recall", {"query": "tea"}), ("memory_stats",), ("read_graph", "{}")):
        assert tmp_path.name not in tools.call(*call, namespace="ana")
