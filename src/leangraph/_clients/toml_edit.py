"""Changes one table of a TOML config file, and keeps every other line."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Table

# A comment that marks a table's header for removal.
_REMOVED = "leangraph-removes-this-header"


def table_text(section: str, name: str, values: Mapping[str, object]) -> str:
    return tomlkit.dumps({section: {name: values}})


def read_section(text: str, section: str) -> dict[str, Any]:
    tables = tomllib.loads(text).get(section, {})
    if not isinstance(tables, dict):
        raise ValueError(f"its {section} is not a table")
    return tables


def with_table(text: str, section: str, name: str, values: Mapping[str, object] | None) -> str:
    """The text with these values as the table, or for `None`, without the table.

    A key whose value stays the same keeps its line. It raises `ValueError` if the text is not
    TOML, or if the table cannot be edited in the form that it has.
    """
    old = read_section(text, section).get(name)
    newline = "\r\n" if "\r\n" in text else "\n"
    document: Any = tomlkit.parse(text.replace(newline, "\n"))
    appended = ""
    if values is None:
        for parent in _parts(document, section):
            _remove(parent, name)
    elif old is None:
        gap = "\n" * (2 - text.endswith("\n")) if text else ""
        appended = gap + table_text(section, name, values)
    elif isinstance(old, dict):
        parts = [part for parent in _parts(document, section) for part in _parts(parent, name)]
        for part in parts:
            for key in part.keys() - values.keys():
                _remove(part, key)
        for key, value in values.items():
            if old.get(key) != value:
                next((part for part in parts if key in part), parts[0])[key] = value
    else:
        raise ValueError(f"its {section}.{name} is not a table")
    result = re.sub(rf"(?m)(^\n)?^.*# {_REMOVED}\n?", "", document.as_string()) + appended
    if read_section(result, section).get(name) != values:
        raise ValueError(f"{name} is not under a header [{section}.{name}]")
    return result.replace("\n", newline)


def _parts(parent: Any, key: str) -> list[Any]:
    """The items under a key. There are several if other tables stand between a table's parts."""
    body = parent.body if isinstance(parent, tomlkit.TOMLDocument) else parent.value.body
    return [item for name, item in body if name is not None and name.key == key]


def _remove(parent: Any, key: str) -> None:
    """Empty a table instead of deleting it: tomlkit would delete the comments below it too."""
    for part in _parts(parent, key):
        if isinstance(part, Table):
            for inner in list(part):
                _remove(part, inner)
            part.comment(_REMOVED)
        else:
            del parent[key]
