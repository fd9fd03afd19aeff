"""The web UI, where a person sees, corrects and undoes what their agents remember."""

from collections.abc import Sequence
from contextlib import suppress

from leangraph._extras import require
from leangraph._hooks.log import Entry
from leangraph._ui.demo import demo_graph, demo_log
from leangraph._workspace import Workspace
from leangraph.protocols import Graph

__all__ = ["demo_graph", "demo_log", "open_in_background", "serve"]


def serve(
    memory: Workspace | Graph,
    *,
    port: int = 0,
    open_browser: bool = True,
    log: Sequence[Entry] = (),
) -> None:
    """Print the UI's link and serve it until Ctrl-C. Port 0 takes a free one.

    `log` stands in for the hooks' log, which a bare Graph lacks.
    """
    require("ui", "starlette", "uvicorn")
    from leangraph._ui.server import Server

    server = Server(memory, port, log)
    with suppress(KeyboardInterrupt):
        print(server.link, flush=True)
        if open_browser:
            server.show()
        server.run()


def open_in_background(memory: Workspace | Graph) -> str:
    """Serve the UI for as long as this process lives, open it, and return its link.

    Later calls reuse the server. Nothing is written to stdout.
    """
    require("ui", "starlette", "uvicorn")
    from leangraph._ui.server import shared_server

    server = shared_server(memory)
    server.show()
    return server.link
