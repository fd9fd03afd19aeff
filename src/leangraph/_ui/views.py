"""What the page's panels read. A `stamp` names a value as it was sent, to detect conflicts."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Any, cast

from leangraph._graph.graph import StoredGraph
from leangraph._model import Entity, Fact, is_notes
from leangraph._project.identity import Project
from leangraph._text.display import quoted
from leangraph._ui import agent_text, audience
from leangraph._ui.outline import edge, relations_of
from leangraph.errors import NotFoundError
from leangraph.protocols import Graph, Where
from leangraph.results._plain import plain

_PAGE = 100
_FINDINGS_PER_CHECK = 200
# A rename of its entity changes nothing that a fact says, and the others are not stored.
_UNSTAMPED = dict.fromkeys(("entity", "notes", "doubt", "moved", "cites", "layer", "scopes"))


def stamp(data: object) -> str:
    return blake2b(json.dumps(data).encode(), digest_size=8).hexdigest()


def stamped(record: Entity | Fact) -> dict[str, Any]:
    data = plain(record)
    if isinstance(record, Fact):
        data["notes"] = is_notes(record.entity)
        if record.state == "current" and record.has_expired():
            data["state"] = "expired"
        elif record.retired:
            data["state"] = "retired"
    return {**data, "stamp": stamp(data | _UNSTAMPED)}


def stamp_now(graph: Graph, fact_id: str) -> str | None:
    fact = fact_if_there(graph, fact_id)
    return fact["stamp"] if fact else None


def fact_if_there(graph: Graph, fact_id: str) -> dict[str, Any] | None:
    try:
        return stamped(graph.get(fact_id))
    except NotFoundError:
        return None


def with_successor(graph: Graph, fact_id: str) -> dict[str, Any]:
    """A fact, and the current one that took its place, if any did."""
    fact = stamped(graph.get(fact_id))
    last: dict[str, Any] | None = fact
    passed = set()
    while last and last["superseded_by"] and last["id"] not in passed:
        passed.add(last["id"])
        last = fact_if_there(graph, last["superseded_by"])
    return {**fact, "successor": last if passed and last and last["state"] == "current" else None}


def version(graph: Graph, here: Project, /) -> dict[str, Any]:
    return {"version": f"{graph.version()}/{here.scope}"}


def stats(graph: Graph, here: Project, /) -> dict[str, Any]:
    counts = graph.stats()
    return {
        **plain(counts),
        "read_only": audience.is_read_only(graph, counts.location),
        "limits": plain(graph.limits),
        "warnings": graph.warnings(),
        "project": {"name": here.name, "scope": here.scope, "scopes": here.scopes},
        "past": _past_names(graph),
        "layers": graph.layers,
        "tools": agent_text.search_tools(),
    }


def _past_names(graph: Graph) -> dict[str, list[str]]:
    """The kinds, tags and scopes of the facts that `Graph.stats` leaves out, commonest first."""
    past = Where(Fact, states=("archived", "superseded"))
    with cast(StoredGraph, graph)._view.reading() as reader:
        tallies = {
            "kinds": reader.tally(past, "type"),
            "tags": reader.tally(past, "tag"),
            "scopes": reader.tally(past, "scope"),
        }
    return {name: list(dict(Counter(one).most_common())) for name, one in tallies.items()}


def entity(
    graph: Graph, *, name: str, limit: int = _PAGE, fact: Sequence[str] = ()
) -> dict[str, Any]:
    """An entity with its relations, its newest facts and those in `fact`, oldest first."""
    found = graph.entity(name)
    if found is None or found.name != name:
        raise NotFoundError(f"No entity {quoted(name)}.")
    current = graph.facts(entity=found.name, limit=limit)
    past = graph.facts(entity=found.name, limit=limit, archived=True, include_superseded=True)
    relations = relations_of(graph, found.name)
    newest = [stamped(one)["stamp"] for one in (*current.items[:_PAGE], *past.items[:_PAGE])]
    listed = {one.id for one in (*current, *past)}
    named = (fact_if_there(graph, id) for id in dict.fromkeys(fact) if id not in listed)
    older = [one for one in named if one and one["entity"] == found.name]
    facts = [*older, *map(stamped, reversed(current.items)), *map(stamped, past)]
    for one in facts:
        one["links"] = list(_links(graph, one["id"]))
    return {
        "entity": stamped(found),
        "stamp": stamp(plain((found, current.total, past.total, newest, relations))),
        "notes": is_notes(found.name),
        "facts": [one for one in facts if one["state"] == "current"],
        "past": [one for one in facts if one["state"] != "current"],
        "relations": [edge(relation) for relation in relations[:limit]],
        "totals": {"facts": current.total, "past": past.total, "relations": len(relations)},
    }


def _links(graph: Graph, fact_id: str) -> Iterator[dict[str, Any]]:
    # The fact may have been deleted since it was listed.
    with suppress(NotFoundError):
        for link in graph.links(fact_id):
            other = link.target if link.source == fact_id else link.source
            yield {**plain(link), "other": fact_if_there(graph, other)}


def search(graph: Graph, *, query: str, limit: int = 50) -> Any:
    return plain(graph.search_entities(query, limit=limit))


def recall(graph: Graph, *, query: str) -> Any:
    return plain(graph.recall(query))


def health(graph: Graph) -> dict[str, Any]:
    report = graph.doctor()
    checks: dict[str, list[Any]] = {}
    for finding in report.findings:
        checks.setdefault(finding.check, []).append(finding)
    return {
        "pending": [_pending(graph, name) for name in report.pending[:_PAGE]],
        "pending_total": len(report.pending),
        "checks": [
            {"check": check, "total": len(found), "findings": plain(found[:_FINDINGS_PER_CHECK])}
            for check, found in checks.items()
        ],
    }


def _pending(graph: Graph, name: str) -> dict[str, Any]:
    latest = None
    with suppress(NotFoundError):
        latest = next((fact.text for fact in graph.facts(entity=name, limit=1)), None)
    return {"name": name, "latest": latest}
