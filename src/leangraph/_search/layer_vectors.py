"""The vectors of a graph that reads several stores. Graphs that share a store share its vectors."""

import heapq
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, cast
from weakref import WeakValueDictionary

import attrs

from leangraph._model import Fact
from leangraph._search.embedders import AnyEmbedder
from leangraph._search.fact_vectors import FactVectors
from leangraph._stores.filtering import with_all_filters
from leangraph._stores.layers import LayeredStore
from leangraph.protocols import Reader, Store, Vectors, Where

# Each value holds its store and embedder, so neither id can pass to another object.
_IN_USE: "WeakValueDictionary[object, FactVectors]" = WeakValueDictionary()
_LOCK = threading.Lock()


def vectors_of(
    embedder: AnyEmbedder, store: Store | None, **options: Any
) -> "FactVectors | LayerVectors":
    if store is None:
        return FactVectors(embedder, None, **options)
    members = []
    for one, keeper in _single_stores(store, set()):
        key = (id(one), id(embedder.source), options["background"], options["at_most"])
        with _LOCK:
            members.append(_IN_USE.setdefault(key, FactVectors(embedder, one, **options)))
        keeper.add(members[-1])
    return members[0] if len(members) == 1 else LayerVectors(store, members)


def _single_stores(store: Store, keeper: set[object]) -> Iterator[tuple[Store, set[object]]]:
    if isinstance(store, LayeredStore):
        yield from _single_stores(store.own, keeper)
        for layer in store.layers.values():
            yield from _single_stores(layer.store, layer.shared)
    else:
        yield store, keeper


class LayerVectors:
    """Does for several stores what `FactVectors` does for one. The graph's own comes first."""

    def __init__(self, store: Store, members: Sequence[FactVectors]) -> None:
        self.store, self._members = store, members

    def status(self) -> str:
        return next(filter(None, (member.status() for member in self._members)), "")

    def working_on_a_search(self) -> AbstractContextManager[None]:
        return self._members[0].working_on_a_search()

    def noting_failure(self) -> AbstractContextManager[None]:
        return self._members[0].noting_failure()

    def is_quick(self) -> bool:
        return all(member.is_quick() for member in self._members)

    def update(self) -> None:
        for member in self._members:
            member.update()

    def ready(self, reader: Reader) -> Vectors | None:
        found = [(member.store, member.ready(reader)) for member in self._members]
        ready = [(store, vectors) for store, vectors in found if store and vectors]
        return cast("Vectors", _Nearest(ready)) if len(ready) == len(found) else None


@attrs.frozen
class _Nearest:
    _indexes: Sequence[tuple[Store, Vectors]]

    def get(self, texts: Collection[str]) -> Mapping[str, Sequence[float]]:
        return {text: v for _, vectors in self._indexes for text, v in vectors.get(texts).items()}

    def nearest(
        self, reader: Reader, vector: Sequence[float], where: Where[Fact], limit: int
    ) -> Sequence[tuple[Fact, float]]:
        found: dict[str, tuple[Fact, float]] = {}
        for store, vectors in self._indexes:
            most = limit
            while True:
                with store.read() as own:
                    near = vectors.nearest(with_all_filters(own), vector, where, most)
                cosines = {(fact.id, fact.text): cosine for fact, cosine in near}
                # The graph's Reader marks each fact with its layer, and hides some.
                shown = reader.scan(attrs.evolve(where, keys=[fact.id for fact, _ in near]))
                kept = [(f, cosines[f.id, f.text]) for f in shown if (f.id, f.text) in cosines]
                if len(kept) >= limit or len(near) < most:
                    break
                most *= 8
            found.update((fact.id, (fact, cosine)) for fact, cosine in kept)
        return heapq.nlargest(limit, found.values(), key=lambda pair: pair[1])
