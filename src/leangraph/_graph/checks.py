"""Turns a caller's arguments into values that may be stored, or says what is wrong with them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Any, cast

import attrs

from leangraph import _limits
from leangraph._limits import Limits
from leangraph._model import (
    DETAILS,
    OPTIONAL_FIELDS,
    REPOSITORY,
    Citation,
    Entity,
    Fact,
    JsonText,
    Record,
    Relation,
    Source,
    is_bare,
    is_notes,
)
from leangraph._text import actions
from leangraph._text.credentials import credential_in, masked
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


def revision(value: object, argument: str, least: int = 0) -> tuple[str | None, int]:
    """The layer and the number of a revision such as 12 or "repo:7"."""
    layer = None
    if isinstance(value, str) and (
        parts := re.fullmatch(rf"#?({REPOSITORY}:)?(\d{{1,18}})", value)
    ):
        layer, value = parts[1] and REPOSITORY, int(parts[2])
    whole(value, argument, least)
    return layer, cast("int", value)


def having(value: object, attribute: str, argument: str, wanted: str) -> None:
    """Refuse an object that lacks what will be used of it. `wanted` says what to pass instead."""
    if not hasattr(value, attribute):
        raise InputError(f"{argument} must be {wanted}, not {type(value).__name__}.")


def graph(value: object) -> None:
    having(value, "records", "graph", "a Graph from leangraph.open")


def callback(value: object, argument: str) -> None:
    if value is not None:
        having(value, "__call__", argument, "a function")


def limits_or(value: Limits | None, default: Limits) -> Limits:
    having(value or default, "fact_chars", "limits", "a Limits")
    return value or default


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


def day_or_time(value: object, argument: str) -> date:
    if isinstance(value, str):
        try:
            return (date if len(value) <= 10 else datetime).fromisoformat(value)
        except ValueError:
            raise InputError(
                f"{argument} must look like 2026-03-02 or 2026-03-02T14:30; "
                f"got {quoted(value, 40)}."
            ) from None
    if not isinstance(value, date):
        raise InputError(f"{argument} must be a date or a time, not {type(value).__name__}.")
    return value


def moment(value: object, argument: str) -> datetime:
    """An aware time. One without a zone is local, as everywhere in Python; a day is in UTC."""
    given = day_or_time(value, argument)
    if not isinstance(given, datetime):
        return datetime.combine(given, time.min, UTC)
    try:
        return given if given.tzinfo else given.astimezone()
    except (OSError, OverflowError, ValueError):
        return given.replace(tzinfo=UTC)


def details(**given: Any) -> dict[str, Any]:
    """A fact's optional fields, checked. Those that are `None` are left out."""
    if unknown := given.keys() - DETAILS.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return {
        key: _CHECKS[DETAILS[key].type](value, key)
        for key, value in given.items()
        if value is not None
    }


