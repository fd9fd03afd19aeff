"""The Searcher seam."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from leangraph.protocols._query import Candidate, Query
from leangraph.protocols._store import Reader


class Searcher(Protocol):
    """Finds relevant facts. The Graph then adds the signals that do not depend on the words."""

    def candidates(self, reader: Reader, query: Query, limit: int) -> Iterable[Candidate]:
        """At most `limit` facts that pass `query.where`, best first; none if none is relevant."""


class Embedder(Protocol):
    """Turns texts into vectors. Give it a `name` attribute, and vectors are cached on disk."""

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """One vector for each text, all of one length."""
