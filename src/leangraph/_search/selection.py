"""Which of the scored hits are worth their tokens."""

import math
from collections.abc import Sequence

import attrs

from leangraph._model import Fact
from leangraph._search.lexical import fact_words
from leangraph._search.similarity import word_overlap
from leangraph.protocols import Candidate, Query
from leangraph.protocols._terms import name_words
from leangraph.results import Hit

# A hit that scores below this share of the best one is left out.
CUTOFF = 0.25
# An archived fact goes before the current ones that score below this share of it.
_ARCHIVE_LEAD = 0.7

# What is told unasked: a few facts that are nearly as good as the best.
_MOST_UNASKED, _NEAR_BEST = 4, 0.8
# With embeddings, only if the prompt is this near to the memory's nearest facts.
_ON_TOPIC, _PER_TENFOLD, _TOPIC_FACTS = 0.22, 0.05, 8
# By words alone, only facts that have this share of the prompt's words, by their weight.
_WORD_SHARE = 0.3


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


def sure(query: Query, found: Sequence[Candidate], size: int) -> set[str]:
    """The ids of the few candidates that are worth telling unasked, among `size` facts."""
    if not found:
        return set()
    if any(candidate.similarity is not None for candidate in found):
        rated = [(_confidence(query, c), c) for c in found]
        nearest = sorted((rating for rating, _ in rated), reverse=True)[:_TOPIC_FACTS]
        # A prompt about the project is fairly near many of its facts. A stray one is near one at
        # most. The more facts there are, the nearer some of them come by chance.
        topic = (nearest[0] + sum(nearest) / _TOPIC_FACTS) / 2
        if topic < _ON_TOPIC + _PER_TENFOLD * math.log10(max(size / 100, 1)):
            return set()
    elif any(candidate.parts for candidate in found):
        rated = [(_matched_weight(query, c), c) for c in found if _has_enough_words(query, c)]
    else:
        rated = [(candidate.score, candidate) for candidate in found]
    rated.sort(key=lambda pair: -pair[0])
    return {c.fact.id for rating, c in rated[:_MOST_UNASKED] if rating >= _NEAR_BEST * rated[0][0]}


def _matched_weight(query: Query, candidate: Candidate) -> float:
    words = fact_words(candidate.fact) | name_words(candidate.fact.entity)
    return sum(term.weight * term.quality(words) for term in query.terms)


def _confidence(query: Query, candidate: Candidate) -> float:
    """Mostly the cosine. Shared words add a little, since a model knows no project's names."""
    by_words = _matched_weight(query, candidate) / math.sqrt(query.weight or 1)
    return (candidate.similarity or 0.0) + 0.02 * by_words


def _has_enough_words(query: Query, candidate: Candidate) -> bool:
    """One shared word is a coincidence, unless the prompt has little else."""
    several = len(candidate.parts) > 1 or len(query.terms) + len(query.unknown) <= 2
    return several and _matched_weight(query, candidate) >= _WORD_SHARE * query.weight


def close_to(fact: Fact, query: Query, found: Sequence[Candidate], *, likely: bool) -> list[Fact]:
    return [
        c.fact for c in found[:2] if (c.similarity or 0) > 0.4 or word_overlap(fact, c.fact) > 0.25
    ]
