"""A graph as adapters see it: without the items of a `LeangraphStore`.

Only an item's LangGraph namespace says whose it is, and no prompt, retriever or tool knows that.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import attrs

from leangraph._graph.graph import StoredGraph
from leangraph._graph.view import View
from leangraph._model import (
    ANY_STATE,
    NOTES_PREFIX,
    Change,
    Edit,
    Entity,
    Fact,
    Record,
    entities_of,
)
from leangraph._stores.filtering import ReaderWrapper, WriterWrapper, with_all_filters
from leangraph._text.display import quoted
from leangraph.errors import InputError
from leangraph.protocols import Facet, Graph, Reader, Where, Writer
from leangraph.protocols._base import tally_of
from leangraph.protocols._terms import index_terms
from leangraph.protocols._where import R

# The tag of the empty prefix, which every item has.
ITEM_TAG = "tgldcdrfdbqg"
_ITEMS = Where(Fact, tags=(ITEM_TAG,), states=ANY_STATE)
_ENTITY_PREFIX = f"{NOTES_PREFIX}store"
_BATCH = 200


def without_items(graph: Graph) -> Graph:
    assert isinstance(graph, StoredGraph)
    view = object.__new__(_ViewWithoutItems)
    vars(view).update(vars(graph._view), owner=False)
    return StoredGraph(view)


class _ViewWithoutItems(View):
    @contextmanager
    def reading_all(self) -> Iterator[Reader]:
        with super().reading_all() as reader:
            yield _hiding_items(reader) if self.layered else reader

    @contextmanager
    def reading_store(self, layer: str | None) -> Iterator[Reader]:
        with super().reading_store(layer) as reader:
            yield _hiding_items(reader)

    @contextmanager
    def exclusive(self, layer: str | None = None) -> Iterator[Writer]:
        with super().exclusive(layer) as writer:
            yield _SparingItems(_hiding_items(writer), writer)


def _hiding_items(reader: Reader) -> Reader:
    shown = _WithoutItemHistory(reader)
    return _WithoutItems(shown) if shown.locate(_ITEMS, 1) else shown


def _is_item(record: Record) -> bool:
    return isinstance(record, Fact) and ITEM_TAG in record.tags


class _SparingItems(WriterWrapper):
    def apply(self, edits: Sequence[Edit]) -> None:
        if taken := _entities_of_items(with_all_filters(self.writer), (e.record for e in edits)):
            raise InputError(f"The name {quoted(min(taken))} is reserved. Choose another.")
        self.writer.apply(edits)


class _WithoutItemHistory(ReaderWrapper):
    def changes(self, *, limit: int | None = None, **conditions: Any) -> Iterable[Change]:
        return islice(self._other_changes(**conditions), limit)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        others = _other_edits(list(self.base.edits(revision)))
        return [edit for edit in others if about is None or not edit.about.isdisjoint(about)]

    def _other_changes(self, before: int | None = None, **conditions: Any) -> Iterator[Change]:
        while changes := list(self.base.changes(before=before, limit=_BATCH, **conditions)):
            for change in changes:
                edits = list(self.base.edits(change.revision))
                if (others := _other_edits(edits)) or not edits:
                    yield change if others == edits else attrs.evolve(change, size=len(others))
            before = changes[-1].revision


class _WithoutItems(ReaderWrapper):
    """Unlike `views.Without`, it need not load what it hides, which may be most of the store."""

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        return islice(self._others(self.base.scan(where, reverse=reverse)), limit)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        items = self.base.locate(_only_items(where), self.last_position or 1)
        found = self.base.locate(where, limit + len(items))
        return {at: found[at] for at in sorted(found.keys() - items, reverse=True)[:limit]}

    def count(self, where: Where[R]) -> int:
        if where.of is Fact:
            return self.base.count(where) - self.base.count(_only_items(where))
        return sum(1 for _ in self.scan(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        if where.of is Fact:
            items = Counter(self.base.tally(_only_items(where), facet))
            return Counter(self.base.tally(where, facet)) - items
        return tally_of(self.scan(where), where, facet)

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        # An answer lists the query's words that no record has, so counting an item's would leak it.
        if counts := Counter(self.base.frequencies(terms)):
            having = [tuple(counts)]
            entities = list(self.base.scan(Where(Entity, terms=having)))
            hidden = _entities_of_items(self.base, entities)
            items: Iterable[Record] = self.base.scan(attrs.evolve(_ITEMS, terms=having))
            for record in chain(items, (entity for entity in entities if entity.name in hidden)):
                counts.subtract(term for term in index_terms(record) if term in counts)
        return +counts

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        found = self.base.terms(prefix=prefix, containing=containing, limit=limit)
        kept = self.frequencies(found)
        return [term for term in found if term in kept]

    def _others(self, records: Iterable[R]) -> Iterator[R]:
        supply = (record for record in records if not _is_item(record))
        while batch := list(islice(supply, _BATCH)):
            hidden = _entities_of_items(self.base, batch)
            yield from (record for record in batch if hidden.isdisjoint(entities_of(record)))


def _entities_of_items(reader: Reader, records: Iterable[Record]) -> set[str]:
    names = {name for r in records for name in entities_of(r) if name.startswith(_ENTITY_PREFIX)}
    return set(reader.tally(attrs.evolve(_ITEMS, entities=names), "entity")) if names else set()


def _only_items(where: Where[R]) -> Where[R]:
    return attrs.evolve(where, tags=(*where.tags, ITEM_TAG))


def _other_edits(edits: Sequence[Edit]) -> list[Edit]:
    items = (r for edit in edits for r in (edit.before, edit.after) if r and _is_item(r))
    names = {name for item in items for name in entities_of(item)}
    return [edit for edit in edits if names.isdisjoint(entities_of(edit.record))]
