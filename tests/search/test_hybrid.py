import asyncio
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import leangraph
from leangraph import HybridSearcher, InputError, LeangraphError, LocalEmbedder
from leangraph.protocols import Query
from tests.support import program, unavailable
from tests.support.files import files_in
from tests.support.mcp import call, connect

JWT = "JWT middleware validates the bearer token on every request"
OTHERS = ["We use pnpm, never npm", "Lunch is at noon", "Charts are drawn with D3"]


class Topics:
    """An embedder that knows three topics, and keeps what it was asked."""

    name = "topics"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        topics = (("auth", "jwt", "login"), ("lunch", "food"), ("pnpm", "charts", "memory"))
        return [[sum(word in text.lower() for word in topic) for topic in topics] for text in texts]


@pytest.fixture(scope="module")
def model():
    embedder = LocalEmbedder()
    try:
        embedder.embed(["is it here?"])
    except LeangraphError as error:
        unavailable(f"needs the embedding model: {error}")
    return embedder


def fill(graph):
    graph.create_entity("shop", "project", [JWT, *OTHERS])
    return graph


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_real_model_finds_a_fact_that_shares_no_word(model, location):
    with fill(leangraph.open(location, searcher=HybridSearcher(model))) as graph:
        found = graph.recall("auth setup", explain=True)
        assert [hit.fact.text for hit in found.hits] == [JWT]
        assert "meaning +" in str(found)
        assert graph.search_entities("auth setup").hits[0].facts[0].text == JWT
        assert not graph.recall("the capital of France").hits
        twin = graph.remember("Every request's bearer token is checked by the JWT layer").fact
        assert [hit.fact.text for hit in graph.similar(twin.id)] == [JWT]


async def test_the_server_answers_by_words_then_by_meaning(model, tmp_path):
    fill(leangraph.open(tmp_path / "memory.jsonl"))
    async with connect(tmp_path / "memory.jsonl", "--semantic") as client, asyncio.timeout(120):
        first = await call(client, "recall", query="pnpm")
        assert "never npm" in first
        while JWT not in await call(client, "recall", query="auth setup"):
            await asyncio.sleep(0.1)


@pytest.mark.parametrize("kind", ["jsonl", "sqlite", "postgres"])
def test_vectors_are_cached_by_text_and_model(request, new_location, kind):
    if kind == "postgres":
        request.getfixturevalue("postgres").require_pgvector()
    location = new_location(kind)
    fill(leangraph.open(location)).close()
    first, again, other = Topics(), Topics(), Topics()
    other.name = "another model"
    for embedder in (first, again, other):
        with leangraph.open(location, searcher=HybridSearcher(embedder)) as graph:
            assert graph.recall("login").hits[0].fact.text == JWT
    assert [JWT in embedder.seen for embedder in (first, again, other)] == [True, False, True]


def test_edits_undo_and_filters_reach_the_vectors(location):
    with fill(leangraph.open(location, searcher=HybridSearcher(Topics()))) as graph:
        assert not graph.recall("login", kind="decision").hits
        changed = graph.update(graph.find_fact("shop", JWT).id, text="free food on Fridays")
        assert not graph.recall("login").hits
        assert "free food on Fridays" in str(graph.recall("lunch"))
        graph.undo(changed.revision)
        assert graph.recall("login").hits


def test_one_searcher_keeps_namespaces_apart(tmp_path):
    searcher = HybridSearcher(Topics())
    one, other = (
        leangraph.open(tmp_path / "m.jsonl", namespace=n, searcher=searcher) for n in "ab"
    )
    assert fill(one).recall("login").hits
    assert not other.recall("login").hits


def test_purge_takes_the_cache_and_a_damaged_cache_is_rebuilt(tmp_path):
    def opened():
        return leangraph.open(tmp_path / "m.jsonl", searcher=HybridSearcher(Topics()))

    assert fill(opened()).recall("login").hits
    (cache,) = (path for path in files_in(tmp_path) if path.name == "vectors.db")
    cache.write_bytes(b"damaged" * 100)
    opened().purge(opened().recall("login").hits[0].fact.id)
    assert not cache.exists()


def test_a_long_job_reports_progress():
    steps = []
    graph = leangraph.open(
        ":memory:", searcher=HybridSearcher(Topics(), progress=lambda *step: steps.append(step))
    )
    graph.create_entity("a", "t", [f"fact {n}" for n in range(150)])
    graph.recall("fact")
    assert steps == [(64, 150), (128, 150), (150, 150)]


def test_in_the_background_answers_go_by_words_until_the_model_is_ready():
    loaded = threading.Event()
    searcher = HybridSearcher(
        lambda texts: loaded.wait(60) and Topics().embed(texts), background=True
    )
    graph = fill(leangraph.open(":memory:", searcher=searcher))
    assert (bool(graph.recall("bearer").hits), bool(graph.recall("login").hits)) == (True, False)
    assert "by words only until" in graph.warnings()[0]
    loaded.set()
    until(lambda: not graph.warnings())
    assert graph.recall("login").hits


def test_a_model_that_cannot_be_had_is_said_so(tmp_path):
    graph = fill(
        leangraph.open(
            ":memory:", searcher=HybridSearcher(LocalEmbedder(tmp_path), background=True)
        )
    )
    until(lambda: graph.recall("bearer").hits and "Cannot load the model" in graph.warnings()[0])


