"""Makes the graph follow a note that is imported again.

Each fact's metadata names the files that state it, under keys such as "imported:shop/CLAUDE.md".
The value identifies the line and its front matter. A fact is retired when no file states it.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from leangraph._formats.fields import Item
from leangraph._model import (
    GLOBAL,
    RETIRED_BY_IMPORT,
    Fact,
    Record,
    Relation,
    derived_id,
    stated_at,
)
from leangraph._text.display import storable
from leangraph.errors import NotFoundError
from leangraph.protocols import Graph

FRONT_MATTER = "front_matter."
RELATION = "imported_relation"
_FILE = "imported:"


def listed_tags(value: object) -> tuple[str, ...]:
    """The tags in front matter, which may be a list or comma-separated text."""
    given = value if isinstance(value, list) else str(value or "").strip("[]").split(",")
    tags = (str(tag).strip().removeprefix("#") for tag in given)
    return tuple(dict.fromkeys(filter(None, tags)))


def _origin(path: Path) -> str:
    """Relative to the repository or the home folder, so that it survives a move of either."""
    path = path.resolve()
    for folder in (path, *path.parents):
        if (folder / ".git").exists():
            return _FILE + storable(path.relative_to(folder.parent).as_posix())
    with suppress(ValueError, RuntimeError):
        path = "~" / path.relative_to(Path.home().resolve())
    return _FILE + storable(path.as_posix())


def _line_id(fact: Fact) -> str:
    return derived_id(storable(fact.entity), storable(fact.text))


class Reimport:
    """Call `add_file` and `add_folder`, then `compare`, `apply`, and load each file's `items`."""

    def __init__(self, scope: str) -> None:
        self._scope = scope
        # By file, then by line id: the facts that the files state now, and those that are stored.
        self._stated: dict[str, dict[str, Fact]] = {}
        self._stored: dict[tuple[str, str], Fact] = {}
        self._folders: dict[str, Path] = {}
        self._updates: list[tuple[Fact, dict[str, Any]]] = []
        self._restored: list[Fact] = []
        self._own_relations: set[str] = set()
        self.retired: list[Fact] = []

    def has_file(self, path: Path) -> bool:
        """CLAUDE.md is often a link to AGENTS.md, and both must count as one file."""
        return _origin(path) in self._stated

    def add_file(self, path: Path, items: list[Item]) -> None:
        origin = _origin(path)
        stated = self._stated[origin] = {}
        for fact in (record for item in items for record in item.records):
            if isinstance(fact, Fact):
                mark = [_line_id(fact), derived_id(ascii((fact.kind, fact.metadata)))]
                stated.setdefault(
                    mark[0], attrs.evolve(fact, metadata={**fact.metadata, origin: mark})
                )

    def add_folder(self, folder: Path) -> None:
        self._folders[_origin(folder) + "/"] = folder

    def items(self, path: Path, items: list[Item]) -> Iterator[Item]:
        """A file's items, marked with the file. A line that is stored stands as it is stored."""
        origin = _origin(path)
        for item in items:
            records: list[Record] = []
            for record in item.records:
                if not isinstance(record, Fact):
                    records.append(record)
                elif stored := self._stored.get((origin, _line_id(record))):
                    # Its entity may have been renamed since, and must not be made again.
                    records = [attrs.evolve(stored, superseded_by=None)]
                    break
                else:
                    records.append(self._stated[origin][_line_id(record)])
            yield item._replace(records=records)

    @property
    def has_edits(self) -> bool:
        return bool(self._updates)

    def compare(self, graph: Graph) -> None:
        """Work out what has to change in the facts that earlier imports stored in this scope."""
        if not self._stated and not self._folders:
            return
        stated = {id_: fact for lines in self._stated.values() for id_, fact in lines.items()}
        unmarked = []
        for fact in graph.using(scope=self._scope).records():
            if isinstance(fact, Relation) and self._scope in (fact.scopes or (GLOBAL,)):
                self._own_relations.add(fact.key)
            if not isinstance(fact, Fact) or fact.scope != self._scope:
                continue
            metadata = fact.metadata
            if metadata.get(RETIRED_BY_IMPORT) and fact.retired:
                if line := stated.get(_line_id(fact)):
                    self._restored.append(fact)
                    self._updates.append((fact, _details(fact, line)))
            elif _files(metadata):
                self._compare_fact(fact, stated)
            elif fact.source and _is_only_imported(fact):
                unmarked.append(fact)
        self._retire_unmarked(unmarked, stated)

    def apply(self, transaction: Graph) -> int | str | None:
        """Make those changes, and return the revision that they will have."""
        revision, transaction = None, transaction.using(scope=self._scope)
        for fact, fields in self._updates:
            revision = transaction.update(fact.id, **fields).revision or revision
        for fact in self._restored:
            transaction.restore(fact.id)
        still_stated = {_relation(f) for lines in self._stated.values() for f in lines.values()}
        for fact in self.retired:
            transaction.archive(fact.id)
            relation = _relation(fact)
            if relation and relation not in still_stated and relation.key in self._own_relations:
                with suppress(NotFoundError):
                    transaction.unrelate(relation.subject, relation.type, relation.object)
        return revision

    def _compare_fact(self, fact: Fact, stated: dict[str, Fact]) -> None:
        metadata = fact.metadata
        fields: dict[str, Any] = {}
        gone = []
        for origin in _files(metadata):
            if line := self._stated.get(origin, {}).get(metadata[origin][0]):
                self._stored[origin, metadata[origin][0]] = fact
                if line.metadata[origin] != metadata[origin]:
                    fields = _details(fact, line)
            elif origin in self._stated or self._was_deleted(origin):
                gone.append(origin)
        if not gone and not fields:
            return
        if gone and (moved := stated.get(_line_id(fact))):
            fields = {**_details(fact, moved), "source": moved.source}
        kept = {k: v for k, v in fields.get("metadata", metadata).items() if k not in gone}
        if not _files(kept) and _is_only_imported(fact):
            self.retired.append(fact)
            kept[RETIRED_BY_IMPORT] = True
        self._updates.append((fact, {**fields, "metadata": kept}))

    def _was_deleted(self, origin: str) -> bool:
        return any(
            origin.startswith(prefix) and not (folder / origin.removeprefix(prefix)).exists()
            for prefix, folder in self._folders.items()
        )

    def _retire_unmarked(self, unmarked: list[Fact], stated: dict[str, Fact]) -> None:
        """Release 0.1.0 stored only a file's name, which several files may have. Its facts count
        as this file's under each heading where one of them is still in the file."""
        lines = {
            (fact.source, part)
            for fact in stated.values()
            for part in (fact.text, *fact.text.split(": ", 3))
        }
        topics = {(f.source, f.entity) for f in unmarked if (f.source, f.text) in lines}
        for fact in unmarked:
            if (fact.source, fact.entity) in topics and _line_id(fact) not in stated:
                self.retired.append(fact)
                self._updates.append(
                    (fact, {"metadata": {**fact.metadata, RETIRED_BY_IMPORT: True}})
                )


def _files(metadata: dict[str, Any]) -> list[str]:
    marks = ((origin, mark) for origin, mark in metadata.items() if origin.startswith(_FILE))
    return [
        origin for origin, mark in marks if isinstance(mark, list) and mark and type(mark[0]) is str
    ]


def _is_only_imported(fact: Fact) -> bool:
    """A fact that someone had remembered before a file stated it has a time."""
    return fact.state != "superseded" and stated_at(fact) is None


def _details(stored: Fact, line: Fact) -> dict[str, Any]:
    """What a line's front matter gives now, with the tags and metadata that users added."""
    old = stored.metadata
    from_file = listed_tags(old.get(FRONT_MATTER + "tags"))
    own = {
        k: v for k, v in old.items() if not k.startswith(FRONT_MATTER) and k != RETIRED_BY_IMPORT
    }
    return {
        "kind": line.kind,
        "tags": [*line.tags, *(tag for tag in stored.tags if tag not in from_file)],
        "metadata": {**own, **line.metadata},
    }


def _relation(fact: Fact) -> Relation | None:
    match fact.metadata.get(RELATION):
        case [str(subject), str(type_), str(object_)]:
            return Relation(subject=subject, type=type_, object=object_)
    return None
