"""Embedding takes no lock, so a purge or a user's erasure can come in the middle of it."""

import os
from pathlib import Path

import pytest

from leangraph import HybridSearcher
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
