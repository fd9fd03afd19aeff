"""The reference memory server's graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from leangraph._formats.fields import scope_of
from leangraph._model import Entity, Fact, Record, Relation
from leangraph._stores.jsonl.lean_archive import archived_texts

Json = dict[str, Any]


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
    return {"entities": list(entities.values()), "relations": relations}


def lines(records: Iterable[Record]) -> Iterator[Json]:
    """The lines of the reference server's file."""
    graph = to_reference(r for r in records if not (isinstance(r, Fact) and r.superseded_by))
    for entity in graph["entities"]:
        # An archived fact can have the text of a current one.
        texts = list(dict.fromkeys(entity["observations"]))
        yield {"type": "entity", **entity, "observations": texts}
    for relation in graph["relations"]:
        yield {"type": "relation", **relation}


class ReferenceReader:
    """Reads one file's records, with the archive that memory-lean keeps beside the file."""

    def __init__(self, path: Path | None) -> None:
        self._archive: dict[str, list[str]] = defaultdict(list)
        for name, text in archived_texts(path) if path else ():
            self._archive[name].append(text)

    def records(self, line: Json, details: dict[str, Json]) -> list[Record]:
        """`details` has the other keys of observations that were objects, by text."""
        if line["type"] == "relation":
            return [Relation(subject=line["from"], type=line["relationType"], object=line["to"])]
        name = line["name"]
        scope = scope_of(name)
        return [
            Entity(id="", name=name, type=line["entityType"]),
            *(
                Fact(id="", entity=name, text=text, scope=scope, metadata=details.get(text))
                for text in line["observations"]
            ),
            *(
                Fact(id="", entity=name, text=text, scope=scope, archived=True)
                for text in self._archive.pop(name, ())
            ),
        ]
