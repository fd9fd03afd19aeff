"""One graph's Searcher, and the embedding Searchers that it turns out to use."""

import threading
from collections.abc import Iterable, Sequence

import attrs

from leangraph._search.lexical import LexicalSearcher
from leangraph.protocols import Candidate, Query, Reader, ReadsMeaning, Searcher, Store


class GraphSearcher:
    """An embedding Searcher keeps vectors for each store, and may be wrapped in any other.

    So every query carries `bind`, through which such a Searcher gets its copy for this store.
    """

    def __init__(self, searcher: Searcher, store: Store) -> None:
        self._searcher, self._store = searcher, store
        self._bound: dict[int, tuple[ReadsMeaning, ReadsMeaning]] = {}
        self._lock = threading.Lock()
        self.is_lexical = type(searcher) is LexicalSearcher
        # By its class, because a wrapper may hand unknown attributes on to what it wraps.
        if issubclass(type(searcher), ReadsMeaning) and isinstance(searcher, ReadsMeaning):
            self._searcher = self._bind(searcher)

    @property
    def meaning(self) -> ReadsMeaning | None:
        return next((bound for _, bound in list(self._bound.values())), None)

    def status(self) -> str:
        return self.meaning.status() if self.meaning else ""

    def is_quick(self) -> bool:
        return all(bound.is_quick() for _, bound in list(self._bound.values()))

    def prepare(self, query: str = "", facts: Sequence[str] = ()) -> None:
        """Do the slow part of a search. Call it outside any read or write."""
        for _, bound in list(self._bound.values()):
            bound.prepare(query, facts)

    def candidates(self, reader: Reader, query: Query, limit: int) -> Iterable[Candidate]:
        return self._searcher.candidates(reader, attrs.evolve(query, bind=self._bind), limit)

    def cosines(self, reader: Reader, text: str, others: Sequence[str]) -> Sequence[float] | None:
        return self.meaning.cosines(reader, text, others) if self.meaning else None

    def _bind(self, searcher: ReadsMeaning) -> ReadsMeaning:
        with self._lock:
            if id(searcher) not in self._bound:
                # The original is kept so that no other object can get its id.
                self._bound[id(searcher)] = searcher, searcher.bind(self._store)
            return self._bound[id(searcher)][1]
