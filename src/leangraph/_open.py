"""Wires a location to a store and a searcher. Back ends are imported only when asked for."""

import os
from collections.abc import Iterable
from pathlib import Path

from leangraph._graph import StoredGraph
from leangraph._limits import Limits
from leangraph._search.lexical import LexicalSearcher
from leangraph._text.words import fold_name
from leangraph.errors import InputError
from leangraph.protocols import Graph, Searcher, Store
from leangraph.protocols._abilities import BindsToStore, LoadsWhole

DEFAULT_NAMESPACE = "default"
Location = str | os.PathLike[str] | Store


def open(
    location: Location,
    *,
    namespace: str = DEFAULT_NAMESPACE,
    searcher: Searcher | None = None,
    limits: Limits | None = None,
) -> Graph:
    """Open a memory. It is created by the first write.

    Args:
        location: A JSONL file, a SQLite file (`.db`, `.sqlite`), a `postgresql://` URL,
            ":memory:", or a `Store`.
        namespace: Any string. Nothing crosses from one namespace to another.
        searcher: How relevant facts are found; by default, BM25.
        limits: What a write may hold; by default, `Limits()`.
    """
    limits = limits or Limits()
    store = open_store(location, namespace, limits)
    if isinstance(searcher, BindsToStore):
        searcher = searcher.bind(store)
    return StoredGraph(store, searcher or LexicalSearcher(), limits)


def open_store(location: Location, namespace: str, limits: Limits) -> Store:
    if not isinstance(namespace, str):
        raise InputError(f"namespace must be text, not {type(namespace).__name__}.")
    if not isinstance(location, str | os.PathLike):
        if not hasattr(location, "read") or not hasattr(location, "touch"):
            raise InputError(f"location must be a path, a URL or a Store, not {location!r:.60}.")
        if namespace != DEFAULT_NAMESPACE:
            raise InputError("A Store object holds one namespace. Make another for this one.")
        return location
    text = os.fspath(location)
    if not text.strip() or "\0" in text:
        raise InputError('location is not a path. Give one such as "memory.jsonl", or ":memory:".')
    if text == ":memory:":
        from leangraph._stores.memory import MemoryStore

        return MemoryStore()
    if "://" in text:
        raise InputError(f"There is no store for {text.partition('://')[0]}:// URLs.")
    path = Path(text).expanduser().absolute()
    from leangraph._stores.jsonl import JsonlStore, namespace_file

    path = path if namespace == DEFAULT_NAMESPACE else namespace_file(path, namespace)
    return JsonlStore(path, backups_kept=limits.backups_kept)


def entity_named(location: str, namespace: str, names: Iterable[str]) -> str | None:
    """The entity that has one of these names, case and separators aside, without loading a file."""
    store = open_store(location, namespace, Limits())
    with StoredGraph(store, LexicalSearcher(), Limits()) as graph:
        for name in filter(fold_name, names):
            if isinstance(store, LoadsWhole):
                found = store.peek_entity(name)
            else:
                found = entity.name if (entity := graph.entity(name)) else None
            if found:
                return found
    return None
