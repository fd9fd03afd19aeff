"""One namespace of a PostgreSQL database."""

from collections.abc import Iterator
from contextlib import contextmanager

from leangraph._model import Change
from leangraph._stores.postgres import vectors
from leangraph._stores.postgres.database import PostgresDatabase, has_table
from leangraph._stores.postgres.reader import PostgresReader, PostgresWriter
from leangraph._stores.postgres.session import CommitLostError
from leangraph._stores.sql.session import outcome_unknown
from leangraph._stores.sql.store import SqlStore
from leangraph._stores.table_access import TablesReader
from leangraph._stores.tables import Tables
from leangraph.errors import StoreError
from leangraph.protocols import Reader, Vectors, Writer

_REMAINS = "PostgreSQL's dead rows (until VACUUM FULL), its WAL, and any backups of the server"


class PostgresStore(SqlStore[PostgresDatabase]):
    _reader_class = PostgresReader
    _writer_class = PostgresWriter

    def __init__(self, url: str, key: str) -> None:
        super().__init__(PostgresDatabase.at(url), key)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with super().read() as reader:
            warning = self._database.other_memory
            self.never_warns = not warning
            if warning and not reader.revision:
                yield TablesReader(Tables(), 0, lambda *_: (), {}, [warning])
            else:
                yield reader

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self._locked() as writer:
            yield writer
            if not writer.finish():
                return
            if writer.erased:
                vectors.drop_unused(writer.session, self._key, writer.namespace.id)
                writer.remains.append(_REMAINS)
            try:
                writer.session.commit()
            except CommitLostError as error:
                lost = error
            else:
                return
        self._check_lost_commit(writer.change, lost)

    def erase_namespace(self) -> list[str]:
        with self._locked() as writer:
            self._delete_namespace(writer)
            vectors.hold_off_additions(writer.session, self._key)
            for table in ("leangraph_vectors", "leangraph_embedded"):
                if has_table(writer.session, table):
                    writer.session.run(f"DELETE FROM {table} WHERE namespace = ?", self._key)
            writer.session.commit()
        return [_REMAINS] if writer.revision else []

    def vectors(self, model: str) -> Vectors | None:
        return vectors.open_vectors(self._database, self._key, model)

    def _check_lost_commit(self, change: Change | None, lost: CommitLostError) -> None:
        """Return if the commit took effect. Otherwise raise, saying what is known of it."""
        if change is None:
            raise outcome_unknown(f"{lost} Repeating this call does no harm.") from lost
        revision = change.revision
        try:
            # The lock makes us wait for the lost transaction, should it still be running.
            with self._locked() as writer:
                latest = writer.revision
                found = list(writer.changes(after=revision - 1, before=revision + 1))
        except StoreError:
            raise outcome_unknown(
                f"{lost} The server has not come back. The write would be change #{revision}."
            ) from lost
        if not found and latest >= revision:
            raise outcome_unknown(f"{lost} The history has been pruned since.") from lost
        if [(c.time, c.session) for c in found] != [(change.time, change.session)]:
            raise StoreError(lost.reason, written=False) from lost
