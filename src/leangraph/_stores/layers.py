"""Reads several stores as one. Everything above the Reader then covers them all, unawares."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple, cast

import attrs

from leangraph._model import ANY_STATE, GLOBAL, Change, Edit, Entity, Fact, Link, Record, Relation
from leangraph._stores.filtering import with_all_filters
from leangraph._stores.tables import Tables
from leangraph._stores.views import Without
from leangraph._stores.vocabulary import shortest
from leangraph.protocols import Reader, Store
from leangraph.protocols._where import FILTERS, Facet, R, Where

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


class LayeredReader:
    """The parts come top first. The history and the use counts are the top one's."""

    filters = FILTERS

    def __init__(self, parts: Sequence[Part], span: int = SPAN) -> None:
        self.parts, self._span, self._top = parts, span, parts[0].reader
        self.revision, self.last_position = self._top.revision, self._top.last_position

    def _asked(self, where: Where[R]) -> Iterator[tuple[Part, Where[R]]]:
        for part in self.parts:
            if where.positions is None:
                yield part, where
                continue
            shifted = (at - part.offset for at in where.positions)
            if own := [at for at in shifted if 2 * abs(at) < self._span]:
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

    def count(self, where: Where[R]) -> int:
        return sum(part.reader.count(own) for part, own in self._asked(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        return _sum(part.reader.tally(own, facet) for part, own in self._asked(where))

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        return _sum(part.reader.frequencies(terms) for part in self.parts)

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        each = (
            p.reader.terms(prefix=prefix, containing=containing, limit=limit) for p in self.parts
        )
        return shortest(set().union(*each), limit)

    def changes(self, **conditions: Any) -> Iterable[Change]:
        return self._top.changes(**conditions)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        return self._top.edits(revision, about=about)

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        return self._top.uses(ids)

    def warnings(self) -> Sequence[str]:
        return [warning for part in self.parts for warning in part.reader.warnings()]


def _sum(tallies: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)
    return dict(total)


class Repeats:
    """Hides what a higher layer has too. The search for it is repeated only after a change."""

    _last: tuple[object, list[Tables]] = (None, [])

    def hidden_from(self, parts: Sequence[Part]) -> list[Part]:
        readers = [with_all_filters(part.reader) for part in parts]
        state = [(reader.revision, reader.last_position) for reader in readers]
        known, hidden = self._last
        if known != state:
            hidden = [
                Tables(record for upper in readers[:n] for record in repeats(upper, lower))
                for n, lower in enumerate(readers)
            ]
            self._last = state, hidden
        return [
            part._replace(reader=cast("Reader", Without(reader, gone)) if gone.by_key else reader)
            for part, reader, gone in zip(parts, readers, hidden, strict=True)
        ]


def repeats(upper: Reader, lower: Reader) -> Iterator[Record]:
    """The lower layer's records that the upper one has too. The work follows the smaller layer."""
    for _, entities in _side_by_side(upper, lower, Where(Entity), lambda e: {"entities": e.name}):
        if not (names := [entity.name for entity in entities]):
            continue
        yield from entities
        relations = Where(Relation, entities=names)
        for _, twice_related in _side_by_side(upper, lower, relations, lambda r: {"keys": r.key}):
            yield from twice_related
        facts = Where(Fact, entities=names, states=ANY_STATE)
        for above, below in _side_by_side(upper, lower, facts, lambda f: {"texts": f.text}):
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
    upper: Reader, lower: Reader, where: Where[R], identity: Callable[[R], dict[str, str]]
) -> Iterator[tuple[list[R], list[R]]]:
    """In batches, the records of each layer that share the value of one filter with the other's."""
    smaller, larger = sorted((upper, lower), key=lambda reader: reader.count(where))
    supply = iter(smaller.scan(where))
    while batch := list(islice(supply, _BATCH)):
        [name] = identity(batch[0])
        wanted: dict[str, Any] = {name: {identity(record)[name] for record in batch}}
        found = list(larger.scan(attrs.evolve(where, **wanted)))
        shared = {identity(record)[name] for record in found}
        batch = [record for record in batch if identity(record)[name] in shared]
        yield (batch, found) if smaller is upper else (found, batch)


@attrs.frozen(eq=False)
class Layer:
    """A graph as other graphs read it.

    Attributes:
        shared: What those graphs work out about it, such as vectors, kept for as long as it lives.
    """

    store: Store
    read: Callable[[], AbstractContextManager[Reader]]
    version: Callable[[], str]
    shared: set[object]


class LayeredStore:
    """A graph's own store with the layers below it, by name. Only its own is written."""

    def __init__(self, own: Store, layers: Mapping[str, Layer], close: Callable[[], None]) -> None:
        self.own, self.layers, self.close = own, layers, close
        self.location, self.write, self.touch = own.location, own.write, own.touch
        self._repeats = Repeats()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.own.read() as own, self.under(own, committed=True) as reader:
            yield reader

    @contextmanager
    def under(self, own: Reader, *, committed: bool) -> Iterator[Reader]:
        """`own` with the layers under it. `committed` is false for a transaction or the past."""
        with ExitStack() as stack:
            parts = [Part(own, None, 0)]
            for n, (name, layer) in enumerate(self.layers.items(), 1):
                parts.append(Part(stack.enter_context(layer.read()), name, -n * SPAN))
            yield LayeredReader((self._repeats if committed else Repeats()).hidden_from(parts))