def cleared(names: Iterable[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The default of each field that a caller wants to clear."""
    keys = ["fact_key" if key == "key" else key for key in strings(names, "clear")]
    for key in keys:
        if key not in DETAILS:
            fields = ", ".join(DETAILS).replace("fact_key", "key")
            raise InputError(f"clear takes {fields}; got {quoted(key, 40)}.")
        if key in given:
            raise InputError(f"{key} cannot be both set and cleared. Leave one of the two out.")
    return {key: DETAILS[key].default for key in keys}


def loaded_fact(fact: Fact, *, stored: bool) -> Fact:
    """A whole fact with its optional fields checked. `stored` says that a store has held it."""
    checked: dict[str, Any] = {}
    if fact.doubt or fact.moved or fact.newer or fact.layer:
        checked.update(doubt=None, moved=None, newer=False, layer=None)
    for key, field in () if is_bare(fact) else OPTIONAL_FIELDS.items():
        if (value := getattr(fact, field.name)) is field.default:
            continue
        if field.type in (str, str | None):
            checked[key] = string(value, key)
        # A bad pattern is kept, and matches nothing.
        elif not (stored or key == "before") or field.type not in (JsonText, tuple[str, ...]):
            given = json.loads(value or "{}") if field.type is JsonText else value
            checked[key] = _CHECKS[field.type](given, key)
        # Repeats add up, so a stored list or object can be larger than one write may give.
        elif isinstance(value, tuple):
            checked[key] = tuple(dict.fromkeys(strings(value, key, len(value))))
    return attrs.evolve(fact, **checked) if checked else fact


def _labels(value: Iterable[str], argument: str) -> tuple[str, ...]:
    labels = (label.strip() for label in strings(value, argument, _limits.TAGS))
    return tuple(dict.fromkeys(name(label, f"Each of {argument}") for label in labels if label))


def patterns(values: Iterable[str]) -> list[str]:
    given = [name(one, "A pattern").strip() for one in strings(values, "before", _limits.TAGS)]
    for pattern in given:
        if reason := actions.problem(pattern):
            raise InputError(f"The pattern {quoted(masked(pattern), 60)} {reason}.")
    return given


def _rating(value: int, argument: str) -> int:
    whole(value, argument, 1, 5)
    return value


def flag(value: object, argument: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{argument} must be true or false, not {type(value).__name__}.")
    return value


def _source(value: object, argument: str) -> Source | None:
    if isinstance(value, str):
        value = Source(ref=value or None)
    if not isinstance(value, Source):
        raise InputError(f"{argument} must be a Source or text, not {type(value).__name__}.")
    given = attrs.asdict(value, filter=lambda _, part: part is not None)
    # A session is often a number.
    parts = {key: storable(str(part)) for key, part in given.items()}
    if any(len(part) > _limits.QUERY_CHARS for part in parts.values()):
        raise InputError(f"{argument} is longer than {_limits.QUERY_CHARS:,} characters.")
    return Source(**parts) if parts else None


def json_object(value: object, argument: str) -> str:
    if not isinstance(value, Mapping):
        raise InputError(f"{argument} must be a mapping, not {type(value).__name__}.")
    if _limits.too_deep(dict(value)):
        raise InputError(f"{argument} is nested over {_limits.NESTING} levels deep. Flatten it.")
    try:
        # Twice, so that the text is what a store will give back: keys become strings.
        plain = json.loads(json.dumps(dict(value), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must be JSON data: {error}.") from None
    text = json.dumps(plain, separators=(",", ":")) if plain else ""
    if len(text) > _limits.METADATA_CHARS:
        raise InputError(f"{argument} is over {_limits.METADATA_CHARS:,} characters as JSON.")
    return text


def _citations(value: Iterable[Citation], argument: str) -> tuple[Citation, ...]:
    cites = tuple(value)
    for cite in cites:
        if not isinstance(cite, Citation) or not isinstance(cite.line, int | None):
            raise InputError(f"{argument} holds {cite!r:.60}, which is no citation.")
        strings((cite.path, cite.text, cite.evidence), "a citation's parts")
    return cites


# By the type of a Fact's field.
_CHECKS: dict[object, Callable[[Any, str], Any]] = {
    str: name,
    str | None: name,
    int: _rating,
    bool: flag,
    tuple[str, ...]: _labels,
    datetime | None: moment,
    Source | None: _source,
    tuple[Citation, ...]: _citations,
    JsonText: json_object,
}


def texts_of(record: Record) -> Iterator[str]:
    """All the caller's own text in a record."""
    if isinstance(record, Fact):
        yield from (record.text, record.entity, record.unknown_keys)
        if is_bare(record):
            return
        yield from (part for cite in record.cites for part in (cite.path, cite.text, cite.evidence))
        for field in DETAILS.values():
            value = getattr(record, field.name)
            parts = attrs.astuple(value) if isinstance(value, Source) else value
            yield from (
                p for p in (parts if isinstance(parts, tuple) else (parts,)) if isinstance(p, str)
            )
    elif isinstance(record, Entity):
        yield from (record.name, record.type)
    elif isinstance(record, Relation):
        yield from (record.subject, record.type, record.object)
    else:
        yield record.type


def no_credential(record: Record, limits: Limits, subject: str = "The text") -> None:
    if limits.refuse_credentials and (kind := credential_in("\n".join(texts_of(record)))):
        raise InputError(f"{subject} holds {kind}. Record where the secret is kept, not its value.")
