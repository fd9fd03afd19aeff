import os
import re
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest

import leangraph
from leangraph._ui import demo_graph, serve
from leangraph._ui.server import _listen
from tests.support import program

posix = pytest.mark.skipif(os.name != "posix", reason="uses signals and a shell script")


def names(link):
    answer = httpx.get(link.replace("/?", "/api/graph?"), trust_env=False, timeout=60).json()
    return [entity["name"] for entity in answer["entities"]]


@pytest.fixture
def noisy_browser(tmp_path, monkeypatch):
    """Gives the links that a browser, which prints as real ones do, was asked to open."""
    script, log = tmp_path / "browser", tmp_path / "opened"
    script.write_text(f'#!/bin/sh\necho Opening in existing session.\necho "$1" >> "{log}"\n')
    script.chmod(0o755)
    log.touch()
    monkeypatch.setenv("BROWSER", str(script))

    def opened(count):
        for _ in range(600):
            if len(links := log.read_text().split()) >= count:
                break
            time.sleep(0.05)
        return links

    return opened


@posix
def test_the_command_prints_its_link_opens_it_and_stops_on_ctrl_c(noisy_browser, tmp_path):
    store = tmp_path / "untouched.jsonl"
    with subprocess.Popen(
        [program("leangraph"), "ui", "--demo"],
        env={**os.environ, "LEANGRAPH_STORE": str(store)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            link = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?key=\w{48}", link)
            assert "payments" in names(link)
            [opened] = noisy_browser(1)
            assert link[-48:] not in opened
            first, second = (httpx.get(opened, trust_env=False, timeout=60) for _ in range(2))
            assert str(first.next_request.url) == link
            assert link[-48:] not in f"{second.headers}{second.text}"
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 0
    assert "Traceback" not in errors
    assert not store.exists()


@posix
def test_the_background_server_is_reused_and_leaves_stdout_alone(noisy_browser):
    script = """if True:
        import sys, leangraph
        from leangraph._ui import open_in_background
        for name in ("first", "second"):
            graph = leangraph.open(":memory:")
            graph.create_entity(name, "thing")
            print(open_in_background(graph), file=sys.stderr, flush=True)
        sys.stdin.read()
    """
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        first, second = (process.stderr.readline().strip() for _ in range(2))
        assert first == second
        assert names(second) == ["second"]
        assert len({first, *noisy_browser(2)}) == 3
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0


@posix
def test_sigterm_closes_the_graph(tmp_path):
    store = tmp_path / "memory.db"
    with leangraph.open(store) as graph:
        graph.create_entity("shop", "service")
    command = [program("leangraph"), "ui", "--no-open", "--store", store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert names(process.stdout.readline().strip()) == ["shop"]
            with leangraph.open(store) as graph:
                graph.remember("written while the UI had the file open")
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not store.with_name("memory.db-wal").exists()


def test_answers_are_sent_without_waiting_for_an_acknowledgement():
    with (
        _listen(0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_it_listens_on_the_loopback_address_only(start, shop):
    assert start(shop)._socket.getsockname()[0] == "127.0.0.1"


def test_a_busy_port_is_a_clear_error(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(leangraph.LeangraphError, match=f"Port {port} is in use"):
            serve(shop, port=port, open_browser=False)


def test_an_impossible_port_is_a_clear_error(shop):
    with pytest.raises(leangraph.InputError, match="0 to 65535"):
        serve(shop, port=70_000, open_browser=False)


def test_the_demo_has_something_for_every_panel_and_is_thrown_away():
    with demo_graph() as graph:
        stats, report = graph.stats(), graph.doctor()
        assert min(stats.links, stats.archived, stats.superseded) > 0
        assert report.pending
        assert report.findings
        assert not report.damaged
        assert len({change.agent for change in graph.history().changes}) == 3
        graph.delete_entity("payments")
    with demo_graph() as graph:
        assert graph.entity("payments")
