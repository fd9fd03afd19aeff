"""The one ranker: a Searcher's relevance, plus named signals that hold for any agent's memory."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

import attrs

from leangraph._model import GLOBAL, Fact, now
from leangraph._search.lexical import fact_words, score
from leangraph._text.dates import periods_of
from leangraph._text.english import STOP_WORDS
from leangraph.protocols import Reader
from leangraph.protocols._query import MEANING, Candidate, Query
from leangraph.protocols._terms import days_of, name_words
from leangraph.results import Hit

# Shares of the best candidate's relevance.
SESSION = 0.4
DATE = 0.9
# Shares of a neighbour's relevance, by its distance. A reply takes more from its question.
NEIGHBOURS = {-1: 0.6, 1: 0.45, -2: 0.3, 2: 0.3}
REPLY = 0.9
# Facts listed side by side have less to do with each other than the turns of one session.
LISTED = 0.4
# Shares of the fact's own score.
NAMED = 0.7
IMPORTANCE = 0.08
PINNED = 0.2
USE = 0.05
RECENCY = 0.05
SCOPE = 0.08
BOILERPLATE = 0.5
# A hit below this share of the best one is not worth its tokens.
WEAK = 0.25

_SEEDS = 12
_AMENDS = re.compile(
    r"\b(now|no longer|instead|actually|anymore|correct(ion|ed)|(chang|mov|switch|renam|replac"
    r"|migrat|upgrad|revert|deprecat|rais|lower)ed|update:)",
    re.IGNORECASE,
)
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
    named = query.named({found.fact.entity for found in pool.values()})
    copies = Counter(found.fact.text for found in pool.values())
    uses = reader.uses([found.fact.id for found in pool.values()])
    periods, today = set(query.periods), now()
    scoped = query.where.scopes is not None

    hits = {}
    adjoined = {position - step for position in pool for step in NEIGHBOURS}
    for position, found in pool.items():
        fact = found.fact
        signals = {"relevance": found.score}
        if meaning := found.parts.get(MEANING):
            signals = {"relevance": found.score - meaning, "meaning": meaning}
        if position in adjoined:
            signals["neighbours"] = _from_neighbours(found, pool)
        if sessions:
            signals["session"] = SESSION * best * sessions.get(fact.session, 0.0)
        if periods:
            signals["date"] = DATE * best * _date_fit(fact, periods)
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
        if base > 0 and (hit := _hit(fact, signals)).score > 0:
            hits[position] = hit
    _sink_echoes(hits)
    _keep_company(query, pool, hits)
    return sorted(hits.values(), key=_order)


def strong(hits: list[Hit], least: float) -> list[Hit]:
    return [hit for hit in hits if hit.score >= least]


def _order(hit: Hit) -> tuple[float, int]:
    return -round(hit.score, 6), -hit.fact.position


def _hit(fact: Fact, signals: Mapping[str, float]) -> Hit:
    shares = {name: share for name, share in signals.items() if share}
    return Hit(fact=fact, score=sum(shares.values()), signals=shares)


def _date_fit(fact: Fact, periods: set[str]) -> float:
    """1 within a named period. Half in the week after it, when events are often written down."""
    if any(not periods.isdisjoint(periods_of(day)) for day in days_of(fact)):
        return 1.0
    written = fact.occurred_at or fact.created_at
    week = range(1, 8) if written and written.year > 1 else ()
    before = ((written - timedelta(days=n)).date().isoformat() for n in week if written)
    return 0.5 if any(not periods.isdisjoint(periods_of(day)) for day in before) else 0.0


def _freshness(when: datetime, today: datetime) -> float:
    return math.exp(-max((today - when).days, 0) / 90)


def _together(one: Fact, other: Fact) -> bool:
    """Whether two facts with adjacent positions were really written next to each other."""
    if one.source or other.source:
        return one.session == other.session and (
            one.session is not None or one.entity == other.entity
        )
    return one.entity == other.entity


def _leaning(fact: Fact) -> int:
    """Which way a fact needs its neighbour: a heading the next, a reason the one before."""
    return 1 if fact.text.endswith(":") else -1 if _REASON.match(fact.text) else 0


def _add_neighbours(reader: Reader, query: Query, pool: dict[int, Candidate]) -> None:
    by_words = any(found.parts for found in pool.values())
    beside: set[int] = set()
    for position in sorted(pool, key=lambda at: -pool[at].score)[: max(len(pool) // 4, _SEEDS)]:
        fact = pool[position].fact
        if fact.session is None:
            beside.add(position + _leaning(fact))
        else:
            beside.update(position + step for step in NEIGHBOURS)
    if beside <= pool.keys():
        return
    for fact in reader.scan(attrs.evolve(query.where, positions=beside - pool.keys())):
        # Only a Searcher that names words scores on the scale of words.
        pool[fact.position] = score(query, fact) if by_words else Candidate(fact=fact, score=0.0)


def _from_neighbours(found: Candidate, pool: Mapping[int, Candidate]) -> float:
    gains: dict[str, float] = {}
    fact = found.fact
    for step, share in NEIGHBOURS.items():
        other = pool.get(fact.position + step)
        if other is None or not other.parts or not _together(fact, other.fact):
            continue
        if fact.session is None:
            if abs(step) > 1:
                continue
            share *= LISTED
        if step == -1 and "?" in other.fact.text[-200:]:
            share = REPLY
        name = name_words(other.fact.entity)
        for word, part in other.parts.items():
            if word not in name:
                gain = share * part - found.parts.get(word, 0.0) / 2
                gains[word] = max(gains.get(word, 0.0), gain)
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


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


def _sink_echoes(hits: dict[int, Hit]) -> None:
    """A fact that another entity's better hit has all but said adds little to an answer."""
    said: list[tuple[str, frozenset[str]]] = []
    for hit in sorted(hits.values(), key=_order)[:_SEEDS]:
        fact, words = hit.fact, fact_words(hit.fact) - STOP_WORDS
        if any(name != fact.entity and _overlap(words, other) >= 0.7 for name, other in said):
            share = hit.signals.get("boilerplate", 0.0) - hit.score * BOILERPLATE
            hits[fact.position] = _hit(fact, {**hit.signals, "boilerplate": share})
        else:
            said.append((fact.entity, words))


