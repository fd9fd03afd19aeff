"""Vectors on disk, by model and a digest of the text. Any failure here only costs time."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from leangraph._stores.disk import ignore_in_git, make_private_folder

_AT_ONCE = 500
_SELECT = "SELECT digest, vector FROM vectors"


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class VectorCache:
    def __init__(self, folder: Path, model: str) -> None:
        self._path, self._model = folder / "vectors.db", model

    def get(self, texts: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Those of the texts that have a vector, each with it."""
        if texts and self._path.exists():
            wanted = {_digest(text): text for text in texts}
            with self._tolerant(), self._connected() as db:
                for digest, vector in self._rows_among(db, list(wanted)):
                    if digest in wanted:
                        yield wanted[digest], vector

    def put(self, vectors: Mapping[str, bytes]) -> None:
        rows = [(self._model, _digest(text), vector) for text, vector in vectors.items()]
        with self._tolerant():
            # A vector gives away much of its text, so the cache is private.
            make_private_folder(self._path.parent)
            ignore_in_git(self._path.parent)
            self._path.touch(0o600)
            with self._connected() as db:
                db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def clear(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _rows_among(self, db: sqlite3.Connection, digests: list[bytes]) -> Iterator[Any]:
        """At least the rows with these digests."""
        [(size,)] = db.execute("SELECT coalesce(max(rowid), 0) FROM vectors")
        if 2 * len(digests) > size:
            # A new process wants nearly all, and reading the table in order is far quicker.
            yield from db.execute(f"{_SELECT} NOT INDEXED WHERE model = ?", [self._model])
            return
        for at in range(0, len(digests), _AT_ONCE):
            some = digests[at : at + _AT_ONCE]
            query = f"{_SELECT} WHERE model = ? AND digest IN ({','.join('?' * len(some))})"
            yield from db.execute(query, [self._model, *some])

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=1)) as db, db:
            db.execute(
                "CREATE TABLE IF NOT EXISTS vectors (model, digest, vector, UNIQUE (model, digest))"
            )
            yield db

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError):
            pass
        except sqlite3.DatabaseError:
            self.clear()
