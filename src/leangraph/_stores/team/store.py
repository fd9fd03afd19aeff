"""The team's Store. The committed files are the truth, and a local SQLite index answers reads.

A write stages its files, commits the index, and then moves the files into place. The index's
commit decides: after a crash, the next use finishes the move or drops what was staged.
"""

import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from leangraph import _limits
from leangraph._model import EXTERNAL, GLOBAL, Change, Edit, Effects, Fact, Record, net_edits, now
from leangraph._stores.locking import turn
from leangraph._stores.memory import MemoryStore
from leangraph._stores.namespaces import DEFAULT_NAMESPACE
from leangraph._stores.sqlite import SqliteStore
from leangraph._stores.team import layout
from leangraph._stores.team.fields import Clone
from leangraph._stores.team.folder import RECENT, Folder
from leangraph._stores.team.index_edits import differing_keys, edits_towards
from leangraph._stores.team.joining import Joining, marker_of, related_files
from leangraph._stores.team.manifest import Manifest, Problem, Summary, summarise, warning_about
from leangraph.errors import StoreError
from leangraph.protocols import Reader, Store, Writer

IN_GIT = "git's history, if it was ever committed (only rewriting that history removes it)"
# With more files than this, an edit in place, which no folder's time shows, can go unseen briefly.
_ALWAYS_CHECKED = 500
_UNCHECKED_SECONDS = 1.0
_READER_WAIT_SECONDS = 2.0


