"""Which scope a tool writes to: the project's, unless the fact should follow the user."""

import re

from leangraph._model import GLOBAL, Entity
from leangraph._text.roles import is_user, kinds_of
from leangraph._text.words import words
from leangraph.tools._tool import ALL_SCOPES, Context

# An entity named User with one of these types is a part of the project's code.
_CODE = {"class", "component", "interface", "model", "module", "schema", "service", "table", "type"}
_OF_THE_USER = re.compile(
    r"(?:the )?user(?:'s name is| prefers| likes| dislikes| hates| lives in)\b|I prefer\b", re.I
)
_OF_THE_PROJECT = re.compile(r"\bthis (?:project|repo|repository|codebase|app|service)\b", re.I)


def chosen_scope(context: Context, scope: str | None) -> str | None:
    """The scope that an agent named for a write, if it named one."""
    scope = (scope or "").strip()
    if scope.lower() in (ALL_SCOPES, GLOBAL):
        return GLOBAL
    return context.scope if scope.lower() == "project" else scope or None


def follows_user(context: Context, text: str, entity: Entity | None, kind: str = "fact") -> bool:
    """Whether a fact that would go to the project is about the user, and so is global."""
    return context.isolated and is_about_user(text, entity, kind)


def is_about_user(text: str, entity: Entity | None, kind: str = "fact") -> bool:
    if _OF_THE_PROJECT.search(text):
        return False
    if kinds_of("preference", [kind]) or _OF_THE_USER.match(text):
        return True
    if entity is None:
        return False
    by_type = kinds_of("preference", words(entity.type))
    return bool(is_user(entity) or by_type) and _CODE.isdisjoint(words(entity.type))


def note_scope(
    context: Context,
    scope: str | None,
    text: str,
    *,
    kind: str,
    entity: str | None = None,
    replaces: str | None = None,
) -> str | None:
    """The `scope` to remember a fact with. `None` leaves the choice to the graph."""
    if (chosen := chosen_scope(context, scope)) or replaces:
        return chosen
    about = context.graph.entity(entity) or Entity(id="", name=entity, type="") if entity else None
    if follows_user(context, text, about, kind):
        return GLOBAL
    return None if entity else context.scope
