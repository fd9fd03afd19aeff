"""From a folder to its project, stores and searcher, for the CLI, hooks, server and UI alike."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from leangraph import _open
from leangraph._project.identity import Project, find_project
from leangraph._search.lexical import LexicalSearcher
from leangraph._settings import Settings
from leangraph._stores.team import layout
from leangraph.protocols import Graph, Searcher, Store, Writer


def working_folder() -> Path | None:
    """None if it has been deleted."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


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
        self._opened: tuple[object, Graph] | None = None

    @property
    def project(self) -> Project:
        return find_project(self.folder) if self.folder else Project()

    @property
    def team(self) -> Path | None:
        """The folder of the repository's memory, if there is one."""
        return self._team_of(self.project)

    @property
    def can_share(self) -> bool:
        """Whether there is a repository's memory that may be written from here."""
        project = self.project
        return self._is_writable(self._team_of(project), project)

    @property
    def graph(self) -> Graph:
        """Every scope, with the repository's memory as a layer."""
        return self._graph_of(self.project)

    @property
    def view(self) -> Graph:
        """The graph as this project reads and writes it."""
        project = self.project
        return self._graph_of(project).using(scope=project.scopes)

    def close(self) -> None:
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _team_of(self, project: Project) -> Path | None:
        team = layout.find(project.root) if project.root and self.settings.with_team else None
        return None if team and os.path.realpath(self.settings.store) == str(team) else team

    def _is_writable(self, team: Path | None, project: Project) -> bool:
        # A worktree must not change another checkout's files, and a repository has no namespaces.
        is_own = team is not None and team.parent == project.root
        return is_own and self.settings.namespace == _open.DEFAULT_NAMESPACE

    def _graph_of(self, project: Project) -> Graph:
        team = self._team_of(project)
        state = (project.root, team, team and project.scopes)
        with self._lock:
            if self._opened is None or self._opened[0] != state:
                self._opened = (state, self._open(project, team))
            return self._opened[1]

    def _open(self, project: Project, team: Path | None) -> Graph:
        self._searcher = self._searcher or self.settings.searcher() or LexicalSearcher()
        store = self._personal_store()
        layers: dict[str, Any] = {}
        if team and self._is_writable(team, project):
            store = _open.with_team(store, team, project.scopes)
        elif team:
            from leangraph._stores.team.store import TeamStore

            # Other threads may still be reading an earlier one, so each stays open until the end.
            self._closing.callback((shared := TeamStore(team, project.scope)).close)
            layers = {"also": [shared]}
        graph = _open.open(
            store,
            searcher=self._searcher,
            limits=self.settings.limits,
            root=project.root,
            timezone="local",
            **layers,
        )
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
            self._record_scopes_after_writes(store)
            self._personal = store
        return self._personal

    def _record_scopes_after_writes(self, store: Store) -> None:
        write = store.write

        @contextmanager
        def write_and_record() -> Iterator[Writer]:
            with write() as writer:
                yield writer
            self.project.record_scopes()

        # A wrapper around the store would hide which optional protocols it has.
        store.write = write_and_record  # type: ignore[method-assign]
