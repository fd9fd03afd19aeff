import asyncio
import json
import logging
import sys
import traceback
from contextlib import ExitStack
from subprocess import PIPE

import psycopg
import pytest

import leangraph
from leangraph import Fact, HybridSearcher, InputError, StoreError
from leangraph._stores.postgres import connections
from leangraph._stores.postgres.session import PostgresSession
from tests.support import program, writers
from tests.support.bag_of_words import BagOfWords
from tests.support.postgres import Cluster


@pytest.fixture
def location(postgres):
    return postgres.new_location()


@pytest.fixture(scope="module")
def own_cluster(postgres):
    with Cluster() as cluster:
        yield cluster


def story_of(error):
    """All that a crash report could show."""
    chain = []
    while error:
        chain.append("".join(traceback.format_exception_only(error)))
        error = error.__cause__ or error.__context__
    return "".join(chain)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg_pool", None)
    with pytest.raises(leangraph.LeangraphError, match="postgres extra"):
        leangraph.open("postgres://127.0.0.1/memory")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ana:hunter2@swordfish@127.0.0.1/memory",
        "postgresql://ana:hunter2/swordfish@127.0.0.1/memory",
        "postgresql://ana:hunter2%zzswordfish@127.0.0.1/memory",
        "postgresql://ana:hunter2swordfish",
        "postgresql://ana:hunter2@[::1/memory",
        "postgresql://127.0.0.1?password=hunter2@swordfish",
        "postgresql://127.0.0.1/memory?password=hunter2&swordfish",
        "postgresql://127.0.0.1:5432?password=hunter2@swordfish",
        "postgresql://127.0.0.1/memory&password=hunter2",
        "postgresql+psycopg://ana:hunter2@127.0.0.1/memory",
        "postgresql:/ana:hunter2@127.0.0.1/memory",
        "host=127.0.0.1 user=ana password=hunter2",
    ],
)
def test_a_malformed_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="postgresql://") as caught:
        leangraph.open(url)
    assert "hunter2" not in story_of(caught.value)
    assert "swordfish" not in story_of(caught.value)


@pytest.mark.parametrize(
    "form",
    [
        "tester:hunter2@{}/postgres",
        "tester@{}?pass%77ord=hunter2",
        "{}/?user=tester&password=@hunter2",
    ],
)
def test_a_wrong_password_is_named_as_the_cause_but_never_shown(postgres, form, caplog):
    caplog.set_level(logging.DEBUG)
    with leangraph.open("postgresql://" + form.format(f"127.0.0.1:{postgres.port}")) as graph:
        with pytest.raises(StoreError, match="password authentication failed") as caught:
            graph.remember("anything")
        assert "hunter2" not in story_of(caught.value) + repr(graph) + graph.location + caplog.text


def test_reading_creates_no_tables(graph, postgres, location):
    assert "is empty" in str(graph.recall("anything"))
    tables = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema()"
    assert postgres.sql(tables, url=location) == []


def test_a_database_that_cannot_hold_all_text_is_refused(postgres):
    location = postgres.new_database("ENCODING LATIN1")
    with leangraph.open(location) as graph, pytest.raises(StoreError, match="encoding LATIN1"):
        graph.remember("anything")


def test_a_role_that_may_only_read_can_search(graph, postgres, location):
    fact = graph.remember("deploys on Fridays", entity="shop").fact
    postgres.sql("CREATE ROLE guest LOGIN PASSWORD 'guest' IN ROLE pg_read_all_data")
    with leangraph.open(location.replace(f"tester:{postgres.password}", "guest:guest")) as guest:
        assert guest.recall("deploy").hits
        guest.mark_used(fact.id)
        with pytest.raises(StoreError, match="permission denied"):
            guest.remember("anything")


def test_a_thousand_namespaces_share_one_pool_which_the_last_closes(postgres, location):
    def backends():
        return postgres.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'many'")

    with ExitStack() as stack:
        url = f"{location}&application_name=many"
        graphs = [stack.enter_context(leangraph.open(url, namespace=str(n))) for n in range(1_000)]
        assert not backends()
        graphs[0].remember("kept")
        assert sum(graph.revision for graph in graphs) == 1
        assert 1 <= len(backends()) <= connections.POOL_SIZE
    assert any(not backends() for _ in range(200))


