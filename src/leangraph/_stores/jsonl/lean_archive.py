"""Reads the `archive/*.md` files that memory-lean keeps beside its graph, and leaves them be."""

import re
from collections.abc import Iterator
from pathlib import Path

from leangraph._model import ANY_STATE, Edit, Entity, Fact, derived_id
from leangraph._stores.tables import Tables
from leangraph._text.decoding import decode_keeping_bytes
from leangraph._text.display import storable
from leangraph.protocols._where import Where

_SECTION = re.compile(
    r"## .*?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S* from `(.*)`( \(deleted .*\))?\s*"
)


def archived_texts(graph: Path) -> Iterator[tuple[str, str]]:
    """Entity and text. A deleted entity's facts must not pass to a later one of its name."""
    for path in sorted((graph.parent / "archive").glob("*.md")):
        if not path.is_file():
            continue
        owner = None
        for line in storable(decode_keeping_bytes(path.read_bytes())).split("\n"):
            if line.startswith("## "):
                section = _SECTION.fullmatch(line)
                owner = section[1] if section and not section[2] else None
            elif owner is not None and line.startswith(("- ", "* ")) and line[2:].strip():
                yield owner, line[2:].strip()


def archive_edits(graph: Path, tables: Tables) -> list[Edit]:
    edits: list[Edit] = []
    for name, text in dict.fromkeys(archived_texts(graph)):
        id_ = derived_id("archive", name, text)
        twins = Where(Fact, entities=(name,), texts=(text,), states=ANY_STATE)
        if (
            tables.count(Where(Entity, entities=(name,)))
            and not tables.count(twins)
            and id_ not in tables.by_key
        ):
            position = tables.last_position + len(edits) + 1
            edits.append(
                Edit(None, Fact(id=id_, entity=name, text=text, archived=True, position=position))
            )
    return edits
