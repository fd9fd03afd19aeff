"""Finds what a project's hook works with: its folder, its installed options and its log."""

import argparse
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from leangraph._clients.catalog import clients
from leangraph._hooks.conversation import BRIEF_TOKENS, offline_searcher
from leangraph._hooks.log import Entry, HookLog, log_path, store_name
from leangraph._model import GLOBAL
from leangraph._project.identity import Project, find_project
from leangraph._settings import Settings
from leangraph._text.decoding import encoding_of
from leangraph._workspace import Workspace
from leangraph.errors import LeangraphError
from leangraph.protocols import Graph


class Hook(NamedTuple):
    """A hook's options. Without a `client`, none is installed. A bare Graph has no settings."""

    settings: Settings | None = None
    folder: Path | None = None
    client: str = ""
    brief_tokens: int = BRIEF_TOKENS
    remind: bool = True


class Hooks:
    """A bare Graph reads none of the user's files, and has `sample` for its log."""

    def __init__(self, sample: Sequence[Entry] = ()) -> None:
        self.sample = sample
        self._lock, self._closing = threading.Lock(), ExitStack()
        self._folders: dict[str, Path] = {}
        self._kept: Workspace | None = None
        self._kept_for: object = None

    def close(self) -> None:
        with self._lock:
            self._closing.close()

    def log(self, memory: Workspace | Graph) -> Sequence[Entry]:
        if not isinstance(memory, Workspace):
            return self.sample
        with closing(HookLog(store_name(memory.settings), on_disk=log_path().exists())) as log:
            return log.since(0)

    def folders(self, entries: Sequence[Entry]) -> dict[str, Path]:
        """Each project's scope, and the folder that a hook last ran in and that is still there."""
        latest_first = dict.fromkeys(Path(entry.folder) for entry in reversed(entries))
        found: dict[str, Path] = {}
        for folder in latest_first:
            with suppress(OSError, LeangraphError):
                if folder.is_dir():
                    found.setdefault(find_project(folder).scope, folder)
        self._folders = {scope: folder for scope, folder in found.items() if scope != GLOBAL}
        return self._folders

    def find(self, memory: Workspace | Graph, here: Project, project: str) -> Hook:
        if not isinstance(memory, Workspace):
            return Hook()
        folder = memory.folder if project == here.scope else self._folders.get(project)
        if project not in (here.scope, GLOBAL) and not (
            folder and folder.is_dir() and find_project(folder).scope == project
        ):
            folder = self.folders(self.log(memory)).get(project)
        store = store_name(memory.settings)
        ours = (h for h in _installed(folder) if h.settings and store_name(h.settings) == store)
        return next(ours, Hook(memory.settings, folder))

    @contextmanager
    def open(
        self, memory: Workspace | Graph, here: Project, project: str
    ) -> Iterator[tuple[Graph, Hook]]:
        """The graph as the project's hook reads it. The last one stays open, with its model."""
        hook = self.find(memory, here, project)
        scopes = here.scopes if project == here.scope else (project,)
        if not isinstance(memory, Workspace):
            yield memory.using(scope=scopes), hook
            return
        with self._lock:
            workspace = self._workspace(memory, hook.settings or memory.settings, hook.folder)
            yield workspace.view if hook.folder else workspace.graph.using(scope=scopes), hook

    def _workspace(self, own: Workspace, settings: Settings, folder: Path | None) -> Workspace:
        # The page's own searcher goes by words until its model is ready, and the hook's waits.
        if (settings, folder) == (own.settings, own.folder) and not settings.semantic:
            return own
        if self._kept is None or self._kept_for != (settings, folder):
            self._closing.close()
            searcher = offline_searcher(settings.embedding_model) if settings.semantic else None
            workspace = Workspace(attrs.evolve(settings, semantic=False), folder, searcher)
            self._kept, self._kept_for = self._closing.enter_context(workspace), (settings, folder)
        return self._kept


def _installed(folder: Path | None) -> Iterator[Hook]:
    """The hooks in the clients' files, the project's before the user's. None of them is run."""
    root = find_project(folder).root if folder else None
    for place in dict.fromkeys((root, None)):
        for client in clients().values():
            if not (client.hooks and (path := client.hooks.path(place)) and path.is_file()):
                continue
            # A file that cannot be read may have nothing to do with us.
            with suppress(
                OSError, ValueError, RecursionError, LeangraphError, argparse.ArgumentError
            ):
                data = path.read_bytes()
                text = data.decode(encoding_of(data)).removeprefix("\ufeff")
                for command in client.hooks.commands(text):
                    given = _options(command)
                    # A cloned repository must not get a model of its own loaded.
                    model = given["embedding_model"]
                    if not (place and model and Path(model).exists()):
                        budget, remind = given.pop("brief_tokens"), not given.pop("no_reminder")
                        settings = Settings.from_environment(**given)
                        yield Hook(settings, folder, client.title, budget, remind)


def _options(command: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name in ("--store", "--namespace", "--embedding-model"):
        parser.add_argument(name)
    for name in ("--semantic", "--with-team", "--no-reminder"):
        parser.add_argument(name, action="store_true")
    parser.add_argument("--brief-tokens", type=int, default=BRIEF_TOKENS)
    return vars(parser.parse_known_args(command)[0])
