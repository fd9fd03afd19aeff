"""Embedding takes no lock, so a purge or a user's erasure can come in the middle of it."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import leangraph
from leangraph import HybridSearcher
from leangraph._search.vectors import ScannedVectors
from leangraph._stores.postgres.session import PostgresSession
from leangraph._stores.postgres.vectors import PgVectors
from leangraph.integrations import Namespaces

SECRET, KEPT = "has vertigo", "likes espresso"


class Embedder:
    """It keeps what it was asked, and calls `meanwhile` the first time that it has the secret."""

    name = "lengths"

    def __init__(self, meanwhile=lambda: None):
        self.seen, self.meanwhile = [], meanwhile

    def embed(self, texts):
        if SECRET in texts and SECRET not in self.seen:
            self.meanwhile()
        self.seen += texts
        return [[1.0, len(text)] for text in texts]


def without_a_saved_vector(location, **options):
    """Those of the two texts that a new process has to embed, once the store has both."""
    with leangraph.open(location, **options) as graph:
        graph.remember(SECRET)
        graph.remember(KEPT)
    embedder = Embedder()
    with leangraph.open(location, searcher=HybridSearcher(embedder), **options) as graph:
        graph.recall("anything")
    return {SECRET, KEPT} & set(embedder.seen)


@pytest.mark.parametrize("kind", ["jsonl", "sqlite", "postgres"])
def test_a_fact_purged_while_it_is_embedded_leaves_no_vector(new_location, kind, request):
    if kind == "postgres":
        # Without it no vector is saved, so there is none to erase.
        request.getfixturevalue("postgres").require_pgvector()
    location = new_location(kind)
    with leangraph.open(location) as other:
        secret, _ = (other.remember(text).fact for text in (SECRET, KEPT))
        embedder = Embedder(lambda: other.purge(secret.id))
        with leangraph.open(location, searcher=HybridSearcher(embedder)) as graph:
            for _ in range(3):
                assert [hit.fact.text for hit in graph.recall("espresso").hits] == [KEPT]
    assert embedder.seen.count(SECRET) == 1
    assert without_a_saved_vector(location) == {SECRET}


@pytest.mark.parametrize("kind", ["jsonl", "sqlite", "postgres"])
def test_a_user_erased_while_embedding_leaves_no_vector_or_folder(new_location, kind, tmp_path):
    location = new_location(kind)
    with Namespaces(location) as users:
        with users.open("quixote") as graph:
            graph.remember(SECRET)
        searcher = HybridSearcher(Embedder(lambda: users.erase("quixote")))
        with leangraph.open(location, namespace="quixote", searcher=searcher) as graph:
            assert not graph.recall("vertigo").hits
    assert not list(tmp_path.rglob("*quixote*"))
    assert SECRET in without_a_saved_vector(location, namespace="quixote")


@pytest.mark.parametrize("kind", ["jsonl", "sqlite", "postgres"])
def test_a_fact_deleted_while_it_is_embedded_is_found_when_it_comes_back(new_location, kind):
    location = new_location(kind)
    with leangraph.open(location) as other:
        secret = other.remember(SECRET).fact
        searcher = HybridSearcher(Embedder(lambda: other.forget(secret.id)))
        with leangraph.open(location, searcher=searcher) as graph:
            assert not any(graph.recall("dizzy spell").hits for _ in range(2))
            other.undo(other.revision)
            assert [hit.fact.text for hit in graph.recall("dizzy spell").hits] == [SECRET]


@pytest.mark.parametrize("kind", ["jsonl", "sqlite"])
@pytest.mark.parametrize("erasure", ["purge", "user"])
@pytest.mark.parametrize("step", ["unlink", "rmdir"])
def test_the_cache_is_erased_while_its_files_come_and_go(
    new_location, tmp_path, monkeypatch, kind, erasure, step
):
    with Namespaces(new_location(kind), searcher=HybridSearcher(Embedder())) as users:
        with users.open("ana") as graph:
            secret = graph.remember(SECRET).fact
            graph.recall("vertigo")
        [cache] = tmp_path.rglob("vectors.db")
        original = getattr(os, step)

        def beside_another_process(path, **options):
            if Path(path).name in (cache.name, cache.parent.name) and cache.parent.exists():
                monkeypatch.setattr(os, step, original)
                if step == "unlink":
                    cache.replace(cache.with_name("renamed"))
                else:
                    cache.touch()
            original(path, **options)

        monkeypatch.setattr(os, step, beside_another_process)
        if erasure == "user":
            answer = users.erase("ana")
        else:
            with users.open("ana") as graph:
                answer = graph.purge(secret.id)
    assert (getattr(os, step), answer.remains, cache.parent.exists()) == (original, (), False)


@pytest.mark.parametrize("kind", ["jsonl", "sqlite", "postgres"])
def test_a_purge_just_before_the_vector_is_saved_leaves_none(new_location, kind, monkeypatch):
    location = new_location(kind)
    with leangraph.open(location) as other, monkeypatch.context() as patch:
        secret = other.remember(SECRET).fact
        for index in (ScannedVectors, PgVectors):

            def add(self, vectors, original=index.add):
                other.purge(secret.id)
                original(self, vectors)

            patch.setattr(index, "add", add)
        with leangraph.open(location, searcher=HybridSearcher(Embedder())) as graph:
            assert not graph.recall("vertigo").hits
    assert SECRET in without_a_saved_vector(location)


def test_a_search_just_before_a_purge_commits_leaves_no_row(postgres, monkeypatch):
    postgres.require_pgvector()
    location, commit, searches = postgres.new_location(), PostgresSession.commit, []
    with (
        leangraph.open(location, searcher=HybridSearcher(Embedder())) as graph,
        leangraph.open(location) as other,
        ThreadPoolExecutor(1) as thread,
    ):
        graph.recall("anything")
        secret = other.remember(SECRET).fact

        def after_a_search(session):
            monkeypatch.setattr(PostgresSession, "commit", commit)
            session.run("SELECT 1")
            searches.append(thread.submit(graph.recall, "vertigo"))
            while not (
                searches[0].done() or postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted")
            ):
                pass
            commit(session)

        monkeypatch.setattr(PostgresSession, "commit", after_a_search)
        other.purge(secret.id)
        searches[0].result()
    assert postgres.sql("SELECT text FROM leangraph_vectors", url=location) == []
