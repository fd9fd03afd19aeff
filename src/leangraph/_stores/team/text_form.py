"""A file's text: `name: value` lines between two rules, and then a fact's own words."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from leangraph._stores.conflicts import MARK, sides_of
from leangraph._text.display import storable

Fields = dict[str, Any]

_RULE = "---"
_PLAIN = re.compile(r"\w[\w .:+/@-]*(?<![ :])")
_FIELD = re.compile(r"([\w-]+):(.*)")
# These fields hold JSON. In the others, quotes are needed only around unusual text.
_LISTS = ("tags", "scopes")
_STRINGS = ("id", "name", "type", "entity", "subject", "object", "from", "to", "kind", "scope")
_STRING_ENDINGS = ("_ref", "_at", "_key", "text")


def render(versions: Sequence[Mapping[str, Any]]) -> bytes:
    """Two versions are written as git writes a conflict. No version makes an empty file."""
    texts = [_rendered(dict(fields)) for fields in versions]
    if len(texts) > 1:
        texts = ["<<<<<<< one\n", texts[0], "=======\n", texts[1], ">>>>>>> other\n"]
    return "".join(texts).encode("utf-8", "backslashreplace")


def _rendered(fields: Fields) -> str:
    text = fields.get("text", "")
    lines = text.split("\n")
    is_plain = all(line.replace("\t", "").isprintable() and not MARK.match(line) for line in lines)
    body = [fields.pop("text")] if text and text == text.strip() and is_plain else []
    header = (f"{name}: {_value(name, value)}" for name, value in fields.items())
    return "\n".join([_RULE, *header, _RULE, *body, ""])


def _is_string(name: str) -> bool:
    return name in _STRINGS or name.endswith(_STRING_ENDINGS)


def _value(name: str, value: object) -> str:
    if _is_string(name) and isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    written = json.dumps(value, ensure_ascii=False)
    # A reviewer must be able to see every character.
    return written if written.isprintable() else json.dumps(value)


def parse(text: str) -> list[Fields]:
    """One version, or the two sides of a conflict, or none for an empty file.

    Raises:
        ValueError: The text is malformed.
    """
    texts = dict.fromkeys(side.strip() for side in sides_of(text)[:2])
    return [_parsed(text) for text in texts if text]


def _parsed(text: str) -> Fields:
    first, *lines = text.split("\n")
    if first.rstrip() != _RULE:
        return {"text": storable(text)}
    fields: Fields = {}
    for at, line in enumerate(lines):
        if line.rstrip() == _RULE:
            body = "\n".join(lines[at + 1 :]).strip()
            return {**fields, "text": storable(body)} if body else fields
        if match := _FIELD.fullmatch(line.strip()):
            if value := match[2].strip():
                fields[match[1]] = _read_value(match[1], value)
        elif line.strip() and not line.startswith("#"):
            raise ValueError(f"line {at + 2} is not of the form `name: value`")
    raise ValueError(f"the second {_RULE} line is missing")


def _read_value(name: str, value: str) -> Any:
    if _is_string(name) and value[0] != '"':
        return storable(value)
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        if name in _LISTS:
            items = (item.strip(" '\"") for item in value.strip("[]").split(","))
            return [storable(item) for item in items if item]
        return storable(value)
