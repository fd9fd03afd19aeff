"""The facts that a person should look at, by the reason why, and the ways to settle each."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from leangraph._model import now
from leangraph._project.identity import Project
from leangraph._ui import audience, edits
from leangraph._ui.views import fact_if_there, stamped
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Correction, Outcome
from leangraph.results._plain import plain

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
        {
            "fact": stamped(s.fact),
            "code": s.stamp,
            "changes": [
                {"reason": c.reason, "path": c.path, "was": c.was, "now": c.now}
                for c in (s, *s.others)
            ],
        }
        for s in found
    ]
    return {**_section(items), "checked": True}


def conflicts(graph: Graph) -> dict[str, Any]:
    """Files with git's conflict marks, then facts of different files that set one key."""
    merges = graph.merge_conflicts()
    items = [{**plain(one), "versions": list(map(stamped, one.versions))} for one in merges]
    marked = {fact.id for one in merges for fact in one.versions}
    rivals = (group for group in graph.conflicts() if marked.isdisjoint(f.id for f in group))
    items += [{"versions": list(map(stamped, group))} for group in rivals]
    return _section([{**item, "fact": item["versions"][0]} for item in items if item["versions"]])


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
    facts += [fact for fact in graph.expired() if not fact.has_expired(now() - _SOON)]
    facts.sort(key=lambda fact: fact.expires_at or soon)
    return _section([{"fact": stamped(fact)} for fact in facts])


def confirm(graph: Graph, *, id: str, seen: str, code: str) -> Outcome:
    """`code` stands for the changes that the card showed."""
    with audience.holding(graph, [id]).transaction() as tx:
        _check_unchanged(tx, {id: seen})
        return tx.confirm(id, seen=[code])


def _check_unchanged(graph: Graph, seen: dict[str, str]) -> None:
    if not isinstance(seen, dict):
        raise InputError("seen must give the id and the stamp of each fact.")
    for id, stamp in seen.items():
        if (current := fact_if_there(graph, id)) is None or current["stamp"] != stamp:
            raise edits.StaleError("This fact", current)


def keep_side(graph: Graph, *, file: str, seen: str, keep: int | None) -> Outcome:
    for conflict in graph.merge_conflicts():
        if (conflict.file, conflict.stamp) == (file, seen):
            return graph.settle(conflict, keep=keep)
    raise edits.StaleError("This conflict", None)


def keep_version(graph: Graph, *, seen: dict[str, str], id: str) -> Outcome:
    """Settle which of the facts in `seen` gives the value of their key."""
    with audience.holding(graph, [id]).transaction() as tx:
        _check_unchanged(tx, seen)
        return tx.update(id, key=tx.get(id).fact_key)


def extend(graph: Graph, *, id: str, seen: str, days: int | None) -> Outcome:
    """`seen` is the expiry that the card showed: a stamp would change when that time passes."""
    if days is not None and (type(days) is not int or not 0 < days <= 36_500):
        raise InputError("days must be a whole number from 1 to 36,500, or null for no expiry.")
    with audience.holding(graph, [id]).transaction() as tx:
        fact = tx.get(id)
        shown = stamped(fact)
        if fact.state != "current" or not fact.expires_at or shown["expires_at"] != seen:
            raise edits.StaleError("This fact", shown)
        if days is None:
            return tx.update(id, clear=["expires_at"])
        return tx.update(id, expires_at=max(fact.expires_at, now()) + timedelta(days=days))


def dismiss(graph: Graph, *, message: str) -> Outcome:
    for finding in graph.doctor().findings:
        if finding.message == message:
            return graph.dismiss(finding)
    raise edits.StaleError("This finding", None)


EDITS = edits.by_name(confirm, keep_side, keep_version, extend, dismiss)
