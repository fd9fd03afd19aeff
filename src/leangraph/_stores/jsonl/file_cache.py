"""The contents of the graph file and the journal, cached and refreshed without taking a lock."""

import os
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from leangraph._model import EXTERNAL, Change, Edit, Effects, Entity, Fact, net_edits
from leangraph._stores import disk
from leangraph._stores.disk import Stamp
from leangraph._stores.jsonl import journal
from leangraph._stores.jsonl.file_names import Layout
from leangraph._stores.jsonl.journal import Unread
from leangraph._stores.jsonl.journal_state import JournalState, removed_facts
from leangraph._stores.jsonl.lean_archive import archive_edits
from leangraph._stores.jsonl.parsing import Content, GraphFile, parse
from leangraph._stores.jsonl.reconcile import Tombstones, differences, update_tombstones
from leangraph._stores.jsonl.records import Json
from leangraph.errors import StoreError
from leangraph.protocols._where import Where

_READ_ATTEMPTS = 400
_MID_SAVE_SECONDS = 0.3

Stamps = tuple[Stamp | None, Stamp | None]


def stamps_of(layout: Layout) -> Stamps:
    return disk.stamp(layout.graph), disk.stamp(layout.journal)


class _Contents(NamedTuple):
    stamps: Stamps
    settled: bool
    data: bytes
    unread: Unread | None
    staged: list[str]


