"""The JSONL Store: ties the cache, the locks and the commit protocol together."""

import os
import re
import threading
import time
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from leangraph import _limits
from leangraph._model import Change, Edit, Record
from leangraph._stores import disk
from leangraph._stores.backups import MANUAL
from leangraph._stores.built_in import BuiltInStore
from leangraph._stores.jsonl import journal, saved_index
from leangraph._stores.jsonl.file_cache import GraphFileCache
from leangraph._stores.jsonl.file_names import Layout
from leangraph._stores.jsonl.usage import Usage
from leangraph._stores.locking import turn
from leangraph._stores.namespaces import file_keys
from leangraph._stores.table_access import BufferedWriter, TablesReader, last_position
from leangraph._stores.tables import Tables
from leangraph._text.decoding import decode_keeping_bytes
from leangraph._text.words import fold_name
from leangraph.errors import StoreError
from leangraph.protocols import Reader, Writer

if TYPE_CHECKING:
    from leangraph._stores.jsonl.commit import Committer

# How long a reader waits for the lock in order to record an outside edit that is new to it.
_READER_WAIT_SECONDS = 0.5
_STORES: "weakref.WeakSet[JsonlStore]" = weakref.WeakSet()


def _after_fork() -> None:
    # The parent's other threads do not exist in the child, so their locks would never be freed.
    for store in _STORES:
        store.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class JsonlStore(BuiltInStore):
    """Holds no file open between calls, and reads nothing until it is first asked.

    The modules that only a write needs are imported then, to keep a prompt hook's start-up short.
    """

    in_memory = True

    def __init__(
        self, path: Path, *, backups_kept: int | None = 7, folder: Path | None = None
    ) -> None:
        self._path, self._folder, self._backups_kept = path, folder, backups_kept
        self.reset()
        _STORES.add(self)

    def reset(self) -> None:
        self._reading = threading.RLock()
        self._writing = threading.Lock()
        self._locked = False
        self._waited_for: Change | None = None
        self._notices: list[str] = []
        self._target = ""
        self._follow()

    def _follow(self) -> None:
        """Resolve the path's symbolic links, and start a new cache if they lead elsewhere now."""
        if (target := os.path.realpath(self._path)) != self._target:
            self._target = target
            self._cache = GraphFileCache(Layout(Path(target), self._folder))
            self._usage = Usage(self._cache.layout)
            self._index: saved_index.SavedIndex | None = None
            self._lacks_index = False

    @property
    def location(self) -> str:
        return str(self._path)

    @property
    def cache_folder(self) -> Path:
        return self._cache.layout.cache

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._reading:
            if index := self._current_index():
                yield index.reader(self._usage.counts)
                return
            self._catch_up()
            yield self._reader()
            self._save_index()

    def _catch_up(self) -> None:
        # While this store's writer has the locks, only it may update the cache.
        if not self._locked:
            self._refresh()
            self._record_outside_edit()

    def _current_index(self) -> saved_index.SavedIndex | None:
        """Reads use the saved index until something has made this store load the files."""
        if self._cache.load_count or self._folder is not None:
            return None
        with self._as_store_error("read"):
            self._follow()
        index = self._index or saved_index.SavedIndex.load(self._cache.layout)
        if index and index.is_current():
            self._index = index
            return index
        self._lacks_index = True
        return None

    def _save_index(self) -> None:
        """Save the index if none was usable. Wait for a search, which builds most of it."""
        cache = self._cache
        is_due = self._lacks_index and not self._locked and cache.state.tables.has_terms
        if is_due and saved_index.can_save(cache):
            self._lacks_index = False
            saved_index.save(cache)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        deadline = time.monotonic() + _limits.LOCK_SECONDS
        with turn(self._writing, self.location):
            with self._as_store_error("write"), self._reading:
                # A first load is slow, and may show that the file is no graph and needs no lock.
                self._refresh(only_first=not self._cache.file.foreign)
            layout = self._cache.layout
            linked = self._path != layout.graph and os.path.islink(self._path)  # noqa: PTH114
            names = {self._path, layout.graph} if linked else {layout.graph}
            peers = sorted(Path(f"{name}.lock") for name in names)
            with self._committer(peers, deadline) as committer:
                writer = BufferedWriter(self._reader())
                yield writer
                with self._changing(committer):
                    self._commit(writer, committer)

    @contextmanager
    def _committer(self, peers: Sequence[Path], deadline: float) -> Iterator["Committer"]:
        """Hold the file locks, with the journal brought up to date."""
        from leangraph._stores.jsonl.commit import Committer
        from leangraph._stores.jsonl.locks import FileLocks

        layout, locks = self._cache.layout, FileLocks()
        try:
            with self._as_store_error("write"):
                access = self._check_writable() or self._cache.last_status
                disk.make_folder(layout.folder, access)
                disk.ignore_in_git(layout.folder, access)
                locks.acquire(layout.lock, peers, access, deadline)
                with self._reading:
                    # Writers re-read the bytes: an editor can save twice within one mtime tick.
                    self._cache.refresh(force=True)
                    self._locked = True
                self._check_writable()
                committer = Committer(self._cache, self._reading, locks.are_held)
            with self._reading, self._changing(committer):
                committer.catch_up()
            yield committer
        finally:
            self._locked = False
            locks.release()
            locks.wait()

    @contextmanager
    def _changing(self, committer: "Committer") -> Iterator[None]:
        """If the block fails, drop the cache, and add to the error whether the write committed."""
        try:
            yield
        except BaseException as error:
            with self._reading:
                self._cache.invalidate(error)
                self._locked = False
            if isinstance(error, OSError | StoreError):
                raise self._failure("write", error, committer.written) from error
            raise

    def _record_outside_edit(self) -> None:
        """Put an outside edit in the journal, if we can, so that its revision number lasts."""
        cache, outside = self._cache, self._cache.outside
        is_backup = self._folder is not None
        # A damaged journal is left for a writer to replace, so that `doctor` can report it.
        if (
            not outside
            or is_backup
            or cache.state.damaged
            or not cache.layout.graph.parent.exists()
        ):
            return
        wait = 0 if outside is self._waited_for else _READER_WAIT_SECONDS
        self._waited_for = outside
        # Other servers' locks are not needed, because the graph file is left alone.
        with (
            suppress(StoreError),
            turn(self._writing, self.location, timeout=0),
            self._committer((), time.monotonic() + wait),
        ):
            return
        self._refresh()

    def touch(self, ids: Collection[str]) -> None:
        with self._reading:
            self._usage.touch(ids)

    def close(self) -> None:
        with self._reading:
            self._usage.save()

    def version(self) -> str:
        with self.read() as reader:
            return f"{reader.revision}.{self._cache.load_count}"

    def take_notices(self) -> Sequence[str]:
        notices, self._notices = self._notices, []
        return notices

    def oddities(self) -> Sequence[str]:
        with self._reading:
            self._catch_up()
            return list(self._cache.file.oddities)

    def peek_entity(self, name: str) -> str | None:
        text = decode_keeping_bytes(disk.read(self._cache.layout.graph))
        names = (match[1] for match in re.finditer(r'"name": ?"([^"\\]*)"', text))
        wanted = fold_name(name)
        alike = [other for other in names if fold_name(other) == wanted]
        return name if name in alike else next(iter(alike), None)

    def keys(self) -> list[str]:
        return file_keys(Path(self.location))

    def erase_namespace(self) -> list[str]:
        with self.write():
            layout = self._cache.layout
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

    def backups(self) -> Sequence[str]:
        from leangraph._stores.jsonl import backups

        with self._as_store_error("read"):
            return backups.names(self._cache.layout)

    def back_up(self) -> str:
        from leangraph._stores.jsonl import backups

        layout = self._cache.layout
        with self._as_store_error("back up"):
            access = disk.status_of(layout.graph)
            name = backups.take(layout, MANUAL, self._cache.data or b"", access)
            backups.rotate(layout, self._backups_kept)
        return name

    def open_backup(self, name: str) -> "JsonlStore":
        layout = self._cache.layout.backup(name)
        return JsonlStore(layout.graph, folder=layout.folder)

    def _refresh(self, *, only_first: bool = False) -> None:
        with self._as_store_error("read"):
            self._follow()
            index, self._index = self._index, None
            if index and index.cursor is None and not self._cache.layout.journal.exists():
                # Without a journal, only what we last read can show what an outside edit changed.
                self._cache.state.tables = Tables(index.tables.records())
            if not (only_first and self._cache.load_count):
                self._cache.refresh()
            if index:
                index.hand_over(self._cache)

    def _reader(self) -> TablesReader:
        cache = self._cache
        warnings = cache.warnings()
        tables = cache.state.tables
        return TablesReader(tables, cache.revision, cache.history, self._usage.counts, warnings)

    def _check_writable(self) -> os.stat_result | None:
        if refusal := self._cache.refusal():
            raise StoreError(refusal, written=False)
        # A rename would replace a read-only file without complaint.
        graph = self._cache.layout.graph
        access = disk.status_of(graph)
        if access and not os.access(graph, os.W_OK):
            raise StoreError(f"{graph} is read-only.", written=False)
        return access

    @contextmanager
    def _as_store_error(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, StoreError) as error:
            failure = self._failure(verb, error, None if verb == "read" else False)
            # A read's message says nothing of writing, but a write that began with it can ask.
            failure.written = False
            raise failure from error

    def _failure(self, verb: str, error: OSError | StoreError, written: bool | None) -> StoreError:
        if isinstance(error, StoreError):
            return StoreError(error.reason, written=written)
        where = f" ({error.filename})" if error.filename not in (None, self._target) else ""
        return StoreError(
            f"Cannot {verb} {self.location}: {error.strerror or error}{where}.", written=written
        )

    def _commit(self, writer: BufferedWriter, committer: "Committer") -> None:
        if writer.seeded:
            self._seed(*writer.seeded, committer)
            with self._reading:
                self._usage.replace(writer.seeded_uses)
        elif writer.erased and writer.change:
            self._erase(writer, writer.change, committer)
        elif writer.change:
            committer.commit(writer.change, writer, self._backups_kept)
            committer.compact_if_due()
        if writer.forget_before:
            committer.prune(writer.forget_before)
        self._notices = committer.notices or self._notices

    def _erase(self, writer: BufferedWriter, change: Change, committer: "Committer") -> None:
        """The journal is rewritten last, so that an interrupted purge can be run again."""
        from leangraph._stores.jsonl.erasing import Erasure, history_without

        cache = self._cache
        keys = {record.key for record in writer.erased}
        live = filter(None, map(cache.state.tables.by_key.get, keys))
        writer.apply([Edit(record, None) for record in live])
        committer.commit(
            attrs.evolve(change, edits=tuple(writer.pending())), writer, self._backups_kept
        )
        try:
            with self._reading:
                erasure = Erasure(writer.erased, cache)
                erasure.scrub_copies(committer.access)
                keys |= erasure.forget_tombstones(cache)
                self._usage.save(without=keys)
            committer.rewrite_journal(past=history_without(cache, keys))
            writer.erased_text_remains += erasure.places_left()
        except (OSError, StoreError) as error:
            raise StoreError(
                f"Deleted, but not yet erased everywhere: {error}. Purge again."
            ) from error

    def _seed(self, records: list[Record], history: list[Change], committer: "Committer") -> None:
        from leangraph._stores.jsonl.patching import patched

        cache, tables = self._cache, Tables(records)
        tables.last_position = last_position(records, history)
        file = patched(cache.file, Tables(), tables, [Edit(None, record) for record in records])
        data = file.render()
        disk.write_atomically(cache.layout.graph, [data], committer.access, cache.layout.folder)
        committer.written = None  # The current facts are in place, and the rest is not yet.
        with self._reading:
            cache.file, cache.data, cache.state.tables = file, data, tables
            cache.state.revision = history[-1].revision if history else 0
        committer.rewrite_journal(past=map(journal.change_line, history))
        committer.written = True
