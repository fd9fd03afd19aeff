"""Writes to entities and their relations."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import attrs

from leangraph._graph import adding, checks
from leangraph._graph.adding import add_all, archive_overflow, plain_facts
from leangraph._graph.draft import (
    Draft,
    entity_by_name,
    fact_by_id,
    first,
    parts_of,
    stored,
    twin_of,
)
from leangraph._graph.hints import hinted
from leangraph._graph.lookup import is_same_name, need_entity, stored_spelling, with_stored_spelling
from leangraph._graph.view import View
from leangraph._model import (
    ANY_STATE,
    GLOBAL,
    REPOSITORY,
    Edit,
    Entity,
    Fact,
    Relation,
    new_id,
    scopes_of,
)
from leangraph._text.display import counted, label, quoted
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.protocols._where import Where
from leangraph.results import Outcome
from leangraph.results._lines import entity_line, relation_line


def create_entity(view: View, name: str, type: str, facts: Iterable[str]) -> Outcome:
    checks.string(type, "type")
    with view.writing("create entity") as draft:
        name = stored_spelling(draft, checks.string(name, "name"))
        known = entity_by_name(draft, name)
        if known and not (view.scopes or view.share):
            texts = dict.fromkeys(checks.strings(facts, "facts"))
            lost = sum(
                not first(draft, Where(Fact, entities=(name,), texts=(text,))) for text in texts
            )
            advice = f"; {counted(lost, 'new fact')} not stored (use add_observations)"
            return draft.outcome(f"Skipped {label(name)}: it exists{advice if lost else ''}.")
        if known and entity_by_name(view.in_scope(draft), name):
            opening = f"{label(name)} exists: added {{}}."
        else:
            opening = f"Created {entity_line(_introduce(view, draft, name, type))} with {{}}."
        answer = add_all(view, draft, opening, plain_facts(view, draft, name, facts))
    return hinted(view, answer)


def update_entity(view: View, name: str, new_name: str | None, type: str | None) -> Outcome:
    action = "retype entity" if new_name is None else "rename entity"
    with _writing_entity(view, action, name) as draft:
        after = before = need_entity(view.in_scope(draft), name)
        if type is not None:
            after = attrs.evolve(after, type=checks.name(type, "type", view.limits))
        if new_name is not None and new_name != before.name:
            new_name = checks.name(new_name, "The new name", view.limits)
            if not is_same_name(new_name, before.name):
                new_name = stored_spelling(draft, new_name)
            after = attrs.evolve(after, name=new_name)
            if entity_by_name(view.in_scope(draft), after.name):
                raise ConflictError(
                    f"An entity named {quoted(after.name)} exists. "
                    "Pick another name, or merge the two."
                )
            _move(view, draft, before.name, after.name, loops=True)
        checks.no_credential(after, view.limits, "The entity's name or type")
        if after.name != before.name and (
            entity_by_name(draft, after.name) or _is_used_elsewhere(view, draft, before)
        ):
            after = _introduce(view, draft, after.name, after.type)
            _let_go(view, draft, before)
        else:
            draft.apply([Edit(before, after)])
        return draft.outcome(
            f"{entity_line(before)} is now {entity_line(after)}.{_elsewhere(view, draft, name)}"
        )


def delete_entity(view: View, name: str) -> Outcome:
    with _writing_entity(view, "delete entity", name) as draft:
        entity = need_entity(view.in_scope(draft), name)
        facts, relations = _parts(view, draft, entity.name)
        for fact in facts:
            draft.drop_fact(fact.id)
        for relation in relations:
            _let_go(view, draft, relation)
        _let_go(view, draft, entity)
        parts = f"{counted(len(facts), 'fact')} and {counted(len(relations), 'relation')}"
        text = f"Deleted {label(entity.name)} with {parts}."
        return draft.outcome(text + _elsewhere(view, draft, name), facts)


def merge_entities(view: View, source: str, into: str) -> Outcome:
    with _writing_entity(view, "", source) as draft:
        if not draft.layer or view.share:
            view.adopt(draft, into)
        gone, kept = (need_entity(view.in_scope(draft), name) for name in (source, into))
        if gone == kept:
            raise InputError("An entity cannot be merged into itself.")
        draft.actions["merge entities"] = None
        draft.merged.append((gone.id, kept.id))
        moved = _move(view, draft, gone.name, kept.name, loops=False)
        _let_go(view, draft, gone)
        scopes = view.in_scope(draft).tally(Where(Fact, entities=(kept.name,)), "scope")
        archived = [
            fact for scope in scopes for fact in archive_overflow(view, draft, kept.name, scope)
        ]
        text = f"Merged {label(gone.name)} into {label(kept.name)}: {counted(moved, 'fact')}."
        return draft.outcome(
            text
            + adding.fold_note(draft.folded)
            + adding.archive_note(archived)
            + _elsewhere(view, draft, source),
            archived=archived,
        )


def relate(view: View, subject: str, type: str, object: str) -> Outcome:
    with view.writing("relate") as draft:
        relation = _relation(subject, checks.name(type, "The type", view.limits), object)
        relation = with_stored_spelling(relation, partial(stored_spelling, draft))
        checks.no_credential(relation, view.limits, "The relation")
        view.adopt(draft, subject, object)
        problems = []
        for end in dict.fromkeys((subject, object)):
            try:
                need_entity(view.in_scope(draft), end)
            except NotFoundError as error:
                problems.append(str(error))
        if problems:
            raise NotFoundError(" ".join([*problems, "Both ends must exist."]))
        added = draft.ensure(attrs.evolve(relation, scopes=view.project))
        return draft.outcome(f"{'Added' if added else 'Already there:'} {relation_line(relation)}.")


def unrelate(view: View, subject: str, type: str, object: str) -> Outcome:
    wanted = _relation(subject, type, object)
    with view.writing("unrelate", Where(Relation, keys=(wanted.key,))) as draft:
        wanted = with_stored_spelling(wanted, partial(stored_spelling, draft))
        if (relation := stored(view.in_scope(draft), wanted)) is None:
            raise NotFoundError(f"No relation {relation_line(wanted)}.")
        own = tuple(scope for scope in relation.scopes if scope in view.project)
        if own and GLOBAL in relation.scopes:
            draft.rescope(relation, tuple(s for s in relation.scopes if s not in own))
        else:
            _let_go(view, draft, relation)
        text = f"Deleted {relation_line(relation)}."
        if view.team and not draft.layer:
            with view.reading_store(REPOSITORY) as team:
                if stored(view.in_scope(team), relation):
                    text += " The repository has it too; repeat this to delete it there."
        return draft.outcome(text)


def _writing_entity(view: View, action: str, name: str) -> AbstractContextManager[Draft]:
    """An entity that both stores have changes in the personal one, unless it is empty there."""
    wheres: list[Where[Any]] = [Where(Entity, entities=(checks.string(name, "The entity's name"),))]
    if view.team:
        with view.reading_all() as reader:
            wheres = [w for w in parts_of(name) if first(view.in_scope(reader), w)] or wheres
    layers = [view.layer_for(where) for where in wheres]
    return view.writing_to(layers[0] if all(layers) else None, action)


def _elsewhere(view: View, draft: Draft, name: str) -> str:
    if view.team and not draft.layer:
        with view.reading_store(REPOSITORY) as team:
            if entity_by_name(view.in_scope(team), name):
                return f" The repository's {label(name)} is unchanged; repeat this to change it."
    return ""


def _introduce(view: View, draft: Draft, name: str, type_: str) -> Entity:
    """Create an entity, or show in this view one that only other projects have used."""
    if known := entity_by_name(draft, name):
        draft.rescope(known, (*known.scopes, view.scope))
        return known
    entity = Entity(
        id=new_id(),
        name=checks.name(name, "name", view.limits),
        type=checks.name(type_, "The entity's type", view.limits),
        scopes=view.project,
    )
    checks.no_credential(entity, view.limits, "The entity's name or type")
    return draft.add(entity)


def _parts(view: View, draft: Draft, name: str) -> tuple[list[Fact], list[Relation]]:
    shown = view.in_scope(draft)
    facts = list(shown.scan(Where(Fact, entities=(name,), states=ANY_STATE)))
    return facts, list(shown.scan(Where(Relation, entities=(name,))))


def _other_scopes(view: View, record: Entity | Relation) -> tuple[str, ...]:
    mine = (*view.scopes, GLOBAL)
    return tuple(scope for scope in record.scopes if view.scopes and scope not in mine)


def _is_used_elsewhere(view: View, draft: Draft, record: Entity | Relation) -> bool:
    """Call it once this view's own facts and relations have left the entity."""
    parts = parts_of(record.name) if view.scopes and isinstance(record, Entity) else []
    if any(first(draft, where) for where in parts):
        return True
    return bool(_other_scopes(view, record))


