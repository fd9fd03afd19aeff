"""Erases a whole namespace: its records, history, caches and backups.

Copies go before the store itself, so that an erasure which is cut short can be run again.
"""

from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from leangraph._model import Change, Effects, now
from leangraph._stores import disk
from leangraph._stores.jsonl import JsonlStore
from leangraph._stores.sql.session import Session
from leangraph._stores.sql.store import SqlStore
from leangraph._stores.sqlite import SqliteStore
from leangraph._stores.sqlite.store import _SCRUBBING, SCRUB_SECONDS
from leangraph.errors import StoreError
from leangraph.protocols import Store
from leangraph.protocols._where import all_classes

_TABLES = ("records", "postings", "terms", "trigrams", "changes", "edits", "mentions", "uses")


def erase_namespace(store: Store) -> list[str]:
    """Returns each place where the namespace's text remains."""
    try:
        if isinstance(store, JsonlStore):
            return _from_files(store)
        if isinstance(store, SqliteStore):
            return _from_sqlite(store)
    except OSError as error:
        raise StoreError(f"Not yet erased everywhere: {error}. Erase it again.") from error
    return _from_postgres(store) if isinstance(store, SqlStore) else _from_any_store(store)


def _from_files(store: JsonlStore) -> list[str]:
    with store.write():
        layout = store._cache.layout
        # The graph file goes before the journal, which an open store would rebuild from it.
        for path in (layout.backups, layout.unreadable, layout.graph):
            disk.remove(path)
        for path in set(layout.folder.iterdir()) - {layout.lock}:
            disk.remove(path)
    # The folder's name shows whose it was. It stays if a new write has begun.
    with suppress(OSError):
        layout.lock.unlink(missing_ok=True)
        layout.folder.rmdir()
    return []


def _from_sqlite(store: SqliteStore) -> list[str]:
    remains: list[str] = []
    if not Path(store.location).exists():
        return remains
    with store._locked() as writer:
        disk.remove(store.cache_folder)
        store._backups.remove_unfinished()
        for name in store.backups():
            try:
                with closing(store.open_backup(name)) as backup:
                    remains += _from_sqlite(backup)
            except StoreError as error:
                remains.append(f"the backup {name} ({error.reason.rstrip('.')})")
        # `_locked` adds the namespace's row if there is none, and a rollback takes it away again.
        if writer.revision:
            _delete_rows(writer.session, writer.namespace.id)
            chores = [(name,) for name in _SCRUBBING]
            writer.session.insert("leangraph_chores", chores, "DO NOTHING")
        due = {name for (name,) in writer.session.run("SELECT name FROM leangraph_chores")}
        if writer.revision:
            writer.session.commit()
    try:
        store._scrub(due, SCRUB_SECONDS)
    except StoreError as error:
        cause = error.reason.rstrip(".")
        remains.append(f"unused space in {store.location}, until the next write ({cause})")
    return remains


def _from_postgres(store: SqlStore[Any]) -> list[str]:
    from leangraph._stores.postgres.database import has_table
    from leangraph._stores.postgres.store import _REMAINS

    with store._locked() as writer:
        _delete_rows(writer.session, writer.namespace.id)
        for table in ("leangraph_vectors", "leangraph_embedded"):
            if has_table(writer.session, table):
                writer.session.run(f"DELETE FROM {table} WHERE namespace = ?", store._key)
        writer.session.commit()
    return [_REMAINS] if writer.revision else []


def _delete_rows(session: Session, namespace: int) -> None:
    for table in _TABLES:
        session.run(f"DELETE FROM leangraph_{table} WHERE namespace = ?", namespace)
    session.run("DELETE FROM leangraph_namespaces WHERE id = ?", namespace)


def _from_any_store(store: Store) -> list[str]:
    with store.write() as writer:
        edits = (edit for c in list(writer.changes()) for edit in writer.edits(c.revision))
        records = [record for edit in edits for record in edit.versions]
        records += [record for where in all_classes() for record in writer.scan(where)]
        if not records:
            return []
        remains = writer.erase(records)
        writer.record(
            Change(
                revision=writer.revision + 1,
                time=now(),
                agent="library",
                action="purge",
                effects=Effects(purge=True),
            )
        )
    with store.write() as writer:
        writer.forget_history(datetime.max.replace(tzinfo=UTC))
    return list(remains or ())
