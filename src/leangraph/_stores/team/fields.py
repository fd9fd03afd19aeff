"""Records as the fields of a committed file, which hold nothing of one clone or one machine."""

import json
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import Any

import attrs

from leangraph._model import GLOBAL, NOTES_PREFIX, Citation, Fact, Source, derived_id, is_notes
from leangraph._stores.team.text_form import Fields
from leangraph._text.display import storable
from leangraph.protocols._rows import from_row, to_row

_IMPORTED = "imported:"
_TIMES = ("occurred_at", "expires_at", "created_at", "updated_at")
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
    """Follows an entity through renames. The check digits show if the name was edited by hand."""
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
    if not _are_strings(value := fields.get(name, [])):
        raise ValueError(f"{name} must be a list of words")
    return list(value)


def _is_string(value: Any) -> bool:
    return isinstance(value, str) and value == storable(value)


def _are_strings(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_string, value))


def _is_source(value: Any) -> bool:
    parts = attrs.fields_dict(Source)
    return isinstance(value, dict) and all(_is_string(value.get(part, "")) for part in parts)


def _is_citation(value: Any) -> bool:
    texts = attrs.fields_dict(Citation).keys() - {"line"}
    return (
        isinstance(value, dict)
        and "path" in value
        and type(value.get("line", 1)) is int
        and all(_is_string(value.get(part, "")) for part in texts)
    )


def _is_json_object(value: Any) -> bool:
    return isinstance(value, dict) and bool(json.dumps(value, allow_nan=False))


_EXPECTED = {
    **dict.fromkeys(("kind", "scope", "fact_key", *_TIMES), (_is_string, "text")),
    **dict.fromkeys(("pinned", "archived"), (lambda v: type(v) is bool, "true or false")),
    "tags": (_are_strings, "a list of words"),
    "importance": (lambda v: type(v) is int and 1 <= v <= 5, "a number from 1 to 5"),
    "source": (_is_source, "an object of texts"),
    "metadata": (_is_json_object, "an object"),
    "cites": (lambda v: isinstance(v, list) and all(map(_is_citation, v)), "a list of citations"),
}


def _check(details: Fields) -> None:
    for name, (is_right, expected) in _EXPECTED.items():
        if name in details and not is_right(details[name]):
            raise ValueError(f"{name} must be {expected}")
