"""The cost of the web UI's Facts filters on SQLite, for ten times the facts."""

import random
import time
from datetime import UTC, datetime, timedelta

import leangraph
from leangraph._model import Entity, Fact
from leangraph._project.identity import Project
from leangraph._ui import listing
from tests.benchmarks.graphs import FACTS_PER_ENTITY, ZipfGraph

SIZES = (10_000, 100_000)
_START = datetime(2020, 1, 1, 0, 1, tzinfo=UTC)


def _records(size):
    """A hundred facts a day, in five projects."""
    zipf, rng = ZipfGraph(size), random.Random(1)
    for n in range(zipf.entities):
        yield Entity(id=f"e{n}", name=zipf.name(n), type="service", position=n + 1)
    for n in range(size):
        yield Fact(
            id=f"f{n}",
            entity=zipf.name(n // FACTS_PER_ENTITY),
            text=zipf.sentence(rng),
            scope=f"project:{n % 5}",
            created_at=_START + timedelta(days=n / 100),
            position=zipf.entities + n + 1,
        )


def rows(folder):
    cases = {
        "Words, mean of ten queries": [{"text": q} for q in ZipfGraph(SIZES[0]).queries(10)],
        "Two letters": [{"text": "ba"}],
        "A word that no fact has": [{"text": "quixotic"}],
        "Since the first day": [{"since": "2020-01-01"}],
        "Until the fifth day": [{"until": "2020-01-05"}],
        "One project": [{"scope": "project:1"}],
        "One layer": [{"layer": "personal"}],
    }
    graphs = [leangraph.open(folder / f"{size}.db") for size in SIZES]
    for graph, size in zip(graphs, SIZES, strict=True):
        with graph._view.store.write() as writer:
            writer.seed(_records(size), ())
        assert graph.facts().total == size
    yield ["Facts filter, CPU ms", *(f"{size:,} facts" for size in SIZES), "Ratio"]
    for name, queries in cases.items():
        small, large = (sum(_cost(g, q) for q in queries) / len(queries) for g in graphs)
        yield [name, f"{small * 1e3:.1f}", f"{large * 1e3:.1f}", f"{large / small:.1f}"]
    for graph in graphs:
        graph.close()


def _cost(graph, query):
    times = []
    for _ in range(3):
        start = time.process_time()
        listing.facts(graph, Project(), **query)
        times.append(time.process_time() - start)
    return min(times)
