"""engram's memories."""

from datetime import datetime
from typing import Any

from leangraph._model import Fact, is_notes


def _milliseconds(moment: datetime | None) -> int | None:
    return None if moment is None else round(moment.timestamp() * 1000)


def to_engram(fact: Fact) -> dict[str, Any]:
    """A fact in engram's shape. `entity` is ours, for a fact that is not a note."""
    memory = {
        "id": fact.id,
        "text": fact.text,
        "entity": None if is_notes(fact.entity) else fact.entity,
        "kind": fact.kind,
        "tags": list(fact.tags),
        "scope": fact.scope,
        "agent": fact.source and fact.source.agent,
        "source": fact.source and (fact.source.ref or fact.source.file),
        "importance": fact.importance,
        "createdAt": _milliseconds(fact.created_at),
        "updatedAt": _milliseconds(fact.updated_at),
        "supersededBy": fact.superseded_by,
    }
    return {key: value for key, value in memory.items() if value is not None}
