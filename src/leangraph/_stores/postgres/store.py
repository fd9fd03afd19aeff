"""One namespace of a PostgreSQL database."""

from collections.abc import Iterator
from contextlib import contextmanager

from leangraph._model import Change
from leangraph._stores.postgres import vectors
from leangraph._stores.postgres.database import PostgresDatabase
from leangraph._stores.postgres.session import CommitLostError
from leangraph._stores.sql.store import SqlStore
from leangraph.errors import StoreError
from leangraph.protocols import Writer
from leangraph.protocols._abilities import Vectors


class PostgresStore(SqlStore[PostgresDatabase]):
    def __init__(self, url: str, key: str) -> None:
        super().__init__(PostgresDatabase.at(url), key)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self._locked() as writer:
            yield writer
            if not writer.finish():
                return
            if writer.erased:
                vectors.drop_unused(writer.session, self._key, writer.namespace.id)
            try:
                writer.session.commit()
            except CommitLostError as error:
                lost = error
            else:
                return
        self._settle(writer.change, lost)

    def vectors(self, model: str) -> Vectors | None:
        return vectors.open_vectors(self._database, self._key, model)

    def _settle(self, change: Change | None, lost: CommitLostError) -> None:
        """Find out whether a commit landed, so that the caller is told the truth."""
        if change is None:
            raise StoreError(f"{lost} It is safe to do this again.")
        revision = change.revision
        try:
            # The lock makes us wait for the lost transaction, should it still be running.
            with self._locked() as writer:
                found = list(writer.changes(after=revision - 1, before=revision + 1))
        except StoreError:
            raise StoreError(
                f"{lost} The server has not come back, so the write may or may not have landed. "
                f"Before you repeat it, look at change #{revision} in the history."
            ) from lost
        if [(c.time, c.session) for c in found] != [(change.time, change.session)]:
            raise StoreError(lost.reason, written=False)
