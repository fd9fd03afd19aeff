"""Readers that wrap another: their base classes, and one that applies the filters a store lacks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import attrs

from leangraph._model import Change, Edit, Fact, Record
from leangraph.protocols import Reader, Writer
from leangraph.protocols._base import tally_of
from leangraph.protocols._many import ReadsMany, TermSearch, locate_each, terms_each
from leangraph.protocols._where import FILTERS, Facet, R, Where


class ReaderWrapper:
    """Passes every call on to `base`. A subclass overrides those that it answers differently."""

    filters = FILTERS

    def __init__(self, base: Reader) -> None:
        self.base = with_all_filters(base)

    @property
    def revision(self) -> int:
        return self.base.revision

    @property
    def last_position(self) -> int:
        return self.base.last_position

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        return self.base.scan(where, limit=limit, reverse=reverse)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        return self.base.locate(where, limit)

    def count(self, where: Where[R]) -> int:
        return self.base.count(where)

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        return self.base.tally(where, facet)

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        return self.base.frequencies(terms)

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        return self.base.terms(prefix=prefix, containing=containing, limit=limit)

    def changes(self, **conditions: Any) -> Iterable[Change]:
        return self.base.changes(**conditions)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        return self.base.edits(revision, about=about)

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        return self.base.uses(ids)

    def warnings(self) -> Sequence[str]:
        return self.base.warnings()


class WriterWrapper(ReaderWrapper):
    """Reads from `base`, which is a view of `writer`, and writes to `writer`."""

    def __init__(self, base: Reader, writer: Writer) -> None:
        super().__init__(base)
        self.writer = writer

    def apply(self, edits: Sequence[Edit]) -> None:
        self.writer.apply(edits)

    def record(self, change: Change) -> None:
        self.writer.record(change)

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        return self.writer.erase(records)

    def forget_history(self, before: datetime) -> None:
        self.writer.forget_history(before)

    def seed(
        self,
        records: Iterable[Record],
        history: Iterable[tuple[Change, Iterable[Edit]]],
        uses: Iterable[tuple[str, int, datetime]] = (),
    ) -> None:
        self.writer.seed(records, history, uses)


def with_all_filters(reader: Reader) -> Reader:
    # `filters` is optional, and without it the library applies them all, so none is ever ignored.
    applied = getattr(reader, "filters", ())
    return reader if applied is FILTERS else _FilteringReader(reader, applied)


class _FilteringReader(ReaderWrapper, ReadsMany):
    def __init__(self, base: Reader, applied: Collection[str]) -> None:
        self.base = base
        self._unset = {name: one.unset for name, one in FILTERS.items() if name not in applied}

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        if self._is_applied(where):
            return self.base.scan(where, limit=limit, reverse=reverse)
        wider = attrs.evolve(where, **self._unset)
        return islice(filter(where.matches, self.base.scan(wider, reverse=reverse)), limit)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        if self._is_applied(where):
            return self.base.locate(where, limit)
        return {fact.position: fact.entity for fact in self.scan(where, limit=limit, reverse=True)}

    def count(self, where: Where[R]) -> int:
        if self._is_applied(where):
            return self.base.count(where)
        return sum(1 for _ in self.scan(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        if self._is_applied(where):
            return self.base.tally(where, facet)
        return tally_of(self.scan(where), where, facet)

    def locate_each(self, wheres: Sequence[Where[Fact]], limit: int) -> list[Mapping[int, str]]:
        if all(map(self._is_applied, wheres)):
            return locate_each(self.base, wheres, limit)
        return [self.locate(where, limit) for where in wheres]

    def terms_each(self, searches: Sequence[TermSearch]) -> list[Sequence[str]]:
        return terms_each(self.base, searches)

    def _is_applied(self, where: Where[R]) -> bool:
        return all(getattr(where, name) == unset for name, unset in self._unset.items())
