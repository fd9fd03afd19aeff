"""The history as the page shows it: change by change, by conversation, and before an undo."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from leangraph._graph import checks
from leangraph._graph.draft import numbered
from leangraph._model import Change, Edit, Entity, Link, Revision, entities_of
from leangraph._ui.audience import stores
from leangraph._ui.views import fact_if_there
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results._plain import plain

_EDITS_SHOWN = 4
_EDITS_BEFORE_UNDO = 200
_CHANGES_SHOWN = 5
_PAGE = 100


def history(
    graph: Graph,
    *,
    entity: str | None = None,
    session: str | None = None,
    before: Revision | None = None,
    limit: int = 30,
) -> dict[str, Any]:
    found = graph.history(entity=entity, session=session, before=before, limit=limit)
    return {"changes": [_change(graph, change) for change in found.changes], "more": found.more}


def activity(graph: Graph, *, limit: int = 10) -> dict[str, Any]:
    """The conversations that wrote last, each with its newest changes."""
    if limit < 1:
        raise InputError("limit must be 1 or more.")
    newest: dict[str | int, Change] = {}
    undone: set[Revision] = set()
    more = False
    for count, change in enumerate(_all_changes(graph)):
        # A change without a session, such as an edit by hand, stands alone.
        key = change.session or change.revision
        # One very long conversation must not make this read the whole history.
        if count == limit * _PAGE or (len(newest) == limit and key not in newest):
            more = True
            break
        newest.setdefault(key, change)
        if change.revision not in undone:
            undone.update(_undid(change))
    return {
        "conversations": [_conversation(graph, change, undone) for change in newest.values()],
        "undone": sorted(undone, key=str),
        "more": more,
    }


def _conversation(graph: Graph, last: Change, undone: set[Revision]) -> dict[str, Any]:
    changes: Iterable[Change] = [last]
    shown = {"changes": [_change(graph, last)], "more": False}
    if last.session is not None:
        shown = history(graph, session=last.session, limit=_CHANGES_SHOWN)
        if last.revision in undone:
            changes = _all_changes(graph, last.session)
    is_undone = all(change.revision in undone for change in changes)
    return {"session": last.session, "is_undone": is_undone, **shown}


def reversal(
    graph: Graph, *, revision: Revision | None = None, session: str | None = None
) -> dict[str, Any]:
    """All that undoing a change, or a session, would reverse."""
    if revision is not None:
        layer, number = checks.revision(revision, "revision", 1)
        found = graph.history(before=numbered(layer, number + 1), limit=1).changes
        changes = [change for change in found if change.revision == numbered(layer, number)]
    elif session is not None:
        changes = list(_all_changes(graph, session))
    else:
        raise InputError("Give a revision or a session.")
    if not changes:
        raise NotFoundError("That is no longer in the history.")
    edits = [edit for change in changes for edit in change.edits]
    return {
        "revision": changes[0].revision,
        "changes": len(changes),
        "size": sum(change.size for change in changes),
        "entities": len(_names(edits)),
        "edits": [_edit(graph, edit) for edit in islice(edits, _EDITS_BEFORE_UNDO)],
    }


def _all_changes(graph: Graph, session: str | None = None) -> Iterator[Change]:
    each = (_changes_in(store, session) for store in stores(graph))
    return heapq.merge(*each, key=lambda change: change.time, reverse=True)


def _undid(change: Change) -> list[Revision]:
    layer, _ = checks.revision(change.revision, "revision")
    return [numbered(layer, number) for number in change.effects.undone]


def _changes_in(store: Graph, session: str | None) -> Iterator[Change]:
    before = None
    while True:
        page = store.history(session=session, before=before, limit=_PAGE)
        yield from page.changes
        if not page.more:
            return
        before = page.changes[-1].revision


def _names(edits: Iterable[Edit]) -> dict[str, None]:
    return dict.fromkeys(name for edit in edits for name in entities_of(edit.record))


def _change(graph: Graph, change: Change) -> dict[str, Any]:
    # What happened to an entity explains the edits to its facts, so it comes first.
    edits = sorted(change.edits, key=lambda edit: not isinstance(edit.record, Entity))
    shown = [_edit(graph, edit) for edit in edits[:_EDITS_SHOWN]]
    linked = [end["entity"] for edit in shown for end in edit.get("ends", ()) if end]
    return {
        "revision": change.revision,
        "time": plain(change.time),
        "agent": change.agent,
        "session": change.session,
        "action": change.action,
        "undid": _undid(change),
        "size": change.size,
        "entities": list(_names(edits) | dict.fromkeys(linked))[:20],
        "edits": shown,
    }


def _edit(graph: Graph, edit: Edit) -> dict[str, Any]:
    record = edit.record
    data = {"record": type(record).__name__.lower(), **plain(edit)}
    if isinstance(record, Link):
        data["ends"] = [fact_if_there(graph, end) for end in (record.source, record.target)]
    return data
