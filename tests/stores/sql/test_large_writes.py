"""A large write holds the index of its words back. Nothing may show that it does."""

import pytest

import leangraph
from leangraph import Fact
from leangraph._model import Edit
from leangraph.protocols import Where


def facts(count):
    for n in range(count):
        text = f"Port port-{n % 7} of word{n} on 2026-03-{n % 9 + 1:02} and 2026-03-01"
        yield Fact(id=f"f{n}", entity=f"e{n % 5}", text=text, archived=n % 4 == 0, position=n + 1)


def index_of(reader):
    terms = reader.terms(limit=1_000)
    holders = [list(reader.locate(Where(Fact, terms=[(term,)]), 500)) for term in terms[:30]]
    return dict(reader.frequencies(terms)), holders


@pytest.mark.parametrize("rows_held", [10, 100_000])
def test_an_import_is_indexed_as_in_memory(graph, monkeypatch, rows_held):
    monkeypatch.setattr("leangraph._graph.bulk._BATCH", 110)
    monkeypatch.setattr("leangraph._stores.sql.new_terms._MOST_ROWS", rows_held)
    with leangraph.open(":memory:") as memory:
        for each in (graph, memory):
            each.load(facts(250))
        with graph._view.store.read() as stored, memory._view.store.read() as expected:
            assert index_of(stored) == index_of(expected)


def test_a_writer_finds_and_removes_the_words_that_it_has_just_added(graph):
    first, second, third, fourth = list(facts(8))[4:]
    with graph._view.store.write() as writer:
        writer.apply([Edit(None, first)])
        assert writer.frequencies(["port"]) == {"port": 1}
        writer.apply([Edit(None, second)])
        assert list(writer.scan(Where(Fact, terms=[("port",)]))) == [second]
        writer.apply([Edit(None, third)])
        assert writer.terms(prefix="word6", limit=5) == ["word6"]
        writer.apply([Edit(None, fourth)])
        writer.apply([Edit(fourth, None)])
        assert writer.frequencies(["word7", "port"]) == {"port": 3}


def test_records_may_arrive_in_any_order_of_blocks(graph, monkeypatch):
    monkeypatch.setattr("leangraph._stores.sql.writer._BATCH", 3)
    positions = [1, 5_000, 2, 9_000, 5_001, 3, 9_001, 4]
    scattered = [Fact(id=f"f{at}", entity="e", text="port", position=at) for at in positions]
    with graph._view.store.write() as writer:
        writer.apply([Edit(None, fact) for fact in scattered])
        found = writer.locate(Where(Fact, terms=[("port",)]), 100)
        assert list(found) == sorted(positions, reverse=True)
        assert writer.frequencies(["port"]) == {"port": len(positions)}


def test_an_import_never_gives_one_id_twice(graph, monkeypatch):
    drawn = iter(f"{n // 2:014x}" for n in range(100))
    monkeypatch.setattr("leangraph._graph.bulk.new_id", lambda: next(drawn))
    graph.load(Fact(id="", entity="e", text=f"fact {n}") for n in range(10))
    assert len({fact.id for fact in graph.facts(limit=20)}) == 10
