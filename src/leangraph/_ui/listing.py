"""The facts view's list."""

from typing import Any, cast

import attrs

from leangraph._graph.citing import follower
from leangraph._graph.expiry import WITH_EXPIRY
from leangraph._graph.filters import Filters, where_of
from leangraph._graph.graph import StoredGraph
from leangraph._graph.selecting import select
from leangraph._model import GLOBAL, PERSONAL, State
from leangraph._project.identity import Project
from leangraph._stores.layers import LayeredReader
from leangraph._ui.views import stamped
from leangraph.errors import InputError
from leangraph.protocols import Graph, Reader

_STATES: dict[str, State] = {
    "current": "current",
    "expiring": "current",
    "archived": "archived",
    "superseded": "superseded",
}
_MOST = 5_000
_COUNTED = 1_000


def facts(
    graph: Graph,
    here: Project,
    /,
    *,
    text: str | None = None,
    scope: str | None = None,
    layer: str | None = None,
    kind: str | None = None,
    tag: str | None = None,
    state: str = "current",
    since: str | None = None,
    until: str | None = None,
    offset: int = 0,
    limit: int = 50,
) -> dict[str, Any]:
    """A page of the facts that pass the filters, newest first. With `more`, over `total` pass."""
    if state not in _STATES:
        raise InputError(f"state must be one of: {', '.join(_STATES)}.")
    if offset < 0 or not 1 <= limit <= _MOST:
        raise InputError(f"offset must be 0 or more, and limit from 1 to {_MOST:,}.")
    view, end = cast("StoredGraph", graph)._view, offset + limit
    filters = Filters(scope=scope, kind=kind, tag=tag, since=since, until=until)
    with view.reading_all() as layers:
        if (chosen := _only(layers, layer)) is None:
            return {"facts": [], "total": 0, "more": False}
        reader = view.as_shown(chosen)
        where = where_of(view, reader, filters, _STATES[state])
        if state == "expiring":
            where = attrs.evolve(where, terms=WITH_EXPIRY.terms)
        if scope not in (None, GLOBAL):
            # Without the global facts, which deleting a project's must not reach.
            own = here.scopes if scope == here.scope else (scope,)
            where = attrs.evolve(where, scopes=set(own) - {GLOBAL})
        page, total, more = select(reader, where, text, offset, end, max(end, _COUNTED))
    shown = [stamped(fact) for fact in map(follower(view), page)]
    return {"facts": shown, "total": total, "more": more}


def _only(reader: Reader, layer: str | None) -> Reader | None:
    if layer is None or not isinstance(reader, LayeredReader):
        return reader if layer in (None, PERSONAL) else None
    parts = [part for part in reader.parts if (part.name or PERSONAL) == layer]
    return LayeredReader(parts) if parts else None
