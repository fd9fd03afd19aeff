"""Which of the scored hits are worth their tokens."""

import math
from collections import deque
from collections.abc import Sequence

import attrs

from leangraph._model import MESSAGE
from leangraph._search.lexical import fact_words, is_on_topic
from leangraph._search.prompts import is_numeral
from leangraph.protocols import Candidate, Query, Reader
from leangraph.protocols._query import MEANING
from leangraph.protocols._terms import name_words
from leangraph.results import Hit

# A hit that scores below this share of the best one is left out.
CUTOFF = 0.25
# An archived fact goes before the current ones that score below this share of it.
_ARCHIVE_LEAD = 0.7

# Unrelated texts stay under this similarity. The more facts there are, the nearer one of them comes
# by chance, so for a hook it rises with each tenfold beyond 100 facts.
_RELATED, _PER_TENFOLD = 0.3, 0.04
# What is told unasked: a few facts that are nearly as good as the best.
_MOST_UNASKED, _NEAR_BEST = 3, 0.8
# The share of the prompt's words, by weight, that a fact needs without embeddings, and with them.
_SOME_WORDS, _MOST_WORDS = 0.3, 0.65


def strong(current: list[Hit], archived: list[Hit], cutoff: float = CUTOFF) -> list[Hit]:
    """The hits of both lists, each best first, that score at least `cutoff` times the best."""
    least = cutoff * max((hit.score for hit in current[:1] + archived[:1]), default=0.0)
    current, archived = ([h for h in hits if h.score >= least] for hits in (current, archived))
    current = _beside_messages(current)
    if not archived:
        return current
    lead = sum(hit.score >= _ARCHIVE_LEAD * archived[0].score for hit in current)
    return [*current[:lead], *sorted(current[lead:] + archived, key=lambda hit: -hit.score)]


def _beside_messages(hits: list[Hit]) -> list[Hit]:
    """Give the saved facts at least every second place among the turns of conversations."""
    saved = deque(hit for hit in hits if hit.fact.kind != MESSAGE)
    if len(saved) in (0, len(hits)):
        return hits
    order: dict[str, Hit] = {}
    for hit in hits:
        order.setdefault(hit.fact.id, hit)
        while saved and saved[0].fact.id in order:
            saved.popleft()
        if saved and hit.fact.kind == MESSAGE:
            order[saved[0].fact.id] = saved[0]
    return list(order.values())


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


def related(reader: Reader, query: Query, found: Sequence[Candidate]) -> list[Candidate]:
    """The candidates that are near the query in meaning, or share more than a chance word."""
    worded = [c for c in found if not all(map(is_numeral, c.parts.keys() - {MEANING}))]
    kept = {c.fact.id for c in worded} if is_on_topic(reader, query, worded) else set()

    def is_near(candidate: Candidate) -> bool:
        # A Searcher that gives neither parts nor a similarity is taken at its word.
        if candidate.similarity is None:
            return not candidate.parts
        return candidate.similarity >= _RELATED

    return [c for c in found if c.fact.id in kept or is_near(c)]


def sure(query: Query, found: Sequence[Candidate], size: int) -> set[str]:
    """The ids of the few candidates that are worth telling unasked, among `size` facts."""
    if any(candidate.similarity is not None for candidate in found):
        rated = [(_confidence(query, c), c) for c in found]
        least = _RELATED + _PER_TENFOLD * math.log10(max(size / 100, 1))
        near = _near_best(rated) if max(rating for rating, _ in rated) >= least else set()
        # A model cannot know a project's own names, so a fact with nearly all the words counts too.
        return near | _by_words(query, found, _MOST_WORDS)
    if any(candidate.parts for candidate in found):
        return _by_words(query, found, _SOME_WORDS)
    return _near_best([(candidate.score, candidate) for candidate in found])


def _near_best(rated: list[tuple[float, Candidate]]) -> set[str]:
    best = sorted(rated, key=lambda pair: -pair[0])[:_MOST_UNASKED]
    return {candidate.fact.id for rating, candidate in best if rating >= _NEAR_BEST * best[0][0]}


def _by_words(query: Query, found: Sequence[Candidate], share: float) -> set[str]:
    """One shared word is a coincidence, unless the prompt has little else."""
    least_words = 1 if len(query.terms) + len(query.unknown) <= 2 else 2
    rated = (
        (_matched_weight(query, c), c)
        for c in found
        if len(c.parts.keys() - {MEANING}) >= least_words
    )
    return _near_best([pair for pair in rated if pair[0] >= share * query.weight])


def _matched_weight(query: Query, candidate: Candidate) -> float:
    words = fact_words(candidate.fact) | name_words(candidate.fact.entity)
    return sum(term.weight * term.quality(words) for term in query.terms)


def _confidence(query: Query, candidate: Candidate) -> float:
    """Mostly the cosine, and a little for shared words."""
    by_words = _matched_weight(query, candidate) / math.sqrt(query.weight or 1)
    return (candidate.similarity or 0.0) + 0.03 * by_words
