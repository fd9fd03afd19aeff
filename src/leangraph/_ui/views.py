"""What the page's panels read. A `stamp` names a value as it was sent, to detect conflicts."""

import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from leangraph._model import Change, Edit, Entity, Fact, Link, entities_of, is_notes
from leangraph._text.display import quoted
from leangraph._text.tokens import estimate_tokens
from leangraph._ui.outline import relations_of
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results._plain import plain
from leangraph.tools import Toolbox

_PAGE = 100
_EDITS_SHOWN = 4
_FINDINGS_PER_CHECK = 200
_RECALL_TOKENS = 400


def stamp(data: object) -> str:
    return blake2b(json.dumps(data).encode(), digest_size=8).hexdigest()


def stamped(record: Entity | Fact) -> dict[str, Any]:
    data = plain(record)
    # Renaming an entity changes nothing that its facts say.
    return {**data, "stamp": stamp({**data, "entity": None})}


def version(graph: Graph) -> dict[str, Any]:
    return {"version": graph.version()}


def stats(graph: Graph) -> dict[str, Any]:
    return {**plain(graph.stats()), "limits": plain(graph.limits), "warnings": graph.warnings()}


def entity(graph: Graph, *, name: str, limit: int = _PAGE) -> dict[str, Any]:
    """An entity with its relations and its newest facts, oldest first."""
    found = graph.entity(name)
    if found is None or found.name != name:
        raise NotFoundError(f"No entity {quoted(name)}.")
    current = graph.facts(entity=found.name, limit=limit)
    past = graph.facts(entity=found.name, limit=limit, archived=True, include_superseded=True)
    relations = relations_of(graph, found.name)
    newest = (found, current.total, past.total, current.items[:_PAGE], past.items[:_PAGE])
    return {
        "entity": stamped(found),
        "stamp": stamp(plain((*newest, relations))),
        "notes": is_notes(found.name),
        "facts": [_with_links(graph, fact) for fact in reversed(current.items)],
        "past": [_with_links(graph, fact) for fact in past],
        "relations": plain(relations[:limit]),
        "totals": {"facts": current.total, "past": past.total, "relations": len(relations)},
    }


def _with_links(graph: Graph, fact: Fact) -> dict[str, Any]:
    return {**stamped(fact), "links": list(_links(graph, fact))}


def _links(graph: Graph, fact: Fact) -> Iterator[dict[str, Any]]:
    # The fact may have been deleted since it was listed.
    with suppress(NotFoundError):
        for link in graph.links(fact.id):
            other = link.target if link.source == fact.id else link.source
            yield {**plain(link), "other": _fact_if_there(graph, other)}


def _fact_if_there(graph: Graph, fact_id: str) -> Any:
    try:
        return plain(graph.get(fact_id))
    except NotFoundError:
        return None


def search(graph: Graph, *, query: str, limit: int = 50) -> Any:
    return plain(graph.search_entities(query, limit=limit))


def recall(graph: Graph, *, query: str) -> Any:
    return plain(graph.recall(query))


def answer(graph: Graph, *, query: str, tool: str = "recall") -> dict[str, Any]:
    """The text that an agent gets from a tool's default call."""
    if tool == "recall":
        # The tool itself would count this look as a use, and so change the ranking.
        text = str(graph.recall(query, max_tokens=_RECALL_TOKENS))
    elif tool == "search_nodes":
        text = Toolbox().call(graph, tool, {"query": query}).text
    else:
        raise InputError("tool must be recall or search_nodes.")
    return {"text": text, "tokens": estimate_tokens(text)}


def history(
    graph: Graph, *, entity: str | None = None, before: int | None = None, limit: int = 30
) -> dict[str, Any]:
    found = graph.history(entity=entity, before=before, limit=limit)
    return {"changes": [_change(graph, change) for change in found.changes], "more": found.more}


def _change(graph: Graph, change: Change) -> dict[str, Any]:
    # What happened to an entity explains the edits to its facts, so it comes first.
    edits = sorted(change.edits, key=lambda edit: not isinstance(edit.record, Entity))
    shown = [_edit(graph, edit) for edit in edits[:_EDITS_SHOWN]]
    names = [name for edit in edits for name in entities_of(edit.record)]
    names += [end["entity"] for edit in shown for end in edit.get("ends", ()) if end]
    return {
        "revision": change.revision,
        "time": plain(change.time),
        "agent": change.agent,
        "action": change.action,
        "size": change.size,
        "entities": list(dict.fromkeys(names))[:20],
        "edits": shown,
    }


def _edit(graph: Graph, edit: Edit) -> dict[str, Any]:
    record = edit.record
    data = {"record": type(record).__name__.lower(), **plain(edit)}
    if isinstance(record, Link):
        data["ends"] = [_fact_if_there(graph, end) for end in (record.source, record.target)]
    return data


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
