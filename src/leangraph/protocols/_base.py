"""Base classes that derive most of a Store from a handful of methods.

A method that a later release adds to `Reader` gets its default here, so it breaks no store.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import islice, takewhile
from typing import Any, cast

import attrs

from leangraph._model import Change, Edit, Fact, Record, now
from leangraph.protocols._store import Reader, Writer
from leangraph.protocols._terms import index_terms
from leangraph.protocols._where import Facet, R, Where, all_classes, facet_values

Uses = dict[str, tuple[int, datetime]]


class DerivedReader(ABC):
    """The parts of a `Reader` that follow from `scan` and `history`."""

    revision: int
    last_position: int
    use_counts: Uses
    _counted_terms: Counter[str] | None = None

    @abstractmethod
    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]: ...

    @abstractmethod
    def history(self, after: int, before: int) -> Iterable[Change]:
        """The Changes strictly between two revisions, newest first, with their edits."""

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        return {fact.position: fact.entity for fact in self.scan(where, limit=limit, reverse=True)}

    def count(self, where: Where[R]) -> int:
        return sum(1 for _ in self.scan(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        return tally_of(self.scan(where), where, facet)

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        return {term: count for term, count in self._term_counts().items() if term in terms}

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        found = (t for t in self._term_counts() if t.startswith(prefix) and containing in t)
        return sorted(found, key=lambda term: (len(term), term))[:limit]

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
            for change in self.history(after, self.revision + 1 if before is None else before)
            if session in (None, change.session)
            and (about is None or any(not edit.about.isdisjoint(about) for edit in change.edits))
        )
        return islice(found, limit)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        edits = (e for change in self.history(revision - 1, revision + 1) for e in change.edits)
        return edits if about is None else (e for e in edits if not e.about.isdisjoint(about))

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        return {fact_id: self.use_counts[fact_id] for fact_id in ids if fact_id in self.use_counts}

    def warnings(self) -> Sequence[str]:
        return ()

    def _term_counts(self) -> Counter[str]:
        if self._counted_terms is None:
            records = (record for where in all_classes() for record in self.scan(where))
            self._counted_terms = Counter(t for record in records for t in index_terms(record))
        return self._counted_terms


class BaseReader(DerivedReader):
    """A `Reader` from two methods, `records` and `history`. It answers by reading every record.

    To make it fast, override `scan` and the other methods of `Reader`, one at a time.

    Args:
        store: The store that this is a snapshot of.
        revision: The number of the last Change, as the last `BaseWriter` left it.
        last_position: Likewise, the highest position that any record ever had.

    Attributes:
        filters: The fields of `Where` that your overrides apply. The library leaves the others
            unset, and applies them to what `scan` returns.
    """

    filters: Collection[str] = ()

    def __init__(self, store: "BaseStore", *, revision: int = 0, last_position: int = 0) -> None:
        self.use_counts = store.use_counts
        self.revision, self.last_position = revision, last_position

    @abstractmethod
    def records(self) -> Iterable[Record]:
        """Every record, in any order."""

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        found = filter(where.matches, self.records())
        return cast("list[R]", sorted(found, key=lambda r: r.position, reverse=reverse)[:limit])


class BaseWriter(BaseReader):
    """A `Writer` from two more methods, `put_record` and `put_change`.

    When the write ends well, commit what was put, with `new_revision` and `last_position`.
    """

    def __init__(self, store: "BaseStore", *, revision: int = 0, last_position: int = 0) -> None:
        super().__init__(store, revision=revision, last_position=last_position)
        self.new_revision = revision
        self._applied: list[Edit] = []

    @abstractmethod
    def put_record(self, key: str, record: Record | None) -> None:
        """Set the record with this key. `None` removes it, if it is there."""

    @abstractmethod
    def put_change(self, revision: int, change: Change | None) -> None:
        """Set the Change with this revision, with its edits. `None` removes it."""

    def apply(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            self._put(edit.record.key, edit.after)
        self._note_positions(record for edit in edits for record in edit.versions)
        self._applied += edits

    def record(self, change: Change) -> None:
        self._put_with_edits(change, self._applied)

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        keys = {record.key for record in records}
        for key in keys:
            self._put(key, None)
            self.use_counts.pop(key, None)
        for change in list(self.history(0, self.revision + 1)):
            kept = [edit for edit in change.edits if edit.record.key not in keys]
            if len(kept) < len(change.edits):
                self._put_with_edits(change, kept)
        return ()

    def forget_history(self, before: datetime) -> None:
        for change in takewhile(lambda old: old.time < before, list(self.changes())[::-1]):
            self.put_change(change.revision, None)

    def seed(
        self,
        records: Iterable[Record],
        history: Iterable[tuple[Change, Iterable[Edit]]],
        uses: Iterable[tuple[str, int, datetime]] = (),
    ) -> None:
        for record in records:
            self._put(record.key, record)
            self._note_positions([record])
        for change, supply in history:
            edits = list(supply)
            self._put_with_edits(change, edits)
            self._note_positions(record for edit in edits for record in edit.versions)
        self.use_counts.update((fact_id, (count, last)) for fact_id, count, last in uses)

    def _put(self, key: str, record: Record | None) -> None:
        self.put_record(key, record)
        self._counted_terms = None

    def _put_with_edits(self, change: Change, edits: list[Edit]) -> None:
        self.put_change(change.revision, attrs.evolve(change, edits=tuple(edits), size=len(edits)))
        self.new_revision = max(self.new_revision, change.revision)

    def _note_positions(self, records: Iterable[Record]) -> None:
        self.last_position = max([self.last_position, *(record.position for record in records)])


class BaseStore(ABC):
    """A `Store` from two methods, `read` and `write`. Its use counts last as long as the object.

    Args:
        location: Where the data is, for messages. It must not hold a password.
    """

    def __init__(self, location: str) -> None:
        self.location = location
        self.use_counts: Uses = {}

    @abstractmethod
    def read(self) -> AbstractContextManager[Reader]:
        """A snapshot of the last committed state. It never waits for an open write."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Writer]:
        """Wait for other writers. Commit durably when the block ends; on an exception, don't."""

    def touch(self, ids: Collection[str]) -> None:
        count_uses(self.use_counts, ids)

    def close(self) -> None:  # noqa: B027
        """Release files and connections. By default there are none."""


def count_uses(uses: Uses, ids: Iterable[str]) -> None:
    for fact_id in ids:
        uses[fact_id] = (uses[fact_id][0] + 1 if fact_id in uses else 1, now())


def tally_of(records: Iterable[Record], where: Where[Any], facet: Facet) -> dict[str, int]:
    """`Reader.tally`, from the records that match."""
    counts = Counter(value for record in records for value in facet_values(record, facet))
    if facet == "entity" and where.entities is not None:
        return {name: counts[name] for name in where.entities if name in counts}
    return dict(counts)