class TeamStore:
    """Args:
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
        self._scanned: dict[str, str] | None = None
        self._checked: tuple[list[str], float] = ([], 0.0)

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
                self._refresh()
            index, problems = self._index, self._manifest.problems
        with index.read() as reader:
            yield cast("Reader", _IndexReader(reader, problems))

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with turn(self._writing, self.location), ExitStack() as stack:
            stack.callback(setattr, self, "_in_write", False)
            with self._as_store_error("write"), self._checking:
                if not layout.is_team_store(self.path):
                    layout.create(self.path)
                self._open()
                if not isinstance(self._index, SqliteStore):
                    raise StoreError(f"{self._folder.local} is read-only, or holds a link.")
                if not self._lock(stack, _limits.LOCK_SECONDS):
                    raise StoreError(f"Another writer has held {self.path} for too long.")
                self._catch_up()
                self._in_write = True
            files: dict[str, bytes] = {}
            try:
                with self._index.write() as index:
                    writer = _IndexWriter(index, self._manifest.problems)
                    yield cast("Writer", writer)
                    with self._as_store_error("write"):
                        files = self._stage(writer)
            except BaseException:
                with suppress(OSError, StoreError):
                    self._folder.settle(self._state())
                raise
            with self._as_store_error("write", written=True), self._checking:
                self._folder.settle(state := self._state())
                self._note_write(writer.net_edits(), files, state)

    def touch(self, ids: Collection[str]) -> None:
        self._index.touch(ids)

    def close(self) -> None:
        self._index.close()

    def is_writable(self) -> bool:
        with self._as_store_error("write"), self._checking:
            self._open()
            return layout.is_team_store(self.path) and isinstance(self._index, SqliteStore)

    def local_file(self, name: str) -> Path:
        """A place for what is never committed."""
        if not isinstance(self._index, SqliteStore):
            raise FileNotFoundError(name)
        return self._folder.local / name

    def version(self) -> str:
        with self.read():
            return f"{self._manifest.state}.{len(self._manifest.problems)}"

    def file_problems(self) -> Sequence[Problem]:
        with self.read():
            return self._manifest.problems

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
        exists = layout.is_team_store(self.path)
        if exists and self._folder.prepare_local():
            index = SqliteStore(self._index_file, DEFAULT_NAMESPACE, backups_kept=0)
            self._use(index, Manifest.load(self._folder, self._clone))
        elif on_disk or exists != self._exists:
            self._use(MemoryStore(), Manifest())
        self._exists = exists

    def _use(self, index: Store, manifest: Manifest) -> None:
        self._index.close()
        self._index, self._manifest, self._checked = index, manifest, ([], 0.0)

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
        self._scanned = None
        if not self._exists or self._is_current():
            return
        with ExitStack() as stack:
            # A writer that holds the lock for longer has caught up itself.
            wait = _READER_WAIT_SECONDS if self._manifest.state else _limits.LOCK_SECONDS
            if self._lock(stack, wait):
                self._catch_up(self._scanned)

    def _is_current(self) -> bool:
        manifest, outline = self._manifest, self._folder.outline()
        if manifest.unsure or manifest.state != self._state():
            return False
        if outline == self._checked[0] and time.monotonic() < self._checked[1]:
            return True
        stamps = self._scanned = self._folder.stamps()
        if stamps != manifest.stamps or RECENT in stamps.values():
            # Many new stamps are worth saving, so that the next process need not read those files.
            many = len(stamps.items() - manifest.stamps.items()) > 50
            if many or manifest.differences(stamps, self._folder, self._clone):
                return False
            manifest.stamps = stamps
        if len(stamps) > _ALWAYS_CHECKED and RECENT not in outline:
            self._checked = (outline, time.monotonic() + _UNCHECKED_SECONDS)
        if self._folder.has_staged():
            with ExitStack() as stack:
                return not self._lock(stack, 0)
        return True

    def _compare(self, changed: Mapping[str, Summary | None]) -> tuple[Joining, set[str]]:
        """The files after a change, and the keys of the records that it affects."""
        old = self._manifest.files
        new = {name: summary for name, summary in {**old, **changed}.items() if summary}
        whole = self._manifest.unsure or not old
        only = None if whole else related_files((old, new), changed)
        joining = Joining(new, self._clone, only)
        return joining, differing_keys(Joining(old, self._clone, only), joining)

    def _catch_up(self, scanned: dict[str, str] | None = None) -> None:
        """Make the index agree with the files. The caller holds the lock."""
        folder, clone, state = self._folder, self._clone, self._state()
        folder.check_format()
        if self._manifest.state != state or folder.has_staged():
            scanned = None
        if isinstance(self._index, SqliteStore):
            folder.settle(state)
            if self._manifest.state != state:
                self._manifest = Manifest.load(folder, clone)
        manifest, stamps = self._manifest, scanned or folder.stamps()
        changed = manifest.differences(stamps, folder, clone)
        if not changed and not manifest.unsure and manifest.state == state:
            if len(stamps.items() - manifest.stamps.items()) > 50:
                self._keep(Manifest(state, stamps, manifest.problems, [], manifest.files))
            manifest.stamps = stamps
            return
        joining, affected = self._compare(changed)
        keys = affected.union(manifest.unsure) if manifest.state == state else None
        if keys is None and manifest.files:
            joining = Joining(joining.files, clone, None)
        with self._index.write() as index:
            edits = edits_towards(joining, keys, index, folder, clone)
            if edits and not manifest.state and state == "0-0":
                index.seed((edit.record for edit in edits), ())
            elif edits:
                index.apply(edits)
                index.record(_outside_edit(index.revision + 1, len(edits)))
        self._keep(Manifest(self._state(), stamps, list(joining.problems()), [], joining.files))

    def _keep(self, manifest: Manifest) -> None:
        self._manifest = manifest
        if isinstance(self._index, SqliteStore):
            with suppress(OSError):  # Without it, the next process compares every record.
                manifest.save(self._folder, self._clone)

    def _stage(self, writer: "_IndexWriter") -> dict[str, bytes]:
        from leangraph._stores.team.file_edits import FileEdits

        if not (edits := writer.net_edits()):
            return {}
        summaries, index = self._manifest.files, writer.base
        joining = Joining(summaries, self._clone, related_files((summaries,), (), edits))
        files = FileEdits(edits, joining, index, self._clone).files
        if writer.erases:
            hidden = (f for f, s in summaries.items() if s.versions and marker_of(f) in summaries)
            files.update(dict.fromkeys(hidden, b""))
        if files:
            self._folder.stage(files, f"{writer.new_revision}-{index.last_position}")
        return files

    def _note_write(self, edits: list[Edit], files: Mapping[str, bytes], state: str) -> None:
        manifest = self._manifest
        if state == manifest.state:
            return
        written = {name: summarise(name, data, self._clone) for name, data in files.items()}
        joining, affected = self._compare(written)
        # The files can now mean more than the write said, as when an entity's relation returns.
        unsure = affected - {edit.record.key for edit in edits}
        if self.scope != GLOBAL:
            unsure.update(e.record.key for e in edits if e.after and not self._is_ours(e.after))
        stamps = manifest.stamps | dict.fromkeys(files, RECENT)
        self._keep(Manifest(state, stamps, list(joining.problems()), sorted(unsure), joining.files))

    def _is_ours(self, record: Record) -> bool:
        if isinstance(record, Fact):
            return record.scope == self.scope
        return getattr(record, "scopes", (self.scope,)) == (self.scope,)


def _outside_edit(revision: int, size: int) -> Change:
    effects = Effects(outside=True)
    action = "git or outside edit"
    return Change(
        revision=revision, time=now(), agent=EXTERNAL, action=action, effects=effects, size=size
    )


class _IndexReader:
    """The index's Reader, with what is known about the files."""

    def __init__(self, base: Any, problems: Sequence[Problem]) -> None:
        self.base, self.problems = base, problems

    def __getattr__(self, name: str) -> Any:
        return getattr(self.base, name)

    def warnings(self) -> Sequence[str]:
        if not self.problems:
            return ()
        return [warning_about(self.problems)]


class _IndexWriter(_IndexReader):
    """Notes what is done to the index, so that the same can be done to the files."""

    def __init__(self, base: Writer, problems: Sequence[Problem]) -> None:
        super().__init__(base, problems)
        self.new_revision, self.erases = base.revision, False
        self._edits: list[Edit] = []

    def net_edits(self) -> list[Edit]:
        return net_edits(self._edits)

    def apply(self, edits: Sequence[Edit]) -> None:
        self.base.apply(edits)
        self._edits += edits

    def record(self, change: Change) -> None:
        self.base.record(change)
        self.new_revision = change.revision

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        self._edits += (Edit(record, None) for record in records)
        self.erases = True
        self.base.erase(records)
        return [IN_GIT]

    def seed(
        self,
        records: Iterable[Record],
        history: Iterable[tuple[Change, Iterable[Edit]]],
        uses: Iterable[tuple[str, int, Any]] = (),
    ) -> None:
        kept, changes = list(records), [(change, list(edits)) for change, edits in history]
        self.base.seed(kept, changes, uses)
        self._edits += (Edit(None, record) for record in kept)
        self.new_revision = changes[-1][0].revision if changes else 0
