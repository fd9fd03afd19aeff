"""Copies of a whole SQLite file. Only a caller who holds its write lock may change them."""

from contextlib import suppress
from pathlib import Path

from leangraph._model import now
from leangraph._stores import backups as rules
from leangraph._stores import disk
from leangraph._stores.sqlite.database import SqliteDatabase

_ENDING = ".db"
_UNFINISHED = "unfinished"


class Backups:
    def __init__(self, database: SqliteDatabase, folder: Path, kept: int | None) -> None:
        self._database, self._folder, self._kept = database, folder, kept

    def names(self) -> list[str]:
        with self._database.explained("list the backups of"):
            files = self._folder.iterdir() if self._folder.is_dir() else ()
            return rules.newest_first(file.stem for file in files if file.suffix == _ENDING)

    def path(self, name: str) -> Path:
        return self._folder / (name + _ENDING)

    def take_daily(self) -> None:
        if name := rules.due_daily(self.names(), now(), self._kept):
            with self._database.reading() as session:
                used = session and session.run("SELECT 1 FROM leangraph_namespaces LIMIT 1")
            if used:
                self._take(name)

    def take_manual(self) -> str:
        return self._take(rules.timed_name(self.names(), now()))

    def remove_unfinished(self) -> None:
        """Delete what is left of a backup whose writer was killed."""
        _remove(self._folder / _UNFINISHED)

    def _take(self, name: str) -> str:
        """Copy the last committed state. The copy appears whole or not at all."""
        unfinished = self._folder / _UNFINISHED
        with self._database.explained("back up"):
            like = Path(self._database.address).stat()
            for folder in (self._folder.parent, self._folder):
                disk.make_folder(folder, like)
            self.remove_unfinished()
            try:
                disk.write(unfinished, (), like, sync=False)  # As private as the original.
                self._database.copy_into(unfinished)
                disk.write(unfinished, (), like, append=True)  # SQLite does not sync the copy.
                disk.rename(unfinished, self.path(name))
            finally:
                self.remove_unfinished()
            disk.sync_folder(self._folder)
        for expired in rules.expired(self.names(), self._kept):
            with suppress(OSError):
                _remove(self.path(expired))
        return name


def _remove(database: Path) -> None:
    for ending in ("-journal", "-wal", "-shm", ""):
        disk.remove(Path(f"{database}{ending}"))
