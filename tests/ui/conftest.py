import os
import shutil
import threading
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import leangraph
from leangraph._ui.server import Server
from tests.support import unavailable

# Long, so that a busy machine fails no test. Nothing here measures speed.
PATIENCE_MS = 30_000


def fill_shop(graph):
    with graph.using(agent="claude").transaction() as tx:
        tx.create_entity("api", "service", ["Serves the shop", "Listens on port 8080"])
        tx.create_entity("worker", "service", ["Sends the receipts"])
        tx.create_entity("db", "datastore", ["Holds the orders"])
        tx.relate("api", "writes", "db")
        tx.relate("worker", "reads", "db")
    return graph


@pytest.fixture
def shop(tmp_path):
    with leangraph.open(tmp_path / "memory.jsonl", root=tmp_path) as graph:
        yield fill_shop(graph)


@pytest.fixture
def start():
    """Starts a real server on a graph."""
    running = []

    def start(graph):
        server = Server(graph)
        server.thread = threading.Thread(target=server.run, daemon=True)
        server.thread.start()
        running.append(server)
        return server

    yield start
    for server in running:
        server.stop()


@pytest.fixture
def connect(start):
    """Gives an HTTP client that holds the key of a new server."""
    with ExitStack() as stack:

        def connect(graph):
            base, _, key = start(graph).link.partition("?key=")
            headers = {"Authorization": f"Bearer {key}"}
            client = httpx.Client(
                base_url=base, headers=headers, trust_env=False, verify=False, timeout=60
            )
            return stack.enter_context(client)

        yield connect


@pytest.fixture
def api(connect, graph):
    """A client of the shop, on each kind of store."""
    return connect(fill_shop(graph))


# Playwright runs an event loop in this thread, which other modules' async tests cannot share.
@pytest.fixture(scope="module")
def browser():
    # The headless shell opens a tab with a third of the work.
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    # The path of an ordinary Firefox, which Playwright drives through WebDriver BiDi.
    firefox = os.environ.get("LEANGRAPH_TEST_FIREFOX")
    program = firefox or next(filter(None, map(shutil.which, names)), None)
    if not program:
        unavailable("needs Chromium on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        engine = playwright.firefox if firefox else playwright.chromium
        own = {"channel": "moz-firefox", "firefox_user_prefs": {"ui.prefersReducedMotion": 1}}
        browser = engine.launch(executable_path=program, **(own if firefox else {}))
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """An empty tab. A script error, or a breach of the content security policy, fails the test."""
    context = browser.new_context(viewport={"width": 1400, "height": 900}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def visit(start, tab):
    def visit(graph):
        tab.goto(start(graph).link)
        tab.wait_for_selector("#counts b", state="attached")
        return tab

    return visit


@pytest.fixture
def page(visit, shop):
    return visit(shop)
