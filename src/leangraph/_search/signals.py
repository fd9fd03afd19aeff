"""Everything that counts towards a fact's score. `SIGNALS`, at the end, lists it all.

A signal is a function that yields an amount for each fact that it has something to say about.
Its docstring gives the reason for it, and its test is in tests/search/test_signals.py.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

import attrs

from leangraph._model import GLOBAL, MESSAGE, Fact
from leangraph._search import corrections
from leangraph._search import neighbours as adjacent
from leangraph._search.pool import Pool
from leangraph._text.dates import is_past_tense, periods_of
from leangraph.protocols._query import MEANING
from leangraph.protocols._terms import days_of

Amounts = Iterator[tuple[Fact, float]]
# As in snake_case, camelCase, a.dotted.name, a/path or a::path.
_IDENTIFIER = re.compile(r"\w_\w|[a-z][A-Z]|\w\w(?:[./]|::)[A-Za-z_]\w")
_FEW = 3


@attrs.frozen
class Signal:
    """Adds `weight` times the amount that `measure` gives to a fact's score.

    A `proportional` signal adds that much of what the signals before all proportional ones gave.
    So it reorders relevant facts, and cannot make an irrelevant one a hit.
    """

    measure: Callable[[Pool], Amounts]
    weight: float
    proportional: bool = False

    @property
    def name(self) -> str:
        return self.measure.__name__


def relevance(pool: Pool) -> Amounts:
    """The fact has the query's words, or the Searcher finds it relevant in its own way."""
    return ((c.fact, c.score - c.parts.get(MEANING, 0.0)) for c in pool.candidates.values())


def meaning(pool: Pool) -> Amounts:
    """The fact is near the query by embedding."""
    return ((c.fact, c.parts[MEANING]) for c in pool.candidates.values() if MEANING in c.parts)


def neighbours(pool: Pool) -> Amounts:
    """A reply seldom repeats the words of its question, so it borrows them."""
    found = pool.candidates
    return ((c.fact, adjacent.gain(c, found)) for c in found.values() if c.fact.session is not None)


def session(pool: Pool) -> Amounts:
    """A conversation that covers much of the query is likely to hold the answer."""
    best: dict[str | None, dict[str, float]] = defaultdict(dict)
    for found in pool.candidates.values():
        if (name := found.fact.session) is not None:
            for word, part in (found.parts or {"": found.score}).items():
                best[name][word] = max(best[name].get(word, 0.0), part)
    covered = {name: sum(parts.values()) for name, parts in best.items()}
    if len(covered) > 1 and (most := max(covered.values())):
        for fact in pool.facts:
            yield fact, pool.best_relevance * covered.get(fact.session, 0.0) / most


def date(pool: Pool) -> Amounts:
    """The fact is from a time that the query names. Half counts for the week after that time,
    because events are often written down a few days late."""
    periods = set(pool.query.periods)

    def named(day: str) -> bool:
        return not periods.isdisjoint(periods_of(day))

    # "What should I cook tonight?" does not ask for everything that was saved today.
    only_events = pool.query.loose and not is_past_tense(pool.query.text)
    for found in pool.candidates.values() if periods else ():
        fact = found.fact
        if not found.score or (
            only_events and not fact.dated and (not fact.occurred_at or fact.kind == MESSAGE)
        ):
            continue
        written = fact.occurred_at or fact.created_at
        if any(map(named, days_of(fact))):
            yield fact, pool.best_relevance
        elif written and written.year > 1:
            week = ((written - timedelta(days=n)).date().isoformat() for n in range(1, 8))
            yield fact, pool.best_relevance / 2 * any(map(named, week))


def identifier(pool: Pool) -> Amounts:
    """The fact has an identifier of the query exactly, which says more than the words around it.
    One that many facts have, such as the name of the project's language, says less."""
    chunks = (chunk.strip(".:/") for chunk in re.findall(r"[\w.:/]+", pool.query.text[:2_000]))
    names = sorted({chunk.casefold() for chunk in chunks if _IDENTIFIER.search(chunk)})
    texts = [(fact, fact.text.casefold()) for fact in pool.facts] if names else []
    best = max(pool.scores.values())
    for name in names:
        having = [fact for fact, text in texts if name in text and _has_whole(text, name)]
        for fact in having:
            yield fact, best * min(_FEW / len(having), 1.0) / len(names)


def _has_whole(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def entity(pool: Pool) -> Amounts:
    """The query names the fact's entity."""
    named = pool.query.named({fact.entity for fact in pool.facts})
    return ((fact, 1.0) for fact in pool.facts if fact.entity in named)


def message(pool: Pool) -> Amounts:
    """A fact that someone chose to save says more than a raw turn of a conversation."""
    return ((fact, 1.0) for fact in pool.facts if fact.kind == MESSAGE)


def importance(pool: Pool) -> Amounts:
    """The writer rated the fact above or below the usual 3."""
    return ((fact, fact.importance - 3) for fact in pool.facts if fact.importance != 3)


def pin(pool: Pool) -> Amounts:
    """Someone pinned the fact."""
    return ((fact, 1.0) for fact in pool.facts if fact.pinned)


def use(pool: Pool) -> Amounts:
    """A fact that was often wanted lately is likely to be wanted again."""
    facts = {fact.id: fact for fact in pool.facts}
    for fact_id, (count, last) in pool.reader.uses(facts).items():
        yield facts[fact_id], count / (count + 5) * _freshness(last, pool.now)


def scope(pool: Pool) -> Amounts:
    """A project's own fact is more specific than a global one."""
    scoped = pool.query.where.scopes is not None
    return ((fact, 1.0) for fact in pool.facts if scoped and fact.scope != GLOBAL)


def later(pool: Pool) -> Amounts:
    """A hit would mislead without its correction, so the correction rises to just above it."""
    for fact, older, corrects in corrections.successions(pool):
        if corrects:
            pool.newer.add(fact.position)
        yield fact, _shortfall(pool, fact, older, 1.001)


def _freshness(when: datetime, now: datetime) -> float:
    return math.exp(-max((now - when).days, 0) / 90)


def _shortfall(pool: Pool, fact: Fact, other: Fact, ratio: float) -> float:
    """What a fact lacks to score `ratio` times as high as another."""
    return max(ratio * pool.scores[other.position] - pool.scores[fact.position], 0.0)


# The weights from `meaning` to `entity` are checked by tests/benchmarks/weights.py.
SIGNALS = (
    # Evidence that a fact answers the query.
    Signal(relevance, 1.0),
    Signal(meaning, 2.0),
    Signal(neighbours, 1.0),
    Signal(session, 0.4),
    Signal(date, 0.6),
    Signal(identifier, 1.0),
    # Preferences among the facts that do.
    Signal(entity, 0.3, proportional=True),
    Signal(message, -0.3, proportional=True),
    Signal(importance, 0.08, proportional=True),
    Signal(pin, 0.2, proportional=True),
    Signal(use, 0.05, proportional=True),
    Signal(scope, 0.08, proportional=True),
    # Adjustments to the order of the best hits.
    Signal(later, 1.0),
)
