"""Measures the page's reads on SQLite stores: `python -m tests.ui.opening [FACTS…]`."""

import sys
import tempfile
import time
from pathlib import Path

import leangraph
from leangraph._ui import changes, listing, outline, views
from tests.benchmarks.graphs import ZipfGraph

READS = {
    "opening": lambda graph: (changes.history(graph), outline.opening(graph), views.stats(graph)),
    "a page of facts": listing.facts,
    "filtered by kind": lambda graph: listing.facts(graph, kind="fact"),
    "filtered by time": lambda graph: listing.facts(graph, since="2020-01-01"),
    "filtered by words": lambda graph: listing.facts(graph, text="ba"),
}


def measure(path):
    for name, read in READS.items():
        times = []
        for _ in range(3):
            start = time.process_time()
            with leangraph.open(path) as graph:
                read(graph)
            times.append(time.process_time() - start)
        print(f"  {name}: {1_000 * min(times):.0f} ms of CPU time")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (100_000,)):
        with tempfile.TemporaryDirectory() as folder:
            file, store = ZipfGraph(size).write(Path(folder) / "m.jsonl"), Path(folder) / "m.db"
            with leangraph.open(file) as source, leangraph.open(store) as graph:
                graph.load(source.records())
            print(f"{size:,} facts")
            measure(store)
