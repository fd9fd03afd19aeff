"""The layers that a graph reads, and moves between the repository's and the personal one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs

from leangraph._graph import checks, sharing
from leangraph._graph.draft import (
    Draft,
    entity_by_name,
    fact_by_id,
    first,
    parts_of,
    stored,
    twin_of,
)
from leangraph._graph.lookup import need_fact
from leangraph._graph.view import View
from leangraph._model import (
    ANY_STATE,
    NOTES_PREFIX,
    PERSONAL,
    REPOSITORY,
    SUPERSEDES,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
    entities_of,
    is_notes,
    new_id,
)
from leangraph._text.display import counted, quoted
from leangraph.errors import InputError, LeangraphError, StoreError
from leangraph.protocols import Reader, Where
from leangraph.results import MergeConflict, Moved, Outcome

if TYPE_CHECKING:
    from leangraph._stores.team.manifest import Problem
    from leangraph._stores.team.store import TeamStore


def layers(view: View) -> tuple[str, ...]:
    return (PERSONAL, *view.layered.layers) if view.layered else ()


def move(view: View, fact_ids: Sequence[str], to: str) -> Moved:
    if not view.team:
        raise InputError(sharing.NO_TEAM)
    if to not in (REPOSITORY, PERSONAL):
        raise InputError(f'to must be "{REPOSITORY}" or "{PERSONAL}", not {quoted(str(to), 40)}.')
    if view.transaction:
        raise InputError("A move is two Changes, so it cannot be part of a transaction.")
    source, target = (None, REPOSITORY) if to == REPOSITORY else (REPOSITORY, None)
    scopes = (view.team.scope, *view.scopes)
    with view.reading_all() as reader:
        shown = view.in_scope(reader)
        named = [need_fact(shown, i) for i in dict.fromkeys(checks.strings(fact_ids, "ids"))]
    with view.reading_store(source) as reader:
        ids = [f.id.removeprefix(f"{source}:") for f in named if f.layer == source]
        records = _with_their_context(reader, ids, scopes, shared=bool(target))
    for record in records if target else ():
        checks.no_credential(record, view.limits)
    # The facts arrive before they leave, so a crash in between loses nothing.
    with view.writing_to(target, f"move to {to}") as draft:
        draft.in_repository = True
        facts, arrival = _arrive(draft, records, scopes[0]), draft.new_revision()
    try:
        with view.writing_to(source, f"move to {to}") as draft:
            draft.in_repository = True
            _leave(draft, records, scopes)
            revision = draft.new_revision()
    except LeangraphError as error:
        raise StoreError(
            f"The facts are now in both memories. {error.reason}", written=True
        ) from error
    ends = "your personal memory", "the repository's"
    text = f"Moved {counted(len(facts), 'fact')} from {ends[bool(source)]} "
    text += f"to {ends[bool(target)]}."
    if arrival:
        text += f" They arrived as revision {arrival}."
    if facts and source:
        text += " What was committed stays in git's history."
    return Moved(text=text, revision=revision, arrival=arrival, facts=tuple(facts))


def conflicts(view: View) -> tuple[tuple[Fact, ...], ...]:
    groups = [problem.facts for problem in file_problems(view) if problem.facts]
    with view.reading_all() as reader:
        shown = view.in_scope(reader)
        found = (tuple(shown.scan(Where(Fact, keys=ids, states=ANY_STATE))) for ids in groups)
        return tuple(filter(None, found))


def merge_conflicts(view: View) -> tuple[MergeConflict, ...]:
    view.check_open()
    return tuple(team.merge_conflicts()) if (team := _team(view)) else ()


def settle(view: View, conflict: MergeConflict, keep: int | None) -> Outcome:
    view.check_open()
    if not isinstance(conflict, MergeConflict):
        raise InputError("conflict must be one of those that `merge_conflicts` gives.")
    if not (team := _team(view)):
        raise InputError(sharing.NO_TEAM)
    if view.transaction or view.rewind or (view.team and view.share is False):
        raise InputError("This view cannot change the repository's files. Use the graph itself.")
    if keep is not None and (type(keep) is not int or not 0 <= keep < len(conflict.versions)):
        raise InputError("keep must be the index of one of the conflict's versions, or None.")
    team.settle(conflict, keep)
    done = (
        "Deleted the fact" if keep is None else f"Kept {quoted(conflict.versions[keep].text, 60)}"
    )
    return Outcome(text=f"{done}. To finish the merge, run `git add .leangraph`.", revision=None)


def _team(view: View) -> "TeamStore | None":
    store: Any = view.store
    return view.team or (store if view.is_a_team else None)


def file_problems(view: View) -> "Sequence[Problem]":
    """What a person must settle in the files of a team's store."""
    view.check_open()
    layer = view.layered.layers.get(REPOSITORY) if view.layered else None
    store: Any = layer.store if layer else view.store
    return store.file_problems() if layer or view.is_a_team else ()


