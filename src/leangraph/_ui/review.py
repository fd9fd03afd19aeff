"""The facts that a person should look at, by the reason why."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from leangraph._model import now
from leangraph._project.identity import Project
from leangraph._ui.views import stamped
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Correction

_SHOWN = 50
_SOON = timedelta(days=7)


def _section(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {"items": items[:_SHOWN], "total": len(items)}


def stale(graph: Graph, here: Project, /) -> dict[str, Any]:
    """The facts whose cited code changed. `checked` is false if there is no code to look at."""
    try:
        found = graph.using(scope=here.scopes).check().stale
    except InputError:
        return {**_section([]), "checked": False}
    items = [
        {"fact": stamped(s.fact), "reason": s.reason, "path": s.path, "was": s.was, "now": s.now}
        for s in found
    ]
    return {**_section(items), "checked": True}


def conflicts(graph: Graph) -> dict[str, Any]:
    groups = ([stamped(fact) for fact in versions] for versions in graph.conflicts())
    return _section([{"fact": versions[0], "versions": versions} for versions in groups])


def corrections(graph: Graph) -> dict[str, Any]:
    # The versions of a fact in conflict are much alike, and have their own place in the queue.
    disputed = {fact.id for versions in graph.conflicts() for fact in versions}
    pairs = (p for p in graph.corrections() if p.fact.id not in disputed and _is_open(graph, p))
    return _section([{"fact": stamped(p.fact), "older": stamped(p.older)} for p in pairs])


def _is_open(graph: Graph, pair: Correction) -> bool:
    """A link between two facts says how they stand to each other, so it settles the question."""
    with suppress(NotFoundError):
        links = graph.links(pair.fact.id)
        return not any(pair.older.id in (link.source, link.target) for link in links)
    return False


def expiring(graph: Graph) -> dict[str, Any]:
    soon = now() + _SOON
    facts = [fact for fact in graph.facts(expiring=True, limit=None) if fact.has_expired(soon)]
    facts.sort(key=lambda fact: fact.expires_at or soon)
    return _section([{"fact": stamped(fact)} for fact in facts])
