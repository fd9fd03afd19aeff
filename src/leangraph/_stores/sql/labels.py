"""The labels under which a record is indexed, and those that a `Where` asks for.

A label is a letter for the partition (the record's class, or a fact's state), a letter for the
field, and the value. Labels are stored, so changing their form needs a migration.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from leangraph._model import Entity, Fact, Link, Record, Relation
from leangraph._text.display import storable
from leangraph.protocols._terms import digest
from leangraph.protocols._where import FILTERS, Facet, Where, lookups

STATES = {"current": "C", "archived": "A", "superseded": "S"}
_CLASSES: dict[type, str] = {Entity: "E", Relation: "R", Link: "L"}
# The filters that these stores index. The library applies the others, but for `positions`.
LETTERS = {
    "keys": "k",
    "texts": "x",
    "entities": "e",
    "ends": "n",
    "terms": "w",
    "tags": "g",
    "types": "t",
    "scopes": "s",
    "dated": "d",
}
ALL, TEXT, TERM = "a", LETTERS["texts"], LETTERS["terms"]
FACETS: dict[Facet, str] = {"entity": "e", "type": "t", "scope": "s", "tag": "g"}
PLAIN = "="
_LONGEST = 100


def short(value: str) -> str:
    """The string itself if it fits in an index entry, and otherwise its digest."""
    fits = len(value) <= _LONGEST and (value.isprintable() or storable(value) == value)
    return PLAIN + value if fits else digest(value)


def partition_of(record: Record) -> str:
    return STATES[record.state] if isinstance(record, Fact) else _CLASSES[type(record)]


def partitions_of(where: Where[Any]) -> set[str]:
    return {STATES[state] for state in where.states} if where.of is Fact else {_CLASSES[where.of]}


def _field(name: str, value: Any) -> str:
    return LETTERS[name] + _SPELLINGS.get(name, short)(value)


_SPELLINGS: dict[str, Callable[[Any], str]] = {"dated": lambda on: str(int(on)), "texts": digest}
# For each class, how to get and spell the values of each field but the terms.
_FIELDS = {
    of: [
        (letter, FILTERS[name].values, _SPELLINGS.get(name, short))
        for name, letter in LETTERS.items()
        if name != "terms" and FILTERS[name].of in (None, of)
    ]
    for of in (Fact, *_CLASSES)
}


def members_by_field(partition: str, records: Mapping[str, Record]) -> dict[str, str]:
    """Map each label but the terms to the joined keys of the `records` that have it."""
    found = {partition + ALL: "".join(records)}
    for letter, values, spell in _FIELDS[type(next(iter(records.values())))]:
        by_value: dict[Any, str] = defaultdict(str)
        for member, record in records.items():
            for value in values(record):
                by_value[value] += member
        found.update({f"{partition}{letter}{spell(v)}": having for v, having in by_value.items()})
    return found


def conditions(where: Where[Any]) -> list[list[str]]:
    """A matching record has one field from each list. The most selective list comes first."""
    found = [[_field(name, value) for value in set(values)] for name, values in lookups(where)]
    return found or [[ALL]]


def in_partitions(partitions: Collection[str], fields: Iterable[str]) -> list[str]:
    return [partition + field for field in fields for partition in partitions]