def _with_their_context(
    reader: Reader, ids: Sequence[str], scopes: Sequence[str], *, shared: bool
) -> list[Record]:
    """Facts with their entities, their links, and the project's relations between the entities."""
    facts = list(reader.scan(Where(Fact, keys=ids, states=ANY_STATE)))
    names = {fact.entity for fact in facts}
    relations = [
        relation
        for relation in (reader.scan(Where(Relation, entities=names)) if shared else ())
        if names.issuperset(entities_of(relation)) and not set(scopes).isdisjoint(relation.scopes)
    ]
    links = list(reader.scan(Where(Link, ends=ids)))
    return [*reader.scan(Where(Entity, entities=names)), *facts, *relations, *links]


def _arrive(draft: Draft, records: Sequence[Record], scope: str) -> list[Fact]:
    facts: dict[str, Fact] = {}
    ids = {record.id for record in records if isinstance(record, Fact)}
    for record in records:
        if isinstance(record, Entity):
            if not (is_notes(record.name) or entity_by_name(draft, record.name)):
                draft.add(attrs.evolve(record, id=new_id(), scopes=(scope,)))
        elif isinstance(record, Relation):
            draft.ensure(attrs.evolve(record, scopes=(scope,)))
        elif isinstance(record, Fact):
            entity = NOTES_PREFIX + scope if is_notes(record.entity) else record.entity
            fact = attrs.evolve(record, entity=draft.ensure_entity(entity).name, scope=scope)
            if fact.superseded_by is not None:
                # Its link sets this again, if its successor comes too.
                alone = fact.superseded_by not in ids
                fact = attrs.evolve(fact, superseded_by=None, archived=alone, retired=alone)
            if record.state == "current" and (twin := twin_of(draft, fact)):
                facts[record.id] = draft.absorb(twin, attrs.evolve(fact, position=0))
            else:
                is_free = fact_by_id(draft, fact.id) is None
                facts[record.id] = draft.add(fact if is_free else attrs.evolve(fact, id=new_id()))
        else:
            ends = [facts[e].id if e in facts else e for e in (record.source, record.target)]
            link = attrs.evolve(record, source=ends[0], target=ends[1])
            # A link between the two memories is personal, and supersedes nothing.
            across = not draft.layer and link.type != SUPERSEDES
            if ends[0] != ends[1] and (across or all(fact_by_id(draft, end) for end in ends)):
                draft.add_link(link)
    return [draft.shown(stored(draft, fact) or fact) for fact in facts.values()]


def _leave(draft: Draft, records: Sequence[Record], scopes: Sequence[str]) -> None:
    """Delete the originals, but none that another writer has changed since they were copied."""
    facts = [r for r in records if isinstance(r, Fact) and stored(draft, r) == r]
    for fact in facts:
        draft.drop_fact(fact.id)
    for record in records:
        if isinstance(record, Link) and not draft.layer and record.type != SUPERSEDES:
            if fact_by_id(draft, record.source) or fact_by_id(draft, record.target):
                draft.ensure(record)
        elif (
            isinstance(record, Relation)
            and len(record.scopes) == 1
            and stored(draft, record) == record
        ):
            draft.drop(record)
    for entity in (r for r in records if isinstance(r, Entity) and stored(draft, r) == r):
        is_own = set(entity.scopes) <= set(scopes)
        if is_own and not any(first(draft, w) for w in parts_of(entity.name)):
            draft.drop(entity)
