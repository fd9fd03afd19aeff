"""The JSONL Store: ties the mirror, the locks and the commit protocol together."""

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
from leangraph._stores.backups import MANUAL
from leangraph._stores.held import HeldReader, HeldWriter, last_position, turn
from leangraph._stores.jsonl import disk, journal
from leangraph._stores.jsonl.layout import Layout
from leangraph._stores.jsonl.mirror import Mirror
from leangraph._stores.jsonl.usage import Usage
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
    # Another thread may have been halfway through anything, and it does not exist in the child.
    for store in _STORES:
        store.start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class JsonlStore:
    """Holds no file open between calls, and reads nothing until it is first asked.

    The modules that only a write needs are imported then, to keep a prompt hook's start-up short.
    """

    in_memory = True

    def __init__(
        self, path: Path, *, backups_kept: int | None = 7, folder: Path | None = None
    ) -> None:
        self._path, self._folder, self._backups_kept = path, folder, backups_kept
        self.start_afresh()
        _STORES.add(self)

    def start_afresh(self) -> None:
        self._reading = threading.RLock()
        self._writing = threading.Lock()
        self._locked = False
        self._waited_for: Change | None = None
        self._notices: list[str] = []
        self._target = ""
        self._follow()

    def _follow(self) -> None:
        """Work on the file that the path leads to now."""
        if (target := os.path.realpath(self._path)) != self._target:
            self._target = target
            self._mirror = Mirror(Layout(Path(target), self._folder))
            self._usage = Usage(self._mirror.layout)

    @property
    def location(self) -> str:
        return str(self._path)

    @property
    def cache_folder(self) -> Path:
        return self._mirror.layout.cache

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._reading:
            # While our own writer has the locks, it alone moves the mirror.
            if not self._locked:
                self._refresh()
                self._record_outside_edit()
            yield self._reader()

    @contextmanager
    def write(self) -> Iterator[Writer]:
        deadline = time.monotonic() + _limits.LOCK_SECONDS
        with turn(self._writing, self.location):
            with self._explained("write"), self._reading:
                # A first load is slow, and may show that this file is none of ours to lock.
                self._refresh(only_first=not self._mirror.file.foreign)
            layout = self._mirror.layout
            linked = self._path != layout.graph and os.path.islink(self._path)  # noqa: PTH114
            names = {self._path, layout.graph} if linked else {layout.graph}
            peers = sorted(Path(f"{name}.lock") for name in names)
            with self._committer(peers, deadline) as committer:
                writer = HeldWriter(self._reader())
                yield writer
                with self._changing(committer):
                    self._commit(writer, committer)

    @contextmanager
    def _committer(self, peers: Sequence[Path], deadline: float) -> Iterator["Committer"]:
        """Hold the file locks, with the journal brought up to date."""
        from leangraph._stores.jsonl.commit import Committer
        from leangraph._stores.jsonl.locks import FileLocks

        layout, locks = self._mirror.layout, FileLocks()
        try:
            with self._explained("write"):
                like = self._check_writable() or self._mirror.last_status
                disk.make_folder(layout.folder, like)
                locks.acquire(layout.lock, peers, like, deadline)
                with self._reading:
                    # Writers re-read the bytes: an editor can save twice within one mtime tick.
                    self._mirror.refresh(distrust=True)
                    self._locked = True
                self._check_writable()
                committer = Committer(self._mirror, self._reading, locks.are_held)
            with self._reading, self._changing(committer):
                committer.settle()
            yield committer
        finally:
            self._locked = False
            locks.release()
            locks.wait()

    @contextmanager
    def _changing(self, committer: "Committer") -> Iterator[None]:
        """After a failure, forget what may no longer match the files, and say what was written."""
        try:
            yield
        except BaseException as error:
            with self._reading:
                self._mirror.distrust(error)
                self._locked = False
            if isinstance(error, OSError | StoreError):
                raise self._failure("write", error, committer.written) from error
            raise

    def _record_outside_edit(self) -> None:
        """Put an outside edit in the journal, if we can, so that its revision number lasts."""
        mirror, outside = self._mirror, self._mirror.outside
        is_backup = self._folder is not None
        # A damaged journal is left for a writer to replace, so that `doctor` can report it.
        if (
            not outside
            or is_backup
            or mirror.ledger.damaged
            or not mirror.layout.graph.parent.exists()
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
            return f"{reader.revision}.{self._mirror.serial}"

    def take_notices(self) -> Sequence[str]:
        notices, self._notices = self._notices, []
        return notices

    def oddities(self) -> Sequence[str]:
        with self.read():
            return list(self._mirror.file.oddities)

    def peek_entity(self, name: str) -> str | None:
        text = decode_keeping_bytes(disk.read(self._mirror.layout.graph))
        names = (match[1] for match in re.finditer(r'"name": ?"([^"\\]*)"', text))
        wanted = fold_name(name)
        alike = [other for other in names if fold_name(other) == wanted]
        return name if name in alike else next(iter(alike), None)

    def backups(self) -> Sequence[str]:
        from leangraph._stores.jsonl import backups

        with self._explained("read"):
            return backups.names(self._mirror.layout)

    def back_up(self) -> str:
        from leangraph._stores.jsonl import backups

        layout = self._mirror.layout
        with self._explained("back up"):
            like = disk.status_of(layout.graph)
            name = backups.take(layout, MANUAL, self._mirror.data or b"", like)
            backups.rotate(layout, self._backups_kept)
        return name

    def open_backup(self, name: str) -> "JsonlStore":
        layout = self._mirror.layout.backup(name)
        return JsonlStore(layout.graph, folder=layout.folder)

    def _refresh(self, *, only_first: bool = False) -> None:
        with self._explained("read"):
            # Resolving every folder on the way is too slow to do for each read.
            if only_first or self._target != self.location or self._path.is_symlink():
                self._follow()
            if not (only_first and self._mirror.serial):
                self._mirror.refresh()

    def _reader(self) -> HeldReader:
        mirror = self._mirror
        warnings = mirror.warnings()
        tables = mirror.ledger.tables
        return HeldReader(tables, mirror.revision, mirror.history, self._usage.counts, warnings)

    def _check_writable(self) -> os.stat_result | None:
        if refusal := self._mirror.refusal():
            raise StoreError(refusal, written=False)
        # A rename would replace a read-only file without complaint.
        graph = self._mirror.layout.graph
        like = disk.status_of(graph)
        if like and not os.access(graph, os.W_OK):
            raise StoreError(f"{graph} is read-only.", written=False)
        return like

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._failure(verb, error, None if verb == "read" else False) from error
        except StoreError as error:
            if verb == "read":
                raise
            raise self._failure(verb, error, written=False) from error

    def _failure(self, verb: str, error: OSError | StoreError, written: bool | None) -> StoreError:
        if isinstance(error, StoreError):
            return StoreError(error.reason, written=written)
        where = f" ({error.filename})" if error.filename not in (None, self._target) else ""
        return StoreError(
            f"Cannot {verb} {self.location}: {error.strerror or error}{where}.", written=written
        )

    def _commit(self, writer: HeldWriter, committer: "Committer") -> None:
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

    def _erase(self, writer: HeldWriter, change: Change, committer: "Committer") -> None:
        """A delete first, and the journal last: if this is cut short, it can be run again."""
        from leangraph._stores.jsonl.erasing import Erasure, history_without

        mirror = self._mirror
        keys = {record.key for record in writer.erased}
        live = filter(None, map(mirror.ledger.tables.by_key.get, keys))
        writer.apply([Edit(record, None) for record in live])
        committer.commit(
            attrs.evolve(change, edits=tuple(writer.pending())), writer, self._backups_kept
        )
        try:
            with self._reading:
                erasure = Erasure(writer.erased, mirror)
                erasure.scrub_copies(committer.like)
                keys |= erasure.forget_tombstones(mirror)
                self._usage.save(without=keys)
            committer.rewrite_journal(past=history_without(mirror, keys))
            writer.erased_text_remains += erasure.places_left()
        except (OSError, StoreError) as error:
            raise StoreError(
                f"Deleted, but not yet erased everywhere: {error}. Purge again."
            ) from error

    def _seed(self, records: list[Record], history: list[Change], committer: "Committer") -> None:
        from leangraph._stores.jsonl.patching import patched

        mirror, tables = self._mirror, Tables(records)
        tables.last_position = last_position(records, history)
        file = patched(mirror.file, Tables(), tables, [Edit(None, record) for record in records])
        data = file.render()
        disk.write_atomically(mirror.layout.graph, [data], committer.like, mirror.layout.folder)
        committer.written = None  # The current facts are in place, and the rest is not yet.
        with self._reading:
            mirror.file, mirror.data, mirror.ledger.tables = file, data, tables
            mirror.ledger.revision = history[-1].revision if history else 0
        committer.rewrite_journal(past=map(journal.change_line, history))
        committer.written = True
