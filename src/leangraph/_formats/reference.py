"""The reference memory server's graph."""

from collections.abc import Iterable
from typing import Any

from leangraph._model import Entity, Fact, Record, Relation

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
