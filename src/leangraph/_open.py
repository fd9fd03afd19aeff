"""Wires a location to a store and a searcher. Back ends are imported only when asked for."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from datetime import tzinfo
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from leangraph._extras import require
from leangraph._graph import checks
from leangraph._graph.clock import Clock
from leangraph._graph.graph import StoredGraph
from leangraph._graph.view import View
from leangraph._limits import Limits
from leangraph._model import PERSONAL, REPOSITORY
from leangraph._search.lexical import LexicalSearcher
from leangraph._stores import namespaces
from leangraph._stores.built_in import BuiltInStore
from leangraph._stores.layers import Layer, LayeredStore
from leangraph._stores.namespaces import keyed_file, namespace_key
from leangraph._stores.team import paths
from leangraph._text.words import fold_name
from leangraph.errors import InputError
from leangraph.protocols import Graph, Searcher, Store

if TYPE_CHECKING:
    from leangraph._stores.team.store import TeamStore

DEFAULT_NAMESPACE = namespaces.DEFAULT_NAMESPACE
Location = str | os.PathLike[str] | Store

IN_MEMORY = ":memory:"
_MISTYPED_URL = re.compile(r"\bpostgres(?:ql)?:[/\\]|\b(?:host|dbname|password)=\S{1,1000}+ +\w+=")


def open(
    location: Location,
    *,
    namespace: str = DEFAULT_NAMESPACE,
    searcher: Searcher | None = None,
    limits: Limits | None = None,
    root: str | os.PathLike[str] | None = None,
    timezone: tzinfo | str | None = None,
    also: Iterable[Graph | Location] = (),
    team: Location | None = None,
    count_tokens: Callable[[str], int] | None = None,
) -> Graph:
    """Open a memory. It is created by the first write.

    Args:
        location: A JSONL file, a SQLite file (`.db`, `.sqlite`), a `postgresql://` URL,
            ":memory:", a repository's `.leangraph` folder, or a `Store`.
        namespace: Any string. Nothing crosses from one namespace to another.
        searcher: How relevant facts are found; by default, BM25.
        limits: What a write may hold; by default, `Limits()`.
        root: The folder that citations are relative to. Without it, nothing is cited or checked.
        timezone: Whose days "yesterday" and a plain date mean: a `tzinfo`, a name such as
            "Europe/Lisbon", or "local" for this machine's. By default, UTC.
        also: Further memories that reads cover and writes leave alone. Many graphs can share one
            Graph, which stays open. A location is opened in its default namespace.
        team: A repository's `.leangraph` folder. Reads cover it, and it takes the new records of
            `using(share=True)` and the changes to what it holds.
        count_tokens: Your model's own tokenizer, as a function from a text to its number of tokens.
            Every `max_tokens` is then held to it, in place of `estimate_tokens`.

    Raises:
        InputError: An argument is malformed, or `root` is not a folder.
    """
    limits, clock = checks.limits_or(limits, Limits()), Clock.of(timezone)
    if searcher is not None:
        checks.having(searcher, "candidates", "searcher", "a Searcher, such as a HybridSearcher")
    if root is not None and not (isinstance(root, str | os.PathLike) and Path(root).is_dir()):
        raise InputError(f"root must be a folder that exists; got {root!r:.200}.")
    if count_tokens is not None and not (callable(count_tokens) and type(count_tokens("a")) is int):
        raise InputError("count_tokens must be a function from a text to a whole number.")
    folder = None if root is None else Path(root).resolve()
    store = open_store(location, namespace, limits)
    layered = _with_layers(store, team, also)
    view = View(
        store,
        searcher or LexicalSearcher(),
        limits,
        root=folder,
        clock=clock,
        layered=layered,
        team=_team_store(layered.layers[REPOSITORY].store)
        if layered and team is not None
        else None,
        counter=count_tokens,
    )
    if store is not location and paths.is_team_store(Path(store.location)):
        view.scopes = (_team_store(store).scope,)
    return StoredGraph(view)


def _team_store(store: Store) -> "TeamStore":
    from leangraph._stores.team.store import TeamStore

    assert isinstance(store, TeamStore)
    return store


def _with_layers(
    store: Store, team: Location | None, also: Iterable[Graph | Location]
) -> LayeredStore | None:
    with ExitStack() as owned:
        owned.callback(store.close)
        if isinstance(also, str | os.PathLike) or not isinstance(also, Iterable):
            raise InputError("also must be a list of graphs or locations.")
        layers: dict[str, Layer] = {}
        for given in also if team is None else (team, *also):
            graph: Any = given
            if not isinstance(given, StoredGraph):
                graph = open(graph)
                if isinstance(given, str | os.PathLike):
                    owned.callback(graph.close)
            for layer in graph._view.as_layers():
                if given is team and not paths.is_team_store(Path(layer.store.location)):
                    raise InputError(
                        "team must be a .leangraph folder; `leangraph init` makes one."
                    )
                names = chain([name := _layer_name(layer.store)], (f"{name}-{n}" for n in count(2)))
                layers[next(n for n in names if n not in layers and n != PERSONAL)] = layer
        close = owned.pop_all().close
    return LayeredStore(store, layers, close) if layers else None


def _layer_name(store: Store) -> str:
    """A short name, since answers repeat it: a file's own, without its folder or ending."""
    path = Path(store.location)
    if path.name == paths.NAME or paths.is_team_store(path):
        return REPOSITORY
    return path.stem[:30] if path.is_absolute() else "shared"


