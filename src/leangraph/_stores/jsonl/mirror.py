"""This process's picture of the two files, kept up to date without taking a lock."""

import json
import os
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from leangraph._model import EXTERNAL, Change, Edit, Effects, Fact, net_edits
from leangraph._stores.jsonl import disk, journal
from leangraph._stores.jsonl.disk import Stamp
from leangraph._stores.jsonl.journal import Unread
from leangraph._stores.jsonl.layout import Layout
from leangraph._stores.jsonl.lean_archive import archive_edits
from leangraph._stores.jsonl.ledger import Ledger, removed_facts
from leangraph._stores.jsonl.parsing import Content, GraphFile, parse
from leangraph._stores.jsonl.reconcile import Tombstones, differences, update_tombstones
from leangraph.errors import StoreError
from leangraph.protocols._where import Where

_READ_ATTEMPTS = 400
_MID_SAVE_SECONDS = 0.3


class _Sight(NamedTuple):
    stamps: tuple[Stamp | None, Stamp | None]
    settled: bool
    data: bytes
    unread: Unread | None
    staged: list[str]


class Mirror:
    """The ledger's tables show the journal plus `outside`: what the graph file adds to it.

    `outside` is taken back and worked out again whenever the journal changes. Callers see it in
    the history only once it is in the journal, because until then a writer can take its number.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.serial = 0
        self.last_status: os.stat_result | None = None
        self._reset()

    def _reset(self) -> None:
        self.ledger = Ledger()
        self.file = GraphFile()
        self.data: bytes | None = None
        self.outside: Change | None = None
        self.takes_archive = False
        self._before_outside: tuple[Tombstones, int] = ({}, 0)
        self._stamps: tuple[Stamp | None, Stamp | None] | None = None
        self._history: dict[int, bytes] | None = None
        self._lost_journal = False

    @property
    def revision(self) -> int:
        return self.ledger.revision

    def refresh(self, *, distrust: bool = False) -> None:
        """With `distrust`, compare the bytes even if the files look untouched."""
        if not distrust and self._stamps == self._stat():
            return
        self._stamps = None
        for patient in (True, False):
            sight = self._look()
            try:
                if self._take_in(sight, patient):
                    break
            except BaseException as error:
                self.distrust(error)
                raise
            time.sleep(_MID_SAVE_SECONDS)
        self._stamps = sight.stamps if sight.settled else None

    def distrust(self, error: BaseException) -> None:
        """After a failure, read the journal from its start at the next look."""
        if not isinstance(error, Exception):
            # Ctrl-C can stop the tables halfway through an update, so none of them can be reused.
            self._reset()
        if cursor := self.ledger.cursor:
            self.ledger.cursor = cursor._replace(header=b"?")
        self.data = self._stamps = None

    def committed(self, change: Change, line: bytes) -> None:
        """Our own writer has journaled a Change."""
        self.ledger.apply(change)
        self.serial += 1
        if self._history is not None:
            self._history[change.revision] = line

    def rewritten(self) -> None:
        """Our own writer has replaced the journal by a snapshot of these tables."""
        ledger = self.ledger
        unread = journal.read_after(self.layout.journal, None)
        assert unread is not None
        ledger.cursor = unread.start.past(unread.data)
        ledger.snapshot_span = (unread.start.offset, ledger.cursor.offset)
        ledger.unmarked, ledger.damaged = None, False
        self._history, self._lost_journal = None, False
        self.serial += 1

    def history_lines(self) -> dict[int, bytes]:
        if self._history is None:
            self._history = journal.change_lines(self.layout.journal, self.ledger.revision)
        return self._history

    def history(self, after: int, before: int) -> Iterable[Change]:
        if after < self.ledger.revision:
            lines = self.history_lines()
            for revision in range(min(before - 1, self.ledger.revision), max(after, 0), -1):
                if revision in lines:
                    yield journal.change_of(json.loads(lines[revision]))

    def refusal(self) -> str | None:
        """Why the file must not be written, if it is not a graph."""
        # What is left of our own graph may be nothing but another server's records.
        ours = (
            self.ledger.cursor
            and self.file.foreign
            and self.file.foreign.startswith("JSON")
            and not self.outside
        )
        if self.file.foreign and not ours:
            return f"{self.layout.graph} is not a memory graph; it looks like {self.file.foreign}"
        return None

    def warnings(self) -> list[str]:
        found = [refusal] if (refusal := self.refusal()) else list(self.file.problems)
        if self.ledger.damaged or self._lost_journal:
            found.append(
                f"{self.layout.journal} is {'damaged' if self.ledger.damaged else 'missing'}. "
                "Current facts are safe; some history, tags and archived facts may not be. "
                "`leangraph restore` lists the backups."
            )
        return found + self.loss()

    def loss(self) -> list[str]:
        """A warning for each outside edit since our last write that removed most of the facts."""
        removals = [
            (ids, f"leangraph undo {revision}")
            for revision, ids in self.ledger.removed_outside.items()
        ]
        if self.outside:
            removals.append((removed_facts(self.outside), "see `leangraph history`"))
        tables, found = self.ledger.tables, []
        remaining = tables.count(Where(Fact)) if removals else 0
        for ids, remedy in removals:
            if (lost := sum(id_ not in tables.by_key for id_ in ids)) > max(remaining, 1):
                found.append(
                    f"An outside edit removed {lost:,} facts from {self.layout.graph.name}. "
                    f"To bring them back: {remedy}"
                )
        return found

    def _stat(self) -> tuple[Stamp | None, Stamp | None]:
        return disk.stamp(self.layout.graph), disk.stamp(self.layout.journal)

    def _look(self) -> _Sight:
        """Both files at one instant. It parses nothing, so busy writers cannot starve it."""
        for attempt in range(_READ_ATTEMPTS):
            started, stamps = time.time_ns(), self._stat()
            try:
                data = self.data
                if data is None or not disk.holds(self.layout.graph, data):
                    data = disk.read(self.layout.graph)
                unread = journal.read_after(self.layout.journal, self.ledger.cursor)
            except PermissionError:
                # On Windows, a file cannot be opened at the moment that it is replaced.
                if sys.platform != "win32" or attempt > 20:
                    raise
                time.sleep(0.02)
                continue
            staged = os.listdir(self.layout.folder) if unread and unread.data else []  # noqa: PTH208
            if stamps == self._stat():
                settled = all(stamp.settled(started) for stamp in stamps if stamp)
                return _Sight(stamps, settled, data, unread, staged)
            time.sleep(min(attempt * 0.001, 0.05))
        raise StoreError(f"{self.layout.graph} never stops changing, so it cannot be read.")

    def _take_in(self, sight: _Sight, patient: bool) -> bool:
        """False if the file may be half saved, and is worth another look."""
        first = self.serial == 0
        previous = self.ledger.tables
        if self._follow_journal(sight) or first:
            self.data = None
            self.serial += 1
        if sight.data == self.data:
            return True
        file, content = parse(sight.data, self.layout.graph.name)
        if patient and self._looks_half_saved(sight, file, content):
            return False
        ledger = self.ledger
        baseline = (
            ledger.cursor is None
            and not ledger.tables.by_key
            and not ledger.revision
            and not self.outside
        )
        edits = differences(content, ledger.tables, ledger.tombstones)
        del content
        if baseline:
            ledger.tables.apply(edits)
            self._lost_journal = bool(edits) and any(self.layout.backups.glob("*/journal.jsonl"))
        else:
            self._lay_over(edits, sight)
        if not ledger.took_archive and not self.takes_archive:
            edits = archive_edits(self.layout.graph, ledger.tables)
            if baseline:
                ledger.tables.apply(edits)
                ledger.took_archive = bool(edits)
            else:
                self._lay_over(edits, sight)
                self.takes_archive = bool(edits)
        if previous is not ledger.tables and previous.by_key:
            ledger.tables = previous.become(ledger.tables)
        self.file, self.data = file, sight.data
        self.last_status = disk.status_of(self.layout.graph) or self.last_status
        self.serial += 1
        return True

    def _follow_journal(self, sight: _Sight) -> bool:
        """Whether the journal gave anything new."""
        unread = sight.unread
        if unread is None:
            if self.ledger.cursor is None:
                return False
            self._history = None
            if sight.stamps[0]:
                # Only the journal was deleted. What it said is still here, and is written again.
                self.ledger.cursor = None
                return False
        if unread is None or unread.fresh:
            self.ledger, self.outside, self._history = Ledger(), None, None
            self.takes_archive = self._lost_journal = False
            if unread is None:
                return True
        changes = self.ledger.read(unread, sight.staged)
        if changes:
            self.take_back()
            self._history = None
        for change in changes:
            self.ledger.apply(change)
        return unread.fresh or bool(changes)

    def _looks_half_saved(self, sight: _Sight, file: GraphFile, content: Content) -> bool:
        stamp = sight.stamps[0]
        if stamp and time.time_ns() - stamp.mtime > 2e9:
            return False
        facts = sum(len(node.texts) for node in content.entities.values())
        cut_short = bool(file.damaged) and not sight.data.endswith(b"\n")
        return cut_short or 2 * facts < self.ledger.tables.count(Where(Fact))

    def _lay_over(self, edits: list[Edit], sight: _Sight) -> None:
        if not edits:
            return
        ledger = self.ledger
        if self.outside is None:
            self._before_outside = (dict(ledger.tombstones), ledger.tables.last_position)
        ledger.tables.apply(edits)
        net = tuple(net_edits([*(self.outside.edits if self.outside else ()), *edits]))
        ledger.tombstones = dict(self._before_outside[0])
        update_tombstones(ledger.tombstones, net, external=True)
        stamp = sight.stamps[0]
        seconds = min(max(stamp.ctime, stamp.mtime) / 1e9, time.time()) if stamp else time.time()
        change = Change(
            revision=ledger.revision + 1,
            time=datetime.fromtimestamp(seconds, UTC),
            agent=EXTERNAL,
            action="outside edit",
            effects=Effects(outside=True),
            size=len(net),
            edits=net,
        )
        self.outside = change if net else None

    def take_back(self) -> None:
        if self.outside:
            self.ledger.tables.apply(edit.inverse() for edit in reversed(self.outside.edits))
            self.ledger.tombstones, self.ledger.tables.last_position = self._before_outside
        self.outside, self.takes_archive = None, False
