"""One namespace of a SQLite file, and what it takes to leave no trace of a purge."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leangraph._stores.sql.store import SqlStore
from leangraph._stores.sqlite.database import SqliteDatabase
from leangraph.errors import StoreError
from leangraph.protocols import Writer

SCRUB_SECONDS = 20.0
# In this order. `secure_delete` is not enough: a page that was split keeps copies of its rows.
_SCRUBBING = {"vacuum": "VACUUM", "checkpoint": "PRAGMA wal_checkpoint(TRUNCATE)"}


class SqliteStore(SqlStore[SqliteDatabase]):
    def __init__(self, path: Path, key: str) -> None:
        super().__init__(SqliteDatabase.at(os.path.realpath(path)), key)
        self._path = path

    @property
    def location(self) -> str:
        return str(self._path)

    @property
    def cache_folder(self) -> Path:
        return Path(f"{self._database.address}.leangraph") / "cache" / self._key

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self._locked() as writer:
            yield writer
            if not writer.finish():
                return
            session = writer.session
            if writer.erased:
                self._drop_cache()
                session.insert("leangraph_chores", [(name,) for name in _SCRUBBING], "DO NOTHING")
            due = {name for (name,) in session.run("SELECT name FROM leangraph_chores")}
            session.commit()
        if not writer.erased:
            with suppress(StoreError):
                self._scrub(due, 0)
            return
        try:
            self._scrub(due, SCRUB_SECONDS)
        except StoreError as error:
            reason = error.reason
            raise StoreError(
                f"Purged, but old bytes are still on disk; the next write removes them. {reason}"
            ) from error

    def _scrub(self, due: set[str], seconds: float) -> None:
        for name, statement in _SCRUBBING.items():
            if name in due:
                self._database.outside_transaction(statement, seconds)
                with self._database.writing(self._key) as session:
                    session.run("DELETE FROM leangraph_chores WHERE name = ?", name)
                    session.commit()

    def _drop_cache(self) -> None:
        import shutil

        try:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.cache_folder)
        except OSError as error:
            raise StoreError(
                f"Cannot remove {self.cache_folder}: {error.strerror}.", written=False
            ) from error
