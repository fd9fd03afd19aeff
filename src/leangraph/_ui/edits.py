"""What the page writes. `seen` is the stamp of what it showed, checked under the write lock."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from typing import Any

import attrs

from leangraph._graph.adding import archive_note, fold_note
from leangraph._model import (
    NOTES_PREFIX,
    REPOSITORY,
    Fact,
    Relation,
    Revision,
    is_notes,
    is_structured,
    scopes_of,
)
from leangraph._project.identity import Project
from leangraph._text.display import listed, quoted
from leangraph._ui import audience, outline, views
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Moved, Outcome, Remembered
from leangraph.results._lines import TOUCHED_REPOSITORY
from leangraph.results._plain import plain

_CLEARABLE = ("when", "before", "cites", "key", "expires_at")
_FIELDS = {"text", "kind", "tags", "scope", "importance", "pinned", *_CLEARABLE}


class StaleError(ConflictError):
    """The page showed an older value. `current` is the stored one, or `None` if it is gone."""

    def __init__(self, what: str, current: dict[str, Any] | None) -> None:
        happened = "changed" if current else "removed or replaced"
        super().__init__(f"{what} was {happened} while you had it open.", written=False)
        self.current = current


@contextmanager
def _unchanged(
    graph: Graph, what: str, seen: str, read: Callable[[Graph], dict[str, Any]]
) -> Iterator[Graph]:
    with graph.transaction() as tx:
        try:
            current = read(tx)
        except NotFoundError:
            raise StaleError(what, None) from None
        if current["stamp"] != seen:
            raise StaleError(what, current)
        yield tx


def _same_fact(graph: Graph, id: str, seen: str) -> AbstractContextManager[Graph]:
    store = audience.holding(graph, [id])
    return _unchanged(store, "This fact", seen, lambda tx: views.with_successor(tx, id))


def _same_name(graph: Graph, name: str, seen: str) -> AbstractContextManager[Graph]:
    """Only the name and type must be as seen: a new fact is no reason to refuse a rename."""
    what = f"The entity {quoted(str(name))}"
    return _unchanged(graph, what, seen, lambda tx: views.entity(tx, name=name, limit=1)["entity"])


def _same_contents(graph: Graph, name: str, seen: str) -> AbstractContextManager[Graph]:
    what = f"The entity {quoted(str(name))}"
    return _unchanged(graph, what, seen, lambda tx: views.entity(tx, name=name))


def _fields(fields: dict[str, Any]) -> dict[str, Any]:
    if unknown := fields.keys() - _FIELDS:
        raise InputError(f"A fact has no field {quoted(min(unknown))} to edit.")
    return fields


def tags_meant(typed: Sequence[str], stored: Sequence[str] = ()) -> list[str]:
    """The page shows a tag after a "#", which is not part of it."""
    if not isinstance(typed, list | tuple) or not all(isinstance(tag, str) for tag in typed):
        raise InputError("Tags must be given as a list of texts.")
    return [tag if tag in stored else tag.removeprefix("#") or tag for tag in typed]


def side_effects(outcome: Outcome) -> str:
    """What a write did to facts other than its own."""
    texts = listed([quoted(fact.text, 60) for fact in outcome.superseded], 3)
    superseded = f" Superseded {texts}." if outcome.superseded else ""
    return superseded + fold_note(outcome.folded) + archive_note(outcome.archived)


def placement(
    graph: Graph, here: Project, /, *, entity: str = "", relation: Sequence[str] = ()
) -> dict[str, Any]:
    """The scopes and layer of a stored relation, or of a new fact on an entity."""
    if not relation:
        return {"scopes": [_scope_on(graph, here, entity)], "layer": None}
    for store, layer in zip(audience.stores(graph), (None, REPOSITORY), strict=False):
        if found := _relation(store, list(relation), layers=False):
            return {"scopes": scopes_of(found), "layer": layer}
    raise NotFoundError("This relation is not in a memory that can be changed from here.")


def _scope_on(graph: Graph, here: Project, entity: str) -> str:
    if isinstance(entity, str) and is_notes(entity):
        return entity.removeprefix(NOTES_PREFIX)
    return audience.scope_for(graph, here, entity)


def add_fact(
    graph: Graph,
    here: Project,
    /,
    *,
    entity: str,
    text: str,
    entity_id: str | None = None,
    replaces: str | None = None,
    layer: str | None = None,
    **fields: Any,
) -> Outcome:
    """A new fact goes to `layer`, but a correction goes to the store of what it replaces."""
    store = (
        audience.holding(graph, [replaces]) if replaces else graph.using(share=layer == REPOSITORY)
    )
    # `remember` would quietly make a new entity of one that was deleted, renamed or merged.
    found, note = audience.entity_now(graph, entity, entity_id), ""
    if found and found.name != entity:
        entity, note = found.name, f" {quoted(entity)} is now {quoted(found.name)}."
    elif not found and entity_id is not None:
        raise StaleError(f"The entity {quoted(entity)}", None)
    elif not found:
        note = f" Created the entity {quoted(entity)}."
    with store.transaction() as tx:
        if found and tx.entity(entity) is None:
            raise StaleError(f"The entity {quoted(entity)}", None)
        scope = fields.pop("scope", None) or (tx.get(replaces).scope if replaces else None)
        scope = scope or _scope_on(tx, here, entity)
        if is_notes(entity):
            entity = f"{NOTES_PREFIX}{scope}"
        fields["tags"] = tags_meant(fields.get("tags", ()))
        saved = audience.writing_for(tx, here, scope).remember(
            text, entity=entity, replaces=replaces, scope=scope, **_fields(fields)
        )
        _refuse_lost_citations(fields, saved.fact, None)
    opening = "Fact added." if saved.created else "That fact was already there."
    return attrs.evolve(saved, text=opening + note + side_effects(saved))


def update_fact(
    graph: Graph, *, id: str, seen: str, restore: bool = False, **fields: Any
) -> Outcome:
    """An empty value clears its field. `restore` brings back an archived or expired fact."""
    with _same_fact(graph, id, seen) as tx:
        fact = tx.get(id)
        if fields.get("tags") is not None:
            fields["tags"] = tags_meant(fields["tags"], fact.tags)
        refuse_rewording_a_record(fact, _fields(fields))
        if restore and fact.has_expired():
            fields.setdefault("expires_at", None)
        clear = [name for name in _CLEARABLE if name in fields and not fields[name]]
        given = {name: value for name, value in fields.items() if name not in clear}
        saved = tx.update(id, clear=clear, **given)
        _refuse_lost_citations(fields, saved.fact, fact)
        if not (restore and saved.fact.archived):
            return saved
        back = tx.restore(saved.fact.id)
        return attrs.evolve(
            saved, text=back.text, revision=back.revision, fact=back.facts[0], folded=back.folded
        )


def refuse_rewording_a_record(fact: Fact, fields: dict[str, Any]) -> None:
    shown = {"text": fact.text, "kind": fact.kind, "tags": list(fact.tags)}
    if is_structured(fact) and any(fields.get(name, old) != old for name, old in shown.items()):
        raise InputError(
            f"The fact {quoted(fact.text, 60)} describes a program's own record, which an edit "
            "here would not reach. Change it through that program, or delete it."
        )


def _refuse_lost_citations(fields: dict[str, Any], saved: Fact, before: Fact | None) -> None:
    # A graph without a root takes citations and keeps none.
    if fields.get("cites") and saved.cites == (before.cites if before else ()):
        raise InputError(
            "No new citation could be made. Citing needs the project's files, so start "
            "`leangraph ui` in the project's folder."
        )


def archive(graph: Graph, *, id: str, seen: str) -> Outcome:
    with _same_fact(graph, id, seen) as tx:
        return tx.archive(id)


def restore(graph: Graph, *, id: str, seen: str) -> Outcome:
    with _same_fact(graph, id, seen) as tx:
        return tx.restore(id)


def forget(graph: Graph, *, id: str, seen: str) -> Outcome:
    with _same_fact(graph, id, seen) as tx:
        return tx.forget(id)


def link(graph: Graph, *, source: str, type: str, target: str) -> Outcome:
    return graph.link(source, type, target)


def unlink(graph: Graph, *, source: str, type: str, target: str) -> Outcome:
    return graph.unlink(source, type, target)


def create_entity(
    graph: Graph,
    here: Project,
    /,
    *,
    name: str,
    type: str,
    facts: Sequence[str] = (),
    scope: str | None = None,
) -> Outcome:
    with graph.transaction() as tx:
        known = tx.entity(name)
        if known is None or known.name != name:
            view = audience.writing_for(tx, here, scope or here.scope)
            if (outcome := view.create_entity(name, type, facts)).revision is not None:
                return outcome
        raise ConflictError(f"An entity named {quoted(name)} exists.", written=False)


def update_entity(
    graph: Graph, *, name: str, seen: str, new_name: str | None = None, type: str | None = None
) -> Outcome:
    with _same_name(graph, name, seen) as tx:
        return tx.update_entity(name, new_name=new_name, type=type)


def delete_entity(graph: Graph, *, name: str, seen: str) -> Outcome:
    with _same_contents(graph, name, seen) as tx:
        return tx.delete_entity(name)


def merge_entities(graph: Graph, *, source: str, into: str) -> Outcome:
    return graph.merge_entities(source, into)


def relate(
    graph: Graph,
    here: Project,
    /,
    *,
    subject: str,
    type: str,
    object: str,
    scope: str | None = None,
) -> Outcome:
    scope = scope or audience.scope_for(graph, here, subject, object)
    return _relate(audience.writing_for(graph, here, scope), subject, type, object)


def _relate(view: Graph, subject: str, type: str, object: str) -> Outcome:
    try:
        return view.relate(subject, type, object)
    except NotFoundError:
        if not all(view.using(scope=()).entity(end) for end in (subject, object)):
            raise
    raise InputError(
        f"This relation is for {quoted(view.scope)}, which does not have both {quoted(subject)} "
        f"and {quoted(object)}. Relate two of its entities, or add a global relation."
    )


def unrelate(graph: Graph, *, subject: str, type: str, object: str) -> Outcome:
    return graph.unrelate(subject, type, object)


def replace_relation(
    graph: Graph, here: Project, /, *, old: list[str], subject: str, type: str, object: str
) -> Outcome:
    """`old` is the subject, type and object of the relation that the page showed."""
    if not isinstance(old, list) or len(old) != 3:
        raise InputError("old must be a relation's subject, type and object.")
    for store in audience.stores(graph):
        with store.transaction() as tx:
            if relation := _relation(tx, old, layers=False):
                removed = tx.unrelate(*old)
                for scope in scopes_of(relation):
                    _relate(audience.writing_for(tx, here, scope), subject, type, object)
                return Outcome(text="Relation saved.", revision=removed.revision)
    if _relation(graph, old, layers=True):
        raise InputError("This relation is in a memory that cannot be changed from here.")
    raise StaleError("This relation", None)


def _relation(graph: Graph, parts: list[str], *, layers: bool) -> Relation | None:
    found = outline.relations_of(graph, parts[0], layers=layers)
    return next((r for r in found if [r.subject, r.type, r.object] == parts), None)


def undo(graph: Graph, *, revision: Revision, arrival: Revision | None = None) -> Outcome:
    """Reverse a Change, and then `arrival`, its other half in the other store."""
    if arrival is None:
        return graph.undo(revision)
    return _both(graph, partial(graph.undo, revision), partial(graph.undo, arrival))


def undo_session(graph: Graph, *, session: str, seen: Revision) -> Outcome:
    """`seen` is the session's last revision that the user was shown."""

    def last(view: Graph) -> Revision | None:
        return next((c.revision for c in view.history(session=session, limit=1).changes), None)

    def undo_in(store: Graph, revision: Revision) -> Outcome:
        with store.transaction() as tx:
            if last(tx) != revision:
                raise StaleError("This conversation", {"session": session})
            return tx.undo_session(session)

    steps = [partial(undo_in, s, revision) for s in audience.stores(graph) if (revision := last(s))]
    if not steps:
        raise NotFoundError("That is no longer in the history.")
    if last(graph) != seen:
        raise StaleError("This conversation", {"session": session})
    return _both(graph, *steps) if len(steps) > 1 else steps[0]()


