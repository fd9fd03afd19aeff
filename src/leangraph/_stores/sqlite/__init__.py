"""The SQLite store: one file, in WAL mode, for every namespace."""

from leangraph._stores.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
