"""Reverses Changes, unless something later builds on them."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import attrs

from leangraph._graph.draft import Draft, entity_by_name, fact_by_id, stored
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
from leangraph._results.lines import record_line
from leangraph._seam.where import Where
from leangraph._text.display import label
from leangraph.errors import ConflictError


def reverse(draft: Draft, changes: Sequence[Change]) -> int:
    """Undo Changes that are given newest first, and count the records that this touched."""
    own = {change.revision for change in changes}
    for change in changes:
        for edit in net_edits(draft.edits(change.revision)):
            now = stored(draft, edit.record)
            if _same(now, edit.before) and len(changes) > 1:
                continue
            if not _same(now, edit.after):
                raise _conflict(draft, change.revision, own, edit.record, "was changed later")
            draft.apply([Edit(now, edit.before)])
    for edit in draft.pending():
        for record, problem in _inconsistencies(draft, edit):
            raise _conflict(draft, changes[-1].revision, own, record, problem)
    return len(draft.pending())


def _same(one: Record | None, other: Record | None) -> bool:
    """Equal but for position, which an outside edit to a neighbouring fact can change."""
    if one is None or other is None:
        return one is other
    return attrs.evolve(one, position=other.position) == other


def _inconsistencies(draft: Draft, edit: Edit) -> Iterator[tuple[Record, str]]:
    before, after = edit.before, edit.after
    if isinstance(before, Entity) and entity_by_name(draft, before.name) is None:
        users: Iterable[Record] = [
            *draft.scan(Where(Fact, entities=(before.name,), states=ANY_STATE), limit=1),
            *(
                r
                for r in draft.scan(Where(Relation, entities=(before.name,)))
                if r.position > before.position
            ),
        ]
        if users and after is None and before.type in (DEFAULT_TYPE, NOTES_TYPE):
            # Nobody asked for this entity: it came with a fact, and stays for the other facts.
            draft.apply([edit.inverse()])
        else:
            yield from ((user, "was added later") for user in users)
    if isinstance(before, Fact) and after is None:
        links = draft.scan(Where(Link, ends=(before.id,)))
        yield from ((link, "was added later") for link in links if link.position > before.position)
    if isinstance(after, Entity) and draft.count(Where(Entity, entities=(after.name,))) > 1:
        yield after, "has a name that is taken now"
    if isinstance(after, Fact):
        if entity_by_name(draft, after.entity) is None:
            yield after, "is about an entity that is gone"
        same_text = Where(Fact, entities=(after.entity,), texts=(after.text,))
        if after.state == "current" and draft.count(same_text) > 1:
            yield after, "was stored again later"


def lost_ends(draft: Draft, since: int) -> None:
    """Refuse to bring back an edge whose end was removed later. One that dangled may return."""
    for edit in draft.pending():
        edge = edit.after
        if isinstance(edge, Relation):
            lost = [name for name in entities_of(edge) if entity_by_name(draft, name) is None]
        elif isinstance(edge, Link):
            lost = [end for end in (edge.source, edge.target) if fact_by_id(draft, end) is None]
        else:
            continue
        if lost and any(draft.changes(after=since, about=lost, limit=1)):
            raise _conflict(draft, since, (), edge, "has an end that is gone")


def _conflict(
    draft: Draft, revision: int, own: Collection[int], record: Record, problem: str
) -> ConflictError:
    about = (
        (record.id,)
        if isinstance(record, Fact) and "changed" in problem
        else Edit(None, record).about
    )
    later = (c for c in draft.changes(after=revision, about=about) if c.revision not in own)
    blamed = next(later, None)
    by = f" (see #{blamed.revision} by {label(blamed.agent)})" if blamed else ""
    return ConflictError(
        f"Cannot undo #{revision}: {record_line(record)} {problem}{by}. "
        "Undo the later change first, or edit by hand. Nothing was changed."
    )
