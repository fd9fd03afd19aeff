"""Answers a question that names a time and no subject: "what did we do yesterday?"."""

import attrs

from leangraph._model import Fact
from leangraph._text.dates import adjacent_days, periods_of, without_dates
from leangraph._text.english import is_grammar, is_vague, stem
from leangraph._text.words import query_tokens
from leangraph.protocols import Query, Reader
from leangraph.protocols._terms import days_of, period_term
from leangraph.results import Hit

_MOST = 2_000
_ACTIVITIES = "done work change save note learn decide up new event fact memory show list"
_ANY_ACTIVITY = frozenset(map(stem, _ACTIVITIES.split()))


def names_only_a_time(query: Query) -> bool:
    said = (token.whole for token in query_tokens(without_dates(query.text)) if query.periods)
    return bool(query.periods) and all(
        is_grammar(word) or is_vague(word) or stem(word) in _ANY_ACTIVITY for word in said
    )


def facts_of_that_time(reader: Reader, query: Query) -> list[Hit]:
    """Events first, then the facts that were only written then; of each, the latest first."""
    periods = set(query.periods)
    # The index has a fact under its day where it was written, which may be another day here.
    indexed = periods.union(*map(adjacent_days, periods))
    where = attrs.evolve(query.where, terms=[list(map(period_term, indexed))])
    found = []
    for fact in reader.scan(where, limit=_MOST, reverse=True):
        if days := [day for day in days_of(fact) if not periods.isdisjoint(periods_of(day))]:
            found.append((_is_event(fact), max(days), fact))
    found.sort(key=lambda entry: entry[:2], reverse=True)
    return [Hit(fact=fact, score=1.0, signals={"date": 1.0}) for _, _, fact in found]


def _is_event(fact: Fact) -> bool:
    return fact.occurred_at is not None or fact.dated
