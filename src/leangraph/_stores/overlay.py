"""A Reader with edits laid over it: an open transaction, or the graph as it once was."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from operator import attrgetter

from leangraph._model import Change, Edit, Fact
from leangraph._stores.filtering import with_all_filters
from leangraph._stores.tables import Tables
from leangraph._stores.vocabulary import shortest
from leangraph.protocols import Reader
from leangraph.protocols._where import FILTERS, Facet, R, Where


class Overlay:
    """Reads as `base` would after the edits, and leaves `base` alone."""

    filters = FILTERS

    def __init__(self, base: Reader) -> None:
        self.base = with_all_filters(base)
        self.revision = base.revision
        self.last_position = base.last_position
        self._reset()

    def _reset(self) -> None:
        self._old = Tables()
        self._new = Tables()
        self._touched: dict[str, None] = {}

    def apply(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            key = edit.record.key
            if key not in self._touched:
                self._touched[key] = None
                self._old.put(key, edit.before)
            self._new.put(key, edit.after)
        self.last_position = max(self.last_position, self._new.last_position)

    def pending(self) -> list[Edit]:
        """The net edits, in the order of first touch."""
        pairs = ((self._old.by_key.get(key), self._new.by_key.get(key)) for key in self._touched)
        return [Edit(before, after) for before, after in pairs if before != after]

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        if not self._touched:
            return self.base.scan(where, limit=limit, reverse=reverse)
        wider = None if limit is None else limit + len(self._old.by_key)
        base = self.base.scan(where, limit=wider, reverse=reverse)
        kept = (record for record in base if record.key not in self._touched)
        new = self._new.scan(where, limit=limit, reverse=reverse)
        return islice(heapq.merge(kept, new, key=attrgetter("position"), reverse=reverse), limit)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        if not self._touched:
            return self.base.locate(where, limit)
        return {fact.position: fact.entity for fact in self.scan(where, limit=limit, reverse=True)}

    def count(self, where: Where[R]) -> int:
        if not self._touched:
            return self.base.count(where)
        return self.base.count(where) - self._old.count(where) + self._new.count(where)

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        return _net(*(part.tally(where, facet) for part in (self.base, self._old, self._new)))

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        return _net(*(part.frequencies(terms) for part in (self.base, self._old, self._new)))

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        lost = self._old.terms(prefix=prefix, containing=containing, limit=2**31)
        found = {
            *self.base.terms(prefix=prefix, containing=containing, limit=limit + len(lost)),
            *self._new.terms(prefix=prefix, containing=containing, limit=limit),
        }
        return shortest(found.difference(lost).union(self.frequencies(lost)), limit)

    def changes(
        self,
        *,
        after: int = 0,
        before: int | None = None,
        about: Collection[str] | None = None,
        session: str | None = None,
        limit: int | None = None,
    ) -> Iterable[Change]:
        end = min(self.revision + 1, before) if before is not None else self.revision + 1
        return self.base.changes(after=after, before=end, about=about, session=session, limit=limit)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        return self.base.edits(revision, about=about)

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        return self.base.uses(ids)

    def warnings(self) -> Sequence[str]:
        return self.base.warnings()


def _net(base: Mapping[str, int], old: Mapping[str, int], new: Mapping[str, int]) -> dict[str, int]:
    counts = Counter(base)
    counts.update(new)
    counts.subtract(old)
    return {value: count for value, count in counts.items() if count > 0}
