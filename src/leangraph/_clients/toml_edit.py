"""Changes one table of a TOML config file, and keeps every other line."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any


def table_text(section: str, name: str, values: Mapping[str, object]) -> str:
    # JSON's strings and lists of strings are valid TOML.
    pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
    return f"[{section}.{name}]\n{''.join(pairs)}"


def read_section(text: str, section: str) -> dict[str, Any]:
    tables = tomllib.loads(text).get(section, {})
    if not isinstance(tables, dict):
        raise ValueError(f"its {section} is not a table")
    return tables


def with_table(text: str, section: str, name: str, values: Mapping[str, object] | None) -> str:
    """The text with these values as the table, or for `None`, without the table.

    A key whose value stays the same keeps its line. It raises `ValueError` if the text is not
    TOML, or does not write the table under a header of its own.
    """
    old = read_section(text, section).get(name)
    if old == values:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    before = old if isinstance(old, dict) else {}
    changed = {key: value for key, value in (values or {}).items() if before.get(key) != value}
    header = table_text(section, name, changed).replace("\n", newline)
    kept: list[str] = []
    table: tuple[str, ...] = ()
    for statement, keys in _statements(text):
        is_header = statement.lstrip().startswith("[")
        table = keys if is_header else table
        path = keys if is_header else (*table, *keys)
        if not keys or table[:2] != (section, name):
            kept.append(statement)
        elif values is None:
            if is_header and kept and not kept[-1].strip():
                kept.pop()
        elif len(path) == 2:
            kept.append(header)
            header = ""
        elif path[2] in values and path[2] not in changed:
            kept.append(statement)
    if values is not None and header:
        kept += [newline * (2 - text.endswith("\n")) if text else "", header]
    if read_section(result := "".join(kept), section).get(name) != values:
        raise ValueError(f"{name} is not under a header [{section}.{name}]")
    return result


def _statements(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each header, pair, comment or blank line, with the parts of its key."""
    statement = ""
    for line in text.splitlines(keepends=True):
        statement += line
        try:
            value: object = tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue  # The value goes on in the next line.
        keys: list[str] = []
        while isinstance(value, dict) and len(value) == 1:
            [(key, value)] = value.items()
            keys.append(key)
        yield statement, tuple(keys)
        statement = ""
