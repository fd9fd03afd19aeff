"""The reference memory server's graph."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from leangraph._formats.fields import Item, other_keys, scope_of, scopes_for
from leangraph._model import Entity, Fact, Record, Relation
from leangraph._stores.jsonl import records as shapes
from leangraph._stores.jsonl.lean_archive import archive_files, archived_texts
from leangraph._text.decoding import NOT_TEXT, is_text

Json = dict[str, Any]

_ENTITY_KEYS = ("type", "name", "entityType", "observations")
_RELATION_KEYS = ("type", "from", "to", "relationType")
_NESTED_KEYS = ("relations", "relationships")


def to_reference(records: Iterable[Record]) -> dict[str, list[Json]]:
    """`{"entities": …, "relations": …}` from records in the order that `Graph.records` gives."""
    entities: dict[str, Json] = {}
    relations = []
    for record in records:
        if isinstance(record, Entity):
            entities[record.name] = {
                "name": record.name,
                "entityType": record.type,
                "observations": [],
            }
        elif isinstance(record, Relation):
            relations.append(
                {"from": record.subject, "to": record.object, "relationType": record.type}
            )
        elif isinstance(record, Fact):
            entities[record.entity]["observations"].append(record.text)
    for entity in entities.values():
        # Several scopes can have one text, and so can an archived fact and a current one.
        entity["observations"] = list(dict.fromkeys(entity["observations"]))
    return {"entities": list(entities.values()), "relations": relations}


def lines(records: Iterable[Record]) -> Iterator[Json]:
    """The lines of the reference server's file."""
    graph = to_reference(r for r in records if not (isinstance(r, Fact) and r.superseded_by))
    for entity in graph["entities"]:
        yield {"type": "entity", **entity}
    for relation in graph["relations"]:
        yield {"type": "relation", **relation}


class ReferenceReader:
    """Reads one file's records, with the archive that memory-lean keeps beside the file."""

    def __init__(self, path: Path | None, scope: str) -> None:
        self._scope = scope
        self._archive = archive_files(path) if path else []
        self._names: set[str] = set()

    def items(self, place: str, line: Json, details: dict[str, Json]) -> Iterator[Item]:
        """`details` has the other keys of observations that were objects, by text."""
        if line["type"] == "relation":
            yield _relation(place, line, self._scope)
            return
        name = line["name"]
        if self._archive:
            self._names.add(name)
        scope = scope_of(name, self._scope)
        facts = (
            Fact(id="", entity=name, text=text, scope=scope, metadata=details.get(text))
            for text in line["observations"]
        )
        nested = [key for key in _NESTED_KEYS if isinstance(line.get(key), list)]
        unread = (key for key in line if key not in _ENTITY_KEYS and key not in nested)
        entity = Entity(id="", name=name, type=line["entityType"], scopes=scopes_for(scope, name))
        yield Item(place, [entity, *facts], left_out=other_keys("the entity", unread))
        for number, value in enumerate((v for key in nested for v in line[key]), 1):
            yield _nested_relation(f"{place}, relation {number}", name, value, self._scope)

    def archive(self) -> Iterator[Item]:
        """Call this last, when it is known which entities the file has."""
        for file, name, text in archived_texts(self._archive, self._names) if self._names else ():
            place = f"archive/{file}"
            if name is None:
                yield Item(place, [], left_out=(f"text of no current entity in {place}",))
            elif not is_text(text):
                yield Item(place, [], f"it is {NOT_TEXT}")
            else:
                fact = Fact(
                    id="", entity=name, text=text, scope=scope_of(name, self._scope), archived=True
                )
                yield Item(place, [fact])


def _relation(place: str, line: Json, scope: str) -> Item:
    relation = Relation(
        subject=line["from"], type=line["relationType"], object=line["to"], scopes=scopes_for(scope)
    )
    unread = (key for key in line if key not in _RELATION_KEYS)
    return Item(place, [relation], left_out=other_keys("the relation", unread))


def _nested_relation(place: str, owner: str, value: object, scope: str) -> Item:
    """The entity that holds a relation stands for the end that the relation does not name."""
    if isinstance(value, dict):
        for implied in ({}, {"from": owner}, {"to": owner}):
            with suppress(shapes.UnreadableError):
                line, _ = shapes.standardise({**implied, **value}, "relation")
                if line and line["type"] == "relation":
                    return _relation(place, line, scope)
    return Item(place, [], "a relation needs its other end and a type")
