"""The store behind ":memory:"."""

import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import dropwhile

from leangraph._model import Change
from leangraph._stores.built_in import BuiltInStore
from leangraph._stores.locking import turn
from leangraph._stores.table_access import BufferedWriter, TablesReader, last_position, without
from leangraph._stores.tables import Tables
from leangraph.protocols import Reader, Writer
from leangraph.protocols._base import Uses, count_uses


class MemoryStore(BuiltInStore):
    """Keeps everything in this process, until it ends."""

    location = ":memory:"
    in_memory = True

    def __init__(self) -> None:
        self._tables = Tables()
        self._history: dict[int, Change] = {}
        self._revision = 0
        self._uses: Uses = {}
        self._reading = threading.RLock()
        self._writing = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._reading:
            yield self._reader()

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with turn(self._writing, self.location):
            writer = BufferedWriter(self._reader())
            yield writer
            with self._reading:
                try:
                    self._commit(writer)
                except KeyboardInterrupt:
                    # Finish the commit, with new indexes: the old ones may be half updated.
                    stopped, self._tables = self._tables, Tables(self._tables.by_key.values())
                    self._tables.last_position = stopped.last_position
                    self._commit(writer)
                    raise

    def touch(self, ids: Collection[str]) -> None:
        with self._reading:
            count_uses(self._uses, ids)

    def close(self) -> None:
        """There is nothing to release."""

    def _reader(self) -> TablesReader:
        return TablesReader(self._tables, self._revision, self._between, self._uses)

    def _between(self, after: int, before: int) -> Iterable[Change]:
        revisions = range(min(before - 1, self._revision), max(after, 0), -1)
        return (self._history[n] for n in revisions if n in self._history)

    def _commit(self, writer: BufferedWriter) -> None:
        if writer.seeded:
            records, history = writer.seeded
            self._tables, self._uses = Tables(records), writer.seeded_uses
            self._tables.last_position = last_position(records, history)
            self._history = {change.revision: change for change in history}
        if keys := {record.key for record in writer.erased}:
            for key in keys:
                self._tables.put(key, None)
                self._uses.pop(key, None)
            self._history = {n: without(change, keys) for n, change in self._history.items()}
        if cutoff := writer.forget_before:
            kept = dropwhile(lambda change: change.time < cutoff, self._history.values())
            self._history = {change.revision: change for change in kept}
        if writer.change:
            self._tables.apply(writer.change.edits)
            self._history[writer.change.revision] = writer.change
        self._revision = max(self._revision, next(reversed(self._history), 0))