def test_namespaces_are_written_side_by_side(location, graph):
    with graph.transaction() as tx, leangraph.open(location, namespace="other") as other:
        tx.remember("slow")
        assert other.remember("quick").revision == 1


async def test_a_server_s_subscriber_hears_of_a_write_from_elsewhere(location, graph):
    server = await asyncio.create_subprocess_exec(
        program("leangraph-mcp"), "--store", location, stdin=PIPE, stdout=PIPE
    )

    async def exchange(*messages):
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        return json.loads(await asyncio.wait_for(server.stdout.readline(), 60))

    try:
        client = {"name": "test", "version": "0"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        await exchange({"id": 1, "method": "initialize", "params": hello})
        ready = {"method": "notifications/initialized"}
        listing = await exchange(ready, {"id": 2, "method": "resources/list"})
        resource = {"uri": listing["result"]["resources"][0]["uri"]}
        await exchange({"id": 3, "method": "resources/subscribe", "params": resource})
        graph.remember("written on another host")
        news = await exchange()
        assert (news["method"], news["params"]) == ("notifications/resources/updated", resource)
    finally:
        server.stdin.close()
        await server.wait()


def test_eight_writers_ride_out_a_restart_and_a_crash(own_cluster, tmp_path):
    location = own_cluster.new_location()
    with writers.writing(location, tmp_path, 8) as processes:
        for mode in ("fast", "immediate"):
            writers.wait_for_each(tmp_path, 3)
            own_cluster.stop(mode)
            own_cluster.start()
        writers.wait_for_each(tmp_path, 3)
    assert [process.returncode for process in processes] == [0] * 8
    reports = writers.reports(tmp_path)
    assert writers.landed(location) == {k: v for k, v in reports.items() if v != "failed"}


def test_an_idle_graph_reconnects_and_an_outage_is_an_error(own_cluster, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(connections, "RECONNECT_SECONDS", 0.2)
    with leangraph.open(own_cluster.new_location()) as graph:
        graph.remember("before", entity="shop")
        own_cluster.stop()
        own_cluster.start()
        assert graph.remember("after", entity="shop").revision == 2
        own_cluster.stop()
        with pytest.raises(StoreError, match=r"Cannot write .*Nothing was written") as caught:
            graph.remember("during", entity="shop")
        own_cluster.start()
        assert graph.stats().facts == 2
    assert own_cluster.password not in story_of(caught.value) + caplog.text


@pytest.mark.parametrize("lands", [True, False])
def test_a_commit_whose_answer_is_lost_is_reported_as_it_happened(graph, monkeypatch, lands):
    graph.remember("before", entity="shop")
    commit = PostgresSession.commit

    def cut_off(session):
        monkeypatch.undo()
        if lands:
            commit(session)
        with pytest.raises(psycopg.OperationalError):
            session.connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")
        commit(session)

    monkeypatch.setattr(PostgresSession, "commit", cut_off)
    if lands:
        assert graph.remember("in flight", entity="shop").revision == 2
    else:
        with pytest.raises(StoreError, match="Nothing was written"):
            graph.remember("in flight", entity="shop")
    assert graph.stats().facts == graph.revision == 1 + lands


def test_pgvector_embeds_each_text_once_for_all_and_forgets_what_is_purged(postgres, location):
    postgres.require_pgvector()
    one, other = BagOfWords(), BagOfWords()
    with (
        leangraph.open(location, searcher=HybridSearcher(one)) as first,
        leangraph.open(location, searcher=HybridSearcher(other)) as second,
        leangraph.open(location, namespace="other", searcher=HybridSearcher(other)) as stranger,
    ):
        car = first.remember("car", entity="garage").fact
        first.load(Fact(id="", entity=f"e{n % 2}", text=f"filler {n}") for n in range(300))
        assert first.recall("automobile").hits[0].fact == car
        assert second.recall("automobile").hits[0].fact == car
        assert not stranger.recall("automobile").hits
        assert "car" not in other.embedded

        first.update(car.id, text="doctor")
        assert second.recall("physician", entity="garage").hits[0].fact.id == car.id
        assert car.id not in [hit.fact.id for hit in second.recall("physician", entity="e0").hits]
        first.purge(car.id)
    texts = postgres.sql("SELECT text FROM leangraph_vectors", url=location)
    assert sorted(text for (text,) in texts) == sorted(f"filler {n}" for n in range(300))


def test_without_pgvector_both_kinds_of_search_still_work(postgres):
    # A role that may not create the extension sees the same as a server that lacks it.
    postgres.sql("CREATE ROLE plain LOGIN PASSWORD 'plain'")
    url = postgres.new_database("OWNER plain")
    location = url.replace(f"tester:{postgres.password}", "plain:plain")
    with leangraph.open(location, searcher=HybridSearcher(BagOfWords())) as graph:
        car = graph.remember("car", entity="garage").fact
        assert graph.recall("car").hits[0].fact == graph.recall("automobile").hits[0].fact == car
        graph.purge(car.id)
    assert postgres.sql("SELECT 1 FROM pg_extension WHERE extname = 'vector'", url=url) == []


def with_path(url, path):
    return f"{url}?options=-csearch_path%3D{path}"


@pytest.mark.parametrize("path", ["memory", "memory,public", "%22$user%22,MEMORY,public"])
def test_a_schema_has_its_own_tables_and_finds_pgvector(postgres, path, caplog):
    postgres.require_pgvector()
    url = postgres.new_database()
    postgres.sql("CREATE SCHEMA memory", url=url)
    for location, text in ((url, "doctor"), (with_path(url, path), "car")):
        with leangraph.open(location, searcher=HybridSearcher(BagOfWords())) as graph:
            assert not list(graph.facts())
            assert ("one in public" in str(graph.warnings())) == location.endswith(",public")
            graph.remember(text)
            assert not graph.warnings()
            assert graph.recall(text).hits
    assert ("there is one in public" in caplog.text) == ("public" in path)
    for schema, text in (("public", "doctor"), ("memory", "car")):
        assert postgres.sql(f"SELECT text FROM {schema}.leangraph_vectors", url=url) == [(text,)]


def test_a_memory_that_a_release_kept_in_a_later_schema_is_not_shown_as_empty(postgres):
    url = postgres.new_database()
    with leangraph.open(url) as graph:
        graph.remember("car")
    postgres.sql("CREATE SCHEMA memory; DELETE FROM leangraph_migrations WHERE number > 2", url=url)
    with leangraph.open(with_path(url, "memory,public")) as graph:
        for call in (graph.recall, graph.remember):
            with pytest.raises(StoreError, match="set search_path to public"):
                call("car")
    with leangraph.open(with_path(url, "public")) as graph:
        assert graph.recall("car").hits


def test_a_missing_schema_does_not_lead_to_the_next(postgres):
    with (
        leangraph.open(with_path(postgres.url, "absent,public")) as graph,
        pytest.raises(StoreError, match='"absent" does not exist'),
    ):
        graph.remember("car")


def test_a_read_only_connection_searches_saved_and_new_facts_by_meaning(postgres, location):
    postgres.require_pgvector()
    with leangraph.open(location, searcher=HybridSearcher(BagOfWords())) as graph:
        graph.remember("car")
        graph.recall("car")
    embedder, url = BagOfWords(), f"{location}%20-cdefault_transaction_read_only%3Don"
    with (
        leangraph.open(location) as writer,
        leangraph.open(url, searcher=HybridSearcher(embedder)) as graph,
    ):
        writer.remember("doctor")
        for query, text in (("physician", "doctor"), ("automobile", "car")):
            assert graph.recall(query).hits[0].fact.text == text
    assert [embedder.embedded.count(text) for text in ("car", "doctor")] == [0, 1]
