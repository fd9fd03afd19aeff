"""Guesses which candidate corrects another. A guess only ever changes the order."""

import math
import re

from leangraph._model import Fact
from leangraph._search.lexical import fact_words
from leangraph._search.pool import Pool
from leangraph._search.similarity import word_overlap
from leangraph.protocols import Query

_SAYS_IT_AMENDS = re.compile(
    r"\b(now|no longer|instead|actually|anymore|correct(ion|ed)|(chang|mov|switch|renam|replac"
    r"|migrat|upgrad|revert|deprecat|rais|lower)ed|update:)",
    re.IGNORECASE,
)


def query_words_in(query: Query, fact: Fact) -> set[str]:
    words = fact_words(fact)
    return {term.word for term in query.terms if term.quality(words)}


def correction_of(fact: Fact, pool: Pool) -> Fact | None:
    """The latest fact of the same entity that rewords this one, or says that it amends it."""
    if fact.pinned or fact.importance > 3:
        return None
    least = pool.candidates[fact.position].score / 4
    later = [
        other.fact
        for other in pool.candidates.values()
        if other.fact.entity == fact.entity
        and _when(other.fact) > _when(fact)
        and other.fact.state == "current"
        and other.fact.importance >= fact.importance
        and other.score >= least
    ]
    asked = query_words_in(pool.query, fact)
    for other in sorted(later, key=_when, reverse=True):
        shared = asked & query_words_in(pool.query, other)
        rewords = shared == asked and word_overlap(fact, other) >= 0.4
        amends = _SAYS_IT_AMENDS.search(other.text) and len(other.text) < 4 * len(fact.text) + 60
        if rewords or (amends and asked and 2 * len(shared) >= len(asked)):
            return other
    return None


def _when(fact: Fact) -> tuple[float, int]:
    return (fact.occurred_at.timestamp() if fact.occurred_at else math.inf), fact.position
