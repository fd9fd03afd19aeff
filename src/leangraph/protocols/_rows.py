"""Records as plain JSON rows: the stored format, shared by every store and the lossless export.

A row is a list that starts with a letter for its class. A fact's last item holds only the fields
that differ from their defaults. This is written by hand because opening a store decodes every row.
"""

from datetime import datetime
from functools import lru_cache
from typing import Any

import attrs

from leangraph._model import Change, Edit, Effects, Entity, Fact, Link, Record, Relation, Source

Row = list[Any]

_PLAIN = ("kind", "scope", "importance", "pinned", "archived", "superseded_by")
_DEFAULTS = {name: getattr(attrs.fields(Fact), name).default for name in _PLAIN}
_TIMES = ("occurred_at", "created_at", "updated_at")
_time = lru_cache(maxsize=1_024)(datetime.fromisoformat)


def to_row(record: Record) -> Row:
    """A record as JSON data."""
    if isinstance(record, Fact):
        return ["f", record.position, record.id, record.entity, record.text, _details(record)]
    if isinstance(record, Entity):
        return ["e", record.position, record.id, record.name, record.type]
    if isinstance(record, Relation):
        return ["r", record.position, record.subject, record.type, record.object]
    return ["l", record.position, record.source, record.type, record.target]


def _details(fact: Fact) -> dict[str, Any]:
    details = {name: v for name in _PLAIN if (v := getattr(fact, name)) != _DEFAULTS[name]}
    details.update({name: v.isoformat() for name in _TIMES if (v := getattr(fact, name))})
    if fact.tags:
        details["tags"] = list(fact.tags)
    if fact.source:
        details["source"] = attrs.asdict(fact.source, filter=lambda _, value: value is not None)
    if metadata := fact.metadata:
        details["metadata"] = metadata
    return details


def from_row(row: Row) -> Record:
    """The record that `to_row` wrote."""
    letter, position, first, second, third = row[:5]
    if letter == "f":
        details = _fact_options(row[5]) if row[5] else row[5]
        return Fact(id=first, entity=second, text=third, position=position, **details)
    if letter == "e":
        return Entity(id=first, name=second, type=third, position=position)
    if letter == "r":
        return Relation(subject=first, type=second, object=third, position=position)
    if letter == "l":
        return Link(source=first, type=second, target=third, position=position)
    raise ValueError(f"unknown record class {letter!r}")


def _fact_options(details: dict[str, Any]) -> dict[str, Any]:
    options = dict(details)
    for name in _TIMES:
        if name in options:
            options[name] = _time(options[name])
    if "tags" in options:
        options["tags"] = tuple(options["tags"])
    if "source" in options:
        options["source"] = Source(**options["source"])
    return options


def edit_to_row(edit: Edit) -> Row:
    return [record and to_row(record) for record in (edit.before, edit.after)]


def edit_from_row(row: Row) -> Edit:
    before, after = row
    return Edit(before and from_row(before), after and from_row(after))


def change_to_row(change: Change) -> Row:
    """A Change without its edits. Its effects, if it has any, are a seventh item."""
    time = change.time.isoformat()
    row: Row = [change.revision, time, change.agent, change.session, change.action, change.size]
    effects = attrs.asdict(change.effects, filter=lambda _, value: bool(value))
    return [*row, effects] if effects else row


def change_from_row(row: Row) -> Change:
    """The Change that `change_to_row` wrote, in this release or an earlier one."""
    revision, time, agent, session, action, size = row[:6]
    change = Change(
        revision=revision, time=_time(time), agent=agent, session=session, action=action, size=size
    )
    return attrs.evolve(change, effects=_effects(row[6])) if len(row) > 6 else change


def _effects(stored: dict[str, Any]) -> Effects:
    return Effects(
        merged=tuple((gone, kept) for gone, kept in stored.get("merged", ())),
        undone=tuple(stored.get("undone", ())),
        reverses=stored.get("reverses", False),
        purge=stored.get("purge", False),
        outside=stored.get("outside", False),
    )
