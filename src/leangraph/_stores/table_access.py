"""The Reader and Writer of the memory and JSONL stores, which keep their records in Tables."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice

import attrs

from leangraph._model import Change, Edit, Record, now
from leangraph._stores.overlay import Overlay
from leangraph._stores.tables import Tables

Uses = dict[str, tuple[int, datetime]]


def count_uses(uses: Uses, ids: Iterable[str]) -> None:
    for fact_id in ids:
        uses[fact_id] = (uses[fact_id][0] + 1 if fact_id in uses else 1, now())


def without(change: Change, keys: Collection[str]) -> Change:
    """A Change that says nothing about these records."""
    edits = tuple(edit for edit in change.edits if edit.record.key not in keys)
    return attrs.evolve(change, edits=edits, size=len(edits))


class TablesReader:
    """A Reader over Tables. `history(after, before)` gives whole Changes, newest first."""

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
        self.scan = tables.scan
        self.locate = tables.locate
        self.count = tables.count
        self.tally = tables.tally
        self.frequencies = tables.frequencies
        self.terms = tables.terms
        self._history = history
        self._uses = uses
        self._warnings = warnings

    def changes(
        self,
        *,
        after: int = 0,
        before: int | None = None,
        about: Collection[str] | None = None,
        session: str | None = None,
        limit: int | None = None,
    ) -> Iterable[Change]:
        found = (
            attrs.evolve(change, edits=())
            for change in self._history(after, self.revision + 1 if before is None else before)
            if session in (None, change.session)
            and (about is None or any(not edit.about.isdisjoint(about) for edit in change.edits))
        )
        return islice(found, limit)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        edits = (
            edit for change in self._history(revision - 1, revision + 1) for edit in change.edits
        )
        return edits if about is None else (e for e in edits if not e.about.isdisjoint(about))

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        return {fact_id: self._uses[fact_id] for fact_id in ids if fact_id in self._uses}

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