def open_store(location: Location, namespace: str, limits: Limits) -> Store:
    return open_keyed(location, key_of(namespace), limits)


def key_of(namespace: str) -> str:
    if not isinstance(namespace, str):
        raise InputError(f"namespace must be text, not {type(namespace).__name__}.")
    return namespace_key(namespace)


def open_keyed(location: Location, key: str, limits: Limits) -> Store:
    """The store of the namespace that has this `namespace_key`."""
    if not isinstance(location, str | os.PathLike):
        if not hasattr(location, "read") or not hasattr(location, "touch"):
            raise InputError(f"location must be a path, a URL or a Store, not {location!r:.60}.")
        if key != DEFAULT_NAMESPACE:
            raise InputError("A Store object holds one namespace. Make another for this one.")
        return location
    return _open_built_in(os.fspath(location), key, limits)


def _open_built_in(text: str, key: str, limits: Limits) -> BuiltInStore:
    if not text.strip() or "\0" in text:
        raise InputError('location is not a path. Give one such as "memory.jsonl", or ":memory:".')
    if (kind := kind_of(text)) == "memory":
        from leangraph._stores.memory import MemoryStore

        return MemoryStore()
    if text.strip().lower().startswith(("postgresql://", "postgres://")):
        require("postgres", "psycopg", "psycopg_pool")
        from leangraph._stores.postgres import PostgresStore

        return PostgresStore(text.strip(), key)
    path = path_of(text)
    if paths.is_team_store(path):
        from leangraph._project.identity import find_project
        from leangraph._stores.team.store import TeamStore

        if key != DEFAULT_NAMESPACE:
            raise InputError("A repository's memory has no namespaces.")
        return TeamStore(path, find_project(path.parent).scope)
    if kind == "sqlite":
        from leangraph._stores.sqlite import SqliteStore

        return SqliteStore(path, key, backups_kept=limits.backups_kept)
    from leangraph._stores.jsonl import JsonlStore

    return JsonlStore(keyed_file(path, key), backups_kept=limits.backups_kept)


def namespace_keys(location: Location) -> list[str]:
    """The keys of all the namespaces at a location. Some may be empty."""
    if not isinstance(location, str | os.PathLike):
        return [DEFAULT_NAMESPACE]
    with closing(_open_built_in(os.fspath(location), DEFAULT_NAMESPACE, Limits())) as store:
        return store.keys()


def kind_of(text: str) -> Literal["memory", "postgres", "sqlite", "jsonl"]:
    """The store that a location's text asks for. Opening it checks the rest of the text."""
    if text == IN_MEMORY:
        return "memory"
    if "://" in text:
        return "postgres"
    return "sqlite" if Path(text).suffix.lower() in (".db", ".sqlite", ".sqlite3") else "jsonl"


def is_path(text: str) -> bool:
    return bool(text.strip()) and kind_of(text) in ("sqlite", "jsonl")


def path_of(text: str) -> Path:
    # If a mistyped URL were used as a file name, its password would reach messages and the disk.
    if "://" in text or _MISTYPED_URL.search(text):
        scheme = re.match(r"([\w+.-]+)://", text)
        problem = f"There is no store for {scheme[0]} URLs" if scheme else "location is malformed"
        raise InputError(f"{problem}. Give a file's path, or a URL that starts with postgresql://")
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise InputError(f"There is no home folder for {text}. Write the path out.") from None


def entity_named(location: str, namespace: str, names: Iterable[str]) -> str | None:
    """Find an entity by any of these names, ignoring case and separators, without a full load."""
    from leangraph._stores.jsonl import JsonlStore

    store = open_store(location, namespace, Limits())
    with StoredGraph(View(store, LexicalSearcher(), Limits())) as graph:
        for name in filter(fold_name, names):
            if isinstance(store, JsonlStore):
                found = store.peek_entity(name)
            else:
                found = entity.name if (entity := graph.entity(name)) else None
            if found:
                return found
    return None
