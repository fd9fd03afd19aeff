"""The records, tombstones and revision that result from replaying the journal."""

from collections.abc import Collection
from typing import Any

from leangraph._model import Change, Fact, Record
from leangraph._stores.jsonl import journal
from leangraph._stores.jsonl.journal import Cursor, Unread
from leangraph._stores.jsonl.reconcile import Tombstones, update_tombstones
from leangraph._stores.tables import Tables
from leangraph.protocols._rows import from_row


def removed_facts(change: Change) -> list[str]:
    return [e.before.id for e in change.edits if isinstance(e.before, Fact) and e.after is None]


class JournalState:
    """Attributes:
    cursor: The end of the last committed line, or `None` if there is no journal on disk.
    unmarked: A committed revision whose writer stopped before it added the "done" line.
    removed_outside: The ids of the facts that each outside edit since our last write removed.
    took_archive: Whether memory-lean's archive has been taken in.
    graph_sum: The checksum of the graph file that the last Change read left, if it has one.
    """

    def __init__(self) -> None:
        self.tables = Tables()
        self.tombstones: Tombstones = {}
        self.removed_outside: dict[int, list[str]] = {}
        self.revision = 0
        self.took_archive = False
        self.cursor: Cursor | None = None
        self.snapshot_span = (0, 0)
        self.unmarked: int | None = None
        self.damaged = False
        self.graph_sum: int | None = None

    def apply(self, change: Change) -> None:
        self.tables.apply(change.edits)
        update_tombstones(self.tombstones, change.edits, external=change.effects.outside)
        if not change.effects.outside:
            self.removed_outside = {}
        elif removed := removed_facts(change):
            self.removed_outside[change.revision] = removed
        self.revision = max(self.revision, change.revision)

    def read(self, unread: Unread, staged: Collection[str]) -> list[Change]:
        """Take in the snapshot, if this is a fresh journal, and return the committed Changes.

        `staged` names the files in our folder: a Change whose staged file is there did not happen.
        """
        changes: list[Change] = []
        snapshot: list[tuple[dict[str, Any], int]] = []
        records: list[Record] = []
        done = 0
        for entry, end in journal.entries(unread.data):
            if entry is None:
                self.damaged = True
            elif "change" in entry:
                if entry.get("staged") in staged:
                    break
                changes.append(journal.change_of(entry))
                self.graph_sum = entry.get("graph")
                self.unmarked = changes[-1].revision if "staged" in entry else None
                self.took_archive = self.took_archive or "archive" in entry
            elif "done" in entry:
                # Even if the Change's own line is damaged, its number must not be used again.
                self.revision = max(self.revision, entry["done"])
                self.unmarked = None
            elif entry:
                # Any Change before the snapshot is history, and is already part of it.
                self.revision = max([self.revision, *(change.revision for change in changes)])
                changes, self.unmarked = [], None
                records += map(from_row, entry.pop("rows", ()))
                self.tombstones.update((r.key, r) for r in map(from_row, entry.pop("gone", ())))
                snapshot.append((entry.get("snapshot", {}), end))
            done = end
        if unread.fresh:
            self._start_from(snapshot[0][0] if snapshot else {}, records)
            start = unread.start.offset
            self.snapshot_span = (start, start + (snapshot[-1][1] if snapshot else 0))
        self.cursor = unread.start.past(unread.data[:done])
        return changes

    def _start_from(self, state: dict[str, Any], records: list[Record]) -> None:
        self.tables = Tables(records)
        positions = (record.position for record in self.tombstones.values())
        self.tables.last_position = max(
            self.tables.last_position, state.get("position", 0), *positions
        )
        self.revision = max(self.revision, state.get("revision", 0))
        self.took_archive = self.took_archive or state.get("archive", False)
        # A row count that differs means that a line was lost or an id repeated.
        self.damaged = self.damaged or state.get("rows") != len(self.tables.by_key)