def _keep_company(query: Query, pool: Mapping[int, Candidate], hits: dict[int, Hit]) -> None:
    """Lift the facts without which one of the best hits would mislead or make no sense."""

    def lift(position: int, score: float, signal: str) -> None:
        own = hits.get(position) or Hit(fact=pool[position].fact, score=0.0)
        if own.score < score:
            hits[position] = _hit(own.fact, {**own.signals, signal: score - own.score})

    for hit in sorted(hits.values(), key=_order)[:5]:
        fact = hit.fact
        step = _leaning(fact)
        beside = pool.get(fact.position + step)
        if step and beside and beside.fact.entity == fact.entity:
            lift(beside.fact.position, hit.score * 0.999, "context")
        if later := _correction(query, pool[fact.position], pool.values()):
            # One that lacks some of the query's words may be about a sibling, so it goes second.
            whole = _asked(query, fact) <= _asked(query, later)
            lift(later.position, hit.score * (1.001 if whole else 0.999), "later")


def _asked(query: Query, fact: Fact) -> set[str]:
    words = fact_words(fact)
    return {term.word for term in query.terms if term.quality(words)}


def _correction(query: Query, earlier: Candidate, pool: Iterable[Candidate]) -> Fact | None:
    """The latest fact of the same entity that rewords this one, or says that it amends it."""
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
        and found.score >= WEAK * earlier.score
    ]
    own = fact_words(fact) - STOP_WORDS if later else frozenset()
    for found in sorted(later, key=lambda found: _age(found.fact), reverse=True):
        other = fact_words(found.fact) - STOP_WORDS
        amends = _AMENDS.search(found.fact.text) and len(found.fact.text) < 4 * len(fact.text) + 60
        asked, shared = _asked(query, fact), _asked(query, fact) & _asked(query, found.fact)
        rewords = shared == asked and _overlap(own, other) >= 0.4
        if rewords or (amends and asked and 2 * len(shared) >= len(asked)):
            return found.fact
    return None


def _age(fact: Fact) -> tuple[float, int]:
    return (fact.occurred_at.timestamp() if fact.occurred_at else math.inf), fact.position
