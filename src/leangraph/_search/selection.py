"""Which of the scored hits are worth their tokens."""

from collections.abc import Sequence

import attrs

from leangraph._model import Fact
from leangraph._search.similarity import word_overlap
from leangraph.protocols import Candidate, Query, Reader
from leangraph.results import Hit

# A hit that scores below this share of the best one is left out.
CUTOFF = 0.25
# An archived fact goes before the current ones that score below this share of it.
_ARCHIVE_LEAD = 0.7


def strong(current: list[Hit], archived: list[Hit], cutoff: float = CUTOFF) -> list[Hit]:
    """The hits of both lists, each best first, that score at least `cutoff` times the best."""
    least = cutoff * max((hit.score for hit in current[:1] + archived[:1]), default=0.0)
    current, archived = ([h for h in hits if h.score >= least] for hits in (current, archived))
    if not archived:
        return current
    lead = sum(hit.score >= _ARCHIVE_LEAD * archived[0].score for hit in current)
    return [*current[:lead], *sorted(current[lead:] + archived, key=lambda hit: -hit.score)]


def sound_first(hits: list[Hit]) -> list[Hit]:
    """Move the facts whose code has changed below the others, and lower their scores to match."""
    sound, doubted = [h for h in hits if not h.fact.doubt], [h for h in hits if h.fact.doubt]
    if not sound or not doubted:
        return hits
    kept = min(0.99 * min(h.score for h in sound) / max(h.score for h in doubted), 0.99)
    return sound + [
        attrs.evolve(h, score=h.score * kept, signals={**h.signals, "stale": h.score * (kept - 1)})
        for h in doubted
    ]


MOST_UNASKED = 4


def sure(reader: Reader, query: Query, found: Sequence[Candidate]) -> set[str]:
    best = max((c.similarity or 0 for c in found), default=0)
    if any(c.similarity is not None for c in found):
        return {c.fact.id for c in found if (c.similarity or 0) >= max(0.32, 0.75 * best)}
    return {c.fact.id for c in found if c.score > 0.6 * found[0].score}


def close_to(fact: Fact, query: Query, found: Sequence[Candidate], *, likely: bool) -> list[Fact]:
    return [
        c.fact for c in found[:2] if (c.similarity or 0) > 0.4 or word_overlap(fact, c.fact) > 0.25
    ]
