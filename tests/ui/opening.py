"""Measures the page's reads on SQLite stores: `python -m tests.ui.opening [FACTS…]`."""

import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import leangraph
from leangraph._project.identity import Project
from leangraph._ui import changes, listing, outline, views
from leangraph._ui.server import Server
from tests.benchmarks.graphs import ZipfGraph

READS = {
    "opening": lambda graph: (
        changes.history(graph),
        outline.opening(graph),
        views.stats(graph, Project()),
    ),
    "a page of facts": lambda graph: listing.facts(graph, Project()),
}


def in_browser(path):
    """Median seconds from asking a new server for the page until it lists entities and counts."""
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            with leangraph.open(path) as graph, browser.new_page() as page:
                server = Server(graph)
                threading.Thread(target=server.run, daemon=True).start()
                start = time.perf_counter()
                page.goto(server.link)
                for shown in ("[data-status=live]", "#list .row", "#counts b"):
                    page.wait_for_selector(shown, timeout=120_000)
                times.append(time.perf_counter() - start)
        browser.close()
    return statistics.median(times)


def measure(path):
    print(f"  the page opens in {in_browser(path):.2f} s")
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
            with leangraph.open(store) as graph:
                leangraph.import_from(graph, file)
            print(f"{size:,} facts")
            measure(store)
