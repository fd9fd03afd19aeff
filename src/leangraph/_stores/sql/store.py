"""One namespace of a database, as a Store."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Generic, TypeVar

from leangraph._model import now
from leangraph._stores.built_in import BuiltInStore
from leangraph._stores.memory import MemoryStore
from leangraph._stores.sql import schema
from leangraph._stores.sql.database import Database
from leangraph._stores.sql.old_index import InMemoryIndexReader, load_tables
from leangraph._stores.sql.reader import SqlReader
from leangraph._stores.sql.session import Namespace, Session, namespace_query
from leangraph._stores.sql.writer import SqlWriter, add_uses
from leangraph._stores.tables import Tables
from leangraph._text.words import TOKENISER_VERSION
from leangraph.errors import StoreError
from leangraph.protocols import Reader, Writer

D = TypeVar("D", bound=Database)
_TABLES = ("records", "postings", "terms", "trigrams", "changes", "edits", "mentions", "uses")


class SqlStore(BuiltInStore, ABC, Generic[D]):
    never_warns = True
    _reader_class = SqlReader
    _writer_class = SqlWriter

    def __init__(self, database: D, key: str) -> None:
        self._database, self._key = database, key
        self._in_memory: tuple[int, Tables] | None = None
        self._in_memory_lock = threading.RLock()
        database.users.add(self)

    @property
    def location(self) -> str:
        return self._database.location

    @contextmanager
    def read(self) -> Iterator[Reader]:
        refusal: StoreError | None = None
        while True:
            with self._database.reading(self._key) as session:
                if session is None or schema.is_readable(session.version, self.location):
                    namespace = self._namespace(session) if session else None
                    if session is None or namespace is None:
                        with MemoryStore().read() as nothing:
                            yield nothing
                        return
                    if namespace.tokeniser == TOKENISER_VERSION:
                        yield self._reader_class(session, namespace)
                        return
                    if refusal:
                        with self._in_memory_lock:
                            yield self._with_index_in_memory(session, namespace)
                        return
            if refusal:
                raise refusal
            # An older leangraph wrote this. Any write brings it up to date.
            try:
                with self.write():
                    self._in_memory = None
            except StoreError as error:
                refusal = error

    def _with_index_in_memory(self, session: Session, namespace: Namespace) -> Reader:
        if self._in_memory is None or self._in_memory[0] != namespace.revision:
            self._in_memory = (namespace.revision, load_tables(session, namespace))
        return InMemoryIndexReader(session, namespace, self._in_memory[1])

    @abstractmethod
    def write(self) -> AbstractContextManager[Writer]:
        """Give the Writer of `_locked`, and commit what it holds."""

    def touch(self, ids: Collection[str]) -> None:
        if not ids:
            return
        with suppress(StoreError), self._database.best_effort_write(self._key) as session:
            readable = session and schema.is_readable(session.version, self.location)
            if session and readable and (namespace := self._namespace(session)):
                add_uses(session, namespace.id, ((i, n, now()) for i, n in Counter(ids).items()))
                session.commit()

    def close(self) -> None:
        self._database.users.discard(self)
        if not self._database.users:
            self._database.disconnect()

    def keys(self) -> list[str]:
        with self.read(), self._database.reading() as session:
            statement = "SELECT name FROM leangraph_namespaces ORDER BY id"
            return [key for (key,) in session.run(statement)] if session else []

    def _delete_namespace(self, writer: SqlWriter) -> None:
        session, id_ = writer.session, writer.namespace.id
        for table in _TABLES:
            session.run(f"DELETE FROM leangraph_{table} WHERE namespace = ?", id_)
        session.run("DELETE FROM leangraph_namespaces WHERE id = ?", id_)

    @contextmanager
    def _locked(self) -> Iterator[SqlWriter]:
        # Revisions come from this locked row: a sequence would leave gaps, and commit out of order.
        with ExitStack() as stack:
            with before_commit():
                session = stack.enter_context(self._database.writing(self._key))
                while (namespace := self._namespace(session, session.row_lock)) is None:
                    session.run(
                        "INSERT INTO leangraph_namespaces "
                        "(name, revision, last_position, tokeniser, counts) "
                        "VALUES (?, 0, 0, ?, '{}') ON CONFLICT DO NOTHING",
                        *(self._key, TOKENISER_VERSION),
                    )
            yield self._writer_class(session, namespace)

    def _namespace(self, session: Session, lock: str = "") -> Namespace | None:
        rows = session.run(namespace_query(lock), self._key)
        namespace = Namespace(*rows[0]) if rows else None
        if namespace and namespace.tokeniser > TOKENISER_VERSION:
            raise StoreError(
                f"{self.location} was indexed by a newer leangraph. Upgrade leangraph.",
                written=False,
            )
        return namespace


@contextmanager
def before_commit() -> Iterator[None]:
    """Marks a step that comes before the caller's commit, so a failure in it wrote nothing."""
    try:
        yield
    except StoreError as error:
        raise StoreError(error.reason, written=False) from error.__cause__
