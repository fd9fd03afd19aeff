"""The facts view's list. `Graph.facts` does the filtering, but for the cases in `_narrowings`."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

from leangraph._model import GLOBAL, PERSONAL, Fact
from leangraph._ui.views import stamped
from leangraph.errors import InputError
from leangraph.protocols import Graph

_STATES: dict[str, dict[str, bool]] = {
    "current": {},
    "expiring": {"expiring": True},
    "archived": {"archived": True},
    "superseded": {"include_superseded": True},
}
_MOST = 5_000


class _Narrowing(NamedTuple):
    """A test that the library's list must still pass, and the filters that list what fails it.

    Without such filters, the total is known only once every fact has been read.
    """

    keeps: Callable[[Fact], bool]
    rest: dict[str, Any]


def _narrowings(scope: str | None, state: str, layer: str | None) -> list[_Narrowing]:
    found = []
    # A project's list has the global facts too, which deleting the project's must not reach.
    if scope not in (None, GLOBAL):
        found.append(_Narrowing(lambda fact: fact.scope == scope, {"scope": GLOBAL}))
    if state == "superseded":
        found.append(_Narrowing(lambda fact: fact.state == state, {"include_superseded": False}))
    if layer is not None:
        found.append(_Narrowing(lambda fact: (fact.layer or PERSONAL) == layer, {}))
    return found


def facts(
    graph: Graph,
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
    """A page of the facts that pass the filters, newest first, and how many there are."""
    if state not in _STATES:
        raise InputError(f"state must be one of: {', '.join(_STATES)}.")
    if offset < 0 or not 1 <= limit <= _MOST:
        raise InputError(f"offset must be 0 or more, and limit from 1 to {_MOST:,}.")
    filters: dict[str, Any] = {"scope": scope, "kind": kind, "tag": tag, **_STATES[state]}
    filters |= {"containing": (text or "").strip() or None, "since": since, "until": until}
    if narrowings := _narrowings(scope, state, layer):
        first, total = _narrowed(graph, filters, narrowings, offset + limit)
        page = first[offset : offset + limit]
    else:
        found = graph.facts(**filters, offset=offset, limit=limit)
        page, total = list(found.items), found.total
    return {"facts": [stamped(fact) for fact in page], "total": total}


def _narrowed(
    graph: Graph, filters: dict[str, Any], narrowings: list[_Narrowing], wanted: int
) -> tuple[list[Fact], int]:
    """At least the first `wanted` facts that pass, and the total, reading as few as it can."""
    # A search of the text reads every fact whatever the limit, so it is done only once.
    limit = None if filters["containing"] or not all(one.rest for one in narrowings) else wanted
    found = graph.facts(**filters, limit=limit)
    if len(found.items) < found.total:
        total = found.total + _adjustment(graph, filters, narrowings)
        wanted = min(wanted, total)
    while True:
        kept = [fact for fact in found if all(one.keeps(fact) for one in narrowings)]
        if len(found.items) >= found.total:
            return kept, len(kept)
        if len(kept) >= wanted:
            return kept, total
        found = graph.facts(**filters, limit=8 * len(found.items))


def _adjustment(graph: Graph, filters: dict[str, Any], narrowings: list[_Narrowing]) -> int:
    """What the narrowings add to the library's total, by inclusion and exclusion."""
    return sum(
        (-1) ** size
        * graph.facts(
            **filters | {k: v for one in some for k, v in one.rest.items()}, limit=1
        ).total
        for size in range(1, len(narrowings) + 1)
        for some in combinations(narrowings, size)
    )