def _both(graph: Graph, first: Callable[[], Outcome], second: Callable[[], Outcome]) -> Moved:
    """Write to one store and then the other. If the second refuses, the first is taken back."""
    one = first()
    try:
        two = second()
    except LeangraphError:
        if one.revision is not None:
            graph.undo(one.revision)
        raise
    return Moved(text=f"{one} {two}", revision=two.revision, arrival=one.revision)


def tidy(graph: Graph) -> Outcome:
    """Compact the file without the count cap, so that no fact is archived."""
    return graph.using(limits=attrs.evolve(graph.limits, facts_per_entity=None)).compact()


def compact(graph: Graph) -> Outcome:
    return graph.compact()


def purge(graph: Graph, *, target: str) -> Outcome:
    return graph.purge(target)


def _answering(edit: Callable[..., Outcome]) -> Callable[..., dict[str, Any]]:
    @wraps(edit)
    def answer(*given: Any, **arguments: Any) -> dict[str, Any]:
        outcome = edit(*given, **arguments)
        both = (outcome.revision, outcome.arrival if isinstance(outcome, Moved) else None)
        revision, arrival, *_ = (*(one for one in both if one is not None), None, None)
        shared = any(isinstance(one, str) for one in both)
        untold = shared and TOUCHED_REPOSITORY not in outcome.text
        return {
            "message": outcome.text + TOUCHED_REPOSITORY * untold,
            "shared": shared,
            "revision": revision,
            "arrival": arrival,
            "also": side_effects(outcome) + TOUCHED_REPOSITORY * shared,
            "fact": views.stamped(outcome.fact) if isinstance(outcome, Remembered) else None,
            "archived": len(outcome.archived),
            "similar": plain(outcome.similar if isinstance(outcome, Remembered) else ()),
        }

    return answer


def by_name(*edits: Callable[..., Outcome]) -> dict[str, Callable[..., dict[str, Any]]]:
    return {edit.__name__: _answering(edit) for edit in edits}


EDITS = by_name(
    *(add_fact, update_fact, archive, restore, forget, link, unlink),
    *(create_entity, update_entity, delete_entity, merge_entities),
    *(relate, unrelate, replace_relation, undo, undo_session, tidy, compact, purge),
)
