"""Field values as other systems and hand edits spell them."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from leangraph._model import GLOBAL, Record, is_notes
from leangraph._stores.jsonl.inherited_scopes import scope_in_name
from leangraph._text.display import quoted
from leangraph.errors import InputError

TOPIC = "topic"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# As seconds this is the year 5138; as milliseconds, 1973.
_MILLISECONDS_FROM = 10**11


class Item(NamedTuple):
    """What one place in a file gave: records, or the reason why it gave none.

    `left_out` names the parts of it that a graph has no place for.
    """

    place: str
    records: list[Record]
    problem: str = ""
    left_out: tuple[str, ...] = ()


def other_keys(owner: str, keys: Iterable[str]) -> tuple[str, ...]:
    """Names keys for `Item.left_out`."""
    return tuple(f"{owner} key {quoted(key, 40)}" for key in keys)


def scope_of(entity: str, default: str) -> str:
    """A fact's scope, in a format that keeps only its entity's name."""
    return scope_in_name(entity) or default


def scopes_for(scope: str, entity: str = "") -> tuple[str, ...]:
    """The `scopes` of a relation, or of the named entity, that is imported into a scope."""
    return () if scope == GLOBAL or is_notes(entity) else (scope,)


def text(value: object, name: str) -> str | None:
    """`None` for nothing or a blank."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", "replace")
    if isinstance(value, bool | list | dict):
        raise InputError(f"its {name} is not text")
    return None if value is None or not str(value).strip() else str(value)


def number(value: object, name: str) -> float | None:
    if (given := text(value, name)) is None:
        return None
    with suppress(ValueError):
        if math.isfinite(result := float(given)):
            return result
    raise InputError(f"its {name} is not a number")


def importance(value: float | None) -> int:
    return 3 if value is None else min(max(math.floor(value + 0.5), 1), 5)


def tags(value: object) -> tuple[str, ...]:
    """From a list, a JSON list as text, or comma-separated text."""
    if not isinstance(value, list):
        given = text(value, "tags") or ""
        value = given.split(",")
        if given.lstrip().startswith("["):
            with suppress(ValueError, RecursionError):
                value = json.loads(given)
    assert isinstance(value, list)
    return tuple(dict.fromkeys(tag.strip() for item in value if (tag := text(item, "tag"))))


def moment(value: object, name: str) -> datetime | None:
    """From Unix seconds or milliseconds, or ISO text. With no zone it is UTC, as SQLite's are."""
    if (given := text(value, name)) is None:
        return None
    with suppress(ValueError, OverflowError):
        if not given.strip().replace(".", "", 1).isdecimal():
            time = datetime.fromisoformat(given.strip())
            return time if time.tzinfo else time.replace(tzinfo=UTC)
        count = float(given)
        since = timedelta(milliseconds=count if count >= _MILLISECONDS_FROM else count * 1000)
        return _EPOCH + since if count else None
    raise InputError(f"its {name} is neither an ISO time nor a Unix time")
