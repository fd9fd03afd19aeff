"""From a folder to its project, stores and searcher, for the CLI, hooks, server and UI alike."""

import os
import threading
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from leangraph import _open
from leangraph._graph.graph import StoredGraph
from leangraph._model import ANY_STATE, Fact
from leangraph._project.identity import Project, find_project
from leangraph._search.lexical import LexicalSearcher
from leangraph._settings import Settings
from leangraph._stores.team import paths
from leangraph.errors import LeangraphError
from leangraph.protocols import Graph, Reader, Searcher, Store, Where


class Place(NamedTuple):
    """A folder's project and team store, as `Workspace.look` found them."""

    project: Project
    team: Path | None
    can_share: bool


class Workspace:
    """A folder's memory. With no `folder`, it is the personal store alone.

    Every property looks at the folder again, so a program that keeps a Workspace notices `init`,
    a pull or a new remote. The stores open on first use and stay open until `close`.
    """

    def __init__(
        self, settings: Settings, folder: Path | None, searcher: Searcher | None = None
    ) -> None:
        self.settings, self.folder, self._searcher = settings, folder, searcher
        self._lock, self._closing = threading.RLock(), ExitStack()
        self._personal: Store | None = None
        self._searched: set[str] = set()
        self._last_found = Project()
        # The files that it was found from, and their state just before.
        self._sources: tuple[Path | None, list[Path], object] = (None, [], None)
        self._opened: tuple[object, Graph] | None = None

    @property
    def project(self) -> Project:
        return self.look().project

    @property
    def team(self) -> Path | None:
        """The folder of the repository's memory, if there is one."""
        return self.look(claim=False).team

    @property
    def can_share(self) -> bool:
        """Whether there is a repository's memory that may be written from here."""
        return self.look(claim=False).can_share

    @property
    def graph(self) -> Graph:
        """Every scope, with the repository's memory as a layer."""
        return self.graph_at(self.look(claim=False))

    @property
    def view(self) -> Graph:
        """The graph as this project reads and writes it."""
        place = self.look()
        return self.graph_at(place).using(scope=place.project.scopes)

    def look(self, *, claim: bool = True) -> Place:
        """Find the folder's project and team store.

        With `claim`, the project also takes over the notes that are stored under its bare name,
        unless another project of that name has. Looking for them loads the personal store.
        """
        project = self._find_project()
        if claim and not self._searched.issuperset(project.unclaimed):
            self._claim(project)
            project = self._find_project()
        team = paths.find(project.root) if project.root and self.settings.with_team else None
        if team is None or os.path.realpath(self.settings.store) == str(team):
            return Place(project, None, can_share=False)
        # A worktree must not change another checkout's files, and a repository has no namespaces.
        is_default = self.settings.namespace == _open.DEFAULT_NAMESPACE
        return Place(project, team, can_share=is_default and team.parent == project.root)

    def graph_at(self, place: Place) -> Graph:
        """`graph`, for a caller that has just called `look`."""
        state = (place.project.root, place.team, place.team and place.project.scope)
        with self._lock:
            if self._opened is None or self._opened[0] != state:
                self._opened = (state, self._open(place))
            return self._opened[1]

    def close(self) -> None:
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _find_project(self) -> Project:
        """Finding it takes a millisecond, so that is repeated only after a file has changed."""
        folder, (known, files, stamps) = self.folder, self._sources
        if folder is None:
            return Project()
        if (now := list(map(_stamp, files))) != stamps or folder != known:
            self._last_found = find_project(folder)
            self._sources = (folder, self._last_found.sources(folder), now)
        return self._last_found

    def _claim(self, project: Project) -> None:
        with self._lock:
            store = self._personal_store()
        # Whoever uses the graph next gets the same error, and reports it.
        with suppress(LeangraphError), store.read() as reader:
            for scope in filter(partial(_has_facts, reader), project.unclaimed):
                project.claim(scope)
                self._sources = (None, [], None)
                # The claim names today's scope, and must outlast a change of remote.
                self._find_project().record_scopes(partial(_has_facts, reader))
            self._searched.update(project.unclaimed)

    def _open(self, place: Place) -> Graph:
        project, team, can_share = place
        self._searcher = self._searcher or self.settings.searcher() or LexicalSearcher()
        store = self._personal_store()
        layers: dict[str, Any] = {}
        if team:
            from leangraph._stores.team.store import TeamStore

            # Other threads may still be reading an earlier one, so each stays open until the end.
            self._closing.callback((shared := TeamStore(team, project.scope)).close)
            layers = {"team": shared} if can_share else {"also": [shared]}
        graph = _open.open(
            store,
            searcher=self._searcher,
            limits=self.settings.limits,
            root=project.root,
            timezone="local",
            **layers,
        )
        assert isinstance(graph, StoredGraph)
        graph._view.before_commit = self._record_scopes
        self._closing.callback(graph.close)
        return graph.using(session=self._opened[1].session) if self._opened else graph

    def _personal_store(self) -> Store:
        if self._personal is None:
            settings = self.settings
            if settings.warning:
                import logging  # Slow to import, and seldom needed here.

                logging.getLogger("leangraph").warning("%s", settings.warning)
            store = _open.open_store(settings.store, settings.namespace, settings.limits)
            self._closing.callback(store.close)
            self._personal = store
        return self._personal

    def _record_scopes(self, reader: Reader) -> None:
        # The scope that the write used came from the last look, so that is the one to record.
        self._last_found.record_scopes(partial(_has_facts, reader))


def _stamp(file: Path) -> tuple[int, int, int] | None:
    with suppress(OSError, ValueError):
        status = file.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _has_facts(reader: Reader, scope: str) -> bool:
    return reader.count(Where(Fact, scopes=[scope], states=ANY_STATE)) > 0
