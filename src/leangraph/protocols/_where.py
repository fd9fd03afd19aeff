"""The one way to ask a store for records."""

from collections.abc import Collection, Sequence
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
from leangraph.protocols._terms import index_terms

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
    return ({"type": record.kind, "scope": record.scope, "text": record.text}[facet],)


@attrs.frozen(weakref_slot=False)
class Where(Generic[R]):
    """Records of one class that pass every condition given. `matches` is the definition.

    A collection means "any of these": `None` is no condition, and an empty one matches nothing.

    Attributes:
        of: `Entity`, `Relation`, `Fact` or `Link`.
        entities: An entity's name, a fact's entity, or either end of a relation.
        types: The record's type; for a fact, its kind.
        terms: Groups of `index_terms`. The record has at least one term of every group.
        ends: Links only: the fact id at either end.
        states: Facts only, like all that follow.
        tags: The fact has all of these.
    """

    of: type[R]
    keys: Collection[str] | None = attrs.field(default=None, kw_only=True)
    positions: Collection[int] | None = attrs.field(default=None, kw_only=True)
    entities: Collection[str] | None = attrs.field(default=None, kw_only=True)
    types: Collection[str] | None = attrs.field(default=None, kw_only=True)
    terms: Sequence[Collection[str]] = attrs.field(default=(), kw_only=True)
    ends: Collection[str] | None = attrs.field(default=None, kw_only=True)
    states: Collection[State] = attrs.field(default=CURRENT, kw_only=True)
    texts: Collection[str] | None = attrs.field(default=None, kw_only=True)
    scopes: Collection[str] | None = attrs.field(default=None, kw_only=True)
    tags: Collection[str] = attrs.field(default=(), kw_only=True)
    dated: bool | None = attrs.field(default=None, kw_only=True)

    def matches(self, record: Record) -> bool:
        if not (
            type(record) is self.of
            and (self.keys is None or record.key in self.keys)
            and (self.positions is None or record.position in self.positions)
            and (self.entities is None or _any_in(self.entities, entities_of(record)))
            and (self.types is None or _any_in(self.types, facet_values(record, "type")))
        ):
            return False
        if isinstance(record, Link) and not (
            self.ends is None or _any_in(self.ends, (record.source, record.target))
        ):
            return False
        if isinstance(record, Fact) and not (
            record.state in self.states
            and (self.texts is None or record.text in self.texts)
            and (self.scopes is None or record.scope in self.scopes)
            and (not self.tags or all(tag in record.tags for tag in self.tags))
            and (self.dated is None or record.dated == self.dated)
        ):
            return False
        if not self.terms:
            return True
        terms = index_terms(record)
        return not any(terms.isdisjoint(group) for group in self.terms)


def _any_in(wanted: Collection[str], values: tuple[str, ...]) -> bool:
    return any(value in wanted for value in values)


def all_classes(states: Collection[State] = ANY_STATE) -> tuple[Where[Any], ...]:
    """Every record, in an order in which each comes after those that it refers to."""
    return Where(Entity), Where(Relation), Where(Fact, states=states), Where(Link)
