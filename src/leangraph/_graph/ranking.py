"""The one ranker: a Searcher's relevance, plus named signals that hold for any agent's memory."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

import attrs

from leangraph._model import GLOBAL, Fact, now
from leangraph._results.values import Hit
from leangraph._seam.query import Candidate, Query
from leangraph._seam.terms import days_of, name_words
from leangraph._search.lexical import fact_words
from leangraph._text.dates import periods_of
from leangraph._text.english import STOP_WORDS
from leangraph.protocols import Reader

# Shares of the best candidate's relevance.
SESSION = 0.25
DATE = 0.5
# Shares of a neighbour's relevance, for words that the fact itself lacks.
PREVIOUS, NEXT, REPLY = 0.45, 0.3, 0.8
# Shares of the fact's own score.
NAMED = 0.5
IMPORTANCE = 0.08
PINNED = 0.2
USE = 0.1
RECENCY = 0.05
SCOPE = 0.08
BOILERPLATE = 0.5
# A hit below this share of the best one is not worth its tokens.
WEAK = 0.3

_SEEDS = 12
_REASON = re.compile(
    r"\W*(rationale|reason(ing)?|why|because|this|that|therefore)\b", re.IGNORECASE
)


def rank(reader: Reader, query: Query, candidates: Iterable[Candidate]) -> list[Hit]:
    """Hits, best first. Among equals the later fact wins: position stands for age."""
    pool = {found.fact.position: found for found in candidates}
    if not pool:
        return []
    best = max(found.score for found in pool.values()) or 1.0
    sessions = _sessions(pool.values())
    _add_neighbours(reader, query, pool)
    named = _named_entities(query, {found.fact.entity for found in pool.values()})
    copies = Counter(found.fact.text for found in pool.values())
    uses = reader.uses([found.fact.id for found in pool.values()])
    periods, today = set(query.periods), now()
    scoped = query.where.scopes is not None

    hits = {}
    for position, found in pool.items():
        fact = found.fact
        signals = {"relevance": found.score, "neighbours": _from_neighbours(found, pool)}
        if sessions:
            signals["session"] = SESSION * best * sessions.get(fact.session, 0.0)
        if periods and any(not periods.isdisjoint(periods_of(day)) for day in days_of(fact)):
            signals["date"] = DATE * best
        base = sum(signals.values())
        if fact.entity in named:
            signals["entity"] = base * NAMED
        if fact.importance != 3:
            signals["importance"] = base * IMPORTANCE * (fact.importance - 3)
        if fact.pinned:
            signals["pin"] = base * PINNED
        if use := uses.get(fact.id):
            signals["use"] = base * USE * use[0] / (use[0] + 5) * _freshness(use[1], today)
        if when := fact.occurred_at or fact.updated_at:
            signals["recency"] = base * RECENCY * _freshness(when, today)
        if scoped and fact.scope != GLOBAL:
            signals["scope"] = base * SCOPE
        if (count := copies[fact.text]) > 2:
            signals["boilerplate"] = -base * BOILERPLATE * (1 - 2 / count)
        if base > 0:
            hits[position] = _hit(fact, signals)
    _keep_company(pool, hits)
    return sorted(hits.values(), key=_order)


def strong(hits: list[Hit], best: float) -> list[Hit]:
    return [hit for hit in hits if hit.score >= WEAK * best]


def _order(hit: Hit) -> tuple[float, int]:
    return -round(hit.score, 6), -hit.fact.position


def _hit(fact: Fact, signals: Mapping[str, float]) -> Hit:
    shares = {name: share for name, share in signals.items() if share}
    return Hit(fact=fact, score=sum(shares.values()), signals=shares)


def _freshness(when: datetime, today: datetime) -> float:
    return math.exp(-max((today - when).days, 0) / 90)


def _together(one: Fact, other: Fact) -> bool:
    """Whether two facts with adjacent positions were really written next to each other."""
    if one.source or other.source:
        return one.session == other.session and (
            one.session is not None or one.entity == other.entity
        )
    return one.entity == other.entity


def _add_neighbours(reader: Reader, query: Query, pool: dict[int, Candidate]) -> None:
    seeds = sorted(pool, key=lambda position: -pool[position].score)[:_SEEDS]
    beside = {position + step for position in seeds for step in (-1, 1)} - pool.keys()
    for fact in reader.scan(attrs.evolve(query.where, positions=beside)):
        pool[fact.position] = Candidate(fact=fact, score=0.0)


def _from_neighbours(found: Candidate, pool: Mapping[int, Candidate]) -> float:
    gains: dict[str, float] = {}
    for step, share in ((-1, PREVIOUS), (1, NEXT)):
        other = pool.get(found.fact.position + step)
        if other is None or not _together(found.fact, other.fact):
            continue
        if step < 0 and "?" in other.fact.text[-200:]:
            share = REPLY
        in_text = other.fact.entity == found.fact.entity
        for word, part in other.parts.items():
            if in_text or word not in name_words(other.fact.entity):
                gains[word] = max(gains.get(word, 0.0), share * part - found.parts.get(word, 0.0))
    return sum(gains.values())


def _sessions(candidates: Iterable[Candidate]) -> dict[str | None, float]:
    """How much of the query each session covers between its facts, relative to the best."""
    words: dict[str | None, dict[str, float]] = defaultdict(dict)
    for found in candidates:
        if (session := found.fact.session) is not None:
            for word, part in (found.parts or {"": found.score}).items():
                words[session][word] = max(words[session].get(word, 0.0), part)
    sums = {session: sum(parts.values()) for session, parts in words.items()}
    best = max(sums.values(), default=0.0)
    return (
        {session: total / best for session, total in sums.items()} if len(sums) > 1 and best else {}
    )


def _named_entities(query: Query, names: Iterable[str]) -> set[str]:
    """The entities whose whole name the query spells out."""
    said = {word for term in query.terms for word, fit in term.variants.items() if fit >= 0.9}
    return {name for name in names if (own := name_words(name) - STOP_WORDS) and own <= said}


def _keep_company(pool: Mapping[int, Candidate], hits: dict[int, Hit]) -> None:
    """Lift the facts without which one of the best hits would mislead or make no sense."""

    def lift(position: int, score: float, signal: str) -> None:
        own = hits.get(position) or Hit(fact=pool[position].fact, score=0.0)
        if own.score < score:
            hits[position] = _hit(own.fact, {**own.signals, signal: score - own.score})

    for hit in sorted(hits.values(), key=_order)[:5]:
        fact = hit.fact
        step = 1 if fact.text.rstrip().endswith(":") else -1 if _REASON.match(fact.text) else 0
        beside = pool.get(fact.position + step)
        if step and beside and beside.fact.entity == fact.entity:
            lift(beside.fact.position, hit.score * 0.999, "context")
        if later := _correction(pool[fact.position], pool.values()):
            lift(later.position, hit.score * 1.001, "later")


def _correction(earlier: Candidate, pool: Iterable[Candidate]) -> Fact | None:
    """The latest fact of the same entity that says much the same about the same query words."""
    fact = earlier.fact
    if fact.pinned or fact.importance > 3:
        return None
    later = [
        found
        for found in pool
        if found.fact.entity == fact.entity
        and _age(found.fact) > _age(fact)
        and found.fact.state == "current"
        and found.fact.importance >= fact.importance
        and found.score >= 0.5 * earlier.score
    ]
    own = fact_words(fact) - STOP_WORDS if later else frozenset()
    for found in sorted(later, key=lambda found: _age(found.fact), reverse=True):
        other = fact_words(found.fact) - STOP_WORDS
        if len(own & other) >= max(2, 0.5 * min(len(own), len(other))):
            return found.fact
    return None


def _age(fact: Fact) -> tuple[float, int]:
    return (fact.occurred_at.timestamp() if fact.occurred_at else math.inf), fact.position
