"""Readers that show less than their store holds, or show it differently."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import time, tzinfo
from itertools import islice
from typing import Any, cast

import attrs

from leangraph._model import ANY_STATE, GLOBAL, Entity, Fact, Record, Relation, entities_of, is_for
from leangraph._stores.filtering import ReaderWrapper
from leangraph._stores.tables import Tables
from leangraph.protocols import Facet, Reader, Where
from leangraph.protocols._base import tally_of
from leangraph.protocols._many import ReadsMany, TermSearch, locate_each, terms_each
from leangraph.protocols._where import R

_BATCH = 200


class _SameTerms(ReaderWrapper, ReadsMany):
    """A view that changes which records are shown, or how, but not the terms."""

    def terms_each(self, searches: Sequence[TermSearch]) -> list[Sequence[str]]:
        return terms_each(self.base, searches)


class Without(_SameTerms):
    """Leaves out some facts, such as those that have expired."""

    def __init__(self, base: Reader, hidden: Tables) -> None:
        super().__init__(base)
        self._hidden = hidden

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        wider = None if limit is None else limit + self._hidden.count(where)
        found = self.base.scan(where, limit=wider, reverse=reverse)
        return islice((r for r in found if r.key not in self._hidden.by_key), limit)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        return self.locate_each([where], limit)[0]

    def locate_each(self, wheres: Sequence[Where[Fact]], limit: int) -> list[Mapping[int, str]]:
        hidden = [self._hidden.locate(where, len(self._hidden.by_key)) for where in wheres]
        answers = locate_each(self.base, wheres, limit + max(map(len, hidden), default=0))
        return [
            {at: found[at] for at in sorted(found.keys() - gone, reverse=True)[:limit]}
            for found, gone in zip(answers, hidden, strict=True)
        ]

    def count(self, where: Where[R]) -> int:
        return self.base.count(where) - self._hidden.count(where)

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        hidden = self._hidden.tally(where, facet)
        left = ((v, n - hidden.get(v, 0)) for v, n in self.base.tally(where, facet).items())
        return {value: count for value, count in left if count}


class Scoped(_SameTerms):
    """Shows one project: its scopes and `global`. A `Where` that names scopes keeps its own.

    An entity is shown if it has a fact that is shown, or if the project created it. One with
    neither facts nor scopes is shown everywhere. A relation is shown to the projects that created
    it; a global one is shown wherever both its ends are.
    """

    def __init__(self, base: Reader, scopes: Sequence[str]) -> None:
        super().__init__(base)
        self._scopes = frozenset((*scopes, GLOBAL))
        self._shown: dict[str, bool] = {}

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        if where.of in (Entity, Relation):
            found = self._only_shown(self.base.scan(where, reverse=reverse), limit)
            return cast("Iterable[R]", islice(found, limit))
        return self.base.scan(self._narrowed(where), limit=limit, reverse=reverse)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        return self.base.locate(self._narrowed(where), limit)

    def locate_each(self, wheres: Sequence[Where[Fact]], limit: int) -> list[Mapping[int, str]]:
        return locate_each(self.base, [self._narrowed(where) for where in wheres], limit)

    def count(self, where: Where[R]) -> int:
        if where.of in (Entity, Relation):
            return sum(1 for _ in self.scan(where))
        return self.base.count(self._narrowed(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        if where.of in (Entity, Relation):
            return tally_of(self.scan(where), where, facet)
        return self.base.tally(self._narrowed(where), facet)

    def _narrowed(self, where: Where[R]) -> Where[R]:
        unscoped = where.of is Fact and where.scopes is None
        return attrs.evolve(where, scopes=self._scopes) if unscoped else where

    def _only_shown(self, records: Iterable[Record], limit: int | None) -> Iterator[Record]:
        supply = iter(records)
        while batch := list(islice(supply, min(limit or _BATCH, _BATCH))):
            if isinstance(batch[0], Entity):
                self._judge(cast("list[Entity]", batch))
            elif names := {n for record in batch for n in entities_of(record)} - self._shown.keys():
                self._judge(list(self.base.scan(Where(Entity, entities=names))))
            yield from filter(self._is_shown, batch)

    def _is_shown(self, record: Record) -> bool:
        if isinstance(record, Relation):
            made_here = self._scopes.intersection(record.scopes or (GLOBAL,))
            if made_here != {GLOBAL}:
                return bool(made_here)
        return all(self._shown.get(name, True) for name in entities_of(record))

    def _judge(self, entities: Collection[Entity]) -> None:
        self._shown.update((e.name, True) for e in entities if self._scopes.intersection(e.scopes))
        unjudged = [entity for entity in entities if entity.name not in self._shown]
        if not unjudged:
            return
        facts = Where(Fact, entities=[entity.name for entity in unjudged], states=ANY_STATE)
        # The newest few facts settle most entities at once. The others are asked about singly.
        newest = self.base.locate(self._narrowed(facts), most := 20 * len(unjudged))
        here = set(newest.values())
        anywhere = self.base.tally(facts, "entity") if len(here) < len(unjudged) else {}
        for entity in unjudged:
            name = entity.name
            if name in here:
                self._shown[name] = True
            elif name in anywhere:
                own = attrs.evolve(facts, entities=(name,), scopes=self._scopes)
                self._shown[name] = len(newest) == most and bool(self.base.locate(own, 1))
            else:
                self._shown[name] = not entity.scopes and is_for(entity, self._scopes)


class InZone(_SameTerms):
    """Gives facts' times in one time zone, so that their days are the user's. `None` is local."""

    def __init__(self, base: Reader, zone: tzinfo | None) -> None:
        super().__init__(base)
        self._zone = zone

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        found = self.base.scan(where, limit=limit, reverse=reverse)
        return map(self._moved, found) if where.of is Fact else found

    def locate_each(self, wheres: Sequence[Where[Fact]], limit: int) -> list[Mapping[int, str]]:
        return locate_each(self.base, wheres, limit)

    def _moved(self, fact: Any) -> Any:
        name = "occurred_at" if fact.occurred_at else "created_at"
        when = getattr(fact, name)
        # A day without a time is stored as its midnight, and is the same day everywhere.
        if when is None or when.time() == time.min or not 1970 < when.year < 3000:
            return fact
        moved = when.astimezone(self._zone)
        return fact if moved.date() == when.date() else attrs.evolve(fact, **{name: moved})
