"""Saves the `Watchlist` by which `quick.py` lets later tool calls pass."""

import os
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from leangraph import _open
from leangraph._graph.citing import cited_paths
from leangraph._graph.graph import StoredGraph
from leangraph._hooks import log, quick
from leangraph._settings import INHERITED_STORE
from leangraph._stores.disk import Stamp
from leangraph._stores.jsonl.file_names import Layout
from leangraph._stores.namespaces import keyed_file
from leangraph._stores.team import paths
from leangraph._workspace import Place, Workspace


def refresh(workspace: Workspace, folder: Path) -> None:
    """Call this before the workspace's first read, so that no read is older than the stamps."""
    store = workspace.settings.store
    if not _open.is_path(store) or Path(store).is_dir() or quick.load(folder):
        return
    place, now = workspace.look(), time.time_ns()
    sources = _sources(workspace, folder, place)
    stamps = sources.stamps()
    # SQLite shows a commit some time after it has written the WAL.
    if any(name.endswith("-wal") or not Stamp(*stamp).settled(now) for name, stamp in stamps):
        return
    graph, cited = workspace.view, defaultdict(list)
    assert isinstance(graph, StoredGraph)
    for path, fact_id in cited_paths(graph._view):
        cited[os.path.normcase((place.project.root or Path()) / path)].append(fact_id)
    watched = quick.Watchlist(log.store_name(workspace.settings), list(graph.patterns()), cited)
    if workspace.look() == place and _sources(workspace, folder, place) == sources:
        _save(quick.file_of(folder), quick.encode(watched, sources, stamps))


def _sources(workspace: Workspace, folder: Path, place: Place) -> quick.Sources:
    settings, (project, team, _) = workspace.settings, place
    store = Path(settings.store)
    if _open.kind_of(settings.store) == "sqlite":
        files = [store, Path(f"{store.resolve()}-wal")]
    else:
        store = keyed_file(store, _open.key_of(settings.namespace))
        files = [store, Layout(store.resolve()).journal]
    files += [Path(INHERITED_STORE).expanduser(), *project.sources(folder.resolve())]
    if root := project.root:
        files += [candidate / paths.FORMAT_FILE for candidate in paths.candidates(root)]
        files += [root / ".git"] * (root / ".git").is_file()
    folders = []
    for parent, children, _ in os.walk(team) if team else ():
        folders.append(parent)
        # The index changes as it is read, and only repeats the files.
        children[:] = [name for name in children if (Path(parent), name) != (team, paths.LOCAL)]
    return quick.Sources(list(map(str, files)), folders, str(team / paths.LOCAL) if team else "")


def _save(file: Path, data: bytes) -> None:
    for folder in (file.parent.parent, file.parent):
        folder.mkdir(0o700, exist_ok=True)
    for other in file.parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - other.stat().st_mtime > quick.KEPT_SECONDS:
                other.unlink()
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as new:
        new.write(data)
    Path(new.name).replace(file)
