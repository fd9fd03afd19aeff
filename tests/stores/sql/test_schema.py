import os

import pytest

import leangraph
from leangraph._stores.sql import new_terms, schema, store, writer
from leangraph.protocols import TOKENISER_VERSION
from tests.support import DATA

LATEST = len(schema.MIGRATIONS)
RELEASED = [1]
NEXT = (
    "a later one",
    "CREATE TABLE leangraph_later (a {int}); INSERT INTO leangraph_later VALUES (7)",
)


def dump(location, version):
    kind = "postgres" if "://" in location else "sqlite"
    return (DATA / "schemas" / f"{kind}-{version}.sql").read_text(encoding="utf-8")


def fill(location):
    """What the stored dumps hold."""
    with leangraph.open(location) as graph:
        old = graph.remember("listens on port 8080", entity="shop").fact
        new = graph.remember(
            "listens on port 9090", entity="shop", tags=["net"], metadata={"a": 1}, replaces=old.id
        )
        graph.remember("東京のカフェ", entity="café " + "x" * 120)
        graph.relate("shop", "calls", "shop")
        graph.mark_used(new.fact.id)
    with leangraph.open(location, namespace="Ana") as graph:
        graph.remember("prefers tea")


@pytest.mark.parametrize("version", RELEASED)
def test_a_database_of_each_released_version_still_works(location, sql, version):
    sql(dump(location, version))
    with leangraph.open(location) as graph:
        [hit] = graph.recall("listening", tag="net").hits
        assert (hit.fact.text, hit.fact.metadata) == ("listens on port 9090", {"a": 1})
        assert "use" in hit.signals
        assert not graph.remember("東京のカフェ", entity="café " + "x" * 120).created
        assert graph.search_entities("sten").hits[0].entity.name == "shop"
        assert [change.revision for change in graph.history(entity="shop").changes] == [4, 2, 1]
        assert graph.undo(2).revision == 5
        assert [hit.fact.text for hit in graph.recall("port").hits] == ["listens on port 8080"]
    for namespace, expected in (("Ana", 2), ("new", 1)):
        with leangraph.open(location, namespace=namespace) as graph:
            assert graph.remember("prefers mornings").revision == expected


def test_version_1_is_migrated_whole_and_its_release_then_refuses_it(location, sql, monkeypatch):
    sql(dump(location, 1))
    with leangraph.open(location) as graph:
        records, changes = list(graph.records()), graph.history().changes
        assert (len(records), len(changes)) == (7, 4)
        graph.remember("new", entity="shop")
        assert sql(schema.VERSION_QUERY) == [(LATEST,)]
        assert set(graph.records()) > set(records)
        assert graph.history().changes[1:] == changes
        monkeypatch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        with pytest.raises(leangraph.StoreError, match=r"only up to 1\. Upgrade leangraph"):
            graph.stats()


def dump_with_changed_terms(location):
    """The released dump, with a fact whose terms today's tokeniser makes differently."""
    return dump(location, 1).replace("listens on port 9090", "listens on port 9090 in C++, ışık")


def test_what_the_released_tokeniser_indexed_is_indexed_anew(location, sql):
    sql(dump_with_changed_terms(location))
    with leangraph.open(location) as graph:
        assert [len(graph.context(query).hits) for query in ("C++", "ISIK")] == [1, 1]
    versions = sql("SELECT tokeniser FROM leangraph_namespaces ORDER BY id")
    assert versions == [(TOKENISER_VERSION,), (1,)]


def test_a_read_only_database_of_version_1_can_be_read(location, sql, monkeypatch):
    sql(dump_with_changed_terms(location))
    if "://" in location:
        location += "%20-cdefault_transaction_read_only%3Don"
    else:  # Root may write anywhere, whatever the file's mode.
        monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)
    with leangraph.open(location) as graph:
        assert graph.recall("port").hits[0].fact.text.startswith("listens on port 9090")
        assert [len(graph.context(query).hits) for query in ("C++", "ISIK")] == [1, 1]
        assert (len(list(graph.records())), len(graph.history().changes)) == (7, 4)
        with pytest.raises(leangraph.StoreError, match=r"read-?only.*Nothing was written"):
            graph.remember("new")


def test_an_older_schema_is_migrated_once_and_in_order(graph, sql, monkeypatch):
    graph.remember("written before", entity="shop")
    last = ("the last", "UPDATE leangraph_later SET a = a * 2")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, NEXT, last])
    assert graph.recall("written").hits
    graph.remember("written after", entity="shop")
    assert sql("SELECT a FROM leangraph_later") == [(14,)]
    names = sql("SELECT number, name FROM leangraph_migrations ORDER BY number")
    assert names[-2:] == [(LATEST + 1, "a later one"), (LATEST + 2, "the last")]


def test_a_migration_that_fails_leaves_nothing_behind(graph, sql, monkeypatch):
    graph.remember("written before", entity="shop")
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, NEXT, ("bad", "SELECT nothing")])
        with pytest.raises(leangraph.StoreError):
            graph.remember("never", entity="shop")
    assert sql(schema.VERSION_QUERY) == [(LATEST,)]
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, NEXT])
    assert graph.remember("written after", entity="shop").revision == 2


@pytest.mark.parametrize(
    "newer",
    [
        f"INSERT INTO leangraph_migrations VALUES ({LATEST + 1}, 'later')",
        "UPDATE leangraph_namespaces SET tokeniser = tokeniser + 1",
    ],
    ids=["schema", "tokeniser"],
)
def test_what_a_newer_leangraph_wrote_is_refused_even_by_an_open_graph(graph, sql, newer):
    fact = graph.remember("written before", entity="shop").fact
    sql(newer)
    for call in (graph.stats, lambda: graph.remember("more")):
        with pytest.raises(leangraph.StoreError, match="Upgrade leangraph"):
            call()
    graph._view.store.touch([fact.id])
    assert sql("SELECT revision FROM leangraph_namespaces") == [(1,)]
    assert sql("SELECT * FROM leangraph_uses") == []


def test_a_new_tokeniser_indexes_the_records_anew(location, sql, monkeypatch):
    fill(location)
    with leangraph.open(location) as graph:
        before = graph.stats()
        old_terms = new_terms.piece_terms
        monkeypatch.setattr(new_terms, "piece_terms", lambda piece: {*old_terms(piece)} - {"port"})
        for module in (store, writer):
            monkeypatch.setattr(module, "TOKENISER_VERSION", 99)
        assert graph.stats() == before
        assert graph.recall("listens").hits
        assert not graph.recall("port").hits
    assert sql("SELECT tokeniser FROM leangraph_namespaces ORDER BY id")[0] == (99,)
