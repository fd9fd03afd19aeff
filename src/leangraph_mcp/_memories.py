"""The graphs that one server has open, one for each namespace."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import anyio
import attrs

from leangraph import Graph, LeangraphError
from leangraph.programs import Settings, Workspace
from leangraph.tools import Toolbox
from leangraph_mcp._pace import Pace
from leangraph_mcp._updates import Updates

_log = logging.getLogger("leangraph")
_LOADER_SECONDS = 1.5


class Memory:
    """One namespace's graph, its queue of writes and its subscribers."""

    def __init__(self, workspace: Workspace, pace: Pace) -> None:
        self.workspace, self.pace = workspace, pace
        self.graph: Graph = workspace.graph
        self.updates = Updates(self.graph)
        # Writes queue here, in the order they came, so that they never use up the reads' threads.
        self.writers = anyio.CapacityLimiter(1)
        self._loader: threading.Timer | None = None

    @property
    def is_loading(self) -> bool:
        return self._loader is not None and self._loader.is_alive()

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
        self.workspace.close()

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
    def __init__(
        self, settings: Settings, folder: Path | None, toolbox: Callable[[Workspace, bool], Toolbox]
    ) -> None:
        self._settings, self._toolbox = settings, toolbox
        self._searcher = settings.searcher(background=True, progress=_log_progress)
        self._closing = ExitStack()  # One that fails to close must not keep the others open.
        self._use(folder)

    def _use(self, folder: Path | None) -> None:
        self._folder = folder
        self._open: dict[str, Memory] = {}
        # A location that can never work should stop the program now.
        self.default = self.of(self._settings.namespace)
        workspace = self.default.workspace
        self.toolboxes = {only: self._toolbox(workspace, only) for only in (False, True)}

    def move_to(self, folder: Path) -> None:
        """Serve another folder's project. Call it before any request has used a graph."""
        before = self.default
        self._use(folder)
        before.close()

    def of(self, namespace: str) -> Memory:
        if namespace not in self._open:
            settings = attrs.evolve(self._settings, namespace=namespace)
            pace = Pace(is_steady="://" not in settings.store and not settings.semantic)
            memory = Memory(Workspace(settings, self._folder, self._searcher), pace)
            self._open[namespace] = memory
            self._closing.callback(memory.close)
        return self._open[namespace]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._closing.close()
