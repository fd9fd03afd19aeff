"""Records as plain JSON rows: the stored format, shared by every store and the lossless export.

A row is a list that starts with a letter for its class. A fact's last item holds only the fields
that differ from their defaults, and any keys that a later release added. This does not use cattrs,
because opening a store decodes every row.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

import attrs

from leangraph._model import (
    OPTIONAL_FIELDS,
    Change,
    Citation,
    Edit,
    Effects,
    Entity,
    Fact,
    JsonText,
    Link,
    Record,
    Relation,
    Source,
    is_bare,
)

Row = list[Any]


def _is_set(field: "attrs.Attribute[Any]", value: object) -> bool:
    return value != field.default


def _citation(parts: dict[str, Any]) -> Citation:
    return Citation(**{name: parts[name] for name in attrs.fields_dict(Citation) if name in parts})


_time = lru_cache(maxsize=1_024)(datetime.fromisoformat)
_SOURCE_PARTS = frozenset(attrs.fields_dict(Source))
# By a field's type. Any other value is JSON data as it is.
_ENCODE: dict[object, Callable[[Any], Any]] = {
    datetime | None: datetime.isoformat,
    tuple[str, ...]: list,
    Source | None: lambda source: attrs.asdict(source, filter=_is_set),
    tuple[Citation, ...]: lambda cites: [attrs.asdict(c, filter=_is_set) for c in cites],
    JsonText: json.loads,
}
_DECODE: dict[object, Callable[[Any], Any]] = {
    datetime | None: _time,
    tuple[str, ...]: tuple,
    Source | None: lambda parts: Source(**parts),
    tuple[Citation, ...]: lambda cites: tuple(map(_citation, cites)),
}
_ENCODERS = [(key, f.name, f.default, _ENCODE.get(f.type)) for key, f in OPTIONAL_FIELDS.items()]
_DECODERS = [(key, _DECODE[f.type]) for key, f in OPTIONAL_FIELDS.items() if f.type in _DECODE]
_KEYS = frozenset(OPTIONAL_FIELDS) - {"unknown_keys"}


def to_row(record: Record) -> Row:
    """A record as JSON data."""
    if isinstance(record, Fact):
        return ["f", record.position, record.id, record.entity, record.text, _details(record)]
    if isinstance(record, Entity):
        row = ["e", record.position, record.id, record.name, record.type]
    elif isinstance(record, Relation):
        row = ["r", record.position, record.subject, record.type, record.object]
    else:
        row = ["l", record.position, record.source, record.type, record.target]
    more = json.loads(record.unknown_keys) if record.unknown_keys else {}
    if not isinstance(record, Link) and record.scopes:
        more["scopes"] = list(record.scopes)
    return [*row, more] if more else row


def _details(fact: Fact) -> dict[str, Any]:
    if is_bare(fact):
        return {}
    details = {
        key: encode(value) if encode else value
        for key, name, default, encode in _ENCODERS
        if (value := getattr(fact, name)) != default
    }
    for key, value in details.pop("unknown_keys", {}).items():
        details[key] = details.get(key, {}) | value if key == "source" else value
    return details


def from_row(row: Row) -> Record:
    """The record that `to_row` wrote."""
    letter, position, first, second, third = row[:5]
    if letter == "f":
        details = _fact_options(row[5]) if row[5] else row[5]
        return Fact(id=first, entity=second, text=third, position=position, **details)
    more = _other_options(row[5], has_scopes=letter != "l") if len(row) > 5 else {}
    if letter == "e":
        return Entity(id=first, name=second, type=third, position=position, **more)
    if letter == "r":
        return Relation(subject=first, type=second, object=third, position=position, **more)
    if letter == "l":
        return Link(source=first, type=second, target=third, position=position, **more)
    raise ValueError(f"unknown record class {letter!r}")


def fact_texts_in(rows: Iterable[Row]) -> Iterator[str]:
    return (row[4] for row in rows if row[0] == "f")


def _other_options(given: dict[str, Any], *, has_scopes: bool) -> dict[str, Any]:
    unknown = dict(given)
    options: dict[str, Any] = {"scopes": tuple(unknown.pop("scopes", ()))} if has_scopes else {}
    return {
        **options,
        "unknown_keys": json.dumps(unknown, separators=(",", ":")) if unknown else "",
    }


def _fact_options(details: dict[str, Any]) -> dict[str, Any]:
    known = _KEYS.issuperset(details) and _SOURCE_PARTS.issuperset(details.get("source", ()))
    options = dict(details) if known else _with_unknown_keys_apart(details)
    for key, decode in _DECODERS:
        if key in options:
            options[key] = decode(options[key])
    return options


def _with_unknown_keys_apart(details: dict[str, Any]) -> dict[str, Any]:
    options = {key: details[key] for key in details if key in _KEYS and key != "source"}
    unknown = {key: details[key] for key in details if key not in _KEYS}
    for part, value in details.get("source", {}).items():
        (options if part in _SOURCE_PARTS else unknown).setdefault("source", {})[part] = value
    return {**options, "unknown_keys": json.dumps(unknown, separators=(",", ":"))}


def edit_to_row(edit: Edit) -> Row:
    return [record and to_row(record) for record in (edit.before, edit.after)]


def edit_from_row(row: Row) -> Edit:
    before, after = row
    return Edit(before and from_row(before), after and from_row(after))


def change_to_row(change: Change) -> Row:
    """A Change without its edits. Its effects, if it has any, are a seventh item."""
    time = change.time.isoformat()
    row: Row = [change.revision, time, change.agent, change.session, change.action, change.size]
    effects = attrs.asdict(change.effects, filter=_is_set)
    return [*row, effects] if effects else row


def change_from_row(row: Row) -> Change:
    """The Change that `change_to_row` wrote, in this release or an earlier one."""
    revision, time, agent, session, action, size = row[:6]
    return Change(
        revision=revision,
        time=_time(time),
        agent=agent,
        session=session,
        action=action,
        size=size,
        effects=_effects(row[6]) if len(row) > 6 else _effects_in_wording(action),
    )


def _effects(stored: dict[str, Any]) -> Effects:
    known = {name: stored[name] for name in attrs.fields_dict(Effects) if name in stored}
    known["merged"] = tuple(map(tuple, stored.get("merged", ())))
    known["undone"] = tuple(stored.get("undone", ()))
    return Effects(**known)


@lru_cache(maxsize=256)
def _effects_in_wording(action: str) -> Effects:
    """Format 1 stored no effects, so they are read from the words of its actions."""
    return Effects(
        merged=tuple(re.findall(r"\((\S+) into (\S+)\)", action)),
        undone=tuple(map(int, re.findall(r"(?:^|, )undo #(\d+)", action))),
        reverses=any(step.startswith(("undo", "restore backup")) for step in action.split(", ")),
        purge=action == "purge",
        outside=action == "outside edit",
    )


def change_to_json(change: Change) -> dict[str, Any]:
    """A Change with its edits, as JSON data."""
    return {
        "change": change_to_row(change),
        "edits": list(map(edit_to_row, change.edits)),
    }


def change_from_json(data: Mapping[str, Any]) -> Change:
    """The Change that `change_to_json` wrote."""
    edits = tuple(map(edit_from_row, data["edits"]))
    return attrs.evolve(change_from_row(data["change"]), edits=edits)
