import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import attrs
import pytest

import leangraph
from leangraph import Fact, StoreError
from tests.support.bag_of_words import BagOfWords


@pytest.fixture
def location(tmp_path):
    return tmp_path / "memory.db"


def on_disk(folder):
    # In another process: closing a file here would drop this one's SQLite locks.
    script = "import sys; sys.stdout.buffer.writelines(open(p, 'rb').read() for p in sys.argv[1:])"
    files = [path for path in folder.rglob("*") if path.is_file()]
    return subprocess.check_output([sys.executable, "-S", "-c", script, *files])


ODD_NAME = "new/what 100% #é.db" if os.name == "nt" else "new/what? 100% #é.db"


@pytest.mark.parametrize("name", ["a.db", "a.sqlite", "A.SQLITE3", ODD_NAME])
def test_these_names_are_sqlite_files_in_wal_mode(tmp_path, name):
    with leangraph.open(tmp_path / name) as graph:
        graph.remember("kept")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]
    with closing(sqlite3.connect(tmp_path / name)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchall() == [("wal",)]


def test_reading_creates_nothing(graph, tmp_path):
    assert "is empty" in str(graph.recall("anything"))
    graph.mark_used("nobody")
    assert not list(tmp_path.iterdir())


def test_an_empty_file_is_a_new_store(location, graph):
    location.touch()
    assert graph.stats().facts == 0
    assert graph.remember("kept").revision == 1


def _foreign(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE memories (content)")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (_foreign, "another program's SQLite database .*'memories'"),
        (lambda path: path.write_text('{"type":"entity"}\n' * 50), "not a SQLite database"),
        (lambda path: path.mkdir(), "is a folder"),
    ],
    ids=["foreign", "text", "folder"],
)
def test_what_is_not_ours_is_refused_and_left_alone(location, tmp_path, make, cause):
    make(location)
    before = on_disk(tmp_path)
    with leangraph.open(location) as graph:
        for call in (graph.stats, lambda: graph.remember("new")):
            with pytest.raises(StoreError, match=cause):
                call()
    assert (on_disk(tmp_path), list(tmp_path.iterdir())) == (before, [location])


def test_a_damaged_file_is_a_store_error(location):
    with leangraph.open(location) as graph:
        graph.remember("kept")
    data = location.read_bytes()
    location.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))
    with leangraph.open(location) as graph, pytest.raises(StoreError, match="malformed"):
        graph.recall("kept")


def test_a_full_disk_writes_nothing_even_if_the_caller_carries_on(graph):
    graph.remember("kept", entity="shop")
    with pytest.raises(StoreError), graph._view.store.write() as writer:  # noqa: PT012
        writer.session.run("PRAGMA max_page_count = 1")
        facts = [Fact(id=f"f{n}", entity="shop", text="x" * n, position=n) for n in range(9, 999)]
        with pytest.raises(StoreError, match=r"disk is full\. Nothing was written"):
            writer.apply([leangraph.Edit(None, fact) for fact in facts])
        writer.record(attrs.evolve(graph.history().changes[0], revision=2))
    assert [fact.text for fact in graph.facts().items] == ["kept"]


def test_a_store_in_a_folder_that_cannot_be_written_can_be_read(location, tmp_path, monkeypatch):
    with leangraph.open(location) as graph:
        graph.remember("kept")
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # Root may write anywhere.
    with leangraph.open(location) as graph:
        assert graph.recall("kept").hits
        assert list(tmp_path.iterdir()) == [location]
        with pytest.raises(StoreError, match="readonly"):
            graph.remember("more")


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be deleted")
def test_a_deleted_file_is_not_written_to_any_more(location, graph, tmp_path):
    graph.remember("old")
    for path in tmp_path.iterdir():
        path.unlink()
    assert graph.remember("new").revision == 1
    assert b"new" in on_disk(tmp_path)


def test_a_second_transaction_on_one_thread_is_refused_at_once(location, graph):
    with graph.transaction() as tx, leangraph.open(location, namespace="other") as other:
        tx.remember("kept")
        with pytest.raises(StoreError, match="one writer at a time"):
            other.remember("lost")
    assert graph.stats().facts == 1


def test_a_purge_leaves_no_trace_in_any_file(location, tmp_path):
    secret = b"xyzzyplugh"
    with leangraph.open(location, searcher=leangraph.HybridSearcher(BagOfWords())) as graph:
        fact = graph.remember("the code is xyzzyplugh", entity="vault").fact
        graph.load(Fact(id="", entity="vault", text=f"filler xyzz{n}") for n in range(600))
        graph.update(fact.id, text="the new code is xyzzyplugh2", tags=["xyzzyplugh3"])
        assert graph.recall("code").hits
        assert secret in on_disk(tmp_path)
        assert list(tmp_path.rglob("vectors.db"))
        graph.purge(fact.id)
        assert secret not in on_disk(tmp_path)
        assert not list(tmp_path.rglob("vectors.db"))
        assert graph.stats().facts == 600


def test_a_purge_that_a_reader_holds_up_says_so_and_the_next_write_ends_it(
    graph, tmp_path, monkeypatch
):
    monkeypatch.setattr("leangraph._stores.sqlite.store.SCRUB_SECONDS", 0.05)
    fact = graph.remember("the code is xyzzyplugh", entity="vault").fact
    with graph._view.store.read():
        with graph._view.store.write() as writer:
            remains = writer.erase([fact])
        assert "until the next write" in remains[0]
        graph.remember("this write is not held up")
        assert b"xyzzyplugh" in on_disk(tmp_path)
    graph.remember("this one finishes the job")
    assert b"xyzzyplugh" not in on_disk(tmp_path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_inside_a_transaction_is_refused_the_file(graph, monkeypatch):
    monkeypatch.setattr("leangraph._stores.sqlite.connections._FORK_SECONDS", 0)
    with graph.transaction() as tx:
        tx.remember("kept")
        if (child := os.fork()) == 0:
            try:
                graph.stats()
            except StoreError as error:
                os._exit("forked" not in str(error))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
    assert graph.stats().facts == 1


def test_a_store_that_wraps_a_database_can_have_warnings(location):
    class Behind:
        def __init__(self, inner):
            self.inner = inner

        def __getattr__(self, name):
            return getattr(self.inner, name)

        @contextmanager
        def read(self):
            with self.inner.read() as reader:
                reader.warnings = lambda: ["the replica is behind"]
                yield reader

    with leangraph.open(location) as graph:
        graph.remember("the cache is Redis")
        assert graph.warnings() == ()
        assert leangraph.open(Behind(graph._view.store)).warnings() == ("the replica is behind",)
