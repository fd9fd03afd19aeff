"""One namespace of a SQLite file, with its backups and the clean-up after a purge."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from leangraph._model import Record
from leangraph._stores import disk
from leangraph._stores.sql.store import SqlStore, before_commit
from leangraph._stores.sql.writer import SqlWriter
from leangraph._stores.sqlite.backups import Backups
from leangraph._stores.sqlite.database import SqliteDatabase
from leangraph._stores.sqlite.erasing import versions_in_backup
from leangraph.errors import StoreError

SCRUB_SECONDS = 20.0
# In this order. `secure_delete` is not enough: a page that was split keeps copies of its rows.
_SCRUBBING = {"vacuum": "VACUUM", "checkpoint": "PRAGMA wal_checkpoint(TRUNCATE)"}


class SqliteStore(SqlStore[SqliteDatabase]):
    def __init__(self, path: Path, key: str, *, backups_kept: int | None) -> None:
        super().__init__(SqliteDatabase.at(os.path.realpath(path)), key)
        self._path = path
        self._folder = Path(f"{self._database.address}.leangraph")
        self._backups = Backups(self._database, self._folder / "backups", backups_kept)

    @property
    def location(self) -> str:
        return str(self._path)

    @property
    def cache_folder(self) -> Path:
        return self._folder / "cache" / self._key

    def backups(self) -> Sequence[str]:
        return self._backups.names()

    def back_up(self) -> str:
        with before_commit():
            return self._backups.take_manual()

    def open_backup(self, name: str) -> "SqliteStore":
        return SqliteStore(self._backups.path(name), self._key, backups_kept=0)

    def integrity_faults(self) -> Sequence[str]:
        return self._database.integrity_faults()

    @contextmanager
    def write(self) -> Iterator[SqlWriter]:
        with self._locked() as writer:
            yield writer
            session = writer.session
            changed = writer.finish()
            if changed:
                with before_commit():
                    self._prepare_commit(writer)
            due = {name for (name,) in session.run("SELECT name FROM leangraph_chores")}
            if changed:
                session.commit()
        writer.remains += self._scrub(due, SCRUB_SECONDS if writer.erased else 0)

    def erase_namespace(self) -> list[str]:
        remains: list[str] = []
        if not self._path.exists():
            return remains
        with self._locked() as writer:
            disk.remove(self.cache_folder)
            self._backups.remove_unfinished()
            for name in self.backups():
                try:
                    with closing(self.open_backup(name)) as backup:
                        remains += backup.erase_namespace()
                except StoreError as error:
                    remains.append(f"the backup {name} ({_cause(error)})")
            session = writer.session
            # `_locked` adds the namespace's row if there is none, and a rollback takes it away.
            if writer.revision:
                self._delete_namespace(writer)
                session.insert("leangraph_chores", [(name,) for name in _SCRUBBING], "DO NOTHING")
            due = {name for (name,) in session.run("SELECT name FROM leangraph_chores")}
            if writer.revision:
                session.commit()
        return remains + self._scrub(due, SCRUB_SECONDS)

    def _prepare_commit(self, writer: SqlWriter) -> None:
        if writer.erased:
            # The copies go first, so that a purge which is cut short can be run again.
            writer.remains += self._erase_from_copies(writer.erased)
            chores = [(name,) for name in _SCRUBBING]
            writer.session.insert("leangraph_chores", chores, "DO NOTHING")
        elif writer.change:
            self._backups.take_daily()

    def _scrub(self, due: set[str], seconds: float) -> list[str]:
        """Remove the bytes of erased rows from the file and its WAL, or say that they remain."""
        if seconds:
            # Until the commit, a search could still see the erased facts and cache their vectors.
            with suppress(OSError):
                disk.remove(self.cache_folder)
        try:
            for name, statement in _SCRUBBING.items():
                if name in due:
                    self._database.outside_transaction(statement, seconds)
                    with self._database.writing(self._key) as session:
                        session.run("DELETE FROM leangraph_chores WHERE name = ?", name)
                        session.commit()
        except StoreError as error:
            return [f"unused space in {self.location}, until the next write ({_cause(error)})"]
        return []

    def _erase_from_copies(self, records: Collection[Record]) -> Iterator[str]:
        """Erase from the cache and the backups, and yield each place where that failed."""
        try:
            disk.remove(self.cache_folder)
            self._backups.remove_unfinished()
        except OSError as error:
            yield f"{error.filename} ({error.strerror})"
        for name in self.backups():
            try:
                with closing(self.open_backup(name)) as backup, backup.write() as writer:
                    if found := versions_in_backup(writer, records):
                        writer.erase(found)
                yield from writer.remains
            except StoreError as error:
                yield f"the backup {name} ({_cause(error)})"


def _cause(error: StoreError) -> str:
    return error.reason.rstrip(".")
