"""The labels under which a record is indexed, and those that a `Where` asks for.

A label is a letter for the partition (the record's class, or a fact's state), a letter for the
field, and the value. Labels are stored, so changing their form needs a migration.
"""

from base64 import b64encode
from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any

from leangraph._model import Entity, Fact, Link, Record, Relation
from leangraph._text.display import storable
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
PLAIN, DIGEST = "=", "#"
_LONGEST = 100


def digest(value: str) -> str:
    hashed = blake2b(value.encode("utf-8", "surrogatepass"), digest_size=15).digest()
    return DIGEST + b64encode(hashed).decode()


def short(value: str) -> str:
    """The string itself if it fits in an index entry, and otherwise its digest."""
    return PLAIN + value if len(value) <= _LONGEST and storable(value) == value else digest(value)


def partition_of(record: Record) -> str:
    return STATES[record.state] if isinstance(record, Fact) else _CLASSES[type(record)]


def partitions_of(where: Where[Any]) -> set[str]:
    return {STATES[state] for state in where.states} if where.of is Fact else {_CLASSES[where.of]}


def _field(name: str, value: Any) -> str:
    if name == "dated":
        return LETTERS[name] + str(int(value))
    return LETTERS[name] + (digest(value) if name == "texts" else short(value))


def fields_of(record: Record) -> list[str]:
    """A record's labels without their partition's letter, except those for its terms."""
    names = (n for n in LETTERS if n != "terms" and FILTERS[n].of in (None, type(record)))
    return [ALL, *(_field(name, value) for name in names for value in FILTERS[name].values(record))]


def conditions(where: Where[Any]) -> list[list[str]]:
    """Lists of fields, of each of which a record needs one. The likely rarest comes first."""
    found = [[_field(name, value) for value in set(values)] for name, values in lookups(where)]
    return found or [[ALL]]


def in_partitions(partitions: Collection[str], fields: Iterable[str]) -> list[str]:
    return [partition + field for field in fields for partition in partitions]
