"""One database, shared by namespaces, threads and processes."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import leangraph
from leangraph.protocols._where import Where
from tests.support import writers

NAMESPACES = [
    "default",
    "",
    "Ana",
    "ana",
    "ana ",
    "a\0b",
    "a\ufffdb",
    "\ud800",
    "' OR 1=1",
    "x" * 9_000,
]


def test_nothing_crosses_between_namespaces(location):
    with ExitStack() as stack:
        graphs = [stack.enter_context(leangraph.open(location, namespace=n)) for n in NAMESPACES]
        for n, graph in enumerate(graphs):
            fact = leangraph.Fact(id="same-id", entity="user", text=f"secret number{n}")
            assert graph.load([fact]).revision == 1
        graphs[0].purge("same-id")
        graphs[1].prune_history(days=0)
        for n, graph in enumerate(graphs[2:], 2):
            assert [hit.fact.text for hit in graph.recall("secret").hits] == [f"secret number{n}"]
            assert graph.history(fact="same-id").changes[0].size == 1


def test_another_graph_sees_a_write_at_once(location, graph):
    with leangraph.open(location) as other:
        before = other.version()
        graph.remember("just written", entity="shop")
        assert other.version() != before
        assert other.recall("written").hits


def test_closing_one_graph_leaves_the_others_working(location, graph):
    graph.remember("first", entity="shop")
    records = graph.records()
    next(records)
    leangraph.open(location).close()
    assert [record.text for record in records] == ["first"]


def test_an_iterable_that_outlives_its_snapshot_says_so(graph):
    graph.remember("first", entity="shop")
    with graph._view.store.read() as reader:
        late = reader.scan(Where(leangraph.Fact))
    with pytest.raises(leangraph.StoreError, match="snapshot has ended"):
        list(late)


def test_more_threads_than_connections_can_each_nest_their_reads(graph):
    graph.remember("first", entity="shop")

    def nested(_):
        return [graph.stats().facts for _ in graph.records()]

    with ThreadPoolExecutor(25) as threads:
        assert list(threads.map(nested, range(50))) == [[1, 1]] * 50


def test_a_writer_that_waits_too_long_is_told_why(location, graph, monkeypatch):
    monkeypatch.setattr("leangraph._limits.LOCK_SECONDS", 0.2)
    graph.remember("first", entity="shop")
    with graph.transaction(), leangraph.open(location) as other, ThreadPoolExecutor(1) as thread:
        error = thread.submit(other.remember, "second").exception()
    assert "Another transaction has held" in str(error)


def test_eight_processes_create_the_store_and_lose_nothing(location, tmp_path):
    with writers.writing(location, tmp_path, 8) as processes:
        writers.wait_for_each(tmp_path, 5)
    assert [process.returncode for process in processes] == [0] * 8
    assert writers.landed(location) == writers.reports(tmp_path)


def test_a_killed_writer_leaves_whole_changes_and_no_lock(location, tmp_path):
    with writers.writing(location, tmp_path, 3) as processes:
        for process in processes:
            writers.wait_for_each(tmp_path, 3 if process is processes[0] else 0)
            process.kill()
    assert writers.landed(location).items() >= writers.reports(tmp_path).items()
    with leangraph.open(location) as graph:
        assert graph.remember("afterwards").created


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_and_its_parent_both_go_on_writing(location, graph):
    def keep_reading():
        while not forked.is_set():
            graph.stats()

    for n in range(3):
        graph.remember(f"before {n}", entity="shop")
    forked = threading.Event()
    readers = [threading.Thread(target=keep_reading) for _ in range(3)]
    for reader in readers:
        reader.start()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            for n in range(10):
                graph.remember(f"child {n}", entity="child")
            graph.close()
            status = 0
        finally:
            os._exit(status)
    forked.set()
    for n in range(5):
        graph.remember(f"parent {n}", entity="parent")
    for reader in readers:
        reader.join()
    graph.close()
    assert os.waitpid(child, 0)[1] == 0
    with leangraph.open(location) as reopened:
        assert (reopened.revision, reopened.stats().facts) == (18, 18)
