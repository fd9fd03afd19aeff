"""Recognises entities and relations in the shapes that other servers and people write them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from leangraph._model import DEFAULT_TYPE
from leangraph._text.words import fold_name

Json = dict[str, Any]

_TEXT_KEYS = ("text", "content", "observation", "value", "description")
_ALIASES = {
    "entityType": ("entity_type", "entitytype"),
    "observations": ("facts", "contents"),
    "relationType": ("relation_type", "relationtype", "relation"),
    "from": ("source", "from_entity", "from_"),
    "to": ("target", "to_entity"),
}


class UnreadableError(Exception):
    """A value claims to be an entity or a relation, and lacks what makes one."""


def dumps(value: object) -> str:
    """One line, as the reference server would write it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if "Infinity" in text:
        # A number such as 1e999 is JSON; Python's name for it is not.
        text = re.sub(r'("(?:[^"\\]|\\.)*+")|Infinity', lambda match: match[1] or "1e999", text)
    # This turns a lone surrogate into its JSON escape.
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def unwrap(value: Any, kind: str = "") -> Iterator[tuple[Any, str]]:
    """The items of an array or of an `{"entities": …, "relations": …}` document, each with the
    kind that its place implies. Any other value stands for itself."""
    if isinstance(value, list):
        for item in value:
            yield from unwrap(item, kind)
    elif isinstance(value, dict) and not kind and _is_document(value):
        for key, implied in (("entities", "entity"), ("relations", "relation")):
            items = value.get(key) or []
            if isinstance(items, dict):
                items = [{"name": k, **v} if isinstance(v, dict) else v for k, v in items.items()]
            yield from unwrap(items, implied)
        if rest := {k: v for k, v in value.items() if k not in ("entities", "relations")}:
            yield {"type": "_document", **rest}, ""
    elif value != {}:
        yield value, kind


def _is_document(value: Json) -> bool:
    parts = (value.get("entities"), value.get("relations"))
    own_record = "type" in value or "observations" in value or "entityType" in value
    return not own_record and any(isinstance(part, list | dict) for part in parts)


def is_standard(value: Json) -> bool:
    """Whether the reference server reads this as it is."""
    kind = value.get("type")
    if kind == "entity":
        texts = value.get("observations")
        return (
            type(value.get("name")) is str
            and type(value.get("entityType")) is str
            and type(texts) is list
            and all(type(text) is str for text in texts)
        )
    ends = (value.get("from"), value.get("to"), value.get("relationType"))
    return kind == "relation" and all(type(end) is str for end in ends)


def standardise(value: Any, implied: str) -> tuple[Json | None, dict[str, Json]]:
    """The standard form, with unknown keys kept, or `None` for a record of an unknown type.

    Also, by text, the other keys of observations that were objects.
    """
    if not isinstance(value, dict):
        raise UnreadableError
    rest = dict(value)
    declared = rest.get("type", rest.get("_type"))
    kind = fold_name(declared) if isinstance(declared, str) and declared[:1] != "_" else ""
    own_type = None
    if kind not in ("entity", "relation"):
        # Here "type", if there is one, may be the entity's or the relation's own.
        own_type, kind = declared, implied or _kind_by_keys(rest, typed=declared is not None)
        if not kind:
            return None, {}
    rest.pop("type" if "type" in rest else "_type", None)

    def take(key: str, default: Any = None) -> Any:
        found = next((name for name in (key, *_ALIASES.get(key, ())) if name in rest), key)
        taken = rest.pop(found, None)
        return default if taken is None else taken

    if kind == "relation":
        parts = {key: _name(take(key)) for key in ("from", "to")}
        return {
            "type": kind,
            **parts,
            "relationType": _name(take("relationType", own_type)),
            **rest,
        }, {}
    name, type_ = _name(take("name")), _text(take("entityType", own_type or DEFAULT_TYPE))
    given = take("observations", [])
    details: dict[str, Json] = {}
    texts = [
        _observation(item, details)
        for item in (given if isinstance(given, list) else [given])
        if item is not None
    ]
    return {"type": kind, "name": name, "entityType": type_, "observations": texts, **rest}, details


def _kind_by_keys(value: Json, *, typed: bool) -> str:
    def has(key: str) -> bool:
        return any(name in value for name in (key, *_ALIASES.get(key, ())))

    if typed:
        # A record of another server's own type stays as it is unless it can be nothing else.
        return (
            "entity"
            if "name" in value
            and isinstance(value.get("observations"), list)
            and value.get("entityType", value.get("type")) == value.get("type")
            else ""
        )
    if "name" in value and (has("entityType") or has("observations")):
        return "entity"
    return "relation" if has("from") and has("to") and has("relationType") else ""


def _name(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise UnreadableError
    return str(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def _observation(item: Any, details: dict[str, Json]) -> str:
    key = (
        next((k for k in _TEXT_KEYS if isinstance(item.get(k), str)), None)
        if isinstance(item, dict)
        else None
    )
    if key is None:
        return _text(item)
    details[item[key]] = {name: value for name, value in item.items() if name != key}
    return str(item[key])
