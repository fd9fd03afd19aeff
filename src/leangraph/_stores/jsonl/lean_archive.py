"""Reads the `archive/*.md` files that memory-lean keeps beside its graph, without changing them."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from leangraph._model import ANY_STATE, Edit, Entity, Fact, derived_id
from leangraph._stores.jsonl.inherited_scopes import of_added_fact
from leangraph._stores.tables import Tables
from leangraph._text.decoding import NOT_TEXT, decode_keeping_bytes, is_text
from leangraph.protocols._where import Where

_OWNER = re.compile(r" from (?:entity )?`")
# A hand edit may leave a tab or a no-break space after a marker.
_MARKER = re.compile(r"^([-*]|##)[^\S\n]", re.MULTILINE)
_BULLETS = ("- ", "* ")


class ArchivedText(NamedTuple):
    """`entity` is `None` for text that belongs to no entity of the graph.

    `text` may hold bytes that could not be decoded, which `is_text` tells.
    """

    file: str
    entity: str | None
    text: str


def archive_files(graph: Path) -> list[Path]:
    return sorted(path for path in (graph.parent / "archive").glob("*.md") if path.is_file())


def archived_texts(files: list[Path], names: Collection[str]) -> Iterator[ArchivedText]:
    """A section belongs to the entity in its header, or else to the one that the file is named
    after, because a rename moves the file and leaves the headers."""
    by_spelling: dict[str, str | None] = {}
    for name in names:
        by_spelling[_spelling(name)] = None if _spelling(name) in by_spelling else name
    for path in files:
        owner = default = path.stem if path.stem in names else by_spelling.get(_spelling(path.stem))
        for entry in _entries(decode_keeping_bytes(path.read_bytes())):
            if entry.startswith("## "):
                name, _, after = _OWNER.split(entry, 1)[-1].rpartition("`")
                owner = name if name in names else default
                # A deleted entity's facts must not pass to a later one of its name.
                owner = None if "(deleted" in after else owner
            elif entry.startswith(_BULLETS):
                yield ArchivedText(path.name, owner, entry[2:].strip())
            elif not entry.startswith("#"):
                yield ArchivedText(path.name, None, entry)


def _spelling(name: str) -> str:
    """What is left of a name once the characters that a file name may lack are gone."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def _entries(text: str) -> list[str]:
    """The lines that are not blank, with each wrapped bullet on one line."""
    entries: list[list[str]] = []
    after_blank = False
    for line in _MARKER.sub(r"\1 ", text).split("\n"):
        if line.strip() not in ("", "-", "*"):
            in_bullet = entries and entries[-1][0].startswith(_BULLETS)
            continues = line[0].isspace() or not (
                after_blank or line.startswith(("## ", *_BULLETS))
            )
            if not (in_bullet and continues):
                entries.append([])
            entries[-1].append(line.strip())
        after_blank = not line.strip()
    return [" ".join(lines) for lines in entries]


def archive_edits(graph: Path, tables: Tables) -> tuple[list[Edit], list[str]]:
    """The edits that take the archive in, and a warning for each file with undecodable text."""
    if not (files := archive_files(graph)):
        return [], []
    names = {entity.name: entity for entity in tables.scan(Where(Entity))}
    edits: list[Edit] = []
    found = list(archived_texts(files, names))
    warnings = [
        f"Some facts in archive/{file} were left out: they are {NOT_TEXT}. "
        f"Convert the file to UTF-8, then run `leangraph import` on {graph.name}."
        for file in dict.fromkeys(a.file for a in found if a.entity and not is_text(a.text))
    ]
    scopes = {
        name: of_added_fact(name, names[name], tables.scan(Where(Fact, entities=(name,))))
        for name in {archived.entity for archived in found}
        if name is not None
    }
    for name, text in dict.fromkeys((a.entity, a.text) for a in found if is_text(a.text)):
        if name is None:
            continue
        id_ = derived_id("archive", name, text)
        twins = Where(Fact, entities=(name,), texts=(text,), states=ANY_STATE)
        if not tables.count(twins) and id_ not in tables.by_key:
            position = tables.last_position + len(edits) + 1
            fact = Fact(id=id_, entity=name, text=text, scope=scopes[name], archived=True)
            edits.append(Edit(None, attrs.evolve(fact, position=position)))
    return edits, warnings
