"""claude-memory's SQLite database. Its manual names the columns, but not their types or scales."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from leangraph._formats import fields
from leangraph._formats.fields import Item
from leangraph._model import NOTES_PREFIX, SUPERSEDES, Fact, Link, Source
from leangraph._stores.disk import sqlite_uri
from leangraph.errors import InputError

Row = dict[str, Any]


def items(path: Path, scope: str) -> Iterator[Item]:
    """Even a read-only connection leaves files beside a WAL database, unless it is immutable."""
    path = path.resolve()
    in_use = any(Path(f"{path}{suffix}").exists() for suffix in ("-wal", "-journal"))
    uri = sqlite_uri(path, "mode=ro" if in_use else "immutable=1")
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            database.execute("BEGIN")
            yield from _items(database, scope)
    except sqlite3.Error as error:
        raise InputError(f"SQLite says: {error}") from None


def _items(database: sqlite3.Connection, scope: str) -> Iterator[Item]:
    columns = {row["name"] for row in database.execute("PRAGMA table_info(memories)")}
    if not {"id", "content"} <= columns:
        raise InputError(
            "it is a SQLite database without claude-memory's table, memories. "
            "To move a leangraph store, use `leangraph copy`"
        )
    linked = database.execute("PRAGMA table_info(memory_relations)").fetchall()
    query = "SELECT source_id, relation_type, target_id FROM memory_relations"
    links = [
        Link(source=str(source), type=str(type_ or "related"), target=str(target))
        for source, type_, target in (database.execute(query) if linked else ())
    ]
    scale = _scale(database) if "importance" in columns else float
    taken: set[str] = set()
    for row in map(dict, database.execute("SELECT * FROM memories")):
        place = f"Memory {row['id']}"
        binary = [name for name, v in row.items() if isinstance(v, bytes) and name != "content"]
        try:
            fact = _fact(row, scale, scope)
        except InputError as error:
            yield Item(place, [], str(error))
        else:
            taken.add(fact.id)
            yield Item(place, [fact], left_out=tuple(f"the column {c}" for c in binary if c in row))
    yield Item("", [], left_out=_unread_parts(database))
    successors: dict[str, str] = {}
    for link in links:
        place = f"The link from {link.source} to {link.target}"
        if not {link.source, link.target} <= taken:
            yield Item(place, [], "one of its memories is missing")
        elif link.type == SUPERSEDES and link.target in _lineage(link.source, successors):
            yield Item(place, [], "the two would supersede each other")
        else:
            if link.type == SUPERSEDES:
                successors.setdefault(link.target, link.source)
            yield Item(place, [link])


def _lineage(id_: str | None, successors: dict[str, str]) -> Iterator[str]:
    """A memory, what superseded it, and so on."""
    while id_ is not None:
        yield id_
        id_ = successors.get(id_)


def _unread_parts(database: sqlite3.Connection) -> tuple[str, ...]:
    tables = database.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        " AND name NOT IN ('memories', 'memory_relations')"
    ).fetchall()
    columns = database.execute(
        "SELECT name FROM pragma_table_info('memory_relations')"
        " WHERE name NOT IN ('id', 'source_id', 'relation_type', 'target_id')"
    ).fetchall()
    return (
        *(f"the table {name}" for (name,) in tables),
        *(f"the links' column {name}" for (name,) in columns),
    )


def _scale(database: sqlite3.Connection) -> Callable[[float], float]:
    """Maps importance to 1–5. The largest value tells 0–1 from 1–5, 1–10 and percent."""
    [(most,)] = database.execute(
        "SELECT max(importance) FROM memories WHERE typeof(importance) IN ('integer', 'real')"
    )
    if most is not None and (most < 1 or (most == 1 and isinstance(most, float))):
        return lambda value: 1 + 4 * value
    top = next((top for top in (5, 10) if (most or 0) <= top), 100)
    return lambda value: value * 5 / top


def _fact(row: Row, scale: Callable[[float], float], scope: str) -> Fact:
    def take(column: str) -> str | None:
        return fields.text(row.pop(column, None), column)

    if not (text := take("content")):
        raise InputError("it has no content")
    source = Source(**{part: take(f"source_{part}") for part in ("project", "session", "file")})
    weight = fields.number(row.get("importance"), "importance")
    return Fact(
        id=take("id") or "",
        entity=NOTES_PREFIX + scope,
        scope=scope,
        text=text,
        kind=take("category") or "fact",
        tags=fields.tags(take("tags")),
        importance=fields.importance(None if weight is None else scale(weight)),
        pinned=(take("pinned") or "0").lower() not in ("0", "0.0", "false"),
        source=None if source == Source() else source,
        created_at=fields.moment(take("created_at"), "created_at"),
        updated_at=fields.moment(take("updated_at"), "updated_at"),
        # The original importance, the use count, and any column that we do not know.
        metadata={name: v for name, v in row.items() if v is not None and not isinstance(v, bytes)},
    )
