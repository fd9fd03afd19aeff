"""The team's Store. The committed files are the truth, and a local SQLite index answers reads.

A write stages its files, commits the index, and then moves the files into place. The index's
commit decides: after a crash, the next use finishes the move or drops what was staged.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from leangraph import _limits
from leangraph._model import (
    EXTERNAL,
    GLOBAL,
    Change,
    Edit,
    Effects,
    Fact,
    Link,
    Record,
    derived_id,
    net_edits,
    now,
)
from leangraph._stores import disk
from leangraph._stores.built_in import BuiltInStore
from leangraph._stores.filtering import ReaderWrapper, WriterWrapper
from leangraph._stores.locking import turn
from leangraph._stores.memory import MemoryStore
from leangraph._stores.namespaces import DEFAULT_NAMESPACE
from leangraph._stores.sqlite import SqliteStore
from leangraph._stores.sqlite.session import error_code
from leangraph._stores.team import paths
from leangraph._stores.team.fields import Clone
from leangraph._stores.team.folder import RECENT, Folder, Scan
from leangraph._stores.team.index_edits import differing_keys, edits_towards
from leangraph._stores.team.joining import Joining, marker_of
from leangraph._stores.team.manifest import (
    CONFLICT,
    Manifest,
    Problem,
    Summary,
    digest,
    summarise,
    versions_in,
    warning_about,
)
from leangraph._stores.team.related import RelatedFiles
from leangraph._stores.team.text_form import render
from leangraph.errors import ConflictError, StoreError
from leangraph.protocols import Reader, Store, Where, Writer
from leangraph.protocols._where import R
from leangraph.results import MergeConflict

IN_GIT = "git's history, if it was ever committed (only rewriting that history removes it)"
# An edit in place shows in no folder's time. With more files than this, a read looks for one only
# once a second, and a write only in the files that it relies on.
_ALWAYS_CHECKED = 500
_UNCHECKED_SECONDS = 1.0
# The reads that make a write's answer do not look either.
_AFTER_WRITE_SECONDS = 0.25
_READER_WAIT_SECONDS = 2.0


class _DamagedIndexError(StoreError):
    pass


class TeamStore(BuiltInStore):
    """The store in a repository's `.leangraph` folder.

    Args:
        scope: This clone's name for the project. Every fact that is read gets it.
    """

    def __init__(self, path: Path, scope: str = GLOBAL) -> None:
        self.path, self.scope = path, scope
        self._folder, self._clone = Folder(path), Clone(path.parent, scope)
        self._index_file = self._folder.local / "index.db"
        self._writing, self._checking = threading.Lock(), threading.RLock()
        self._in_write = False
        self._index: Store = MemoryStore()
        self._exists = False
        self._manifest = Manifest()
        self._related = RelatedFiles({})
        self._outline: dict[str, disk.Stamp | None] = {}
        self._next_scan = 0.0

    @property
    def location(self) -> str:
        return str(self.path)

    @property
    def cache_folder(self) -> Path:
        if self.is_writable() and isinstance(self._index, SqliteStore):
            return self._index.cache_folder
        return Path(os.devnull)  # Nothing can be made below it, so nothing is cached.

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._as_store_error("read"), self._checking:
            # An open write has caught up with the files, and nothing else may until it ends.
            if not self._in_write:
                self._despite_damage(self._refresh)
            index, problems = self._index, self._problems()
        with self._dropping_damage(), index.read() as reader:
            yield _IndexReader(reader, problems)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with turn(self._writing, self.location), self._dropping_damage(), ExitStack() as stack:
            stack.callback(setattr, self, "_in_write", False)
            with self._as_store_error("write"), self._checking:
                self._despite_damage(lambda: self._begin_write(stack))
            try:
                with self._index.write() as index:
                    writer = _IndexWriter(index, self._problems())
                    yield writer
                    with self._as_store_error("write"):
                        files = self._stage(writer)
            except BaseException:
                with suppress(OSError, StoreError):
                    self._folder.settle(self._state())
                raise
            with self._as_store_error("write", written=True), self._checking:
                outline, self._outline = self._outline, {}
                is_only_change = self._folder.outline(outline) == outline
                self._folder.settle(state := self._state())
                outline = self._folder.outline(outline if is_only_change else ())
                self._note_write(writer, files, state)
                self._outline = outline
                self._next_scan = max(self._next_scan, time.monotonic() + _AFTER_WRITE_SECONDS)

    def _begin_write(self, stack: ExitStack) -> None:
        if not paths.is_team_store(self.path):
            paths.create(self.path)
        self._open()
        if not isinstance(self._index, SqliteStore):
            raise StoreError(f"{self._folder.local} is read-only, or holds a link.")
        with ExitStack() as lock:
            if not self._lock(lock, _limits.LOCK_SECONDS):
                raise StoreError(f"Another writer has held {self.path} for too long.")
            if self._folder.has_staged() or not (self._is_indexed() and self._looks_unchanged()):
                self._catch_up()
            stack.push(lock.pop_all())
        self._in_write = True

    def touch(self, ids: Collection[str]) -> None:
        self._index.touch(ids)

    def close(self) -> None:
        self._index.close()

    def is_writable(self) -> bool:
        with self._as_store_error("write"), self._checking:
            self._open()
            return paths.is_team_store(self.path) and isinstance(self._index, SqliteStore)

    def version(self) -> str:
        with self.read():
            return f"{self._manifest.state}.{len(self._manifest.problems)}"

    def file_problems(self) -> Sequence[Problem]:
        with self.read():
            return self._problems()

    def merge_conflicts(self) -> list[MergeConflict]:
        with self._as_store_error("read"), self._checking:
            files = [p.file for p in self.file_problems() if p.file.startswith(paths.FACTS)]
            return [conflict for file in files if (conflict := self._conflict(file))]

    def _conflict(self, file: str) -> MergeConflict | None:
        """None if the file has changed since it was summarised."""
        summaries = self._manifest.files
        if file not in summaries or summaries[file].problem != CONFLICT:
            return None
        try:
            data, summary = self._folder.read(file), summaries[file]
        except ValueError:
            return None
        if digest(data) != summary.digest:
            return None
        names = self._join(self._related_files().of({file: summary}), {}).names
        versions = tuple(
            self._clone.fact(fields, row[0], names.get(row[2], row[1]))
            for fields, row in zip(versions_in(data), summary.versions, strict=True)
        )
        deleted = marker_of(file) in summaries
        return MergeConflict(file=file, versions=versions, deleted=deleted, stamp=summary.digest)

    def settle(self, conflict: MergeConflict, keep: int | None) -> None:
        """Leave one side in the file, as an editor would, so the fact keeps its id and links."""
        file, marker = conflict.file, marker_of(conflict.file)
        with turn(self._writing, self.location), self._checking, ExitStack() as stack:
            stack.callback(setattr, self, "_in_write", False)
            with self._as_store_error("write"):
                self._despite_damage(lambda: self._begin_write(stack))
            if self._conflict(file) != conflict:
                raise ConflictError("That conflict has changed. Look at it again.", written=False)
            with self._as_store_error("write"):
                files = {file: b"", marker: b""}
                if keep is not None:
                    files = {file: render([versions_in(self._folder.read(file))[keep]])}
                self._folder.stage(files, self._state())
                if keep is not None and conflict.deleted:
                    disk.remove(self.path / marker)
                self._catch_up()

    def _problems(self) -> list[Problem]:
        return [problem for _, problem in sorted(self._manifest.problems.items())]

    def _despite_damage(self, step: Callable[[], None]) -> None:
        with suppress(_DamagedIndexError), self._dropping_damage():
            return step()
        return step()

    @contextmanager
    def _dropping_damage(self) -> Iterator[None]:
        """Delete an index that SQLite cannot read. The next use builds it from the files."""
        try:
            yield
        except StoreError as error:
            cause: BaseException = error
            while isinstance(cause, StoreError) and cause.__cause__:
                cause = cause.__cause__
            is_damage = error_code(cause) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            # The caller may have used another store inside our transaction.
            if not is_damage or os.path.realpath(self._index_file) not in error.reason:
                raise
            with self._checking, ExitStack() as stack:
                if self._in_write or not self._lock(stack, _READER_WAIT_SECONDS):
                    raise
                for path in (*self._folder.local.glob("index.db?*"), self._index_file):
                    disk.remove(path)
                Manifest().save(self._folder, self._clone, None)
            message = f"The index of {self.location} was damaged, and will be rebuilt. Try again."
            raise _DamagedIndexError(message, written=error.written) from None

    @contextmanager
    def _as_store_error(self, verb: str, *, written: bool = False) -> Iterator[None]:
        outcome = None if verb == "read" else written
        try:
            yield
        except OSError as error:
            message = f"Cannot {verb} {self.location}: {error.strerror or error}."
            raise StoreError(message, written=outcome) from error
        except StoreError as error:
            raise StoreError(error.reason, written=outcome) from error

    def _open(self) -> None:
        """Open the index, and again if `git clean` removed it. Until that works, use memory."""
        on_disk = isinstance(self._index, SqliteStore)
        if on_disk and self._index_file.exists():
            return
        exists = paths.is_team_store(self.path)
        if exists and self._folder.prepare_local():
            index = SqliteStore(self._index_file, DEFAULT_NAMESPACE, backups_kept=0)
            self._use(index, Manifest.load(self._folder, self._clone))
        elif on_disk or exists != self._exists:
            self._use(MemoryStore(), Manifest())
        self._exists = exists

    def _use(self, index: Store, manifest: Manifest) -> None:
        self._index.close()
        self._index, self._manifest, self._outline = index, manifest, {}

    def _state(self) -> str:
        with self._index.read() as reader:
            return f"{reader.revision}-{reader.last_position}"

    def _lock(self, stack: ExitStack, seconds: float) -> bool:
        if not isinstance(self._index, SqliteStore):
            return True
        import filelock  # Slow to import, and most reads need no lock.

        try:
            lock = filelock.FileLock(self._folder.local / "lock")
            stack.enter_context(lock.acquire(timeout=seconds, poll_interval=0.005))
        except filelock.Timeout:
            return False
        return True

    def _refresh(self) -> None:
        self._open()
        if not self._exists:
            return
        manifest, scan = self._manifest, None
        # A writer that holds the lock for longer has caught up itself.
        wait = _READER_WAIT_SECONDS if manifest.state else _limits.LOCK_SECONDS
        if self._is_indexed():
            if time.monotonic() < self._next_scan and self._looks_unchanged():
                return
            scan = self._folder.scan()
            differs = manifest.differences(scan.stamps, self._folder, self._clone)
            if not differs and not self._is_worth_saving(scan):
                self._accept(scan)
                if not self._folder.has_staged():
                    return
                wait = 0
        with ExitStack() as stack:
            if self._lock(stack, wait):
                self._catch_up(scan)

    def _is_indexed(self) -> bool:
        return not self._manifest.unsure and self._manifest.state == self._state()

    def _looks_unchanged(self) -> bool:
        is_large = self._outline and len(self._manifest.stamps) > _ALWAYS_CHECKED
        return bool(is_large) and self._folder.outline(self._outline) == self._outline

    def _is_worth_saving(self, scan: Scan) -> bool:
        """Whether so many stamps changed that saving them spares the next process many reads."""
        known = self._manifest.stamps
        return sum(known.get(name) != stamp for name, stamp in scan.stamps.items()) > 50

    def _accept(self, scan: Scan) -> None:
        # A folder that git is still changing can change again within one tick of the clock.
        new = (stamp for name, stamp in scan.outline.items() if stamp != self._outline.get(name))
        is_settled = all(stamp.settled(time.time_ns()) for stamp in new if stamp)
        self._manifest.stamps, self._outline = scan
        self._next_scan = time.monotonic() + (_UNCHECKED_SECONDS if is_settled else 0)

    def _related_files(self) -> RelatedFiles:
        if self._related.files is not self._manifest.files:
            self._related = RelatedFiles(self._manifest.files)
        return self._related

    def _join(self, names: Iterable[str], changed: Mapping[str, Summary | None]) -> Joining:
        files = self._manifest.files
        summaries = ((name, changed.get(name, files.get(name))) for name in names)
        return Joining({name: summary for name, summary in summaries if summary}, self._clone)

    def _catch_up(self, scan: Scan | None = None) -> None:
        """Make the index agree with the files. The caller holds the lock."""
        folder, clone, state = self._folder, self._clone, self._state()
        folder.check_format()
        if self._manifest.state != state or folder.has_staged():
            scan = None
        if isinstance(self._index, SqliteStore):
            folder.settle(state)
            if self._manifest.state != state:
                self._manifest = Manifest.load(folder, clone)
        manifest, scan = self._manifest, scan or folder.scan()
        changed = manifest.differences(scan.stamps, folder, clone)
        is_indexed = manifest.state == state and not manifest.unsure
        saves = changed or not is_indexed or self._is_worth_saving(scan)
        if changed or not is_indexed:
            names = self._related_files().of(changed) if is_indexed else {*manifest.files, *changed}
            joining, keys = self._join(names, changed), None
            if manifest.state == state:
                keys = differing_keys(self._join(names, {}), joining).union(manifest.unsure)
            with self._index.write() as index:
                edits = edits_towards(joining, keys, index, folder, clone)
                if edits and not manifest.state and state == "0-0":
                    index.seed((edit.record for edit in edits), ())
                elif edits:
                    index.apply(edits)
                    index.record(_outside_edit(index.revision + 1, len(edits)))
            self._take(changed, names, joining, self._state(), ())
            if not is_indexed:
                self._related = RelatedFiles({})
        self._accept(scan)
        if saves:
            self._save(None)

    def _take(
        self,
        changed: Mapping[str, Summary | None],
        joined: set[str],
        joining: Joining,
        state: str,
        unsure: Iterable[str],
    ) -> None:
        manifest = self._manifest
        for name, summary in changed.items():
            if summary:
                manifest.files[name] = summary
            else:
                manifest.files.pop(name, None)
        others = {file: one for file, one in manifest.problems.items() if file not in joined}
        manifest.problems = others | dict(joining.problems())
        manifest.state, manifest.unsure = state, sorted(unsure)

    def _save(self, only: Mapping[str, Summary] | None) -> None:
        if isinstance(self._index, SqliteStore):
            with suppress(OSError):  # Without it, the next process compares every record.
                self._manifest.save(self._folder, self._clone, only)

    def _stage(self, writer: "_IndexWriter") -> dict[str, bytes]:
        from leangraph._stores.team.file_edits import FileEdits

        edits, index, manifest = writer.net_edits(), writer.writer, self._manifest
        summaries, related = manifest.files, self._related_files()
        files = FileEdits(edits, self._join(related.of({}, edits), {}), index, self._clone).files
        if writer.erases:
            hidden = (f for f, s in summaries.items() if s.versions and marker_of(f) in summaries)
            files.update(dict.fromkeys(hidden, b""))
        if files:
            self._folder.stage(files, f"{writer.new_revision}-{index.last_position}")
        for name in (*files, *related.having(map(derived_id, writer.texts))):
            if name in summaries and manifest.new_summary(name, self._folder, self._clone):
                self._outline = {}
                raise StoreError(f"{self.path / name} was edited in the meantime. Try again.")
        return files

    def _note_write(self, writer: "_IndexWriter", files: Mapping[str, bytes], state: str) -> None:
        if state == self._manifest.state and not files:
            return
        written = {name: summarise(name, data, self._clone) for name, data in files.items()}
        edits, names = writer.net_edits(), self._related_files().of(written)
        joining = self._join(names, written)
        # The files can now mean more than the write said, as when an entity's relation returns.
        unsure = differing_keys(self._join(names, {}), joining) - {e.record.key for e in edits}
        # Or less, as when two facts now say the same.
        unsure.update(
            e.record.key for e in edits if (e.record.key in joining.records) != bool(e.after)
        )
        if self.scope != GLOBAL:
            unsure.update(e.record.key for e in edits if e.after and not self._is_ours(e.after))
        self._manifest.stamps.update(dict.fromkeys(files, RECENT))
        self._take(written, names, joining, state, unsure)
        # Earlier lines of the manifest may name an entity that was erased.
        self._save(None if writer.erases else written)

    def _is_ours(self, record: Record) -> bool:
        if isinstance(record, Fact):
            return record.scope == self.scope
        return isinstance(record, Link) or record.scopes == (self.scope,)


def _outside_edit(revision: int, size: int) -> Change:
    effects = Effects(outside=True)
    action = "git or outside edit"
    return Change(
        revision=revision, time=now(), agent=EXTERNAL, action=action, effects=effects, size=size
    )


class _IndexReader(ReaderWrapper):
    """The index's Reader, with what is known about the files."""

    def __init__(self, base: Reader, problems: Sequence[Problem]) -> None:
        super().__init__(base)
        self.problems = problems

    def warnings(self) -> Sequence[str]:
        return [warning_about(self.problems)] if self.problems else ()


