"""A SQLite file that is copied, moved, replaced or damaged while leangraph uses it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import leangraph
from leangraph import Fact, StoreError
from leangraph._stores.sqlite.connection import Connection

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows cannot move an open file")


@pytest.fixture
def location(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store" / "memory.db"


def texts(path):
    with leangraph.open(path) as graph:
        assert not graph.doctor().damaged
        return {record.text for record in graph.records() if isinstance(record, Fact)}


def elsewhere(path, call):
    script = (
        "import sys, leangraph._limits; leangraph._limits.LOCK_SECONDS = 0.2; "
        f"leangraph.open(sys.argv[1]).{call}"
    )
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True).returncode == 0


def test_between_calls_the_file_alone_holds_every_write(location, graph, tmp_path):
    graph.remember("one")
    graph.remember("two")
    assert texts(shutil.copy(location, tmp_path / "copy.db")) == {"one", "two"}
    assert elsewhere(location, "remember('three')")
    graph.remember("four")
    assert texts(location) == {"one", "two", "three", "four"}


@posix_only
def test_a_copy_made_inside_a_transaction_lets_no_second_writer_in(location, graph, tmp_path):
    graph.remember("one")
    with graph.transaction() as tx:
        tx.remember("two")
        shutil.copytree(location.parent, tmp_path / "copy")
        assert elsewhere(location, "stats()")
        assert not elsewhere(location, "remember('kept out')")
    assert texts(location) == {"one", "two"}


@posix_only
def test_a_copy_made_during_a_long_read_loses_no_write(location, graph, tmp_path):
    graph.remember("one")
    with graph._view.store.read():
        graph.remember("two")
        shutil.copy(location, tmp_path / "copy.db")
        assert elsewhere(location, "remember('three')")
        graph.remember("four")
        assert elsewhere(location, "remember('five')")
    assert texts(location) == {"one", "two", "three", "four", "five"}


@posix_only
@pytest.mark.parametrize("writes_again", [False, True])
def test_a_renamed_file_gets_the_writes_that_a_reader_kept_in_the_wal(
    location, graph, writes_again
):
    graph.remember("one")
    with graph._view.store.read():
        graph.remember("two")
        moved = location.rename(location.with_name("moved.db"))
        if writes_again:
            graph.remember("three")
    assert texts(moved) == {"one", "two"}
    assert texts(location) == ({"three"} if writes_again else set())


@posix_only
@pytest.mark.parametrize("put", [os.replace, shutil.copyfile])
@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_backup_that_is_put_in_place_is_the_new_state(
    location, graph, tmp_path, put, in_transaction
):
    graph.remember("one")
    backup = shutil.copy(location, tmp_path / "backup.db")
    graph.remember("two")
    if in_transaction:
        with pytest.raises(StoreError, match="Nothing was written"), graph.transaction() as tx:  # noqa: PT012
            tx.remember("refused")
            put(backup, location)
    else:
        put(backup, location)
    assert graph.remember("three").revision == 2
    assert texts(location) == {"one", "three"}


@pytest.mark.parametrize(
    ("code", "written"), [(sqlite3.SQLITE_FULL, False), (sqlite3.SQLITE_IOERR_FSYNC, None)]
)
def test_a_failed_commit_says_what_is_known_of_the_write(graph, monkeypatch, code, written):
    graph.remember("one")
    run = Connection.run

    def failing(connection, statement, *values, **options):
        if statement == "COMMIT":
            error = sqlite3.OperationalError("the disk failed")
            error.sqlite_errorcode = code
            raise error
        return run(connection, statement, *values, **options)

    monkeypatch.setattr(Connection, "run", failing)
    with pytest.raises(StoreError, match="Nothing" if written is False else "may not") as caught:
        graph.remember("two")
    assert caught.value.written is written


def test_doctor_reports_a_zeroed_page_whichever_it_is(location, graph):
    graph.remember("one", entity="shop")
    data = location.read_bytes()
    with closing(sqlite3.connect(location)) as connection:
        [(size,)] = connection.execute("PRAGMA page_size")
    for start in range(size, len(data), size):
        location.write_bytes(data[:start] + bytes(size) + data[start + size :])
        report = graph.doctor()
        assert report.damaged
        assert "newest backup" in report.text
