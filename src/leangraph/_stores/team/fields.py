"""Turns records into the fields of a committed file and back, without local paths and scopes."""

import json
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from types import UnionType
from typing import Any, get_args, get_origin

import attrs

from leangraph._model import (
    GLOBAL,
    NOTES_PREFIX,
    OPTIONAL_FIELDS,
    Citation,
    Fact,
    JsonText,
    Source,
    derived_id,
    is_notes,
)
from leangraph._stores.team.text_form import Fields
from leangraph._text.display import storable
from leangraph.protocols._rows import from_row, to_row

_IMPORTED = "imported:"
_TYPES = {name: field.type for name, field in OPTIONAL_FIELDS.items() if name != "unknown_keys"}
_TIMES = [name for name, kind in _TYPES.items() if kind == datetime | None]
_IN_WORDS: dict[object, str] = {
    bool: "true or false",
    int: "a number from 1 to 5",
    tuple[str, ...]: "a list of words",
    tuple[Citation, ...]: "a list of citations",
    Source | None: "an object of texts",
    JsonText: "an object",
}
# The fields of a fact's file that are not among the details of its row.
_OWN = ("id", "entity", "entity_ref", "text", "order", "superseded_by")


@attrs.frozen
class Clone:
    """One checkout. Its files leave out `scope`, which differs from fork to fork.

    With the scope `global`, the store belongs to no project and keeps every scope as it is given.
    """

    root: Path
    scope: str

    def name_in_file(self, entity: str) -> str:
        own = is_notes(entity) if self.scope != GLOBAL else entity == NOTES_PREFIX + GLOBAL
        return NOTES_PREFIX if own else entity

    def name_here(self, name: str) -> str:
        return NOTES_PREFIX + self.scope if self.name_in_file(name) == NOTES_PREFIX else name

    def scopes_in_file(self, scopes: tuple[str, ...]) -> Fields:
        return {"scopes": list(scopes)} if scopes and self.scope == GLOBAL else {}

    def scopes_here(self, scopes: list[str]) -> tuple[str, ...]:
        return tuple(scopes) if self.scope == GLOBAL else (self.scope,)

    def details(self, fact: Fact) -> Fields:
        """What a fact's file says besides its id, entity and text."""
        details: Fields = to_row(fact)[5]
        details.pop("superseded_by", None)
        source, metadata = details.get("source", {}), details.get("metadata", {})
        if self.scope != GLOBAL:
            details.pop("scope", None)
            source.pop("project", None)
        for part, value in list(source.items()):
            if _is_local(value):
                del source[part]
                if Path(value).is_relative_to(self.root):
                    source[part] = Path(value).relative_to(self.root).as_posix()
        for key in list(metadata):
            if key.startswith(_IMPORTED):
                del metadata[key]
        return {name: value for name, value in details.items() if value != {}}

    def fact(self, fields: Fields, id_: str, entity: str) -> Fact:
        """Raises ValueError if a field has the wrong kind of value."""
        details = {name: value for name, value in fields.items() if name not in _OWN}
        if "created_at" in details:
            details.setdefault("updated_at", details["created_at"])
        _check(details)
        for name in details.keys() & _TIMES:
            time = datetime.fromisoformat(details[name])
            if not 1 < time.year < 9999:
                raise ValueError(f"{name} is out of range")
            details[name] = (time if time.tzinfo else time.replace(tzinfo=UTC)).isoformat()
        if self.scope != GLOBAL:
            details["scope"] = self.scope
        fact = from_row(["f", 0, id_, entity, string(fields, "text"), details])
        assert isinstance(fact, Fact)
        return fact


def _is_local(value: object) -> bool:
    """Whether this is a path that means something on one machine only."""
    return isinstance(value, str) and (
        value.startswith(("/", "\\", "~", "file:")) or PureWindowsPath(value).is_absolute()
    )


def reference(entity_id: str, name: str) -> str:
    """An entity's id, which outlasts a rename, and a digest that shows a hand edit of `name`."""
    return f"{entity_id}/{derived_id(name)[:4]}"


def referred_id(ref: str, name: str) -> str:
    """The entity's id, or "" if the name alone counts."""
    entity_id = ref.rpartition("/")[0]
    return entity_id if ref == reference(entity_id, name) else ""


def string(fields: Fields, name: str, default: str | None = None) -> str:
    value = fields.get(name, default)
    if not isinstance(value, str):
        raise ValueError(f"it has no {name}")
    return storable(value)


def strings(fields: Fields, name: str) -> list[str]:
    if not _fits(value := fields.get(name, []), tuple[str, ...]):
        raise ValueError(f"{name} must be a list of words")
    return list(value)


def _fits(value: Any, kind: Any) -> bool:
    """Whether a file's value can be a field of this type in the model."""
    if kind is JsonText:
        return isinstance(value, dict) and bool(json.dumps(value, allow_nan=False))
    if get_origin(kind) is tuple:
        return isinstance(value, list) and all(_fits(item, get_args(kind)[0]) for item in value)
    if get_origin(kind) is UnionType:
        return _fits(value, get_args(kind)[0])
    if attrs.has(kind):
        return isinstance(value, dict) and all(
            _fits(value[f.name], f.type) if f.name in value else f.default is not attrs.NOTHING
            for f in attrs.fields(kind)
        )
    if kind in (str, datetime):
        return isinstance(value, str) and value == storable(value)
    return type(value) is kind


def _check(details: Fields) -> None:
    for name, kind in _TYPES.items():
        if name in details and (
            not _fits(details[name], kind) or (kind is int and not 1 <= details[name] <= 5)
        ):
            raise ValueError(f"{name} must be {_IN_WORDS.get(kind, 'text')}")
