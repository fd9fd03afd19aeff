"""The Searcher seam."""

from collections.abc import Iterable, Sequence
from typing import Protocol, Self, runtime_checkable

from leangraph._model import Fact
from leangraph.protocols._query import Candidate, Query
from leangraph.protocols._store import Reader, Store
from leangraph.protocols._where import Where


class Searcher(Protocol):
    """Finds relevant facts. The Graph then adds the signals that do not depend on the words."""

    def candidates(self, reader: Reader, query: Query, limit: int) -> Iterable[Candidate]:
        """At most `limit` facts that pass `query.where`, best first; none if none is relevant."""


@runtime_checkable
class ReadsMeaning(Searcher, Protocol):
    """An optional ability of a Searcher that embeds facts, as `HybridSearcher` does."""

    def bind(self, store: Store) -> Self:
        """A copy that keeps the vectors of this one store, so that one object can serve many."""

    def prepare(self, query: str = "", facts: Sequence[str] = ()) -> None:
        """Embed the store's new facts, and the texts that `candidates` and `similar` will get.

        It is called before the read begins, so that a slow embedder holds up no other thread.
        """

    def is_quick(self) -> bool:
        """Whether `prepare` would neither wait for another thread nor embed many facts."""

    def similar(
        self, reader: Reader, text: str, where: Where[Fact], limit: int
    ) -> Sequence[Candidate] | None:
        """Facts by cosine similarity to a fact's text, or `None` while the model is not ready."""

    def cosines(self, reader: Reader, text: str, others: Sequence[str]) -> Sequence[float] | None:
        """How near a fact's text is to each of some others, as a `Candidate.similarity`."""

    def status(self) -> str:
        """Why searches go by words alone for now, or "" if they do not."""


class Embedder(Protocol):
    """Turns texts into vectors. Give it a `name` attribute, and vectors are cached on disk."""

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """One vector for each text, all of one length."""
