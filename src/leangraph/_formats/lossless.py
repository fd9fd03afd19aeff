"""Our own export: a header, then one row for each record, in the stored format."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import attrs

from leangraph._limits import NESTING, too_deep
from leangraph._model import OPTIONAL_FIELDS, Fact, Record
from leangraph.errors import InputError
from leangraph.protocols._rows import Row, from_row, to_row

VERSION = 3
_READABLE = range(1, VERSION + 1)
_LETTERS = ("e", "r", "f", "l")


def lines(records: Iterable[Record]) -> Iterator[object]:
    yield {"leangraph": VERSION, "content": "export"}
    for record in records:
        row = to_row(record)
        # The order of lines says the same, and equal graphs then give equal files.
        row[1] = 0
        # The reader refuses a line that is nested too deeply, and the row adds levels of its own.
        if isinstance(record, Fact) and "metadata" in row[5] and too_deep([[row]]):
            row[5]["metadata"] = json.dumps(row[5]["metadata"])
        yield row


def check_header(header: dict[str, Any]) -> None:
    if header.get("content") != "export":
        raise InputError(
            "it is a store's journal. To move a store, use `leangraph copy` or `leangraph export`"
        )
    if header["leangraph"] not in (*_READABLE, *map(str, _READABLE)):
        raise InputError(
            f"it has export format {header['leangraph']!r:.20}, and this leangraph reads "
            f"up to {VERSION}. Upgrade leangraph"
        )


def is_row(value: object) -> bool:
    return isinstance(value, list) and bool(value) and value[0] in _LETTERS


def record(row: Row) -> Record:
    """`from_row` trusts its input, and a file may have been edited."""
    try:
        # A position tells `Graph.load` that a store has held this record.
        found = from_row([row[0], 1, *row[2:]])
        metadata = found.metadata if isinstance(found, Fact) else {}
        json.dumps(metadata, allow_nan=False)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise InputError("it is not a row of a leangraph export") from None
    if not isinstance(found, Fact) or not row[5]:
        return found
    for key, field in OPTIONAL_FIELDS.items():
        value = getattr(found, field.name)
        if isinstance(value, datetime) and value.tzinfo is None:
            raise InputError(f"its {key} has no time zone")
        if (field.type is bool and not isinstance(value, bool)) or (
            isinstance(value, tuple) and not isinstance(row[5].get(key, []), list)
        ):
            raise InputError(f"its {key} has the wrong type")
    if not isinstance(metadata, dict) or too_deep(metadata):
        raise InputError(f"its metadata is not an object of at most {NESTING} levels")
    if isinstance(weight := dict(row[5]).get("importance"), float) and weight.is_integer():
        found = attrs.evolve(found, importance=int(weight))
    return attrs.evolve(found, metadata=metadata)
