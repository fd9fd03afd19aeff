"""What a running program pays to use a team's files, at two sizes that take turns in one run."""

import random
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack

import attrs

import leangraph
from leangraph._settings import Settings
from leangraph._stores.team import paths
from leangraph._workspace import Workspace
from tests.benchmarks.graphs import ZipfGraph

SIZES, ROUNDS, PAUSES = (1_000, 10_000), 40, 7


def _steps(graph, zipf, n):
    """Yields each step's name once it is done."""
    rng, entity = random.Random(n), zipf.name(n)
    fact = graph.remember(zipf.sentence(rng), entity=entity).fact
    yield "Add a fact"
    graph.get(fact.id)
    yield "Read it just after"
    graph.update(fact.id, text=zipf.sentence(rng))
    yield "Edit a fact"
    newer = graph.remember(zipf.sentence(rng), replaces=fact.id).fact
    yield "Replace a fact"
    graph.forget(newer.id)
    yield "Delete a fact"
    graph.relate(entity, "calls", zipf.name(n + 1))
    yield "Add a relation"


def _steps_after_a_pause(graph, zipf, n):
    time.sleep(1.1)
    yield None
    fact = graph.remember(zipf.sentence(random.Random(n)), entity=zipf.name(n)).fact
    yield "Add a fact after a pause"
    time.sleep(1.1)
    yield None
    graph.get(fact.id)
    yield "The first read after a pause"


def medians(folder):
    """Each step's name, and its seconds at both sizes."""
    seconds, graphs = defaultdict(lambda: defaultdict(list)), {}
    with ExitStack() as stack:
        for size in SIZES:
            (root := folder / str(size)).mkdir()
            paths.create(root / paths.NAME)
            settings = attrs.evolve(Settings.from_environment(), store=f"{root}.jsonl")
            graph = stack.enter_context(Workspace(settings, root)).view.using(share=True)
            zipf = ZipfGraph(size)
            leangraph.import_from(graph, zipf.write(folder / f"{size}-source.jsonl"))
            graphs[size] = graph, zipf
        for n in range(ROUNDS + PAUSES):
            steps = _steps if n < ROUNDS else _steps_after_a_pause
            for size in SIZES:
                start = time.perf_counter()
                for name in steps(*graphs[size], n):
                    seconds[name][size].append(time.perf_counter() - start)
                    start = time.perf_counter()
    del seconds[None]
    return [(name, *map(statistics.median, times.values())) for name, times in seconds.items()]
