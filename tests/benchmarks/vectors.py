"""Search by meaning in the database stores: its time, and how much of the exact answer it finds."""

import statistics
import time
from contextlib import closing

import numpy as np

import leangraph
from leangraph import Fact, Limits
from leangraph._open import open_store
from leangraph._search.vectors import ScannedVectors
from leangraph._stores.postgres import hnsw
from leangraph.protocols import Where

_DIMENSIONS, _LATENT, _TOPICS = 384, 48, 500
_QUERIES, _LIMIT, _BATCH = 20, 30, 5_000
# Each filter's scopes. Fact n has the scope n % 100.
_FILTERS = {"no filter": 100, "half of the facts": 50, "a tenth": 10, "a hundredth": 1}
_IS_BUILT = """SELECT 1 FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE relname LIKE 'leangraph_hnsw%' AND indisvalid"""


def _vectors(count):
    """Unit vectors around overlapping topics, in a subspace, with some noise outside it."""
    rng = np.random.default_rng(7)
    topics = rng.standard_normal((_TOPICS, _LATENT), np.float32)
    latent = topics[rng.integers(_TOPICS, size=count)]
    latent += rng.standard_normal(latent.shape, np.float32)
    found = latent @ rng.standard_normal((_LATENT, _DIMENSIONS), np.float32)
    found += 3 * rng.standard_normal(found.shape, np.float32)
    return found / np.linalg.norm(found, axis=1, keepdims=True)


def _fill(location, matrix, index_of):
    with leangraph.open(location) as graph:
        graph.load(
            Fact(id=str(n), entity=f"e{n // 100}", text=str(n), scope=str(n % 100))
            for n in range(len(matrix))
        )
    store = open_store(location, "default", Limits())
    index = index_of(store)
    for start in range(0, len(matrix), _BATCH):
        rows = matrix[start : start + _BATCH].tolist()
        index.add({str(n): row for n, row in enumerate(rows, start)})
    return store, index


def _search(store, index, matrix, queries, scopes):
    """Median milliseconds, and the share of the exact nearest facts that were found."""
    where = Where(Fact, scopes=list(map(str, range(scopes))) if scopes < 100 else None)
    passing = np.flatnonzero(np.arange(len(matrix)) % 100 < scopes)
    times, shares = [], []
    for query in queries:
        exact = passing[np.argsort(-(matrix @ query)[passing])[:_LIMIT]]
        started = time.perf_counter()
        with store.read() as reader:
            found = index.nearest(reader, query.tolist(), where, _LIMIT)
        times.append((time.perf_counter() - started) * 1000)
        shares.append(len({int(fact.id) for fact, _ in found} & set(exact)) / _LIMIT)
    return statistics.median(times), statistics.mean(shares)


def measure(cluster, folder, facts):
    """Print a table, and return the lowest recall."""
    every = _vectors(facts + _QUERIES)
    matrix, queries = every[:facts], every[facts:]
    location = cluster.new_database()
    cluster.sql("CREATE EXTENSION vector", url=location)
    store, index = _fill(location, matrix, lambda store: store.vectors("synthetic"))
    with closing(store):
        least, hnsw.LEAST_FACTS = hnsw.LEAST_FACTS, facts + 1
        exact = [_search(store, index, matrix, queries[:5], n) for n in _FILTERS.values()]
        hnsw.LEAST_FACTS, started = min(least, facts), time.perf_counter()
        while not cluster.sql(_IS_BUILT, url=location):
            if not cluster.sql("SELECT 1 FROM pg_stat_progress_create_index", url=location):
                _search(store, index, matrix, queries[:1], 100)
            time.sleep(1)
        print(f"The index of {facts:,} vectors took {time.perf_counter() - started:.0f} s.\n")
        indexed = [_search(store, index, matrix, queries, n) for n in _FILTERS.values()]
    in_memory = ScannedVectors(_DIMENSIONS, None, one_store=True)
    store, index = _fill(folder / f"vectors-{facts}.db", matrix, lambda _: in_memory)
    with closing(store):
        scanned = [_search(store, index, matrix, queries[:5], n) for n in _FILTERS.values()]
    print(f"| {facts:,} facts | SQLite, ms | PostgreSQL, exact, ms | With the index, ms | Recall |")
    print("|---|--:|--:|--:|--:|")
    for name, (scan, _), (before, _), (after, recall) in zip(
        _FILTERS, scanned, exact, indexed, strict=True
    ):
        print(f"| {name.capitalize()} | {scan:.0f} | {before:.0f} | {after:.0f} | {recall:.3f} |")
    print(flush=True)
    return min(recall for _, recall in indexed)
