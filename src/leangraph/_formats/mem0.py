"""What mem0's `get_all()` returns: memories, and with a graph store also relations."""

from typing import Any

from leangraph._formats import fields
from leangraph._model import (
    DEFAULT_TYPE,
    NOTES_PREFIX,
    Entity,
    Fact,
    Record,
    Relation,
    Source,
)
from leangraph.errors import InputError


def is_memory(value: dict[str, Any]) -> bool:
    return "memory" in value and value.keys().isdisjoint(("text", "observations", "entityType"))


def is_relation(value: dict[str, Any]) -> bool:
    return "source" in value and "relationship" in value


def user_of(value: dict[str, Any]) -> str | None:
    user = value.get("user_id") if is_memory(value) else None
    return str(user) if isinstance(user, str | int) and str(user).strip() else None


def memory(value: dict[str, Any], scope: str) -> list[Record]:
    """A fact on an entity named after its user, so that two users' memories never merge."""
    rest = {key: part for key, part in value.items() if part is not None}

    def take(key: str) -> str | None:
        return fields.text(rest.pop(key, None), key)

    if not (text := take("memory")):
        raise InputError("it has no text")
    user, source = take("user_id"), Source(agent=take("agent_id"), session=take("run_id"))
    own = rest.pop("metadata") if isinstance(rest.get("metadata"), dict) else {}
    created = fields.moment(take("created_at"), "created_at")
    fact = Fact(
        id=take("id") or "",
        entity=user or NOTES_PREFIX + scope,
        scope=scope,
        text=text,
        tags=fields.tags(rest.pop("categories", None)),
        source=None if source == Source() else source,
        created_at=created,
        updated_at=fields.moment(take("updated_at"), "updated_at") or created,
        metadata={**own, **{f"mem0.{key}" if key in own else key: v for key, v in rest.items()}},
    )
    scopes = fields.scopes_for(scope)
    return [Entity(id="", name=user, type="user", scopes=scopes), fact] if user else [fact]


def relation(rest: dict[str, Any], scope: str) -> list[Record]:
    """Removes the keys that it reads. mem0 lists no entities, so both ends are made here."""
    keys = ("source", "relationship", "target" if "target" in rest else "destination")
    subject, type_, object_ = (fields.text(rest.pop(key, None), key) for key in keys)
    if not (subject and type_ and object_):
        raise InputError("a relation needs both ends and a type")
    scopes = fields.scopes_for(scope)
    ends = [
        Entity(id="", name=name, type=DEFAULT_TYPE, scopes=scopes) for name in (subject, object_)
    ]
    return [*ends, Relation(subject=subject, type=type_, object=object_, scopes=scopes)]
