"""PostgreSQL behind PgBouncer in transaction mode."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import leangraph
from leangraph import HybridSearcher
from tests.support.bag_of_words import BagOfWords
from tests.support.pgbouncer import pgbouncer


@pytest.fixture(scope="module")
def pooled(postgres):
    with pgbouncer(postgres) as through:
        yield through


@pytest.fixture
def location(postgres, pooled):
    return pooled(postgres.new_database())


def test_more_clients_than_server_connections_write_and_search(location):
    def work(client):
        with leangraph.open(f"{location}?application_name=client{client}") as graph:
            for number in range(8):
                fact = graph.remember(f"word{client}x{number}", entity=f"e{client}").fact
                assert graph.recall(fact.text).hits[0].fact == fact
                graph.mark_used(fact.id)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
    with leangraph.open(location) as graph:
        assert graph.stats().facts == graph.revision == 48


def test_a_failed_transaction_undo_and_purge_work(graph):
    kept = graph.remember("deploys on Fridays", entity="shop").fact
    with pytest.raises(ZeroDivisionError), graph.transaction() as tx:  # noqa: PT012
        tx.remember("never stored", entity="shop")
        raise ZeroDivisionError
    graph.undo(graph.remember("undone", entity="shop").revision)
    graph.purge(graph.remember("secret", entity="shop").fact.id)
    assert [hit.fact for hit in graph.recall("shop").hits] == [kept]


def test_search_by_meaning_works(postgres, location):
    postgres.require_pgvector()
    with leangraph.open(location, searcher=HybridSearcher(BagOfWords())) as graph:
        car = graph.remember("car", entity="garage").fact
        assert graph.recall("automobile").hits[0].fact == car
    assert postgres.sql("SELECT text FROM leangraph_vectors", url=location) == [("car",)]


def test_the_pooler_s_other_clients_inherit_nothing(postgres, graph, location):
    for number in range(8):
        graph.mark_used(graph.remember(f"fact {number}").fact.id)
    leftovers = """SELECT name FROM pg_prepared_statements UNION ALL
        SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"""
    assert [postgres.sql(leftovers, url=location) for _ in range(4)] == [[]] * 4
