"""Everything that counts towards a fact's score. `SIGNALS`, at the end, lists it all.

A signal is a function that yields an amount for each fact that it has something to say about.
Its docstring gives the reason for it, and its test is in tests/search/test_signals.py.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

import attrs

from leangraph._model import GLOBAL, MESSAGE, Fact
from leangraph._search import corrections, wording
from leangraph._search import neighbours as adjacent
from leangraph._search.pool import Pool
from leangraph._search.similarity import content_words, overlap
from leangraph._text.dates import is_past_tense, periods_of
from leangraph.protocols._query import MEANING
from leangraph.protocols._terms import days_of

Amounts = Iterator[tuple[Fact, float]]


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
    beside = found.keys() & {at + step for at in found for step in adjacent.SHARES}
    return ((found[at].fact, adjacent.gain(found[at], found)) for at in beside)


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


def entity(pool: Pool) -> Amounts:
    """The query names the fact's entity."""
    named = pool.query.named({fact.entity for fact in pool.facts})
    return ((fact, 1.0) for fact in pool.facts if fact.entity in named)


def timed(pool: Pool) -> Amounts:
    """A fact that says when is a report of something that happened. It counts double if the query
    asks when."""
    amount = 2.0 if wording.asks_when(pool.query.text) else 1.0
    return ((fact, amount) for fact in pool.facts if wording.of(fact.text).says_when)


def specific(pool: Pool) -> Amounts:
    """Names, numbers and titles are what most questions are after."""
    return ((fact, wording.of(fact.text).specifics) for fact in pool.facts)


def question(pool: Pool) -> Amounts:
    """A question has the words of its answer, but is no answer."""
    return ((fact, wording.of(fact.text).asking) for fact in pool.facts if "?" in fact.text)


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


def recency(pool: Pool) -> Amounts:
    """A recent fact is more likely to be true still."""
    for fact in pool.facts:
        if when := fact.occurred_at or fact.updated_at:
            yield fact, _freshness(when, pool.now)


def scope(pool: Pool) -> Amounts:
    """A project's own fact is more specific than a global one."""
    scoped = pool.query.where.scopes is not None
    return ((fact, 1.0) for fact in pool.facts if scoped and fact.scope != GLOBAL)


def boilerplate(pool: Pool) -> Amounts:
    """A text that stands on many entities says little about any of them."""
    copies = Counter(fact.text for fact in pool.facts)
    return ((fact, 1 - 2 / copies[fact.text]) for fact in pool.facts if copies[fact.text] > 2)


def repetition(pool: Pool) -> Amounts:
    """A fact adds little if a better hit on another entity says nearly the same."""
    distinct: list[tuple[str, frozenset[str]]] = []
    for fact in pool.ranked(12):
        words = content_words(fact)
        if any(name != fact.entity and overlap(words, said) >= 0.7 for name, said in distinct):
            yield fact, pool.scores[fact.position]
        else:
            distinct.append((fact.entity, words))


def context(pool: Pool) -> Amounts:
    """A heading or a reason makes no sense alone, so its neighbour rises to just below it."""
    for fact in pool.ranked(5):
        step = adjacent.needed_neighbour(fact)
        other = pool.candidates.get(fact.position + step)
        if step and other and other.fact.entity == fact.entity:
            yield other.fact, _shortfall(pool, other.fact, fact, 0.999)


def later(pool: Pool) -> Amounts:
    """A hit would mislead without its correction, so the correction rises to just above it.
    One that may be about a sibling rises to just below."""
    for fact in pool.ranked(3):
        if guess := corrections.correction_of(fact, pool):
            if not guess.sibling:
                pool.newer.add(guess.fact.position)
            yield guess.fact, _shortfall(pool, guess.fact, fact, 0.999 if guess.sibling else 1.001)


def _freshness(when: datetime, now: datetime) -> float:
    return math.exp(-max((now - when).days, 0) / 90)


def _shortfall(pool: Pool, fact: Fact, other: Fact, ratio: float) -> float:
    """What a fact lacks to score `ratio` times as high as another."""
    return max(ratio * pool.scores[other.position] - pool.scores[fact.position], 0.0)


# The weights from `meaning` to `question` are those that tests/benchmarks/weights.py chooses.
SIGNALS = (
    # Evidence that a fact answers the query.
    Signal(relevance, 1.0),
    Signal(meaning, 2.0),
    Signal(neighbours, 1.0),
    Signal(session, 0.4),
    Signal(date, 0.9),
    # Preferences among the facts that do.
    Signal(entity, 0.4, proportional=True),
    Signal(timed, 0.3, proportional=True),
    Signal(specific, 0.45, proportional=True),
    Signal(question, -0.4, proportional=True),
    Signal(message, -0.3, proportional=True),
    Signal(importance, 0.08, proportional=True),
    Signal(pin, 0.2, proportional=True),
    Signal(use, 0.05, proportional=True),
    Signal(recency, 0.05, proportional=True),
    Signal(scope, 0.08, proportional=True),
    Signal(boilerplate, -0.5, proportional=True),
    # Adjustments to the order of the best hits.
    Signal(repetition, -0.5),
    Signal(context, 1.0),
    Signal(later, 1.0),
)
