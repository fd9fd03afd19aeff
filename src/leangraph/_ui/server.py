"""Listens on the loopback address, and opens the browser."""

import errno
import secrets
import signal
import socket
import subprocess
import sys
import threading
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

import uvicorn

from leangraph._hooks.log import Entry
from leangraph._ui.app import application, graph_and_project
from leangraph._ui.hooks import Hooks
from leangraph._workspace import Workspace
from leangraph.errors import InputError, LeangraphError
from leangraph.protocols import Graph

_ADDRESS = "127.0.0.1"
# Below the ranges from which systems pick ports for outgoing connections.
_USUAL_PORTS = range(20_000, 30_000)


class Server:
    """Holds its port from the start, so `link` works even before `run` is called."""

    def __init__(self, memory: Workspace | Graph, port: int = 0, log: Sequence[Entry] = ()) -> None:
        self.memory, self._hooks = memory, Hooks(log)
        graph, _ = graph_and_project(memory)
        self._socket = _listen(port) if port else _listen_as_usual(graph.location)
        port, key = self._socket.getsockname()[1], secrets.token_hex(24)
        self._page = f"http://{_ADDRESS}:{port}/"
        self.link = f"{self._page}?key={key}"
        self._guard = application(lambda: self.memory, key, self._hooks)
        config = uvicorn.Config(
            self._guard,
            # uvicorn's own logging writes to stdout, which may be carrying MCP.
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until `stop` is called. Ctrl-C and SIGTERM raise `KeyboardInterrupt`."""
        with self._socket, closing(self._hooks), ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                # By default SIGTERM ends the process before the caller can close the graph.
                before = signal.signal(signal.SIGTERM, signal.default_int_handler)
                restore.callback(signal.signal, signal.SIGTERM, before)
            self._uvicorn.run([self._socket])

    def show(self) -> None:
        """Open the page. Any account can list a browser's arguments, so its link works once."""
        _open_browser(f"{self._page}?ticket={self._guard.new_ticket()}")

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen_as_usual(location: str) -> socket.socket:
    """Take the same port for a store each time, if it is free, so open pages outlast a restart."""
    usual = _USUAL_PORTS[zlib.crc32(ascii(location).encode()) % len(_USUAL_PORTS)]
    try:
        return _listen(usual)
    except LeangraphError:
        return _listen(0)


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise InputError(f"The port must be from 0 to 65535; got {port}.")
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error})"
        raise LeangraphError(
            f"Port {port} {why}. Choose another with --port, or leave it out to get a free one."
        ) from None
    # Without this, each answer on a kept-alive connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


_shared: Server | None = None
_starting = threading.Lock()


def shared_server(memory: Workspace | Graph) -> Server:
    """This process's background server, which shows `memory` from now on."""
    global _shared
    with _starting:
        if _shared is None:
            _shared = Server(memory)
            threading.Thread(target=_shared.run, name="leangraph-ui", daemon=True).start()
        _shared.memory = memory
        return _shared


def _open_browser(link: str) -> None:
    """Open the link in the user's browser, if they have one."""
    # A browser started by `webbrowser.open` would inherit stdin and stdout, and print to them.
    with suppress(OSError):
        opener = subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", "-t", link],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=opener.wait, daemon=True).start()
