"""One open transaction, as the shared code sees it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Protocol, TypeVar

import attrs

from leangraph.errors import StoreError

T = TypeVar("T")
Rows = Sequence[Any]

ENDED = "This snapshot has ended or failed. Use what a Reader returns inside its `with` block."
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Session(Protocol):
    """Statements are in SQLite's dialect, and `IN ?` takes a list. Failures are `StoreError`s."""

    version: int
    """How many migrations the database has had."""

    column_types: Mapping[str, str]
    """This database's spelling of the placeholders in `schema.py`."""

    row_lock: str
    """The clause that makes a SELECT lock its row against other writers."""

    def run(self, statement: str, *values: object) -> Rows: ...

    def run_each(self, statement: str, rows: Rows) -> None: ...

    def insert(self, table: str, rows: Rows, on_conflict: str = "") -> None:
        """Add rows that have a value for every column."""

    def commit(self) -> None:
        """Commit. A transaction that ends without this call is rolled back."""


@attrs.define
class Namespace:
    """A row of `leangraph_namespaces`. `counts` holds the number of records in each partition."""

    id: int
    revision: int
    last_position: int
    tokeniser: int
    counts: dict[str, int] = attrs.field(converter=json.loads)


def namespace_query(lock: str = "") -> str:
    """The statement that reads a `Namespace` by its key."""
    return (
        "SELECT id, revision, last_position, tokeniser, counts "
        f"FROM leangraph_namespaces WHERE name = ? {lock}"
    )


def outcome_unknown(reason: str) -> StoreError:
    """The error for a commit that may or may not have taken effect."""
    error = StoreError(reason, written=False)  # Giving any value makes the message state it.
    error.written = None
    return error


def as_json(value: object) -> str:
    text = _encode(value)
    # A lone surrogate, which metadata may hold, becomes its JSON escape.
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    supply = iter(items)
    while batch := list(islice(supply, size)):
        yield batch
