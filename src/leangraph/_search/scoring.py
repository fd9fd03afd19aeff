"""The one ranker: it applies the signals to a Searcher's candidates."""

from collections.abc import Iterable

import attrs

from leangraph._search import lexical, neighbours, signals
from leangraph._search.pool import Cosines, Pool
from leangraph.protocols import Candidate, Query, Reader
from leangraph.results import Hit

# The neighbours of at least this many of the best candidates are scored too.
_LEAST_EXPANDED = 12


def rank(
    reader: Reader, query: Query, candidates: Iterable[Candidate], cosines: Cosines
) -> list[Hit]:
    """The hits, best first, each with the share of its score that every signal gave."""
    pool = pool_of(reader, query, candidates, cosines)
    if not pool.candidates:
        return []
    evidence: dict[int, float] = {}
    for signal in signals.SIGNALS:
        if signal.proportional and not evidence:
            evidence = dict(pool.scores)
        for fact, amount in signal.measure(pool):
            scale = evidence[fact.position] if signal.proportional else 1.0
            if share := signal.weight * amount * scale:
                pool.add(fact, signal.name, share)
    return [
        Hit(
            fact=attrs.evolve(fact, newer=True) if fact.position in pool.newer else fact,
            score=pool.scores[fact.position],
            signals=pool.shares[fact.position],
        )
        for fact in pool.ranked()
    ]


def pool_of(
    reader: Reader, query: Query, candidates: Iterable[Candidate], cosines: Cosines
) -> Pool:
    found = sorted(candidates, key=lambda candidate: -candidate.score)
    return Pool(reader, query, [*found, *_adjacent(reader, query, found)], cosines)


def _adjacent(reader: Reader, query: Query, found: list[Candidate]) -> list[Candidate]:
    """The facts written beside the best candidates, which the Searcher did not put forward."""
    best = found[: max(len(found) // 4, _LEAST_EXPANDED)]
    turns = [candidate.fact for candidate in best if candidate.fact.session is not None]
    wanted = {fact.position + step for fact in turns for step in neighbours.SHARES}
    wanted -= {candidate.fact.position for candidate in found}
    facts = reader.scan(attrs.evolve(query.where, positions=wanted)) if wanted else ()
    # A Searcher that gives no parts has a scale of its own, on which BM25 would mean nothing.
    if any(candidate.parts for candidate in found):
        return [lexical.score(query, fact) for fact in facts]
    return [Candidate(fact=fact, score=0.0) for fact in facts]
