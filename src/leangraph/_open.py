"""Wires a location to a store and a searcher. Back ends are imported only when asked for."""

import os
import re
from collections.abc import Iterable
from contextlib import closing
from datetime import tzinfo
from pathlib import Path

from leangraph._extras import require
from leangraph._graph import StoredGraph
from leangraph._graph.clock import Clock
from leangraph._limits import Limits
from leangraph._search.lexical import LexicalSearcher
from leangraph._stores import namespaces
from leangraph._stores.namespaces import file_keys, keyed_file, namespace_key
from leangraph._text.words import fold_name
from leangraph.errors import InputError
from leangraph.protocols import Graph, Searcher, Store

DEFAULT_NAMESPACE = namespaces.DEFAULT_NAMESPACE
Location = str | os.PathLike[str] | Store

SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_MISTYPED_URL = re.compile(r"\bpostgres(?:ql)?:[/\\]|\b(?:host|dbname|password)=\S{1,1000}+ +\w+=")


def open(
    location: Location,
    *,
    namespace: str = DEFAULT_NAMESPACE,
    searcher: Searcher | None = None,
    limits: Limits | None = None,
    root: str | os.PathLike[str] | None = None,
    timezone: tzinfo | str | None = None,
) -> Graph:
    """Open a memory. It is created by the first write.

    Args:
        location: A JSONL file, a SQLite file (`.db`, `.sqlite`), a `postgresql://` URL,
            ":memory:", or a `Store`.
        namespace: Any string. Nothing crosses from one namespace to another.
        searcher: How relevant facts are found; by default, BM25.
        limits: What a write may hold; by default, `Limits()`.
        root: The folder that citations are relative to. Without it, nothing is cited or checked.
        timezone: Whose days "yesterday" and a plain date mean: a `tzinfo`, a name such as
            "Europe/Lisbon", or "local" for this machine's. By default, UTC.

    Raises:
        InputError: An argument is malformed, or `root` is not a folder.
    """
    limits, clock = limits or Limits(), Clock.of(timezone)
    if root is not None and not (isinstance(root, str | os.PathLike) and Path(root).is_dir()):
        raise InputError(f"root must be a folder that exists; got {root!r:.200}.")
    folder = None if root is None else Path(root).resolve()
    store = open_store(location, namespace, limits)
    return StoredGraph(store, searcher or LexicalSearcher(), limits, root=folder, clock=clock)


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
    text = os.fspath(location)
    if not text.strip() or "\0" in text:
        raise InputError('location is not a path. Give one such as "memory.jsonl", or ":memory:".')
    if text == ":memory:":
        from leangraph._stores.memory import MemoryStore

        return MemoryStore()
    if text.strip().lower().startswith(("postgresql://", "postgres://")):
        require("postgres", "psycopg", "psycopg_pool")
        from leangraph._stores.postgres import PostgresStore

        return PostgresStore(text.strip(), key)
    path = path_of(text)
    if path.suffix.lower() in SQLITE_ENDINGS:
        from leangraph._stores.sqlite import SqliteStore

        return SqliteStore(path, key, backups_kept=limits.backups_kept)
    from leangraph._stores.jsonl import JsonlStore

    return JsonlStore(keyed_file(path, key), backups_kept=limits.backups_kept)


def namespace_keys(location: Location) -> list[str]:
    """The keys of all the namespaces at a location. Some may be empty."""
    from leangraph._stores.jsonl import JsonlStore
    from leangraph._stores.sql.store import SqlStore

    store = open_keyed(location, DEFAULT_NAMESPACE, Limits())
    if store is location:
        return [DEFAULT_NAMESPACE]
    with closing(store):
        if isinstance(store, JsonlStore):
            return file_keys(Path(store.location))
        return store.keys() if isinstance(store, SqlStore) else [DEFAULT_NAMESPACE]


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
    with StoredGraph(store, LexicalSearcher(), Limits()) as graph:
        for name in filter(fold_name, names):
            if isinstance(store, JsonlStore):
                found = store.peek_entity(name)
            else:
                found = entity.name if (entity := graph.entity(name)) else None
            if found:
                return found
    return None
