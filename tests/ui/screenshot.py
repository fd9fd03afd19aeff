"""Retakes docs/images/ui.png: `python -m tests.ui.screenshot`. Install the font Inter first."""

import io
import shutil
import threading

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from leangraph._ui import demo_graph
from leangraph._ui.server import Server
from tests.support import ROOT


def with_palette(image):
    """The image in 256 colours. The commonest are kept exactly, or the faint tints would merge."""
    pixels = np.asarray(image, dtype=np.int32).reshape(-1, 3)
    colours, places, counts = np.unique(pixels, axis=0, return_inverse=True, return_counts=True)
    spread = image.quantize(200, Image.Quantize.MAXCOVERAGE, kmeans=8).getpalette()[:600]
    palette = np.vstack([colours[np.argsort(-counts)[:56]], np.reshape(spread, (-1, 3))])
    nearest = np.array([((palette - colour) ** 2).sum(axis=1).argmin() for colour in colours])
    result = Image.frombytes("P", image.size, nearest[places].astype(np.uint8).tobytes())
    result.putpalette(palette.astype(np.uint8).tobytes())
    return result


if __name__ == "__main__":
    with demo_graph() as graph, sync_playwright() as playwright:
        server = Server(graph)
        threading.Thread(target=server.run, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1520, "height": 960},
            device_scale_factor=2,
            color_scheme="dark",
            reduced_motion="reduce",
        )
        page.goto(server.link)
        page.wait_for_selector("#review-link .badge")
        page.keyboard.type("/retry a failed charge\n")
        page.wait_for_selector("#details .entity .change")
        page.wait_for_timeout(500)
        image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    with_palette(image).save(ROOT / "docs" / "images" / "ui.png", optimize=True)
