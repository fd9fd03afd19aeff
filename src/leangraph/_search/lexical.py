"""BM25 over the terms that every store indexes."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable

import attrs

from leangraph._model import Fact
from leangraph._seam.query import Candidate, Query
from leangraph._seam.terms import PROMINENT, name_words, period_term, searchable_text
from leangraph._seam.where import Where
from leangraph._text.words import recent_words, words
from leangraph.protocols import Reader

_K1, _B = 1.2, 0.25
_USUAL_CHARS = 100
# A word in the entity's name is about the fact, but less so than one in its text.
_NAME = 0.7
# Below this share of the query's weight, the best match is a coincidence.
RELEVANT = 0.27


class LexicalSearcher:
    """Ranks by the words that a fact, its tags and its entity's name share with the query."""

    def candidates(self, reader: Reader, query: Query, limit: int) -> Iterable[Candidate]:
        positions = _shortlist(reader, query, limit)
        facts = reader.scan(Where(Fact, positions=positions, states=query.where.states))
        scored = [score(query, fact) for fact in facts]
        if not any(is_relevant(query, found.parts) for found in scored):
            return ()
        return heapq.nlargest(limit, scored, key=lambda found: (found.score, found.fact.position))


def is_relevant(query: Query, matched: Collection[str]) -> bool:
    """Whether something that has these of the query's words is more than a coincidence."""
    weight = sum(term.weight for term in query.terms if term.word in matched)
    return weight > 0 and weight >= RELEVANT * query.weight


def _shortlist(reader: Reader, query: Query, limit: int) -> set[int]:
    """The facts worth reading, judged from the index alone. Among equals, the newest."""
    sums: dict[int, float] = defaultdict(float)
    for term in query.terms:
        weight = term.weight * max(term.variants.values())
        for position in term.holders:
            sums[position] += weight
    groups = [term.variants for term in query.terms]

    def newest(*terms: Iterable[str]) -> Iterable[int]:
        return reader.locate(attrs.evolve(query.where, terms=[list(t) for t in terms]), limit)

    chosen = {
        position for _, position in heapq.nlargest(limit, zip(sums.values(), sums, strict=True))
    }
    if len(groups) > 1 and not all(term.complete for term in query.terms):
        # Only the newest holders of a common word are known, so ask for old facts that have it too.
        chosen.update(newest(*groups))
        if len(groups) > 2:
            chosen.update(newest(*groups[:2]))
    if len(sums) > limit:
        chosen.update(newest([PROMINENT], groups[0]))
    if query.periods:
        chosen.update(newest(map(period_term, query.periods)))
    return chosen


def fact_words(fact: Fact) -> frozenset[str]:
    text = searchable_text(fact)
    return recent_words(text) if len(text) < 1_000 else frozenset(words(text))


def score(query: Query, fact: Fact) -> Candidate:
    """BM25 with how well the fact has a word as its frequency: facts are too short for counts."""
    in_text, in_name = fact_words(fact), name_words(fact.entity)
    length = (_K1 + 1) / (1 + _K1 * (1 - _B + _B * min(len(fact.text), 800) / _USUAL_CHARS))
    parts = {}
    for term in query.terms:
        own, named = term.quality(in_text) * length, term.quality(in_name) * _NAME
        if own or named:
            parts[term.word] = term.weight * (max(own, named) + 0.1 * min(own, named))
    return Candidate(fact=fact, score=sum(parts.values()), parts=parts)