def _let_go(view: View, draft: Draft, record: Entity | Relation) -> None:
    """Remove an entity or a relation from this view, and delete it if no other has it."""
    if _is_used_elsewhere(view, draft, record):
        scopes = _other_scopes(view, record)
        if isinstance(record, Entity) and not scopes:
            # With no scopes it would be global, so it passes to those who still use it.
            parts = (part for where in parts_of(record.name) for part in draft.scan(where))
            scopes = tuple(scope for part in parts for scope in scopes_of(part))
        draft.rescope(record, scopes if record.scopes else ())
    else:
        draft.drop(record)


def _move(view: View, draft: Draft, old: str, new: str, *, loops: bool) -> int:
    """Give one name's facts and relations to another, and count the facts."""
    facts, relations = _parts(view, draft, old)
    for fact_id in (fact.id for fact in facts):
        fact = fact_by_id(draft, fact_id)
        assert fact is not None
        if fact.state == "current" and (twin := twin_of(draft, attrs.evolve(fact, entity=new))):
            draft.fold(twin, fact)
        else:
            draft.apply([Edit(fact, attrs.evolve(fact, entity=new))])
    for relation in relations:
        scopes = tuple(s for s in relation.scopes if s not in _other_scopes(view, relation))
        _let_go(view, draft, relation)
        subject, object_ = (new if e == old else e for e in (relation.subject, relation.object))
        if loops or subject != object_ or relation.subject == relation.object:
            draft.ensure(attrs.evolve(relation, subject=subject, object=object_, scopes=scopes))
    return len(facts)


def _relation(subject: str, type_: str, object_: str) -> Relation:
    subject, type_, object_ = checks.strings((subject, type_, object_), "the relation's parts")
    return Relation(subject=subject, type=type_, object=object_)
