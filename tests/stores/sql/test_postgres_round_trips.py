"""Reads that share round trips give the results that any store gives."""

import random

import psycopg
import pytest

import leangraph
from leangraph import Entity, Fact, StoreError
from leangraph._stores.postgres import reader as postgres_reader
from leangraph._stores.sql import index
from leangraph.protocols import Where

WORDS = ["deploy", "deploying", "cache", "redis", "billing", "invoice", "friday", 'a"b\\c', "{x,y}"]


@pytest.fixture
def location(postgres):
    return postgres.new_location()


@pytest.fixture
def round_trips(monkeypatch):
    """Counts the times that a call waits for the server."""
    made = []

    def counted(method):
        return lambda *args, **options: made.append(1) or method(*args, **options)

    for name in ("pipeline", "execute", "commit", "rollback"):
        monkeypatch.setattr(psycopg.Connection, name, counted(getattr(psycopg.Connection, name)))

    def count(call):
        made.clear()
        call()
        return len(made)

    return count


def facts(count):
    rng = random.Random(1)
    for n in range(count):
        text = f"the {' '.join(rng.sample(WORDS, 3))} is number{n}"
        yield Fact(id=f"f{n}", entity=f"service {n % 40}", text=text, scope=f"p{n % 3}")


@pytest.mark.parametrize("scope", [None, "p1"])
@pytest.mark.parametrize(
    "question",
    [
        "what is the cache of billing",
        "what is the cache of billing, redis, deploy and invoice on friday for the service",
        "what is the cache of the warehouse in the mountains",
        "cache billing deploy",
    ],
)
def test_a_recall_takes_at_most_twelve_round_trips(graph, round_trips, scope, question):
    graph.load(facts(600))
    view = graph.using(scope=scope)
    assert view.recall("the cache").hits
    assert 2 < round_trips(lambda: view.recall(question)) <= 12


def test_results_are_those_of_the_memory_store_across_blocks_and_pages(graph, monkeypatch):
    for module in (index, postgres_reader):
        monkeypatch.setattr(module, "BLOCK", 16)
    monkeypatch.setattr(postgres_reader, "PAGE", 250)
    monkeypatch.setattr(postgres_reader, "_selection", postgres_reader._selection.__wrapped__)
    wheres = [
        Where(Fact),
        Where(Fact, terms=[("deploy", "deploying"), ("redis",)], scopes=("p1", "p2")),
        Where(Fact, terms=[("cache",)], entities=("service 7",)),
        Where(Fact, terms=[("number3",)]),
        Where(Fact, terms=[("cache",)] * 40),
        Where(Entity, terms=[("service",)]),
    ]

    def answers(graph):
        graph.load(facts(600))
        with graph._view.store.read() as reader:
            found = [
                [record.position for record in reader.scan(where, limit=limit, reverse=reverse)]
                for where in wheres
                for limit in (None, 0, 7, 250, 300)
                for reverse in (False, True)
            ]
        for view in (graph, graph.using(scope="p1")):
            for query in (
                "deploy",
                "the cache of redis",
                "invoise on friday",
                "service 7",
                "umber",
            ):
                found += [str(view.recall(query)), str(view.search_entities(query))]
        return found

    with leangraph.open(":memory:") as memory:
        assert answers(graph) == answers(memory)


def test_a_search_sees_another_host_s_last_write(graph, location):
    graph.remember("the cache is Redis", entity="shop")
    assert len(graph.recall("cache").hits) == 1
    with leangraph.open(f"{location}&application_name=b") as other:
        other.remember("the caches are emptied daily", entity="billing")
    assert len(graph.recall("cache").hits) == 2


def test_a_statement_that_fails_beside_the_commit_writes_nothing(graph, postgres, location):
    graph.remember("one")
    refuse = "ALTER TABLE leangraph_changes ADD CONSTRAINT first_only CHECK (revision = 1)"
    postgres.sql(refuse, url=location)
    with pytest.raises(StoreError, match="first_only") as caught:
        graph.remember("two")
    assert (caught.value.written, graph.stats().facts) == (False, 1)
    postgres.sql("ALTER TABLE leangraph_changes DROP CONSTRAINT first_only", url=location)
    assert graph.remember("two").revision == 2
