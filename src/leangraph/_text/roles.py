"""Which entities and kinds are rules, preferences or pending work, and which entity is the user."""

from collections.abc import Iterable

from leangraph._model import MESSAGE, Entity, Fact
from leangraph._text.words import fold_name, words

USER_NAMES = ("user", "the user", "me", "default_user")
ROLES = ("rule", "preference", "pending")
_KINDS = {
    "rule": {"rule", "convention", "instruction", "constraint", "policy", "guideline"},
    "preference": {"preference", "profile"},
    "pending": {"pending", "task", "todo"},
}


def is_a(entity: Entity, role: str) -> bool:
    """Whether an entity has a role such as "rule", by its type or the start of its name."""
    by_type = not words(entity.type).isdisjoint((role, role + "s"))
    return by_type or entity.name.startswith(role.upper())


def is_user(entity: Entity) -> bool:
    return entity.type.lower() == "user" or fold_name(entity.name) in map(fold_name, USER_NAMES)


def kinds_of(role: str, kinds: Iterable[str]) -> list[str]:
    """Those of these kinds of fact that have a role."""
    return [kind for kind in kinds if fold_name(kind).removesuffix("s") in _KINDS[role]]


def entity_role(entity: Entity) -> str | None:
    suits = (r for r in ROLES if is_a(entity, r) or (r == "preference" and is_user(entity)))
    return next(suits, None)


def role_of(fact: Fact, of_entity: str | None) -> str | None:
    """What the brief calls a fact. Its own kind counts before the role of its entity."""
    if fact.kind == MESSAGE or fact.text.startswith(("[x] ", "[X] ")):
        return None
    if fact.before:
        return "rule"
    return next((role for role in ROLES if kinds_of(role, [fact.kind])), of_entity)


def role_named(kind: str) -> str | None:
    """The role that a filter asks for. A narrower kind, such as "policy", is only itself."""
    return name if (name := fold_name(kind).removesuffix("s")) in ROLES else None
