"""The one way to ask a store for records."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime, time
from functools import cached_property
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import attrs

from leangraph._model import (
    ANY_STATE,
    CURRENT,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
    State,
    entities_of,
)
from leangraph.protocols._terms import index_terms, time_of

R = TypeVar("R", bound=Record)
Facet: TypeAlias = Literal["entity", "type", "scope", "tag", "text"]


def facet_values(record: Record, facet: Facet) -> tuple[str, ...]:
    """The values that `Reader.tally` counts a record under."""
    if facet == "entity":
        return entities_of(record)
    if not isinstance(record, Fact):
        return (record.type,) if facet == "type" else ()
    if facet == "tag":
        return record.tags
    return (record.kind if facet == "type" else getattr(record, facet),)


@attrs.frozen(kw_only=True)
class Filter:
    """What one field of `Where` means. It has either `values` or a `test`.

    Attributes:
        of: The only class of record that it applies to, if any.
        values: A record's values for this field. A store can index the record under them.
        groups: Splits the field into groups. A record must have one value of each group.
        test: Whether a record passes, for a condition that no index of values can answer.
        unset: The value that sets no condition.
        single: Whether no record has two values, so that the counts for its values add up.
    """

    of: type | None = Fact
    values: Callable[[Any], Iterable[Any]] = lambda record: ()
    groups: Callable[[Any], Iterable[Collection[Any]]] = lambda given: (given,)
    test: Callable[[Any, Any], bool] | None = None
    unset: Any = None
    single: bool = False


def _filter(**meaning: Any) -> Any:
    declared = Filter(**meaning)
    return attrs.field(default=declared.unset, kw_only=True, metadata={Filter: declared})


def _time_is(compare: Callable[[datetime, datetime], bool]) -> Callable[[Fact, datetime], bool]:
    def test(fact: Fact, limit: datetime) -> bool:
        when = time_of(fact)
        if when and when.time() == time.min and when.tzinfo == UTC:
            # This is how a day without a time is stored, and it is the same day in every zone.
            when = when.replace(tzinfo=limit.tzinfo)
        return when is not None and compare(when, limit)

    return test


@attrs.frozen(weakref_slot=False)
class Where(Generic[R]):
    """Records of one class that pass every condition given. `matches` is the definition.

    A collection means "any of these": `None` is no condition, and an empty one matches nothing.
    Later releases will add fields. A Reader gets only those that it lists in `filters`.

    Attributes:
        of: `Entity`, `Relation`, `Fact` or `Link`.
        entities: An entity's name, a fact's entity, or either end of a relation.
        types: The record's type; for a fact, its kind.
        terms: Groups of `index_terms`. The record has at least one term of every group.
        ends: Links only: the fact id at either end.
        states: Facts only, like all that follow. Every Reader applies this one.
        tags: The fact has all of these.
        dated: Whether the fact's text holds a date.
        sessions: The session of the fact's source.
        since: The fact occurred, or else was written, at or after this time.
        until: Likewise, at or before this time.
        metadata: The fact's metadata has all these keys, with these values.
    """

    of: type[R]
    states: Collection[State] = attrs.field(default=CURRENT, kw_only=True)
    # The likely rarest come first, which is the order in which the SQL stores look them up.
    keys: Collection[str] | None = _filter(of=None, values=lambda record: (record.key,))
    positions: Collection[int] | None = _filter(of=None, values=lambda record: (record.position,))
    texts: Collection[str] | None = _filter(values=lambda fact: (fact.text,))
    ends: Collection[str] | None = _filter(of=Link, values=lambda link: {link.source, link.target})
    entities: Collection[str] | None = _filter(of=None, values=entities_of)
    terms: Sequence[Collection[str]] = _filter(of=None, values=index_terms, groups=iter, unset=())
    tags: Collection[str] = _filter(values=lambda fact: set(fact.tags), groups=zip, unset=())
    types: Collection[str] | None = _filter(
        of=None, values=lambda r: facet_values(r, "type"), single=True
    )
    scopes: Collection[str] | None = _filter(values=lambda fact: (fact.scope,), single=True)
    dated: bool | None = _filter(values=lambda fact: (fact.dated,), groups=lambda on: [(on,)])
    sessions: Collection[str] | None = _filter(values=lambda fact: (fact.session,))
    since: datetime | None = _filter(test=_time_is(operator.ge))
    until: datetime | None = _filter(test=_time_is(operator.le))
    metadata: Mapping[str, Any] | None = _filter(
        test=lambda fact, wanted: wanted.items() <= fact.metadata.items()
    )

    def matches(self, record: Record) -> bool:
        """Whether a record passes."""
        if type(record) is not self.of:
            return False
        if isinstance(record, Fact) and record.state not in self.states:
            return False
        for test in self._tests:  # noqa: SIM110 (a generator would double the time)
            if not test(record):
                return False
        return True

    @cached_property
    def _tests(self) -> list[Callable[[Record], bool]]:
        def has_one_of(values: Callable[[Any], Iterable[Any]], wanted: frozenset[Any]) -> Any:
            return lambda record: not wanted.isdisjoint(values(record))

        indexed = (has_one_of(FILTERS[name].values, frozenset(g)) for name, g in lookups(self))
        return [*indexed, *other_tests(self)]


FILTERS: Mapping[str, Filter] = {
    field.name: field.metadata[Filter] for field in attrs.fields(Where) if field.metadata
}
_BY_CLASS = {
    of: {name: meaning for name, meaning in FILTERS.items() if meaning.of in (None, of)}
    for of in (Entity, Relation, Fact, Link)
}
_INDEXED = {
    of: [(name, meaning.groups) for name, meaning in filters.items() if not meaning.test]
    for of, filters in _BY_CLASS.items()
}
_TESTED = {
    of: [(name, meaning.test) for name, meaning in filters.items() if meaning.test]
    for of, filters in _BY_CLASS.items()
}


def lookups(where: Where[Any]) -> list[tuple[str, Collection[Any]]]:
    """The conditions that an index can answer: a filter's name, and the values that pass it."""
    return [
        (name, group)
        for name, groups in _INDEXED[where.of]
        if (given := getattr(where, name)) is not None
        for group in groups(given)
    ]


def counts_add_up(where: Where[Any]) -> bool:
    """Whether it has just one lookup, and no record has two of that lookup's values."""
    asked = lookups(where)
    return len(asked) == 1 and (FILTERS[asked[0][0]].single or len(asked[0][1]) == 1)


def other_tests(where: Where[Any]) -> list[Callable[[Record], bool]]:
    """The conditions that no index can answer."""
    return [
        lambda record, test=test, given=given: test(record, given)  # type: ignore[misc]
        for name, test in _TESTED[where.of]
        if (given := getattr(where, name)) is not None
    ]


def all_classes(states: Collection[State] = ANY_STATE) -> tuple[Where[Any], ...]:
    """Every record, in an order in which each comes after those that it refers to."""
    return Where(Entity), Where(Relation), Where(Fact, states=states), Where(Link)
