"""The commit protocol. All of it runs under the write locks."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from datetime import datetime, timedelta
from itertools import dropwhile

import attrs

from leangraph._model import Change, Effects, now
from leangraph._stores.jsonl import backups, disk, journal
from leangraph._stores.jsonl.mirror import Mirror
from leangraph._stores.jsonl.parsing import GraphFile, line_numbers, parse
from leangraph._stores.jsonl.patching import patched
from leangraph._stores.jsonl.records import Json
from leangraph._stores.overlay import Overlay
from leangraph.errors import StoreError

HISTORY_DAYS = 90
_ATTEMPTS = 5
_SMALLEST_TAIL = 256 * 1024


class Committer:
    """One writer's turn. `publishing` keeps this process's readers out while the mirror changes.

    Attributes:
        written: Whether the caller's write has been committed, or `None` while that is unknown.
    """

    def __init__(
        self,
        mirror: Mirror,
        publishing: AbstractContextManager[object],
        still_locked: Callable[[], bool],
    ) -> None:
        self._mirror, self._layout = mirror, mirror.layout
        self._publishing, self._still_locked = publishing, still_locked
        self.like = disk.status_of(self._layout.graph) or mirror.last_status
        self.written: bool | None = False
        self.notices: list[str] = []

    def settle(self) -> None:
        """Bring the journal up to date: clear up after a dead writer, and add an outside edit."""
        mirror = self._mirror
        with self._publishing:
            outside, takes_archive = mirror.outside, mirror.takes_archive
            mirror.take_back()
            self._recover()
            if outside:
                self._record_outside(outside, takes_archive)

    def _record_outside(self, change: Change, takes_archive: bool) -> None:
        ledger = self._mirror.ledger
        if ledger.cursor is None:
            self.rewrite_journal()
        elif not ledger.cursor.is_outdated:
            self.compact_if_due()
        assert ledger.cursor is not None
        change = attrs.evolve(change, revision=ledger.revision + 1)
        # Readers come here too, and reading must not migrate a journal. Format 1 has no effects.
        stored = attrs.evolve(change, effects=Effects()) if ledger.cursor.is_outdated else change
        line = journal.change_line(stored, archive=int(takes_archive))
        self._append(line)
        self._mirror.committed(change, line)
        ledger.took_archive = ledger.took_archive or takes_archive

    def _recover(self) -> None:
        """Cut from the journal what did not happen, and mark what did."""
        ledger = self._mirror.ledger
        if ledger.cursor and not ledger.damaged:
            if self._layout.journal.stat().st_size > ledger.cursor.offset:
                disk.truncate(self._layout.journal, ledger.cursor.offset)
            if ledger.unmarked is not None:
                self._append(journal.mark_line(ledger.unmarked))
                ledger.unmarked = None
        elif ledger.cursor:
            self._keep_copy("damaged-journal", self._mirror.data or b"")
            self.rewrite_journal()
        # Only now: while the journal names a staged file, its absence would mean "committed".
        for path in self._layout.folder.glob(f"{disk.STAGED}*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def commit(self, change: Change, after: Overlay, backups_kept: int | None) -> None:
        mirror = self._mirror
        going_back = change.effects.reverses
        revived = journal.dropped_keys(mirror.history_lines().values()) if going_back else {}
        self.notices += [] if going_back else mirror.loss()
        if mirror.ledger.cursor is None:
            self.rewrite_journal()

        file, data = mirror.file, mirror.data or b""
        with suppress(OSError):  # A backup that fails is no reason to refuse a write.
            backups.take_daily(self._layout, data, self.like, backups_kept)
        if mirror.ledger.cursor and mirror.ledger.cursor.is_outdated:
            self.rewrite_journal()
        for _ in range(_ATTEMPTS):
            new_file = patched(file, mirror.ledger.tables, after, change.edits, revived)
            new_data = new_file.render()
            if journaled := self._attempt(change, file, data, new_data, new_file.dropped):
                with self._publishing:
                    mirror.committed(change, journaled)
                    # After a retry the file also holds an outside edit, still to be reconciled.
                    mirror.file, mirror.data = new_file, new_data if file is mirror.file else None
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
        if new_data == data:
            line = journal.change_line(change)
            self._append(line, commits=True)
            return line
        if file.odd:
            self._tidy(file, data)
        layout, ledger = self._layout, self._mirror.ledger
        staged, start = disk.staged_path(layout.folder), ledger.cursor
        assert start is not None
        line = journal.change_line(change, staged=staged.name, dropped=dropped)
        try:
            disk.write(staged, [new_data], self.like)
            self._append(line)
            if not self._still_locked():
                raise StoreError(
                    f"Another program broke the lock on {layout.graph}.", written=False
                )
            if not disk.holds(layout.graph, data):
                return None
            self.written = None
            disk.rename(staged, layout.graph)
            self.written = True
        finally:
            if not self.written and staged.exists():
                self.written = False
                # The line goes first, and if it cannot, the staged file stays to disown it.
                ledger.cursor = start
                disk.truncate(layout.journal, start.offset)
                staged.unlink()
        disk.sync_folder(layout.graph.parent)
        ledger.unmarked = change.revision
        with suppress(OSError, StoreError):
            self._append(journal.mark_line(change.revision), sync=False)
            ledger.unmarked = None
        return line

    def _tidy(self, file: GraphFile, data: bytes) -> None:
        """Keep all that writing an odd file back would lose."""
        name = self._layout.graph.name
        copy = self._keep_copy("original", data)
        if file.damaged:
            kept = disk.read(self._layout.unreadable)
            known = set(kept.split(b"\n"))
            fresh = [line + b"\n" for line in file.damaged_lines() if line not in known]
            start = [b"\n"] if kept and not kept.endswith(b"\n") else []
            disk.write(self._layout.unreadable, [b"".join(start + fresh)], self.like, append=True)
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
        return backups.take(self._layout, reason, data, self.like)

    def _append(self, line: bytes, *, sync: bool = True, commits: bool = False) -> None:
        ledger = self._mirror.ledger
        cursor = ledger.cursor
        assert cursor is not None
        if not cursor.guard.endswith(b"\n"):
            line = b"\n" + line
        if self._layout.journal.stat().st_size != cursor.offset:
            raise StoreError(f"{self._layout.journal} changed during the write. Try again.")
        before = self.written
        self.written = None if commits else before
        try:
            disk.write(self._layout.journal, [line], self.like, append=True, sync=sync)
        except OSError:
            with suppress(OSError):
                disk.truncate(self._layout.journal, cursor.offset)
                self.written = before
            raise
        self.written = commits or before
        ledger.cursor = cursor.past(line)

    def compact_if_due(self) -> None:
        """Take a new snapshot when the Changes after the last one make opening slow."""
        ledger = self._mirror.ledger
        history_bytes, end = ledger.snapshot_span
        # A rewrite copies all the history, so the longer that is, the rarer rewrites must be.
        allowed = max(_SMALLEST_TAIL, (end - history_bytes) // 4, history_bytes // 8)
        if ledger.cursor and ledger.cursor.offset - end > allowed:
            with suppress(OSError):
                self.rewrite_journal(since=now() - timedelta(days=HISTORY_DAYS))

    def prune(self, before: datetime) -> None:
        rewrite_journal(self._mirror, self.like, before)
        self.written = True
        with self._publishing:
            self._mirror.rewritten()

    def rewrite_journal(
        self, *, since: datetime | None = None, past: Iterable[bytes] | None = None
    ) -> None:
        rewrite_journal(self._mirror, self.like, since, past)
        with self._publishing:
            self._mirror.rewritten()


def rewrite_journal(
    mirror: Mirror,
    like: os.stat_result | None,
    since: datetime | None = None,
    past: Iterable[bytes] | None = None,
) -> None:
    """Replace the journal by a snapshot, after `past` or else the history from `since` on."""
    ledger = mirror.ledger
    if past is None:
        past = list(journal.change_lines(mirror.layout.journal, ledger.revision).values())
    if since:
        past = dropwhile(lambda line: _time_of(line) < since, past)
    lines = journal.whole(
        list(past),
        ledger.tables.by_key.values(),
        ledger.tombstones.values(),
        revision=mirror.revision,
        position=ledger.tables.last_position,
        archive=ledger.took_archive or mirror.takes_archive,
    )
    disk.write_atomically(mirror.layout.journal, lines, like, mirror.layout.folder)


def _time_of(line: bytes) -> datetime:
    return datetime.fromisoformat(json.loads(line[line.index(b",") + 1 :].split(b",", 1)[0]))
