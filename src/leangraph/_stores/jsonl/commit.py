"""The commit protocol. All of it runs under the write locks."""

import json
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from datetime import datetime, timedelta
from itertools import dropwhile

import attrs

from leangraph._model import Change, Effects, now
from leangraph._stores import disk
from leangraph._stores.jsonl import backups, journal
from leangraph._stores.jsonl.file_cache import GraphFileCache
from leangraph._stores.jsonl.parsing import GraphFile, line_numbers, parse
from leangraph._stores.jsonl.patching import patched
from leangraph._stores.jsonl.records import Json
from leangraph._stores.jsonl.saved_index import SMALLEST_GRAPH
from leangraph._stores.overlay import Overlay
from leangraph.errors import StoreError

HISTORY_DAYS = 90
_ATTEMPTS = 5
_SMALLEST_TAIL = 256 * 1024


class Committer:
    """Commits one write. `read_lock` keeps this process's readers out while the cache changes.

    Attributes:
        written: Whether the caller's write has been committed, or `None` while that is unknown.
    """

    def __init__(
        self,
        cache: GraphFileCache,
        read_lock: AbstractContextManager[object],
        still_locked: Callable[[], bool],
    ) -> None:
        self._cache, self._layout = cache, cache.layout
        self._read_lock, self._still_locked = read_lock, still_locked
        self.access = disk.status_of(self._layout.graph) or cache.last_status
        self.written: bool | None = False
        self.notices: list[str] = []

    def catch_up(self) -> None:
        """Bring the journal up to date: clear up after a dead writer, and add an outside edit."""
        cache = self._cache
        with self._read_lock:
            outside, takes_archive = cache.outside, cache.takes_archive
            dropped = cache.dropped_outside
            cache.revert_outside()
            self._recover()
            if outside:
                self._record_outside(outside, takes_archive, dropped)

    def _record_outside(
        self, change: Change, takes_archive: bool, dropped: dict[str, Json]
    ) -> None:
        state = self._cache.state
        if state.cursor is None:
            self.rewrite_journal()
        elif not state.cursor.is_outdated:
            self.compact_if_due()
        assert state.cursor is not None
        change = attrs.evolve(change, revision=state.revision + 1)
        # Readers come here too, and reading must not migrate a journal. Format 1 has no effects,
        # and in every format the action says that this is an outside edit.
        stored = attrs.evolve(change, effects=Effects()) if state.cursor.is_outdated else change
        line = journal.change_line(stored, archive=int(takes_archive), dropped=dropped)
        self._append(line)
        self._cache.committed(change, line)
        state.took_archive = state.took_archive or takes_archive

    def _recover(self) -> None:
        """After a killed writer: cut its Change if it was not committed, or else mark it so."""
        state = self._cache.state
        if state.cursor and not state.damaged:
            if self._layout.journal.stat().st_size > state.cursor.offset:
                disk.truncate(self._layout.journal, state.cursor.offset)
            if state.unmarked is not None:
                self._append(journal.mark_line(state.unmarked))
                state.unmarked = None
        elif state.cursor:
            self._keep_copy("damaged-journal", self._cache.data or b"")
            self.rewrite_journal()
        # This comes last, because a Change whose staged file is missing counts as committed.
        for path in self._layout.folder.glob(f"{disk.STAGED}*"):
            disk.remove(path)

    def commit(self, change: Change, after: Overlay, backups_kept: int | None) -> None:
        cache = self._cache
        reverses = change.effects.reverses
        restored_keys = journal.dropped_keys(cache.history_lines().values()) if reverses else {}
        self.notices += [] if reverses else cache.loss()
        if cache.state.cursor is None:
            self.rewrite_journal()

        file, data = cache.file, cache.data or b""
        with suppress(OSError):  # A backup that fails is no reason to refuse a write.
            backups.take_daily(self._layout, data, self.access, backups_kept)
        if cache.state.cursor and cache.state.cursor.is_outdated:
            self.rewrite_journal()
        for _ in range(_ATTEMPTS):
            new_file = patched(file, cache.state.tables, after, change.edits, restored_keys)
            new_data = new_file.render()
            if journaled := self._attempt(change, file, data, new_data, new_file.dropped):
                with self._read_lock:
                    cache.committed(change, journaled)
                    # After a retry the file also holds an outside edit, still to be reconciled.
                    cache.file, cache.data = new_file, new_data if file is cache.file else None
                return
            data = disk.read(self._layout.graph)
            file, _ = parse(data, self._layout.graph.name)
            if file.foreign:
                break
        raise StoreError(
            f"Another program keeps changing {self._layout.graph} without taking its lock. "
            "Try again.",
            written=False,
        )

    def _attempt(
        self,
        change: Change,
        file: GraphFile,
        data: bytes,
        new_data: bytes,
        dropped: dict[str, Json],
    ) -> bytes | None:
        """The Change's line once it is committed, or `None` if the graph file changed meanwhile."""
        # After a retry the file also holds an outside edit, so a saved index must not accept it.
        can_be_indexed = file is self._cache.file and len(new_data) >= SMALLEST_GRAPH
        checksum = zlib.crc32(new_data) if can_be_indexed else None
        if new_data == data:
            line = journal.change_line(change, graph=checksum)
            self._append(line, commits=True)
            return line
        if file.odd:
            self._keep_original(file, data)
        layout, state = self._layout, self._cache.state
        staged, start = disk.staged_path(layout.folder), state.cursor
        assert start is not None

        def replace_if_unchanged() -> bool:
            if not self._still_locked():
                raise StoreError(
                    f"Another program broke the lock on {layout.graph}.", written=False
                )
            if not disk.holds(layout.graph, data):
                return False
            self.written = None
            staged.replace(layout.graph)
            return True

        try:
            disk.write(staged, [new_data], self.access)
            line = journal.change_line(change, staged=staged.name, dropped=dropped, graph=checksum)
            self._append(line)
            # The program that has the file open may be saving it, so each try checks again.
            if not disk.when_free(replace_if_unchanged):
                return None
            self.written = True
        finally:
            if not self.written and staged.exists():
                self.written = False
                # If the line cannot be cut, the staged file must stay to show it uncommitted.
                state.cursor = start
                disk.truncate(layout.journal, start.offset)
                disk.remove(staged)
        disk.sync_folder(layout.graph.parent)
        state.unmarked = change.revision
        with suppress(OSError, StoreError):
            self._append(journal.mark_line(change.revision), sync=False)
            state.unmarked = None
        return line

    def _keep_original(self, file: GraphFile, data: bytes) -> None:
        """Back up an untidy file and save its damaged lines, before a write replaces it."""
        name = self._layout.graph.name
        copy = self._keep_copy("original", data)
        if file.damaged:
            kept = disk.read(self._layout.unreadable)
            known = set(kept.split(b"\n"))
            fresh = [line + b"\n" for line in file.damaged_lines() if line not in known]
            start = [b"\n"] if kept and not kept.endswith(b"\n") else []
            disk.write(self._layout.unreadable, [b"".join(start + fresh)], self.access, append=True)
            disk.sync_folder(self._layout.graph.parent)
            where = line_numbers([piece.line for piece in file.damaged])
            self.notices.append(
                f"The damaged text at {where} of {name} is now in {name}.unreadable."
            )
        elif file.problems:
            self.notices.append(
                f"{file.problems[0]} It is tidied now; the original is backup {copy}."
            )

    def _keep_copy(self, reason: str, data: bytes) -> str:
        return backups.take(self._layout, reason, data, self.access)

    def _append(self, line: bytes, *, sync: bool = True, commits: bool = False) -> None:
        state = self._cache.state
        cursor = state.cursor
        assert cursor is not None
        if not cursor.guard.endswith(b"\n"):
            line = b"\n" + line
        if self._layout.journal.stat().st_size != cursor.offset:
            raise StoreError(f"{self._layout.journal} changed during the write. Try again.")
        before = self.written
        self.written = None if commits else before
        try:
            disk.write(self._layout.journal, [line], self.access, append=True, sync=sync)
        except OSError:
            with suppress(OSError):
                disk.truncate(self._layout.journal, cursor.offset)
                self.written = before
            raise
        self.written = commits or before
        state.cursor = cursor.past(line)

    def compact_if_due(self) -> None:
        """Take a new snapshot when the Changes after the last one make opening slow."""
        state = self._cache.state
        history_bytes, end = state.snapshot_span
        # A rewrite copies all the history, so the longer that is, the rarer rewrites must be.
        allowed = max(_SMALLEST_TAIL, (end - history_bytes) // 4, history_bytes // 8)
        if state.cursor and state.cursor.offset - end > allowed:
            with suppress(OSError):
                self.rewrite_journal(since=now() - timedelta(days=HISTORY_DAYS))

    def prune(self, before: datetime) -> None:
        rewrite_journal(self._cache, self.access, before)
        self.written = True
        with self._read_lock:
            self._cache.rewritten()

    def rewrite_journal(
        self, *, since: datetime | None = None, past: Iterable[bytes] | None = None
    ) -> None:
        rewrite_journal(self._cache, self.access, since, past)
        with self._read_lock:
            self._cache.rewritten()


def rewrite_journal(
    cache: GraphFileCache,
    access: os.stat_result | None,
    since: datetime | None = None,
    past: Iterable[bytes] | None = None,
) -> None:
    """Replace the journal by a snapshot, after `past` or else the history from `since` on."""
    state = cache.state
    if past is None:
        past = list(journal.change_lines(cache.layout.journal, state.revision).values())
    if since:
        past = dropwhile(lambda line: _time_of(line) < since, past)
    lines = journal.full_journal(
        list(past),
        state.tables.by_key.values(),
        state.tombstones.values(),
        revision=cache.revision,
        position=state.tables.last_position,
        archive=state.took_archive or cache.takes_archive,
    )
    disk.write_atomically(cache.layout.journal, lines, access, cache.layout.folder)


def _time_of(line: bytes) -> datetime:
    return datetime.fromisoformat(json.loads(line[line.index(b",") + 1 :].split(b",", 1)[0]))