class _IndexWriter(WriterWrapper):
    """Notes what is done to the index, so that the same can be done to the files."""

    def __init__(self, base: Writer, problems: Sequence[Problem]) -> None:
        super().__init__(_IndexReader(base, problems), base)
        self.new_revision, self.erases = base.revision, False
        self._edits: list[Edit] = []
        self.texts: set[str] = set()

    def scan(self, where: Where[R], **options: Any) -> Iterable[R]:
        # A write that finds its text already stored relies on a file that it does not change.
        self.texts.update(where.texts or ())
        return self.base.scan(where, **options)

    def net_edits(self) -> list[Edit]:
        return net_edits(self._edits)

    def apply(self, edits: Sequence[Edit]) -> None:
        self.writer.apply(edits)
        self._edits += edits

    def record(self, change: Change) -> None:
        self.writer.record(change)
        self.new_revision = change.revision

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        self._edits += (Edit(record, None) for record in records)
        self.erases = True
        self.writer.erase(records)
        return [IN_GIT]

    def seed(
        self,
        records: Iterable[Record],
        history: Iterable[tuple[Change, Iterable[Edit]]],
        uses: Iterable[tuple[str, int, Any]] = (),
    ) -> None:
        kept, changes = list(records), [(change, list(edits)) for change, edits in history]
        self.writer.seed(kept, changes, uses)
        self._edits += (Edit(None, record) for record in kept)
        self.new_revision = changes[-1][0].revision if changes else 0
