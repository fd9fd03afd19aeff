"""Reverses Changes, unless something later builds on them."""

from collections.abc import Iterator, Sequence

import attrs

from leangraph._graph.audience import is_visible
from leangraph._graph.draft import Draft, entity_by_name, fact_by_id, numbered, stored, twins_of
from leangraph._graph.lineage import edits_about
from leangraph._model import (
    ANY_STATE,
    DEFAULT_TYPE,
    NOTES_TYPE,
    Change,
    Edit,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
    entities_of,
    net_edits,
)
from leangraph._text.display import label
from leangraph.errors import ConflictError
from leangraph.protocols._where import Where
from leangraph.results._lines import record_line

Problem = tuple[Record, str]
_CHANGED = "was changed later"


def reverse(draft: Draft, changes: Sequence[Change], scopes: Sequence[str]) -> int:
    """Undo Changes that are given newest first, and count the records that this touched."""
    draft.reverses = True
    draft.undone += (change.revision for change in changes)
    for record, problem in _problems(draft, changes):
        raise _conflict(draft, changes, record, problem, scopes)
    return len(draft.pending())


def _problems(draft: Draft, changes: Sequence[Change]) -> Iterator[Problem]:
    undone_by: dict[str, int] = {}
    for change in changes:
        for edit in net_edits(draft.edits(change.revision)):
            now = stored(draft, edit.record)
            if _same(now, edit.before) and len(changes) > 1:
                continue
            if not _same(now, edit.after):
                yield edit.record, _CHANGED
            draft.apply([Edit(now, edit.before)])
            undone_by[edit.record.key] = change.revision
    if all(change.effects.outside for change in changes):
        _merge_with_recreated(draft)
    for edit in draft.pending():
        yield from _later_dependents(draft, edit)
        yield from _clashes(draft, edit.after)
    yield from _orphans(draft, undone_by)


def _same(one: Record | None, other: Record | None) -> bool:
    """Equal but for position, which changes when an outside edit reorders a file's lines."""
    if isinstance(one, Entity | Fact) and other is not None:
        one = attrs.evolve(one, position=other.position)
    return one == other


def _merge_with_recreated(draft: Draft) -> None:
    """Merge what an undone outside edit brings back with any copy that was stored since."""
    for returning in (edit.after for edit in draft.pending() if edit.before is None):
        if isinstance(returning, Entity):
            for other in list(draft.scan(Where(Entity, entities=(returning.name,)))):
                if other.id != returning.id:
                    draft.drop(other)
        elif isinstance(returning, Fact) and returning.state == "current":
            for twin in list(draft.scan(twins_of(returning))):
                if twin.id != returning.id:
                    draft.fold(returning, twin)


def _later_dependents(draft: Draft, edit: Edit) -> Iterator[Problem]:
    """The later records that need what this edit takes away."""
    gone, dependents = edit.before, list[Record]()
    if isinstance(gone, Entity) and entity_by_name(draft, gone.name) is None:
        relations = draft.scan(Where(Relation, entities=(gone.name,)))
        dependents += draft.scan(Where(Fact, entities=(gone.name,), states=ANY_STATE), limit=1)
        dependents += (relation for relation in relations if relation.position > gone.position)
        if dependents and edit.after is None and gone.type in (DEFAULT_TYPE, NOTES_TYPE):
            # This entity was created only to hold a fact, so it stays for its later facts.
            draft.apply([edit.inverse()])
            return
    elif isinstance(gone, Fact) and edit.after is None:
        links = draft.scan(Where(Link, ends=(gone.id,)))
        dependents += (link for link in links if link.position > gone.position)
    yield from ((user, "was added later") for user in dependents)


def _clashes(draft: Draft, record: Record | None) -> Iterator[Problem]:
    if isinstance(record, Entity) and draft.count(Where(Entity, entities=(record.name,))) > 1:
        yield record, "has a name that is taken now"
    if isinstance(record, Fact):
        if entity_by_name(draft, record.entity) is None:
            yield record, "is about an entity that is gone"
        if record.state == "current" and draft.count(twins_of(record)) > 1:
            yield record, "was stored again later"


def _orphans(draft: Draft, undone_by: dict[str, int]) -> Iterator[Problem]:
    """Returning records whose entity or fact is gone, even if another has taken its name.

    An edge that had a missing end before it was deleted may return as it was.
    """
    returning = [e.after for e in draft.pending() if e.after and e.before is None]
    for record in returning:
        if isinstance(record, Link):
            lost = [end for end in (record.source, record.target) if not fact_by_id(draft, end)]
            if lost and any(draft.changes(after=undone_by.get(record.key, 0), about=lost, limit=1)):
                yield record, "has an end that is gone"
    names = {name for record in returning for name in entities_of(record)}
    # When each name was given up, and by whom.
    given_up: dict[str, list[tuple[int, str]]] = {}
    for revision, edit in edits_about(draft, names, min(undone_by.values())) if names else ():
        if isinstance(edit.before, Entity):
            given_up.setdefault(edit.before.name, []).append((revision, edit.before.id))
    for record in (r for r in returning if isinstance(r, Fact | Relation)):
        since = undone_by.get(record.key, draft.revision)
        for name in entities_of(record):
            then = next((id_ for at, id_ in given_up.get(name, ()) if at > since), None)
            now = entity_by_name(draft, name) if then else None
            restored = now is not None and undone_by.get(now.id) == since
            if then and not restored and (now is None or now.id != then):
                yield record, "is about an entity that is gone"


def _conflict(
    draft: Draft, changes: Sequence[Change], record: Record, problem: str, scopes: Sequence[str]
) -> ConflictError:
    own, revision = {change.revision for change in changes}, changes[-1].revision
    about = Edit(None, record).about
    if isinstance(record, Fact) and problem == _CHANGED:
        about = frozenset([record.id])
    later = (c for c in draft.changes(after=revision, about=about) if c.revision not in own)
    blamed = next(later, None)
    by = (
        f" (see #{numbered(draft.layer, blamed.revision)} by {label(blamed.agent)})"
        if blamed
        else ""
    )
    what = record_line(record) if is_visible(draft, record, scopes) else "a record of another scope"
    return ConflictError(
        f"Cannot undo #{numbered(draft.layer, revision)}: {what} {problem}{by}. "
        "Undo the later change first, or edit by hand.",
        written=False,
    )
