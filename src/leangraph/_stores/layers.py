"""Reads several stores as one. Code that takes a Reader then covers them all."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple, cast

import attrs

from leangraph._model import (
    ANY_STATE,
    GLOBAL,
    REPOSITORY,
    Edit,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
)
from leangraph._stores.filtering import ReaderWrapper, with_all_filters
from leangraph._stores.overlay import Overlay
from leangraph._stores.tables import Tables
from leangraph._stores.views import Without
from leangraph._stores.vocabulary import shortest
from leangraph.protocols import Reader, Store
from leangraph.protocols._many import ReadsMany, TermSearch, locate_each, terms_each
from leangraph.protocols._where import Facet, R, Where

# Each layer's positions lie this far below those of the layer above it.
SPAN = 2**42
_BATCH = 500


class Part(NamedTuple):
    """One layer's share of a snapshot.

    Attributes:
        name: What its facts have as their `layer`.
        offset: What is added to its positions, so that no two layers share one.
        doubts: What some of its facts have as their `doubt`, by id.
    """

    reader: Reader
    name: str | None
    offset: int
    doubts: Mapping[str, str] = {}

    def shown(self, record: R) -> R:
        if self.name and isinstance(record, Fact):
            doubt, position = (
                self.doubts.get(record.id, record.doubt),
                record.position + self.offset,
            )
            return attrs.evolve(record, position=position, layer=self.name, doubt=doubt)
        return (
            attrs.evolve(record, position=record.position + self.offset) if self.offset else record
        )


class LayeredReader(ReaderWrapper, ReadsMany):
    """Joins the parts. The first is the graph's own store, which gives the revision and history."""

    def __init__(self, parts: Sequence[Part]) -> None:
        super().__init__(parts[0].reader)
        self.parts = parts

    def _asked(self, where: Where[R]) -> Iterator[tuple[Part, Where[R]]]:
        for part in self.parts:
            if where.positions is None:
                yield part, where
                continue
            shifted = (at - part.offset for at in where.positions)
            if own := [at for at in shifted if 2 * abs(at) < SPAN]:
                yield part, attrs.evolve(where, positions=own)

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        asked = list(self._asked(where))[:: 1 if reverse else -1]
        found = (map(p.shown, p.reader.scan(w, limit=limit, reverse=reverse)) for p, w in asked)
        return islice(chain.from_iterable(found), limit)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        found: dict[int, str] = {}
        for part, own in self._asked(where):
            if len(found) < limit:
                located = part.reader.locate(own, limit - len(found))
                found.update((at + part.offset, name) for at, name in located.items())
        return found

    def locate_each(self, wheres: Sequence[Where[Fact]], limit: int) -> list[Mapping[int, str]]:
        if any(where.positions is not None for where in wheres):
            return [self.locate(where, limit) for where in wheres]
        found: list[dict[int, str]] = [{} for _ in wheres]
        for part in self.parts:
            for own, more in zip(found, locate_each(part.reader, wheres, limit), strict=True):
                newest = sorted(more, reverse=True)[: limit - len(own)]
                own.update((at + part.offset, more[at]) for at in newest)
        return list(found)

    def count(self, where: Where[R]) -> int:
        return sum(part.reader.count(own) for part, own in self._asked(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        return _sum(part.reader.tally(own, facet) for part, own in self._asked(where))

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        return _sum(part.reader.frequencies(terms) for part in self.parts)

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        return self.terms_each([TermSearch(prefix, containing, limit)])[0]

    def terms_each(self, searches: Sequence[TermSearch]) -> list[Sequence[str]]:
        answers = zip(searches, *(terms_each(p.reader, searches) for p in self.parts), strict=True)
        return [shortest(set().union(*each), search.limit) for search, *each in answers]

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        return {id_: use for part in self.parts[::-1] for id_, use in part.reader.uses(ids).items()}

    def warnings(self) -> Sequence[str]:
        return [warning for part in self.parts for warning in part.reader.warnings()]


def _sum(tallies: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)
    return dict(total)


class Repeats:
    """Hides the second copy of a record that two layers have. The copies are cached by revision."""

    _last: tuple[object, list[list[Edit]]] = (None, [])

    def hidden_from(self, parts: Sequence[Part]) -> list[Part]:
        parts = [part._replace(reader=with_all_filters(part.reader)) for part in parts]
        state = [(part.reader.revision, part.reader.last_position) for part in parts]
        known, edits = self._last
        if known != state:
            edits = [list(_edits_to_show(part, parts[:n], parts)) for n, part in enumerate(parts)]
            self._last = state, edits
        return [_edited(part, own) if own else part for part, own in zip(parts, edits, strict=True)]


def _edits_to_show(part: Part, above: Sequence[Part], parts: Sequence[Part]) -> Iterator[Edit]:
    """The repository's facts are never hidden: the same text in two stores is two facts."""
    if part.name == REPOSITORY:
        # A moved fact keeps its id, so both stores have it on a branch that lacks the move.
        facts = Where(Fact, states=ANY_STATE)
        twins: list[Fact] = []
        for _, found in _side_by_side(parts[0].reader, part.reader, facts, "keys"):
            twins += found
        yield from _prefixed(part.reader, twins)
        return
    hidden = {record for upper in above for record in repeats(upper.reader, part.reader)}
    # The personal copy of an entity or a relation may belong to another project.
    for team in (other for other in parts if other.name == REPOSITORY and not above):
        for where, by in ((Where(Entity), "entities"), (Where(Relation), "keys")):
            pairs = _side_by_side(team.reader, part.reader, cast("Where[Any]", where), by)
            hidden.update(record for _, own in pairs for record in own)
    yield from (Edit(record, None) for record in hidden)


def _prefixed(team: Reader, facts: Sequence[Fact]) -> Iterator[Edit]:
    """Puts the repository's name before the ids of some of its facts, in its links too."""
    ids = {fact.id: f"{REPOSITORY}:{fact.id}" for fact in facts}
    for fact in facts:
        yield from (Edit(fact, None), Edit(None, attrs.evolve(fact, id=ids[fact.id])))
    for link in team.scan(Where(Link, ends=ids)) if ids else ():
        source, target = (ids.get(end, end) for end in (link.source, link.target))
        yield from (Edit(link, None), Edit(None, attrs.evolve(link, source=source, target=target)))


def _edited(part: Part, edits: Sequence[Edit]) -> Part:
    if not any(edit.after for edit in edits):
        hidden = Tables(edit.record for edit in edits)
        return part._replace(reader=Without(part.reader, hidden))
    overlay = Overlay(part.reader)
    overlay.apply(edits)
    return part._replace(reader=overlay)


def repeats(upper: Reader, lower: Reader) -> Iterator[Record]:
    """The lower layer's records that the upper one has too. The work follows the smaller layer."""
    for _, entities in _side_by_side(upper, lower, Where(Entity), "entities"):
        if not (names := [entity.name for entity in entities]):
            continue
        yield from entities
        relations = Where(Relation, entities=names)
        for _, twice_related in _side_by_side(upper, lower, relations, "keys"):
            yield from twice_related
        facts = Where(Fact, entities=names, states=ANY_STATE)
        for above, below in _side_by_side(upper, lower, facts, "texts"):
            ids = {fact.id for fact in above}
            said = {(fact.entity, fact.text, fact.state, fact.scope) for fact in above}
            same = [
                fact
                for fact in below
                if fact.id in ids
                or any(
                    (fact.entity, fact.text, fact.state, s) in said for s in (GLOBAL, fact.scope)
                )
            ]
            yield from same
            if links := list(lower.scan(Where(Link, ends=[fact.id for fact in same]))):
                kept_ids = {fact.id for fact in same} - ids
                twice = {link.key for link in upper.scan(Where(Link, ends=ids))}
                yield from (k for k in links if k.key in twice or {k.source, k.target} & kept_ids)


def _side_by_side(
    upper: Reader, lower: Reader, where: Where[R], by: str
) -> Iterator[tuple[list[R], list[R]]]:
    """In batches, the records of each layer that share the value of one filter with the other's."""
    value_of = attrgetter({"entities": "name", "keys": "key", "texts": "text"}[by])
    smaller, larger = sorted((upper, lower), key=lambda reader: reader.count(where))
    supply = iter(smaller.scan(where))
    while batch := list(islice(supply, _BATCH)):
        wanted: dict[str, Any] = {by: set(map(value_of, batch))}
        found = list(larger.scan(attrs.evolve(where, **wanted)))
        shared = set(map(value_of, found))
        batch = [record for record in batch if value_of(record) in shared]
        yield (batch, found) if smaller is upper else (found, batch)


@attrs.frozen(eq=False)
class Layer:
    """A graph as other graphs read it.

    Attributes:
        shared: What those graphs work out about it, such as vectors, kept for as long as it lives.
        doubts: Given a snapshot, what some of its facts have as their `doubt`, by id.
    """

    store: Store
    read: Callable[[], AbstractContextManager[Reader]]
    version: Callable[[], str]
    shared: set[object]
    doubts: Callable[[Any], Mapping[str, str]] = lambda _: {}


class LayeredStore:
    """A graph's own store with the layers below it, by name."""

    def __init__(self, own: Store, layers: Mapping[str, Layer], close: Callable[[], None]) -> None:
        self.own, self.layers, self.close = own, layers, close
        self.location, self.write, self.touch = own.location, own.write, own.touch
        self._repeats = Repeats()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.own.read() as own, self.under({None: own}, committed=True) as reader:
            yield reader

    @contextmanager
    def under(self, given: Mapping[str | None, Reader], *, committed: bool) -> Iterator[Reader]:
        """All the layers as one. `given` has the own store's Reader, and any that replaces a
        layer's. `committed` is false for a transaction or the past."""
        with ExitStack() as stack:
            parts = [Part(given[None], None, 0)]
            for n, (name, layer) in enumerate(self.layers.items(), 1):
                stored = stack.enter_context(layer.read())
                parts.append(Part(given.get(name, stored), name, -n * SPAN, layer.doubts(stored)))
            yield LayeredReader((self._repeats if committed else Repeats()).hidden_from(parts))
