"""Turns a caller's arguments into values that may be stored, or says what is wrong with them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Any

import attrs

from leangraph import _limits
from leangraph._graph.credentials import credential_in
from leangraph._limits import Limits
from leangraph._model import Entity, Fact, Record, Relation, Source, is_notes
from leangraph._text.display import LINE_BREAK, quoted, storable
from leangraph.errors import InputError


def string(value: object, argument: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{argument} must be text, not {type(value).__name__}.")
    return storable(value)


def strings(values: Iterable[str], argument: str, most: int = _limits.BATCH_ITEMS) -> list[str]:
    """A bare string counts as a list of one."""
    if not isinstance(values, Iterable):
        raise InputError(f"{argument} must be a list of text, not {type(values).__name__}.")
    items = [values] if isinstance(values, str) else list(islice(values, most + 1))
    if len(items) > most:
        raise InputError(f"{argument} has over {most:,} items. Send them in several calls.")
    return [string(item, f"Each of {argument}") for item in items]


def name(value: object, argument: str, limits: Limits | None = None) -> str:
    """A new name or type. With the length limit lifted, anything goes that other servers take."""
    text = string(value, argument)
    if limits is not None and limits.fact_chars is None:
        return text
    if not text.strip():
        raise InputError(f"{argument} is empty. Give it a short name.")
    if len(text) > _limits.NAME_CHARS or LINE_BREAK.search(text):
        raise InputError(
            f"{argument} must be one line of at most {_limits.NAME_CHARS:,} characters."
        )
    return text


def number(value: object, argument: str, least: float = 0, most: float = float("inf")) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        bounds = f"{least:g} or more" if most == float("inf") else f"from {least:g} to {most:g}"
        raise InputError(f"{argument} must be a number, {bounds}; got {value!r:.40}.")


def whole(value: object, argument: str, least: int = 0, most: int = 10**9) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        bounds = f"from {least} to {most:,}"
        raise InputError(f"{argument} must be a whole number {bounds}; got {value!r:.40}.")


def paging(max_tokens: int | None, limit: int = 1, offset: int = 0) -> None:
    if max_tokens is not None:
        whole(max_tokens, "max_tokens", 1)
    whole(limit, "limit", 1)
    whole(offset, "offset")


def query(value: object) -> str:
    text = string(value, "query")
    if len(text) > _limits.QUERY_CHARS:
        raise InputError(
            f"query has {len(text):,} characters; the limit is {_limits.QUERY_CHARS:,}. "
            "Search for its key words."
        )
    return text


def fact_text(value: object, entity: str, kind: str, limits: Limits, subject: str = "") -> str:
    """`subject` names the fact in a message, where it is one of several."""
    subject = subject or "The fact"
    text = string(value, subject)
    loose = is_notes(entity) or kind == "snippet"
    most = limits.note_chars if loose else limits.fact_chars
    if most is None:
        return text
    text = text.rstrip().lstrip("\r\n") if kind == "snippet" else text.strip()
    if not text:
        raise InputError(f"{subject} is empty.")
    if len(text) > most:
        raise InputError(
            f"{subject} has {len(text):,} characters; the limit is {most:,}. "
            "Split it, or keep the detail in the repo."
        )
    if not loose and LINE_BREAK.search(text):
        raise InputError(f"{subject} spans several lines. Make each line a fact of its own.")
    return text


def moment(value: object, argument: str, *, day_time: time = time.min) -> datetime:
    """An aware time. One without a zone is local, as everywhere in Python; a day is in UTC."""
    if isinstance(value, str):
        try:
            value = (date if len(value) <= 10 else datetime).fromisoformat(value)
        except ValueError:
            raise InputError(
                f"{argument} must look like 2026-03-02 or 2026-03-02T14:30; "
                f"got {quoted(str(value), 40)}."
            ) from None
    if isinstance(value, datetime):
        try:
            return value if value.tzinfo else value.astimezone()
        except (OSError, OverflowError, ValueError):
            return value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return datetime.combine(value, day_time, UTC)
    raise InputError(f"{argument} must be a date or a time, not {type(value).__name__}.")


def details(**given: Any) -> dict[str, Any]:
    """A fact's optional fields, checked. Those that are `None` are left out."""
    return {key: DETAILS[key](value) for key, value in given.items() if value is not None}


def _tags(value: Iterable[str]) -> tuple[str, ...]:
    tags = (tag.strip() for tag in strings(value, "tags", _limits.TAGS))
    return tuple(dict.fromkeys(name(tag, "A tag") for tag in tags if tag))


def _importance(value: int) -> int:
    whole(value, "importance", 1, 5)
    return value


def _pinned(value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"pinned must be true or false, not {type(value).__name__}.")
    return value


def _source(value: object) -> Source | None:
    if isinstance(value, str):
        value = Source(ref=value or None)
    if not isinstance(value, Source):
        raise InputError(f"source must be a Source or text, not {type(value).__name__}.")
    given = attrs.asdict(value, filter=lambda _, part: part is not None)
    # A session is often a number.
    parts = {key: storable(str(part)) for key, part in given.items()}
    if any(len(part) > _limits.QUERY_CHARS for part in parts.values()):
        raise InputError(f"source is longer than {_limits.QUERY_CHARS:,} characters.")
    return Source(**parts) if parts else None


def _metadata(value: object) -> str:
    if not isinstance(value, Mapping):
        raise InputError(f"metadata must be a mapping, not {type(value).__name__}.")
    if _limits.too_deep(dict(value)):
        raise InputError(f"metadata is nested over {_limits.NESTING} levels deep. Flatten it.")
    try:
        # Twice, so that the text is what a store will give back: keys become strings.
        plain = json.loads(json.dumps(dict(value), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"metadata must be JSON data: {error}.") from None
    text = json.dumps(plain, separators=(",", ":")) if plain else ""
    if len(text) > _limits.METADATA_CHARS:
        raise InputError(f"metadata is over {_limits.METADATA_CHARS:,} characters as JSON.")
    return text


DETAILS: dict[str, Any] = {
    "kind": lambda value: name(value, "kind"),
    "tags": _tags,
    "scope": lambda value: name(value, "scope"),
    "importance": _importance,
    "pinned": _pinned,
    "source": _source,
    "occurred_at": lambda value: moment(value, "occurred_at"),
    "metadata": _metadata,
}


def texts_of(record: Record) -> Iterator[str]:
    """All the caller's own text in a record."""
    if isinstance(record, Fact):
        yield from (record.text, record.entity, record.kind, record.scope, *record.tags)
        yield from filter(None, attrs.astuple(record.source) if record.source else ())
        if metadata := record.metadata:
            yield json.dumps(metadata)
    elif isinstance(record, Entity):
        yield from (record.name, record.type)
    elif isinstance(record, Relation):
        yield from (record.subject, record.type, record.object)
    else:
        yield record.type


def no_credential(record: Record, limits: Limits, subject: str = "The text") -> None:
    if limits.refuse_credentials and (kind := credential_in("\n".join(texts_of(record)))):
        raise InputError(f"{subject} holds {kind}. Record where the secret is kept, not its value.")