class GraphFileCache:
    """`state.tables` holds the journal's records plus `outside`, the graph file's difference.

    `outside` is reverted and computed again whenever the journal changes. Callers see it in
    the history only once it is in the journal, because until then a writer can take its number.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.load_count = 0
        self.last_status: os.stat_result | None = None
        self._reset()

    def _reset(self) -> None:
        self.state = JournalState()
        self.file = GraphFile()
        self.data: bytes | None = None
        self.outside: Change | None = None
        self.dropped_outside: dict[str, Json] = {}
        self.takes_archive = False
        self._before_outside: tuple[Tombstones, int] = ({}, 0)
        self.settled_stamps: Stamps | None = None
        self.read_at: Stamps | None = None
        self._history: dict[int, bytes] | None = None
        self._lost_journal = False
        self._archive_warnings: list[str] = []

    @property
    def revision(self) -> int:
        return self.state.revision

    def refresh(self, *, force: bool = False) -> None:
        """With `force`, compare the bytes even if the files look untouched."""
        if not force and self.settled_stamps == stamps_of(self.layout):
            return
        self.settled_stamps = None
        for may_wait in (True, False):
            contents = self._read_files()
            try:
                if self._load(contents, may_wait):
                    break
            except BaseException as error:
                self.invalidate(error)
                raise
            time.sleep(_MID_SAVE_SECONDS)
        self.read_at = contents.stamps
        self.settled_stamps = contents.stamps if contents.settled else None

    def invalidate(self, error: BaseException) -> None:
        """After a failure, read the journal from its start at the next refresh."""
        if not isinstance(error, Exception):
            # Ctrl-C can stop the tables halfway through an update, so none of them can be reused.
            self._reset()
        if cursor := self.state.cursor:
            self.state.cursor = cursor._replace(header=b"?")
        self.data = self.settled_stamps = None

    def committed(self, change: Change, line: bytes) -> None:
        """Apply a Change that this process has just added to the journal."""
        self.state.apply(change)
        self.load_count += 1
        if self._history is not None:
            self._history[change.revision] = line

    def rewritten(self) -> None:
        """Move to the end of the journal, which this process has just replaced by a snapshot."""
        state = self.state
        unread = journal.read_after(self.layout.journal, None)
        assert unread is not None
        state.cursor = unread.start.past(unread.data)
        state.snapshot_span = (unread.start.offset, state.cursor.offset)
        state.unmarked, state.damaged = None, False
        self._history, self._lost_journal = None, False
        self.load_count += 1

    def history_lines(self) -> dict[int, bytes]:
        if self._history is None:
            self._history = journal.change_lines(self.layout.journal, self.state.revision)
        return self._history

    def history(self, after: int, before: int) -> Iterable[Change]:
        if after < self.state.revision:
            end = min(before, self.state.revision + 1)
            yield from journal.changes_between(self.history_lines(), after, end)

    def refusal(self) -> str | None:
        """Why the file must not be written, if it is not a graph."""
        # A graph whose entities we deleted can still have another server's records in it.
        ours = (
            self.state.cursor
            and self.file.foreign
            and self.file.foreign.startswith("JSON")
            and not self.outside
        )
        if self.file.foreign and not ours:
            return f"{self.layout.graph} is not a memory graph; it looks like {self.file.foreign}"
        return None

    def warnings(self) -> list[str]:
        found = [refusal] if (refusal := self.refusal()) else list(self.file.problems)
        if self.state.damaged or self._lost_journal:
            found.append(
                f"{self.layout.journal} is {'damaged' if self.state.damaged else 'missing'}. "
                "Current facts are safe; some history, tags and archived facts may not be. "
                "`leangraph restore` lists the backups."
            )
        return found + self._archive_warnings + self.loss()

    def loss(self) -> list[str]:
        """A warning for each outside edit since our last write that removed most of the facts."""
        removals = [
            (ids, f"leangraph undo {revision}")
            for revision, ids in self.state.removed_outside.items()
        ]
        if self.outside:
            removals.append((removed_facts(self.outside), "see `leangraph history`"))
        tables, found = self.state.tables, []
        remaining = tables.count(Where(Fact)) if removals else 0
        for ids, remedy in removals:
            if (lost := sum(id_ not in tables.by_key for id_ in ids)) > max(remaining, 1):
                found.append(
                    f"An outside edit removed {lost:,} facts from {self.layout.graph.name}. "
                    f"To bring them back: {remedy}"
                )
        return found

    def _read_files(self) -> _Contents:
        """Both files as of one instant. Parsing comes later, so that this fits between writes."""
        for attempt in range(_READ_ATTEMPTS):
            started, stamps = time.time_ns(), stamps_of(self.layout)
            data = self.data
            if data is None or not disk.holds(self.layout.graph, data):
                data = disk.read(self.layout.graph)
            unread = journal.read_after(self.layout.journal, self.state.cursor)
            staged = os.listdir(self.layout.folder) if unread and unread.data else []  # noqa: PTH208
            if stamps == stamps_of(self.layout):
                settled = all(stamp.settled(started) for stamp in stamps if stamp)
                return _Contents(stamps, settled, data, unread, staged)
            time.sleep(min(attempt * 0.001, 0.05))
        raise StoreError(f"{self.layout.graph} never stops changing, so it cannot be read.")

    def _load(self, contents: _Contents, may_wait: bool) -> bool:
        """Update the tables. Return False if an editor may still be saving the graph file."""
        first = self.load_count == 0
        previous = self.state.tables
        if self._follow_journal(contents) or first:
            self.data = None
            self.load_count += 1
        if contents.data == self.data:
            return True
        file, content = parse(contents.data, self.layout.graph.name)
        if may_wait and self._looks_half_saved(contents, file, content):
            return False
        state = self.state
        if file.has_conflict or file.disputed:
            from leangraph._stores.jsonl.merges import leave_out_deleted

            history = chain(filter(None, [self.outside]), self.history(0, state.revision + 1))
            records = state.tables.by_key.values()
            leave_out_deleted(self.layout.graph, contents.data, file, content, records, history)
        baseline = (
            state.cursor is None
            and not state.tables.by_key
            and not state.revision
            and not self.outside
        )
        edits = differences(content, state.tables, state.tombstones)
        del content
        if baseline:
            state.tables.apply(edits)
            self._lost_journal = bool(edits) and any(self.layout.backups.glob("*/journal.jsonl"))
        else:
            self._add_outside(edits, contents)
        if not state.took_archive and not self.takes_archive:
            edits, self._archive_warnings = archive_edits(self.layout.graph, state.tables)
            if baseline:
                state.tables.apply(edits)
                state.took_archive = bool(edits)
            else:
                self._add_outside(edits, contents)
                self.takes_archive = bool(edits)
        if previous is not state.tables and previous.by_key:
            state.tables = previous.become(state.tables)
        self.file, self.data = file, contents.data
        self.last_status = disk.status_of(self.layout.graph) or self.last_status
        self.load_count += 1
        return True

    def _follow_journal(self, contents: _Contents) -> bool:
        """Apply the journal's unread lines, and return whether there were any."""
        unread = contents.unread
        if unread is None:
            if self.state.cursor is None:
                return False
            self._history = None
            if contents.stamps[0]:
                # Only the journal was deleted. The next write recreates it from memory.
                self.state.cursor = None
                return False
        if unread is None or unread.fresh:
            self.state, self.outside, self._history = JournalState(), None, None
            self.takes_archive = self._lost_journal = False
            if unread is None:
                return True
        changes = self.state.read(unread, contents.staged)
        if changes:
            self.revert_outside()
            self._history = None
        for change in changes:
            self.state.apply(change)
        return unread.fresh or bool(changes)

    def _looks_half_saved(self, contents: _Contents, file: GraphFile, content: Content) -> bool:
        stamp = contents.stamps[0]
        if stamp and time.time_ns() - stamp.mtime > 2e9:
            return False
        facts = sum(len(node.texts) for node in content.entities.values())
        cut_short = bool(file.damaged) and not contents.data.endswith(b"\n")
        tables = self.state.tables
        return cut_short or (
            2 * facts < tables.count(Where(Fact))
            # The file lists a text once, however many scopes have it.
            and 2 * facts < len({(fact.entity, fact.text) for fact in tables.scan(Where(Fact))})
        )

    def _add_outside(self, edits: list[Edit], contents: _Contents) -> None:
        if not edits:
            return
        state = self.state
        if self.outside is None:
            self._before_outside = (dict(state.tombstones), state.tables.last_position)
        # The file as it was last read still has the lines that this edit deleted.
        for gone in (edit.record for edit in edits if edit.after is None):
            if isinstance(gone, Entity):
                at = self.file.entity_lines.get(gone.name)
            else:
                at = self.file.relation_lines.get(gone.key)
            if unknown := self.file.unknown_keys(at):
                self.dropped_outside[gone.key] = unknown
        state.tables.apply(edits)
        net = tuple(net_edits([*(self.outside.edits if self.outside else ()), *edits]))
        state.tombstones = dict(self._before_outside[0])
        update_tombstones(state.tombstones, net, external=True)
        stamp = contents.stamps[0]
        seconds = min(max(stamp.ctime, stamp.mtime) / 1e9, time.time()) if stamp else time.time()
        change = Change(
            revision=state.revision + 1,
            time=datetime.fromtimestamp(seconds, UTC),
            agent=EXTERNAL,
            action="outside edit",
            effects=Effects(outside=True),
            size=len(net),
            edits=net,
        )
        self.outside = change if net else None

    def revert_outside(self) -> None:
        if self.outside:
            self.state.tables.apply(edit.inverse() for edit in reversed(self.outside.edits))
            self.state.tombstones, self.state.tables.last_position = self._before_outside
        self.outside, self.takes_archive, self.dropped_outside = None, False, {}
