"""Our own export: a header, then one row for each record, in the stored format."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from leangraph._graph import checks
from leangraph._model import Fact, Record
from leangraph.errors import InputError
from leangraph.protocols._rows import Row, from_row, to_row

VERSION = 1
_LETTERS = ("e", "r", "f", "l")


def lines(records: Iterable[Record]) -> Iterator[object]:
    yield {"leangraph": VERSION, "content": "export"}
    for record in records:
        row = to_row(record)
        # The order of lines says the same, and equal graphs then give equal files.
        row[1] = 0
        yield row


def check_header(header: dict[str, Any]) -> None:
    if header.get("content") != "export":
        raise InputError(
            "it is a store's journal. To move a store, use `leangraph copy` or `leangraph export`"
        )
    if header["leangraph"] not in (VERSION, str(VERSION)):
        raise InputError(
            f"it has export format {header['leangraph']!r:.20}, and this leangraph reads "
            f"{VERSION}. Upgrade leangraph"
        )


def is_row(value: object) -> bool:
    return isinstance(value, list) and bool(value) and value[0] in _LETTERS


def record(row: Row) -> Record:
    """`from_row` trusts its input, and a file may have been edited."""
    try:
        found = from_row(row)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError("it is not a row of a leangraph export") from None
    if not isinstance(found, Fact) or not row[5]:
        return found
    given = dict(row[5])
    times = (found.occurred_at, found.created_at, found.updated_at)
    if any(time and time.tzinfo is None for time in times):
        raise InputError("a time in it has no time zone")
    if not isinstance(found.archived, bool) or not isinstance(found.superseded_by, str | None):
        raise InputError("its archived or superseded_by has the wrong type")
    if not isinstance(given.get("tags", []), list):
        raise InputError("its tags are not a list")
    details = checks.details(pinned=given.get("pinned"), metadata=given.get("metadata"))
    if isinstance(weight := given.get("importance"), float) and weight.is_integer():
        details["importance"] = int(weight)
    return attrs.evolve(found, **details) if details else found
