"""The Reader and Writer of the memory and JSONL stores, which keep their records in Tables."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime

import attrs

from leangraph._model import Change, Edit, Record
from leangraph._stores.overlay import Overlay
from leangraph._stores.tables import Tables
from leangraph.protocols._base import DerivedReader, Uses
from leangraph.protocols._where import FILTERS, R, Where


def without(change: Change, keys: Collection[str]) -> Change:
    """A Change that says nothing about these records."""
    edits = tuple(edit for edit in change.edits if edit.record.key not in keys)
    return attrs.evolve(change, edits=edits, size=len(edits))


class TablesReader(DerivedReader):
    """A Reader over Tables. `history(after, before)` gives whole Changes, newest first."""

    filters = FILTERS

    def __init__(
        self,
        tables: Tables,
        revision: int,
        history: Callable[[int, int], Iterable[Change]],
        uses: Uses,
        warnings: Sequence[str] = (),
    ) -> None:
        self.revision = revision
        self.last_position = tables.last_position
        self.use_counts = uses
        self._tables, self._history, self._warnings = tables, history, warnings
        # The indexes answer these much faster than the derived methods would.
        for name in ("locate", "count", "tally", "frequencies", "terms"):
            setattr(self, name, getattr(tables, name))

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        return self._tables.scan(where, limit=limit, reverse=reverse)

    def history(self, after: int, before: int) -> Iterable[Change]:
        return self._history(after, before)

    def warnings(self) -> Sequence[str]:
        return self._warnings


class BufferedWriter(Overlay):
    """Collects what a write asks for. The store acts on it if the block raises no error."""

    change: Change | None = None
    erased: Collection[Record] = ()
    erased_text_remains: list[str]
    seeded: tuple[list[Record], list[Change]] | None = None
    seeded_uses: Uses
    forget_before: datetime | None = None

    def record(self, change: Change) -> None:
        edits = tuple(self.pending())
        self.change = attrs.evolve(change, edits=edits, size=len(edits))

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        self.erased, self.erased_text_remains = records, []
        return self.erased_text_remains

    def forget_history(self, before: datetime) -> None:
        self.forget_before = before

    def seed(
        self,
        records: Iterable[Record],
        history: Iterable[tuple[Change, Iterable[Edit]]],
        uses: Iterable[tuple[str, int, datetime]] = (),
    ) -> None:
        self.seeded_uses = {fact_id: (count, last) for fact_id, count, last in uses}
        changes = [attrs.evolve(change, edits=tuple(edits)) for change, edits in history]
        self.seeded = (list(records), changes)


def last_position(records: Iterable[Record], history: Iterable[Change]) -> int:
    """The highest position ever given out, which an undo may bring back."""
    past = (r for change in history for edit in change.edits for r in edit.versions)
    return max((record.position for group in (records, past) for record in group), default=0)
