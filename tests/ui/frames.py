"""Measures how smoothly the web UI draws: `python -m tests.ui.frames [ENTITIES]`."""

import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import leangraph
from leangraph._ui.server import Server
from tests.benchmarks.graphs import FACTS_PER_ENTITY, ZipfGraph

# One turn of the wheel a frame, in and out again, so that every frame is drawn anew.
ZOOM = """async () => {
  const canvas = document.getElementById("canvas");
  const { x, y, width, height } = canvas.getBoundingClientRect();
  const times = [];
  for (let frame = 0; frame <= 240; frame++) {
    times.push(await new Promise(requestAnimationFrame));
    const at = { clientX: x + width / 2, clientY: y + height / 3 };
    canvas.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY: frame < 120 ? -8 : 8 }));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""


def measure(page, graph, link, name):
    start = time.perf_counter()
    page.goto(link)
    page.wait_for_selector("[data-status=live]", timeout=120_000)
    print(f"open: {time.perf_counter() - start:.2f} s")
    page.wait_for_selector("#counts b", timeout=120_000)
    meter = page.context.new_cdp_session(page)
    meter.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        metrics = meter.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    for layout in ("By type", "Radial"):
        page.get_by_role("button", name=layout).click()
        page.wait_for_timeout(2_000)
        before = busy()
        frames = page.evaluate(ZOOM)
        work = 1_000 * (busy() - before) / len(frames)
        print(f"{layout}: {work:.1f} ms of the page's CPU time a frame")
        p95 = statistics.quantiles(frames, n=20)[-1]
        print(f"{layout}: median frame {statistics.median(frames):.1f} ms, p95 {p95:.1f} ms")
    graph.create_entity(name, "service")
    start = time.perf_counter()
    page.wait_for_selector(f".row[title={name}]", state="attached", timeout=120_000)
    print(f"a write appears after {time.perf_counter() - start:.2f} s")


def main(entities=2_000):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = ZipfGraph(entities * FACTS_PER_ENTITY).write(Path(folder) / "memory.jsonl")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with leangraph.open(path) as graph:
            graph.create_entity("first-write", "service")
            server = Server(graph)
            threading.Thread(target=server.run, daemon=True).start()
            page = browser.new_page(viewport={"width": 1520, "height": 900})
            measure(page, graph, server.link, "newcomer")
            browser.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
