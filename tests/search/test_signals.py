"""Each signal decides a case that the others would get wrong."""

import pytest

import leangraph
from leangraph import Source
from leangraph._search import signals
from tests.support.bag_of_words import BagOfWords

CASES = {}


def case(build):
    """`build` fills a graph, and returns a query, a fact and the fact that it must beat.

    Among equals the later fact wins, so a case writes its winner first.
    """
    CASES[build.__name__] = build
    return build


def save(graph, text, entity, **details):
    return graph.remember(text, entity=entity, **details).fact


def tie(graph, **details):
    winner = save(graph, "the cache is red", "one", **details)
    return "cache", winner, save(graph, "the cache is big", "two")


@case
def relevance(graph):
    winner = save(graph, "the cache is red", "one")
    return "red cache", winner, save(graph, "the cache is big", "two")


@case
def meaning(graph):
    winner = save(graph, "sells every car", "one")
    return "sells automobile", winner, save(graph, "sells every hat", "two")


@case
def neighbours(graph):
    chat = Source(session="1")
    save(graph, "Where did you go on holiday?", "ann", source=chat)
    winner = save(graph, "The long trip, with my sister", "bob", source=chat)
    for n in range(3):
        save(graph, f"filler {n}", "x")
    return "holiday trip", winner, save(graph, "A short trip to the office", "cy", source=chat)


@case
def session(graph):
    save(graph, "the invoice is late", "ann", source=Source(session="1"))
    for n in range(3):
        save(graph, f"filler {n}", "x")
    winner = save(graph, "the cache is red", "one", source=Source(session="1"))
    return (
        "invoice cache",
        winner,
        save(graph, "the cache is big", "two", source=Source(session="2")),
    )


@case
def date(graph):
    winner = save(graph, "the cache is red", "one", occurred_at="2021-03-02")
    loser = save(graph, "the cache is big", "two", occurred_at="2021-08-02")
    return "the cache in March 2021", winner, loser


@case
def identifier(graph):
    winner = save(graph, "filter_rows_by_key drops rows whose key is None", "one")
    loser = save(graph, "key rotation is defined by the filter policy where rows expire", "two")
    return "where is `filter_rows_by_key()` defined?", winner, loser


@case
def entity(graph):
    winner = save(graph, "the cache is red", "billing")
    return "billing cache", winner, save(graph, "billing has a cache", "two")


@case
def message(graph):
    winner = save(graph, "the cache is red", "one")
    return "cache", winner, save(graph, "the cache is big", "two", kind="message")


@case
def importance(graph):
    return tie(graph, importance=4)


@case
def pin(graph):
    return tie(graph, pinned=True)


@case
def use(graph):
    query, winner, loser = tie(graph)
    graph.mark_used(winner.id)
    return query, winner, loser


@case
def scope(graph):
    return tie(graph, scope="project:shop")


@case
def later(graph):
    loser = save(graph, "the cache port is 6379", "one")
    return "cache port", save(graph, "after a clash, the cache port is now 6380", "one"), loser


def wins(name):
    searcher = leangraph.HybridSearcher(BagOfWords()) if name == "meaning" else None
    graph = leangraph.open(":memory:", searcher=searcher)
    query, winner, loser = CASES[name](graph)
    hits = graph.recall(query, cutoff=0, scope="project:shop").hits
    order = [hit.fact.id for hit in hits] + [loser.id, winner.id]
    return order.index(winner.id) < order.index(loser.id)


@pytest.mark.parametrize("name", [signal.name for signal in signals.SIGNALS])
def test_a_signal_decides_its_case(name, monkeypatch):
    assert wins(name)
    monkeypatch.setattr(signals, "SIGNALS", [s for s in signals.SIGNALS if s.name != name])
    assert not wins(name)


def test_the_shares_add_up_to_the_score():
    graph = leangraph.open(":memory:")
    for name, build in CASES.items():
        hits = graph.recall(build(graph)[0], cutoff=0).hits
        assert hits, name
        assert all(sum(hit.signals.values()) == pytest.approx(hit.score) for hit in hits)


def test_a_speakers_own_words_lend_nothing_to_the_next_ones():
    graph = leangraph.open(":memory:")
    said = ["Hello", "Where is the invoice?", "The cache is red"]
    graph.add_messages([{"role": "user", "content": text} for text in said])
    assert [hit.fact.text for hit in graph.recall("invoice", cutoff=0).hits] == [said[1]]
