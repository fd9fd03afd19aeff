"""A graph as adapters see it: without the items of a `LeangraphStore`.

Only an item's LangGraph namespace says whose it is, and no prompt, retriever or tool knows that.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, cast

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
from leangraph._stores.filtering import with_all_filters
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
    view = object.__new__(_ViewWithoutItems)
    vars(view).update(vars(cast("StoredGraph", graph)._view.copied()))
    return StoredGraph(view)


class _ViewWithoutItems(View):
    @contextmanager
    def reading_all(self) -> Iterator[Reader]:
        with super().reading_all() as reader:
            yield cast("Reader", _WithoutItems(reader)) if self.layered else reader

    @contextmanager
    def reading_store(self, layer: str | None) -> Iterator[Reader]:
        with super().reading_store(layer) as reader:
            yield cast("Reader", _WithoutItems(reader))

    @contextmanager
    def exclusive(self, layer: str | None = None) -> Iterator[Writer]:
        with super().exclusive(layer) as writer:
            yield cast("Writer", _WithoutItems(with_all_filters(writer)))


def _is_item(record: Record) -> bool:
    return isinstance(record, Fact) and ITEM_TAG in record.tags


class _WithoutItems:
    """A Reader or a Writer that leaves out the items, their entities and their edits."""

    def __init__(self, base: Reader) -> None:
        self._base = base
        self._has_items = bool(base.locate(_ITEMS, 1))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._base, name)

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        if not self._has_items:
            return self._base.scan(where, limit=limit, reverse=reverse)
        return islice(self._others(self._base.scan(where, reverse=reverse)), limit)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        if not self._has_items:
            return self._base.locate(where, limit)
        items = self._base.locate(_only_items(where), self._base.last_position or 1)
        found = self._base.locate(where, limit + len(items))
        return {at: found[at] for at in sorted(found.keys() - items, reverse=True)[:limit]}

    def count(self, where: Where[R]) -> int:
        if not self._has_items:
            return self._base.count(where)
        if where.of is Fact:
            return self._base.count(where) - self._base.count(_only_items(where))
        return sum(1 for _ in self.scan(where))

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        if not self._has_items:
            return self._base.tally(where, facet)
        if where.of is Fact:
            items = Counter(self._base.tally(_only_items(where), facet))
            return Counter(self._base.tally(where, facet)) - items
        return tally_of(self.scan(where), where, facet)

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        """An answer names the words that the memory lacks, which would give away an item's."""
        counts = Counter(self._base.frequencies(terms))
        if self._has_items and counts:
            having = [tuple(counts)]
            entities = list(self._base.scan(Where(Entity, terms=having)))
            hidden = self._entities_of_items(entities)
            items: Iterable[Record] = self._base.scan(attrs.evolve(_ITEMS, terms=having))
            for record in chain(items, (entity for entity in entities if entity.name in hidden)):
                counts.subtract(term for term in index_terms(record) if term in counts)
        return +counts

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        found = self._base.terms(prefix=prefix, containing=containing, limit=limit)
        kept = self.frequencies(found) if self._has_items else set(found)
        return [term for term in found if term in kept]

    def changes(self, *, limit: int | None = None, **filters: Any) -> Iterable[Change]:
        return islice(self._other_changes(**filters), limit)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        others = _other_edits(list(self._base.edits(revision)))
        return [edit for edit in others if about is None or not edit.about.isdisjoint(about)]

    def apply(self, edits: Sequence[Edit]) -> None:
        if self._has_items and (taken := self._entities_of_items(e.record for e in edits)):
            raise InputError(f"The name {quoted(min(taken))} is reserved. Choose another.")
        cast("Writer", self._base).apply(edits)

    def _other_changes(self, before: int | None = None, **filters: Any) -> Iterator[Change]:
        while changes := list(self._base.changes(before=before, limit=_BATCH, **filters)):
            for change in changes:
                edits = list(self._base.edits(change.revision))
                others = _other_edits(edits)
                if len(others) == len(edits):
                    yield change
                elif others:
                    yield attrs.evolve(change, size=len(others))
            before = changes[-1].revision

    def _others(self, records: Iterable[R]) -> Iterator[R]:
        supply = (record for record in records if not _is_item(record))
        while batch := list(islice(supply, _BATCH)):
            hidden = self._entities_of_items(batch)
            yield from (record for record in batch if hidden.isdisjoint(entities_of(record)))

    def _entities_of_items(self, records: Iterable[Record]) -> set[str]:
        named = chain.from_iterable(map(entities_of, records))
        names = {name for name in named if name.startswith(_ENTITY_PREFIX)}
        holding = attrs.evolve(_ITEMS, entities=names)
        return set(self._base.tally(holding, "entity")) if names else set()


def _only_items(where: Where[R]) -> Where[R]:
    return attrs.evolve(where, tags=(*where.tags, ITEM_TAG))


def _other_edits(edits: Sequence[Edit]) -> list[Edit]:
    items = (r for edit in edits for r in (edit.before, edit.after) if r and _is_item(r))
    names = {name for item in items for name in entities_of(item)}
    return [edit for edit in edits if names.isdisjoint(entities_of(edit.record))]
