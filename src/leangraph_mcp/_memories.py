"""The graphs that one server has open, one for each namespace."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

import anyio
import attrs

from leangraph import Graph, LeangraphError
from leangraph.programs import Settings
from leangraph.tools import Toolbox
from leangraph_mcp._updates import Updates

_log = logging.getLogger("leangraph")
_LOADER_SECONDS = 1.5


class Memory:
    """One namespace's graph, its queue of writes and its subscribers."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.updates = Updates(graph)
        # Writes queue here, in the order they came, so that they never use up the reads' threads.
        self.writers = anyio.CapacityLimiter(1)
        self._loader: threading.Timer | None = None

    def warm_up(self) -> None:
        """Load and index the graph in the background, ahead of the first question."""
        if self._loader is None:
            self._loader = threading.Timer(0.05, self._load)
            self._loader.daemon = True
            self._loader.start()

    def close(self) -> None:
        # SQLite moves its log into the database file only when its last connection closes.
        if self._loader:
            self._loader.cancel()
            self._loader.join(_LOADER_SECONDS)
        self.graph.close()

    def _load(self) -> None:
        # The first tool call will get the same error, and report it to the client.
        with suppress(LeangraphError):
            self.graph.search_entities("memory", limit=1)
        # The index stays in memory, so garbage collection need not scan it again and again.
        gc.freeze()


def _log_progress(done: int, total: int) -> None:
    if total > 500 and (done == total or done * 10 // total != (done - 64) * 10 // total):
        _log.warning("Embedded %d of %d facts.", done, total)


class Memories:
    def __init__(self, settings: Settings, toolbox: Callable[[bool], Toolbox]) -> None:
        self._settings = settings
        self._searcher = settings.searcher(background=True, progress=_log_progress)
        self._open: dict[str, Memory] = {}
        self.toolboxes = {read_only: toolbox(read_only) for read_only in (False, True)}
        # A location that can never work should stop the program now.
        self.default = self.of(settings.namespace)

    def of(self, namespace: str) -> Memory:
        if namespace not in self._open:
            settings = attrs.evolve(self._settings, namespace=namespace)
            self._open[namespace] = Memory(settings.open(self._searcher))
        return self._open[namespace]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        with ExitStack() as closing:  # One that fails to close must not keep the others open.
            for memory in self._open.values():
                closing.callback(memory.close)
