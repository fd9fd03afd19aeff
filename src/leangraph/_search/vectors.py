"""An exact vector index in memory, for stores that have none of their own."""

import heapq
import threading
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.util import find_spec
from itertools import takewhile
from operator import mul

import attrs

from leangraph._model import ANY_STATE, Fact
from leangraph._search.vector_cache import VectorCache
from leangraph.protocols import Reader
from leangraph.protocols._terms import WHEN, embedded_text, texts_embedded_as
from leangraph.protocols._where import Where

_CHANGES_FOLLOWED = 200


def still_stored(reader: Reader, texts: Collection[str]) -> list[str]:
    """Those of the texts that a fact in any state is embedded as."""
    stored = _embedded_texts(reader, Where(Fact, texts=texts_embedded_as(texts), states=ANY_STATE))
    return [text for text in texts if text in stored]


def _embedded_texts(reader: Reader, where: Where[Fact]) -> Collection[str]:
    """A tally is far quicker than a scan, so only the facts that have a `when` are read."""
    counts = Counter(reader.tally(where, "text"))
    for fact in reader.scan(attrs.evolve(where, terms=[(WHEN,)])):
        counts[fact.text] -= 1
        counts[embedded_text(fact)] += 1
    return +counts


class ScannedVectors:
    def __init__(self, dimensions: int, cache: VectorCache | None, *, one_store: bool) -> None:
        self._dimensions, self._cache, self._one_store = dimensions, cache, one_store
        self._lock = threading.Lock()
        self._matrix = array("f")
        self._rows: dict[str, int] = {}
        self._texts: list[str] = []
        self._waiting: dict[str, None] = {}
        self._seen: tuple[int, int] | None = None

    def missing(self, reader: Reader) -> Collection[str]:
        with self._lock:
            if self._waiting and self._seen != (reader.revision, reader.last_position):
                self._waiting = dict.fromkeys(still_stored(reader, self._waiting))
            fresh = dict.fromkeys(t for t in self._new_texts(reader) if t not in self._rows)
            # The revisions of different stores cannot be compared.
            self._seen = (reader.revision, reader.last_position) if self._one_store else None
            self._waiting.update(fresh)
            cached = self._cache.get(fresh) if self._cache else ()
            self._keep(pair for pair in cached if len(pair[1]) == 4 * self._dimensions)
            return list(self._waiting)

    def add(self, vectors: Mapping[str, Sequence[float]]) -> None:
        packed = {text: array("f", vector).tobytes() for text, vector in vectors.items()}
        with self._lock:
            self._keep(packed.items())
        if self._cache:
            self._cache.put(packed)

    def get(self, texts: Collection[str]) -> Mapping[str, Sequence[float]]:
        size = self._dimensions
        with self._lock:
            rows = ((text, self._rows[text]) for text in texts if text in self._rows)
            return {text: self._matrix[row * size : (row + 1) * size] for text, row in rows}

    def nearest(
        self, reader: Reader, vector: Sequence[float], where: Where[Fact], limit: int
    ) -> Sequence[tuple[Fact, float]]:
        with self._lock:
            cosines = self._cosines(vector)
        most = 2 * limit
        while True:
            if where.keys is None and most < len(cosines):
                rows = heapq.nlargest(most, range(len(cosines)), key=cosines.__getitem__)
                texts = texts_embedded_as(self._texts[row] for row in rows)
                facts = reader.scan(attrs.evolve(where, texts=texts))
            else:
                most, facts = len(cosines), reader.scan(where)
            rated = ((fact, self._rows.get(embedded_text(fact), len(cosines))) for fact in facts)
            found = [(fact, cosines[row]) for fact, row in rated if row < len(cosines)]
            if len(found) >= limit or most >= len(cosines):
                return heapq.nlargest(limit, found, key=lambda pair: pair[1])
            most *= 8

    def _new_texts(self, reader: Reader) -> Iterable[str]:
        everything = Where(Fact, states=ANY_STATE)
        if self._seen is None or not 0 <= reader.revision - self._seen[0] <= _CHANGES_FOLLOWED:
            yield from _embedded_texts(reader, everything)
            return
        revision, position = self._seen
        newest = reader.scan(everything, reverse=True)
        yield from map(embedded_text, takewhile(lambda f: f.position > position, newest))
        # An edit or an undo brings new text to an old position.
        for change in list(reader.changes(after=revision)):
            edits = reader.edits(change.revision)
            yield from (embedded_text(e.after) for e in edits if isinstance(e.after, Fact))

    def _keep(self, packed: Iterable[tuple[str, bytes]]) -> None:
        for text, vector in packed:
            self._waiting.pop(text, None)
            if text not in self._rows:
                self._rows[text] = len(self._texts)
                self._texts.append(text)
                self._matrix.frombytes(vector)

    def _cosines(self, vector: Sequence[float]) -> list[float]:
        size = self._dimensions
        if self._texts and find_spec("numpy"):
            import numpy as np

            matrix = np.frombuffer(self._matrix, np.float32).reshape(-1, size)
            return list((matrix @ np.array(vector, np.float32)).tolist())
        starts = range(0, len(self._matrix), size)
        return [sum(map(mul, self._matrix[at : at + size], vector)) for at in starts]
