"""A file's text: YAML front matter between two rules, and then a fact's own words."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from leangraph._stores.conflicts import MARK, sides_of
from leangraph._text.display import storable

Fields = dict[str, Any]

_RULE = "---"
_PLAIN = re.compile(r"(?!.*: )\w[\w .:+/@-]*(?<![ :])")
# Text that another program's YAML reader would take for a number, a truth value or nothing.
_MISREAD = re.compile(r"\d[\d_.:e+-]*|0[xob]\w+|true|false|null|yes|no|on|off", re.IGNORECASE)
_FIELD = re.compile(r"""\s*["']?([\w-]+)["']? *:(.*)""")
_OPENS_VALUE = tuple("[{>|\"'#")
_LISTS = ("tags", "scopes")
# Everywhere else, YAML's `007` and `no` are text.
_TYPED = ("pinned", "archived", "retired", "importance", "order", "line", "metadata")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_STRINGS = (
    "id",
    "name",
    "type",
    "entity",
    "subject",
    "object",
    "from",
    "to",
    "kind",
    "scope",
    "when",
)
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
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and not _MISREAD.fullmatch(value)
    if is_plain and _is_string(name):
        return str(value)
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
    entries: list[list[str]] = []
    is_open = False
    for at, line in enumerate(lines):
        if line.rstrip() == _RULE:
            values = {name: _read_value(name, "\n".join(rest)) for name, *rest in entries}
            fields = {name: value for name, value in values.items() if value is not None}
            body = "\n".join(lines[at + 1 :]).strip()
            return {**fields, "text": storable(body)} if body else fields
        if (match := _FIELD.fullmatch(line)) and not (is_open and line[0] in " \t"):
            entries.append([match[1], value := match[2].strip()])
            is_open = not value or value.startswith(_OPENS_VALUE)
        elif entries and line[:1] in " \t-]}":
            entries[-1].append(line)
        elif line.strip() and not line.lstrip().startswith("#"):
            raise ValueError(f"line {at + 2} is not of the form `name: value`")
    raise ValueError(f"the second {_RULE} line is missing")


def _read_value(name: str, written: str) -> Any:
    """What we write is plain text or JSON, which are read without the slow YAML parser."""
    if _is_string(name) and _PLAIN.fullmatch(written):
        return written
    with suppress(ValueError):
        value = json.loads(written)
        starts = '"' if _is_string(name) else '["' if name in (*_LISTS, "before") else ""
        if written.startswith(starts):
            return value
    value = _read_yaml(name, written)
    if name == "before" and isinstance(value, str):
        return [value]
    if name in _LISTS and isinstance(value, str):
        return [word for item in value.strip("[]").split(",") if (word := item.strip(" '\""))]
    return written if _is_string(name) and isinstance(value, list) and written[0] == "[" else value


def _read_yaml(name: str, written: str) -> Any:
    import yaml  # Slow to import.

    def value_of(node: Any, *, typed: bool) -> Any:
        if node in seen:  # A few aliases can stand for gigabytes.
            raise ValueError(f"{name} has a YAML alias")
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item, typed=typed) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            pairs = ((k.value, v) for k, v in node.value if isinstance(k, yaml.ScalarNode))
            return {key: value_of(item, typed=typed or key in _TYPED) for key, item in pairs}
        if not getattr(node, "style", None):
            if node.value in ("", "~", "null"):
                return None
            if typed:
                with suppress(ValueError):
                    return json.loads(node.value)
                return _TRUTHS.get(node.value.lower(), node.value)
        # JSON escapes an emoji as two halves, which PyYAML leaves apart.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    seen: set[yaml.Node] = set()
    try:
        return value_of(yaml.compose(f"{name}: {written}", yaml.BaseLoader), typed=False)[name]
    except yaml.YAMLError:
        if "\n" in written.rstrip():
            raise ValueError(f"{name} is not valid YAML") from None
        return storable(written.strip())  # People write `entity: @shop/api`.
