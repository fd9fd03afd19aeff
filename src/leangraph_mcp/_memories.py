"""The graphs that one server has open, one for each namespace and folder."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import anyio
import attrs

from leangraph import Graph, InputError, LeangraphError
from leangraph.programs import Place, Settings, Workspace
from leangraph.tools import Toolbox
from leangraph_mcp._folders import if_folder
from leangraph_mcp._updates import Updates

_log = logging.getLogger("leangraph")
_LOADER_SECONDS = 1.5
ToolboxAt = Callable[[Place, bool], Toolbox]


class Memory:
    """One namespace's graph, its queue of writes and its subscribers."""

    def __init__(self, workspace: Workspace, toolbox: ToolboxAt) -> None:
        self.workspace, self._toolbox = workspace, toolbox
        place = workspace.look(claim=False)
        self.session = workspace.graph_at(place).session
        # The folder can change a tool's arguments, but never which tools there are.
        self.tools = {only: toolbox(place, only).tools for only in (False, True)}
        self.updates = Updates(workspace)
        # Writes queue here, in the order they came, so that they never use up the reads' threads.
        self.writers = anyio.CapacityLimiter(1)
        self._loaders: dict[bool, threading.Timer] = {}

    def definitions(self, read_only: bool) -> Toolbox:
        """A toolbox to list tools and resources from. Getting it never waits for the store."""
        return self._toolbox(self.workspace.look(claim=False), read_only)

    def current(self, read_only: bool) -> tuple[Toolbox, Graph]:
        place = self.workspace.look()
        return self._toolbox(place, read_only), self.workspace.graph_at(place)

    def warm_up(self, *, claim: bool = True) -> None:
        """Load and index the graph in the background, ahead of the first question.

        Pass `claim=False` while the client may still name another folder.
        """
        if claim not in self._loaders:
            loader = self._loaders[claim] = threading.Timer(0.05, self._load, [claim])
            loader.daemon = True
            loader.start()

    def close(self) -> None:
        # A load that is under way has a connection open, and SQLite's WAL stays until it closes.
        for loader in self._loaders.values():
            loader.cancel()
            loader.join(_LOADER_SECONDS)
        self.workspace.close()

    def _load(self, claim: bool) -> None:
        # The first tool call will get the same error, and report it to the client.
        with suppress(LeangraphError):
            graph = self.workspace.graph_at(self.workspace.look(claim=claim))
            graph.search_entities("memory", limit=1)
        # The index stays in memory, so garbage collection need not scan it again and again.
        gc.freeze()


def _log_progress(done: int, total: int) -> None:
    if total > 500 and (done == total or done * 10 // total != (done - 64) * 10 // total):
        _log.warning("Embedded %d of %d facts.", done, total)


class Memories:
    """`takes_project` says that the server started in no project, so a call may name one."""

    def __init__(
        self, settings: Settings, folder: Path | None, toolbox: ToolboxAt, *, takes_project: bool
    ) -> None:
        self._settings, self._folder, self._toolbox = settings, folder, toolbox
        self.takes_project = takes_project
        self._searcher = settings.searcher(background=True, progress=_log_progress)
        self._closing = ExitStack()  # One that fails to close must not keep the others open.
        self._open: dict[tuple[str, Path | None], Memory] = {}
        # A location that can never work should stop the program now.
        self.default = self.of(settings.namespace)
        if self._searcher:
            self.default.warm_up(claim=False)

    @property
    def lacks_project(self) -> bool:
        return self.takes_project and self.default.workspace.look(claim=False).project.root is None

    def move_to(self, folder: Path | None) -> None:
        self.default.workspace.folder = folder

    def of(self, namespace: str) -> Memory:
        return self._memory(namespace, self._folder)

    def of_project(self, given: object) -> Memory:
        """The memory of the folder in a call's `project` argument."""
        folder = if_folder(given) if isinstance(given, str) and Path(given).is_absolute() else None
        if root := Workspace(self._settings, folder).look(claim=False).project.root:
            return self._memory(self._settings.namespace, root)
        raise InputError(
            "project must be the absolute path of a folder that exists, and not the home folder "
            f"or one above it; got {given!r:.200}."
        )

    def _memory(self, namespace: str, folder: Path | None) -> Memory:
        if (namespace, folder) not in self._open:
            settings = attrs.evolve(self._settings, namespace=namespace)
            memory = Memory(Workspace(settings, folder, self._searcher), self._toolbox)
            self._open[namespace, folder] = memory
            self._closing.callback(memory.close)
        return self._open[namespace, folder]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._closing.close()
