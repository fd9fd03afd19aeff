"""engram's memories."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from leangraph._formats import fields
from leangraph._model import NOTES_PREFIX, Fact, Record, Source, derived_id, is_notes
from leangraph.errors import InputError

_KINDS = ("fact", "preference", "decision", "task", "snippet")
# Repeated ids come from hand edits, which huge files do not get. This bounds the memory used.
_IDS_WATCHED = 100_000


def _milliseconds(moment: datetime | None) -> int | None:
    return None if moment is None else round(moment.timestamp() * 1000)


def to_engram(fact: Fact) -> dict[str, Any]:
    """A fact in engram's shape. `when`, `before` and `entity` (which a note lacks) are ours."""
    memory = {
        "id": fact.id,
        "text": fact.text,
        "entity": None if is_notes(fact.entity) else fact.entity,
        "when": fact.when,
        "before": list(fact.before) or None,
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


def memories(records: Iterable[Record]) -> Iterator[dict[str, Any]]:
    """Facts as engram itself can take them: it knows five kinds, no entities, and needs times."""
    for fact in records:
        if isinstance(fact, Fact):
            memory = to_engram(fact)
            extra = [] if is_notes(fact.entity) else [fact.entity]
            if fact.kind not in _KINDS:
                memory["kind"] = "fact"
                extra.append(fact.kind)
            memory["tags"] = list(dict.fromkeys([*fact.tags, *extra]))
            memory.setdefault("updatedAt", memory.setdefault("createdAt", 0))
            yield memory


def is_memory(value: dict[str, Any]) -> bool:
    return "text" in value or ("id" in value and "kind" in value)


def _patterns(rest: dict[str, Any]) -> tuple[str, ...]:
    """Take out `before`, unless it is another program's field of that name."""
    given = rest.get("before")
    is_ours = isinstance(given, list) and all(isinstance(one, str) for one in given)
    return tuple(rest.pop("before")) if is_ours else ()


class EngramReader:
    """Reads one file's memories."""

    def __init__(self, scope: str) -> None:
        self._scope = scope
        self._texts: dict[str, int] = {}

    def fact(self, memory: dict[str, Any]) -> Fact:
        rest = dict(memory)

        def take(key: str) -> str | None:
            return fields.text(rest.pop(key, None), key)

        if not (text := take("text")):
            raise InputError("it has no text")
        entity = take("entity")
        scope = take("scope") or fields.scope_of(entity or "", self._scope)
        kind = (take("kind") or "fact").strip()
        agent, ref = take("agent"), take("source")
        created = fields.moment(rest.pop("createdAt", None), "createdAt")
        return Fact(
            id=self._distinct(take("id") or "", text),
            entity=entity or NOTES_PREFIX + scope,
            text=text,
            kind=kind.lower() if kind.lower() in _KINDS else kind,
            tags=tuple(tag for tag in fields.tags(rest.pop("tags", None)) if tag != entity),
            scope=scope,
            when=take("when") if isinstance(rest.get("when"), str) else None,
            before=_patterns(rest),
            importance=fields.importance(fields.number(rest.pop("importance", None), "importance")),
            source=Source(agent=agent, ref=ref) if agent or ref else None,
            created_at=created,
            updated_at=fields.moment(rest.pop("updatedAt", None), "updatedAt") or created,
            superseded_by=take("supersededBy"),
            metadata=rest,
        )

    def _distinct(self, id_: str, text: str) -> str:
        """A line that was copied and reworded is a second memory, not an edit of the first."""
        if id_ and len(self._texts) < _IDS_WATCHED:
            self._texts.setdefault(id_, hash(text))
        return id_ if self._texts.get(id_) in (None, hash(text)) else derived_id(id_, text)
