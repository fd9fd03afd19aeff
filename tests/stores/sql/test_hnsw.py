"""Search by meaning in a namespace that is large enough for an approximate index."""

import random
import time
import zlib

import pytest

import leangraph
from leangraph import Fact, HybridSearcher
from leangraph._stores.postgres import hnsw

INDEXES = """SELECT indexrelid::regclass::text, indisvalid FROM pg_index JOIN pg_class c
    ON c.oid = indexrelid AND relname LIKE 'leangraph_hnsw%'
    AND relnamespace = current_schema()::regnamespace"""


class Scattered:
    name = "scattered"

    def embed(self, texts):
        generators = (random.Random(zlib.crc32(text.encode())) for text in texts)
        return [[rng.gauss(0, 1) for _ in range(8)] for rng in generators]


@pytest.fixture
def location(postgres):
    postgres.require_pgvector()
    return postgres.new_database()


@pytest.fixture
def graph(location):
    with leangraph.open(location, searcher=HybridSearcher(Scattered())) as graph:
        graph.load(
            Fact(id=f"f{n}", entity=f"e{n % 100}", text=f"text{n}", scope=f"p{n % 2}")
            for n in range(600)
        )
        yield graph


def nearest(graph):
    views = (graph, graph.using(scope="p1"))
    return [[h.fact.id for h in v.similar(f"f{n}", threshold=0)] for v in views for n in (1, 3, 5)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def indexed(postgres, location, graph, monkeypatch):
    """Makes the namespace count as large, and waits for its index."""

    def build():
        monkeypatch.setattr(hnsw, "LEAST_FACTS", 500)
        with leangraph.open(location, searcher=HybridSearcher(Scattered())) as other:
            wait_until(lambda: nearest(other) and any(v for _, v in indexes()))

    def indexes():
        return postgres.sql(INDEXES, url=location)

    return build, indexes


def test_a_large_namespace_is_searched_by_its_index(postgres, location, graph, indexed):
    build, indexes = indexed
    exact = nearest(graph)
    assert indexes() == []
    build()
    assert nearest(graph) == exact
    graph.close()  # A connection reports its statistics when it ends.
    scans = "SELECT 1 FROM pg_stat_user_indexes WHERE indexrelname ~ 'hnsw' AND idx_scan >= 6"
    wait_until(lambda: postgres.sql(scans, url=location))


def test_the_index_follows_writes_and_keeps_namespaces_apart(location, graph, indexed):
    build, _ = indexed
    build()
    with leangraph.open(location, namespace="b", searcher=HybridSearcher(Scattered())) as other:
        other.similar(other.remember("text1").fact.id)
    forgotten = nearest(graph)[0][0]
    graph.forget(forgotten)
    twin = graph.remember("text1", entity="new").fact
    assert nearest(graph)[0][0] == twin.id
    assert forgotten not in nearest(graph)[0]


def test_an_index_whose_build_was_cut_short_is_built_again(postgres, location, indexed):
    build, indexes = indexed
    build()
    [(name, _)] = indexes()
    spoil = f"UPDATE pg_index SET indisvalid = false WHERE indexrelid = '{name}'::regclass"
    postgres.sql(spoil, url=location)
    build()
    assert indexes() == [(name, True)]
