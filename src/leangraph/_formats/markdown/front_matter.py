"""The YAML block at the top of a note."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from leangraph.errors import InputError

MAX_CHARS = 20_000
_BLOCK = re.compile(
    r"\s*+---[^\S\n]*+\n((?:[ \t]*+(?:#.*+)?\n)*+[\w\"'][^\n:]*+:(?s:.*?))"
    r"^(?:---|\.\.\.)[^\S\n]*+$",
    re.MULTILINE,
)
# YAML takes no other space, such as a no-break one, for indentation or after "key:" and "-".
_LAYOUT = re.compile(r"^[^\S\n]*+(?:-|[\w.-]++:)?[^\S\n]*+", re.MULTILINE)
_ENTRY = re.compile(r"^(?=[\w\"'][^\n:]*+:)", re.MULTILINE)
_PROSE = re.compile(r"(description): ++([^\s\"'|>\[{#&*!].*+(?:\n[ \t]++\S.*+)*+)\s*+")


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that `no` and `1.10` stay as they were typed."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        # A few aliases can stand for gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError
        return super().compose_node(parent, index)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The values, under keys such as "metadata.type", and the text with blank lines for them."""
    if not (block := _BLOCK.match(text)):
        return {}, text
    if len(block[1]) > MAX_CHARS:
        raise InputError(f"its front matter is longer than {MAX_CHARS:,} characters")
    spaced = _LAYOUT.sub(lambda layout: re.sub(r"[^\S\t]", " ", layout[0]), block[1])
    values = {key: value for entry in _ENTRY.split(spaced) for key, value in _entry(entry)}
    return values, "\n" * block[0].count("\n") + text[block.end() :]


def _entry(entry: str) -> list[tuple[str, Any]]:
    """Each entry is read alone, because many are not YAML: Cursor writes `globs: **/*.ts`."""
    # To YAML, " #" starts a comment. In a sentence it is far more often "PR #762".
    if prose := _PROSE.fullmatch(entry):
        return [(prose[1], " ".join(prose[2].split()))]
    try:
        value = yaml.load(entry, _Loader)
        if isinstance(value, dict | None):
            return list(_flattened(value or {}, ""))
    except (yaml.YAMLError, RecursionError, ValueError):
        pass
    key, _, typed = entry.partition(":")
    return [(key.strip(), typed.strip())]


def _flattened(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value:
            yield prefix + key, value
