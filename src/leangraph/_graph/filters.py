"""The filters that `recall`, `context` and `facts` share."""

import json
from collections.abc import Mapping
from datetime import time
from typing import Any, NamedTuple

import attrs

from leangraph._graph import checks
from leangraph._graph.lookup import entity_to_read
from leangraph._graph.view import View
from leangraph._model import ANY_STATE, GLOBAL, Fact, State
from leangraph._search.brief import with_role
from leangraph._text.roles import role_named
from leangraph.protocols import Reader, Where


class Filters(NamedTuple):
    entity: str | None = None
    scope: str | None = None
    kind: str | None = None
    tag: str | None = None
    session: str | None = None
    since: object = None
    until: object = None
    metadata: Mapping[str, Any] | None = None
    include_superseded: bool = False


def where_of(view: View, reader: Reader, filters: Filters, state: State = "current") -> Where[Fact]:
    entity, scope, kind, tag, session, since, until, metadata, include_superseded = filters

    def one(value: str | None, argument: str) -> tuple[str, ...] | None:
        return None if value is None else (checks.string(value, argument),)

    scopes = one(scope, "scope") or view.scopes
    wanted = "" if metadata is None else checks.json_object(metadata, "metadata")
    return Where(
        Fact,
        states=(state, "superseded") if include_superseded else (state,),
        entities=None if entity is None else (entity_to_read(reader, entity).name,),
        scopes={*scopes, GLOBAL} if scopes else None,
        types=one(kind, "kind"),
        tags=one(tag, "tag") or (),
        sessions=one(session, "session"),
        since=None if since is None else view.clock.moment(since, "since", time.min),
        until=None if until is None else view.clock.moment(until, "until", time.max),
        metadata=json.loads(wanted) if wanted else None,
    )


def of_kind(reader: Reader, where: Where[Fact], kind: str | None) -> Where[Fact]:
    """For a search, the kind "rule", "preference" or "pending" is all that the brief calls so."""
    if not kind or not (role := role_named(kind)):
        return where
    facts, _ = with_role(reader, attrs.evolve(where, types=None, states=ANY_STATE), role)
    where = attrs.evolve(where, types={kind, *(fact.kind for fact in facts)})
    if reader.count(attrs.evolve(where, states=ANY_STATE)) == len(facts):
        return where
    return attrs.evolve(where, keys={fact.key for fact in facts})
