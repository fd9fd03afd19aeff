"""Guesses which candidate corrects another. A guess only ever changes the order."""

import re
from functools import cmp_to_key
from typing import NamedTuple

from leangraph._model import GLOBAL, MESSAGE, Fact, stated_at
from leangraph._search.lexical import fact_words
from leangraph._search.pool import Pool
from leangraph._search.similarity import word_overlap
from leangraph.protocols._terms import embedded_text, name_words

_REPORTS_A_CHANGE = re.compile(
    r"\b(now|no longer|instead|actually|any ?more|correct(ion|ed)|update:|(is|are) gone"
    r"|(chang|mov|switch|renam|replac|migrat|upgrad|downgrad|revert|revers|deprecat|rais|lower"
    r"|increas|reduc|bump|remov|delet|dropp|swapp|stopp|retir|fix)ed)\b",
    re.IGNORECASE,
)
# A correction scores at least this share of what it corrects. Only the best few are compared.
_LEAST_SCORE, _COMPARED = 0.15, 8
# How close two facts are: by cosine if there are embeddings, else by their share of common words.
_SAME_SUBJECT = {"cosine": 0.38, "words": 0.08}
_SAME_STATEMENT = {"cosine": 0.6, "words": 0.4}


class Guess(NamedTuple):
    """A later fact that is close to a hit. `sibling` says that it may be about another thing."""

    fact: Fact
    sibling: bool


def correction_of(fact: Fact, pool: Pool) -> Guess | None:
    """The latest candidate that says much the same as this fact, or reports a change to it."""
    if fact.pinned or fact.importance > 3:
        return None
    later = sorted(_later_candidates(fact, pool), key=cmp_to_key(_latest_first))
    cosines = pool.cosines(embedded_text(fact), list(map(embedded_text, later))) if later else None
    for at, other in enumerate(later):
        overlap = word_overlap(fact, other)
        measure, closeness = ("cosine", cosines[at]) if cosines else ("words", overlap)
        amends = _REPORTS_A_CHANGE.search(other.text) and len(other.text) < 4 * len(fact.text) + 60
        if not amends and 2 * pool.scores[other.position] < pool.scores[fact.position]:
            continue
        # People repeat themselves a lot, so in a conversation closeness alone means nothing.
        if not amends and _is_said(other) and overlap < _SAME_STATEMENT["words"]:
            continue
        if closeness >= (_SAME_SUBJECT if amends else _SAME_STATEMENT)[measure]:
            return Guess(other, _is_sibling(pool, fact, other, parallel=overlap >= 0.3))
    return None


def _later_candidates(fact: Fact, pool: Pool) -> list[Fact]:
    least = _LEAST_SCORE * pool.scores[fact.position]
    later = (
        other
        for other in pool.facts
        if pool.scores[other.position] >= least
        and is_later(other, fact)
        and other.state == "current"
        and other.importance >= fact.importance
        # A graph file has no times, and its order says little across entities.
        and (other.entity == fact.entity or stated_at(other) is not None)
        # A project may well differ from what holds in general.
        and (other.scope != GLOBAL or fact.scope == GLOBAL)
        # In a conversation, what one person says does not correct what another said.
        and (other.entity == fact.entity or not _is_said(fact) or not _is_said(other))
    )
    return sorted(later, key=lambda other: -pool.scores[other.position])[:_COMPARED]


def _is_sibling(pool: Pool, fact: Fact, other: Fact, *, parallel: bool) -> bool:
    """Whether the later fact lacks what was asked about: "staging" in place of "production"."""
    query = pool.query
    own, theirs = (fact_words(f) | name_words(f.entity) for f in (fact, other))
    asked = [term for term in query.terms if term.quality(own)]
    lacking = [term for term in asked if not term.quality(theirs)]
    weaker = pool.candidates[other.position].score < 0.85 * pool.candidates[fact.position].score
    if parallel and (lacking or (weaker and not _REPORTS_A_CHANGE.search(other.text))):
        return True
    name = name_words(fact.entity) if query.named([fact.entity]) else frozenset()
    return any(term.quality(name) for term in lacking)


def _is_said(fact: Fact) -> bool:
    """Whether a fact is from a conversation, and its entity is the speaker."""
    return fact.kind == MESSAGE or None not in (fact.session, fact.occurred_at)


def _latest_first(one: Fact, other: Fact) -> int:
    return -1 if is_later(one, other) else 1


def is_later(one: Fact, other: Fact) -> bool:
    """By when they occurred, else by when they were written. A fact with no date holds now."""
    if one.occurred_at != other.occurred_at:
        return other.occurred_at is not None and (
            not one.occurred_at or one.occurred_at > other.occurred_at
        )
    return is_written_later(one, other)


def is_written_later(one: Fact, other: Fact) -> bool:
    # Positions cannot be compared between layers, but a fact from a graph file has no time.
    first, second = stated_at(one), stated_at(other)
    if first and second and first != second:
        return first > second
    return one.position > other.position
