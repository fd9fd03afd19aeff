"""The candidates for one query while they are being scored."""

from collections.abc import Callable, Iterable, Sequence

from leangraph._model import Fact, now
from leangraph.protocols import Candidate, Query, Reader

Cosines = Callable[[str, Sequence[str]], Sequence[float] | None]


class Pool:
    """Candidates by position, each with the share that every signal has given it so far.

    Attributes:
        cosines: How near a fact's text is to some others, or `None` if there are no embeddings.
        newer: The positions of the facts that seem to correct a hit, which answers say.
    """

    def __init__(
        self, reader: Reader, query: Query, candidates: Iterable[Candidate], cosines: Cosines
    ) -> None:
        self.cosines, self.newer = cosines, set[int]()
        self.reader, self.query, self.now = reader, query, now()
        self.candidates = {found.fact.position: found for found in candidates}
        self.facts = [found.fact for found in self.candidates.values()]
        self.best_relevance = max((c.score for c in self.candidates.values()), default=0) or 1.0
        self.shares: dict[int, dict[str, float]] = {at: {} for at in self.candidates}
        self.scores = dict.fromkeys(self.candidates, 0.0)
        self._ranked: list[Fact] | None = None

    def add(self, fact: Fact, signal: str, share: float) -> None:
        shares = self.shares[fact.position]
        shares[signal] = shares.get(signal, 0.0) + share
        self.scores[fact.position] += share
        self._ranked = None

    def ranked(self, most: int | None = None) -> list[Fact]:
        """The facts that score above zero, best first. Among equals, the later one is first."""
        if self._ranked is None:
            order = sorted(
                [(round(score, 6), at) for at, score in self.scores.items() if score > 0]
            )
            self._ranked = [self.candidates[at].fact for _, at in reversed(order)]
        return self._ranked[:most]
