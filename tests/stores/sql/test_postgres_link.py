"""A link to PostgreSQL that goes silent, or breaks during a commit."""

import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

import leangraph
from leangraph import StoreError
from leangraph._stores.postgres.database import PostgresDatabase
from leangraph._stores.postgres.session import PostgresSession


@pytest.fixture
def location(postgres, monkeypatch):
    monkeypatch.setattr("leangraph._stores.postgres.connections.SILENCE_SECONDS", 0.5)
    return postgres.new_location()


@pytest.fixture
def tunnel(postgres, location):
    """A graph behind a proxy, and a function that silences the connections open at that time."""
    peers, silent, done = {}, set(), threading.Event()

    def forward():
        while not done.is_set():
            for source in select.select([listener, *peers.keys() - silent], [], [], 0.02)[0]:
                if source is listener:
                    client = listener.accept()[0]
                    server = socket.create_connection(("127.0.0.1", postgres.port))
                    peers.update({client: server, server: client})
                elif source not in silent:
                    with suppress(OSError):
                        if data := source.recv(65_536):
                            peers[source].sendall(data)
                            continue
                    silent.add(source)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=forward)
        thread.start()
        url = location.replace(f":{postgres.port}/", f":{listener.getsockname()[1]}/")
        with leangraph.open(url) as graph:
            yield graph, lambda: silent.update(peers)
        done.set()
        thread.join()
    for end in peers:
        end.close()


def test_a_connection_that_went_silent_while_idle_is_replaced(tunnel):
    graph, silence = tunnel
    graph.remember("one")
    graph.stats()
    silence()
    assert graph.stats().facts == 1


def test_silence_during_a_write_fails_it_and_frees_the_namespace(tunnel):
    graph, silence = tunnel
    graph.remember("one")
    with pytest.raises(StoreError, match="not answered") as caught, graph.transaction() as tx:  # noqa: PT012
        silence()
        tx.remember("lost")
    assert caught.value.written is False
    assert graph.remember("two").revision == 2


def test_waiting_for_another_host_s_transaction_is_not_taken_for_silence(location, graph):
    graph.remember("one")
    with leangraph.open(f"{location}&application_name=b") as other, ThreadPoolExecutor() as pool:
        with graph.transaction():
            waiting = pool.submit(other.remember, "two")
            time.sleep(1.3)
        assert waiting.result().revision == 2


@pytest.mark.parametrize("then", ["pruned", "unreachable"])
def test_a_lost_commit_that_cannot_be_checked_is_reported_as_unknown(
    location, graph, monkeypatch, then
):
    graph.remember("one")
    commit = PostgresSession.commit

    def unreachable(*_):
        raise StoreError("Cannot write.", written=False)

    def cut_off(session):
        monkeypatch.setattr(PostgresSession, "commit", commit)
        commit(session)
        with pytest.raises(psycopg.OperationalError):
            session.connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")
        if then == "pruned":
            with leangraph.open(f"{location}&application_name=b") as other:
                other.prune_history(days=0)
        else:
            monkeypatch.setattr(PostgresDatabase, "writing", unreachable)
        commit(session)

    monkeypatch.setattr(PostgresSession, "commit", cut_off)
    with pytest.raises(StoreError, match="may or may not") as caught:
        graph.remember("two")
    assert (caught.value.written, graph.revision) == (None, 2)


def test_a_purge_says_that_the_server_s_files_keep_the_text(graph):
    fact = graph.remember("secret").fact
    with graph._view.store.write() as writer:
        remains = writer.erase([fact])
    assert "VACUUM FULL" in remains[0]
