"""The labels under which a record is indexed, and those that a `Where` asks for.

A label is a letter for the partition (the record's class, or a fact's state), a letter for the
field, and the value. Labels are stored, so changing their form needs a migration.
"""

from base64 import b64encode
from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any

from leangraph._model import Entity, Fact, Link, Record, Relation, entities_of
from leangraph._text.display import storable
from leangraph.protocols._where import Facet, Where

STATES = {"current": "C", "archived": "A", "superseded": "S"}
_CLASSES: dict[type, str] = {Entity: "E", Relation: "R", Link: "L"}
ALL, KEY, TEXT, ENTITY, END, TERM, TAG, TYPE, SCOPE, DATED = "akxenwgtsd"
FACETS: dict[Facet, str] = {"entity": ENTITY, "type": TYPE, "scope": SCOPE, "tag": TAG}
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


def fields_of(record: Record) -> list[str]:
    """A record's labels without their partition's letter, except those for its terms."""
    fields = [ALL, KEY + short(record.key), *(ENTITY + short(n) for n in entities_of(record))]
    if isinstance(record, Fact):
        fields += (TYPE + short(record.kind), SCOPE + short(record.scope))
        fields += (TEXT + digest(record.text), DATED + str(int(record.dated)))
        fields += {TAG + short(tag) for tag in record.tags}
    else:
        fields.append(TYPE + short(record.type))
    if isinstance(record, Link):
        fields += {END + short(record.source), END + short(record.target)}
    return fields


def conditions(where: Where[Any]) -> list[list[str]]:
    """Lists of fields; a record must have one from each. The most selective list comes first."""
    fact = where.of is Fact
    asked: list[tuple[str, Iterable[str] | None]] = [
        (KEY, where.keys),
        (TEXT, where.texts if fact else None),
        (END, where.ends if where.of is Link else None),
        (ENTITY, where.entities),
        *((TERM, group) for group in where.terms),
        *((TAG, (tag,)) for tag in (where.tags if fact else ())),
        (TYPE, where.types),
        (SCOPE, where.scopes if fact else None),
    ]
    found = [
        [field + value for value in map(digest if field == TEXT else short, set(values))]
        for field, values in asked
        if values is not None
    ]
    if fact and where.dated is not None:
        found.append([DATED + str(int(where.dated))])
    return found or [[ALL]]


def in_partitions(partitions: Collection[str], fields: Iterable[str]) -> list[str]:
    return [partition + field for field in fields for partition in partitions]
