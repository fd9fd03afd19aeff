"""Applies the filters that a store does not, so that none is ever ignored."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, cast

import attrs

from leangraph._model import Fact
from leangraph.protocols import Reader
from leangraph.protocols._base import DerivedReader, tally_of
from leangraph.protocols._where import FILTERS, FIRST_FILTERS, Facet, R, Where


def with_all_filters(reader: Reader) -> Reader:
    """A Reader that does not say which filters it applies has those of the first release."""
    applied = getattr(reader, "filters", FIRST_FILTERS)
    return reader if applied is FILTERS else cast("Reader", _FilteringReader(reader, applied))


class _FilteringReader:
    filters = FILTERS
    _counted_terms = None

    def __init__(self, base: Reader, applied: Collection[str]) -> None:
        self._base, self._others = base, FILTERS.keys() - set(applied)

    def __getattr__(self, name: str) -> Any:
        # A Reader that lacks a method, because it is older than the method, gets the derived one.
        if hasattr(self._base, name) or not hasattr(DerivedReader, name):
            return getattr(self._base, name)
        return partial(getattr(DerivedReader, name), self)

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        if self._is_applied(where):
            return self._base.scan(where, limit=limit, reverse=reverse)
        wider = attrs.evolve(where, **{name: FILTERS[name].unset for name in self._others})
        return islice(filter(where.matches, self._base.scan(wider, reverse=reverse)), limit)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        if self._is_applied(where):
            return self._base.locate(where, limit)
        return {fact.position: fact.entity for fact in self.scan(where, limit=limit, reverse=True)}

    def count(self, where: Where[R]) -> int:
        if self._is_applied(where):
            return self._base.count(where)
        return sum(1 for _ in self.scan(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        if self._is_applied(where):
            return self._base.tally(where, facet)
        return tally_of(self.scan(where), where, facet)

    def _is_applied(self, where: Where[R]) -> bool:
        return all(getattr(where, name) == FILTERS[name].unset for name in self._others)