@pytest.mark.parametrize("embedder", [lambda _: [], lambda texts: [[float("nan")]] * len(texts)])
def test_a_broken_embedder_is_named(embedder):
    graph = fill(leangraph.open(":memory:", searcher=HybridSearcher(embedder)))
    assert graph.recall("bearer").hits
    assert "embedder" in graph.warnings()[0]


def test_what_is_no_embedder_is_refused():
    with pytest.raises(InputError, match="no embedder"):
        HybridSearcher(object())


@pytest.mark.parametrize("options", [{}, {"background": True}, {"embed_at_most": 9}])
@pytest.mark.parametrize("from_the_start", [True, False])
def test_an_outage_fails_no_call_and_meaning_comes_back(monkeypatch, options, from_the_start):
    is_down = from_the_start

    def embed(texts):
        if is_down:
            raise ConnectionError("no route")
        return Topics().embed(texts)

    graph = fill(leangraph.open(":memory:", searcher=HybridSearcher(embed, **options)))
    until(lambda: is_down or graph.recall("login").hits)
    is_down = True
    assert graph.recall("bearer").hits
    until(lambda: "no route" in graph.warnings()[0])
    with graph.transaction() as writing:
        fact = writing.remember("free food on Fridays").fact
    assert not list(graph.similar(fact.id))
    is_down = False
    monkeypatch.setattr("leangraph._search.fact_vectors.RETRY_SECONDS", 0)
    until(lambda: fact.text in str(graph.recall("lunch")))
    assert not graph.warnings()


def test_a_server_embeds_before_it_is_asked_anything(model, tmp_path):
    fill(leangraph.open(store := tmp_path / "memory.jsonl")).close()
    command = [program("leangraph-mcp"), "--store", store, "--semantic"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path):
        until(lambda: list(tmp_path.rglob("vectors.db")))


def test_vectors_work_without_numpy(monkeypatch):
    monkeypatch.setattr("leangraph._search.vectors.find_spec", lambda name: None)
    assert fill(leangraph.open(":memory:", searcher=HybridSearcher(Topics()))).recall("login").hits


class Wrapper:
    def __init__(self, inner):
        self.inner, self.asked = inner, []

    def candidates(self, reader, query, limit):
        self.asked.append(query.text)
        return self.inner.candidates(reader, query, limit)


class Proxy(Wrapper):
    def __getattr__(self, name):
        return getattr(self.inner, name)


class Rewriter(Wrapper):
    def candidates(self, reader, query, limit):
        return super().candidates(reader, Query(text=query.text, where=query.where), limit)


@pytest.mark.parametrize("wrapper", [Wrapper, Proxy, Rewriter])
def test_a_wrapped_searcher_serves_each_graph_its_own_facts(wrapper):
    searcher = wrapper(HybridSearcher(Topics()))
    for text, query in (("JWT tokens", "login"), ("free food", "lunch")):
        graph = leangraph.open(":memory:", searcher=searcher)
        graph.remember(text, entity="shop")
        assert [hit.fact.text for hit in graph.recall(query).hits] == [text]
    assert searcher.asked == ["login", "lunch"]


def test_a_wrapped_searcher_keeps_its_cache_and_finds_similar_facts(tmp_path):
    first, again = Topics(), Topics()
    for embedder in (first, again):
        searcher = Wrapper(HybridSearcher(embedder))
        with fill(leangraph.open(tmp_path / "m.jsonl", searcher=searcher)) as graph:
            twin = graph.remember("login needs a second factor").fact
            assert [hit.fact.text for hit in graph.similar(twin.id)] == [JWT]
            assert "words and meaning" in str(graph.stats())
    assert [JWT in embedder.seen for embedder in (first, again)] == [True, False]


@pytest.mark.parametrize("wrapper", [lambda searcher: searcher, Wrapper])
@pytest.mark.parametrize("method", ["recall", "context", "search_entities", "similar"])
def test_a_slow_embedder_holds_up_no_other_thread(location, wrapper, method):
    slow, waiting, release = threading.Event(), threading.Event(), threading.Event()

    def embed(texts):
        if slow.is_set():
            waiting.set()
            release.wait(60)
        return Topics().embed(texts)

    with (
        fill(leangraph.open(location, searcher=wrapper(HybridSearcher(embed)))) as graph,
        ThreadPoolExecutor(2) as threads,
    ):
        found = graph.recall("login").hits[0].fact
        slow.set()
        search = threads.submit(getattr(graph, method), found.id if method == "similar" else "auth")
        try:
            assert waiting.wait(10)
            threads.submit(graph.entity, "shop").result(10)
            threads.submit(graph.add_facts, "shop", ["the cache is Redis"]).result(10)
        finally:
            release.set()
        search.result(10)


def test_a_review_embeds_outside_its_snapshots_once_it_knows_of_a_wrapped_embedder(tmp_path):
    with leangraph.open(path := tmp_path / "m.jsonl") as graph:
        changes = [f"now {text}" for text in ("login", *OTHERS)]
        graph.add_facts(graph.remember("login", entity="shop").fact.entity, changes)
    inside = []

    def embed(texts):
        with ThreadPoolExecutor(1) as other:
            is_free = other.submit(graph._view.store._reading.acquire, False).result()
            if is_free:
                other.submit(graph._view.store._reading.release).result()
        inside.append(not is_free)
        return Topics().embed(texts)

    with leangraph.open(path, searcher=Wrapper(HybridSearcher(embed))) as graph:
        graph.corrections()
    assert inside[-len(OTHERS) :] == [False] * len(OTHERS)
