"""Citations through the Graph, from the write to the answer."""

import pytest

import leangraph
from tests.project.citing import write

PORT = "The database port is 5432."
SIBLING = "Ask before you open any port of a database to the office."


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", {"src/db.py": "import os\nPORT = 5432\n"})


@pytest.fixture(params=["memory.jsonl", "memory.db"])
def store(request, tmp_path, shop):
    path = tmp_path / "store" / request.param
    path.parent.mkdir()
    with leangraph.open(path, root=shop) as graph:
        graph.remember(PORT, entity="shop", cites=["src/db.py:2"])
        graph.remember(SIBLING, entity="shop")
    return path


def recalled(graph):
    return [(hit.fact.text, bool(hit.fact.doubt)) for hit in graph.recall("database port").hits]


def test_a_fact_is_marked_and_ranked_lower_only_while_its_code_differs(store, shop):
    with leangraph.open(store, root=shop) as graph:
        history = graph.history().changes
        assert recalled(graph) == [(PORT, False), (SIBLING, False)]

        write(shop, {"src/db.py": "PORT = 6432\n"})
        assert recalled(graph) == [(SIBLING, False), (PORT, True)]
        for answer in graph.recall("port"), graph.search_entities("port"), graph.check():
            assert "PORT = 6432" in str(answer)
        assert "PORT = 6432" in str(graph.open_entities(["shop"]))

        write(shop, {"src/db.py": None, "src/store/pool.py": "PORT: int = 5432\n"})
        assert recalled(graph) == [(PORT, False), (SIBLING, False)]
        assert graph.history().changes == history


def test_confirming_lasts_and_can_be_undone(store, shop):
    write(shop, {"src/db.py": None})
    with leangraph.open(store, root=shop) as graph:
        [stale] = graph.check().stale
        assert (stale.fact.text, stale.was) == (PORT, "PORT = 5432")
        confirmed = graph.confirm(stale.fact.id)
    with leangraph.open(store, root=shop) as graph:
        assert graph.check().stale == ()
        graph.undo(confirmed.revision)
        assert len(graph.check().stale) == 1


def test_a_bad_citation_writes_nothing(store, shop):
    with leangraph.open(store, root=shop) as graph:
        with pytest.raises(leangraph.LeangraphError, match="outside"):
            graph.remember("Backups run nightly.", cites=["../store"])
        assert graph.recall("backups").hits == ()


def test_a_cited_secret_reaches_no_file_of_the_store(store, shop):
    write(shop, {".env": "DB_PASSWORD=hunter2\n"})
    with leangraph.open(store, root=shop) as graph:
        assert graph.remember("The password is set in .env:1.").fact.cites
    files = [path for path in store.parent.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in files)
