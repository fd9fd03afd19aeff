"""Follows a fact or entity through the history. It goes by ids, because names get reused."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator

from leangraph._graph.draft import entity_by_name, fact_by_id, stored, twins_of
from leangraph._model import ANY_STATE, Edit, Entity, Fact, Link, Record, Relation, entities_of
from leangraph._text.display import quoted
from leangraph.errors import NotFoundError
from leangraph.protocols import Reader
from leangraph.protocols._where import Where

_FEW_NAMES = 200


def edits_about(
    reader: Reader, about: Collection[str], after: int = 0
) -> Iterator[tuple[int, Edit]]:
    """Each edit with its revision, oldest first."""
    names = set(about)
    # A store pays for each name in each call, so with many names it is cheaper to filter here.
    changes = reader.changes(after=after, about=names if len(names) <= _FEW_NAMES else None)
    for change in reversed(list(changes)):
        edits = reader.edits(change.revision, about=names if len(names) < change.size else None)
        yield from ((change.revision, edit) for edit in edits if not names.isdisjoint(edit.about))


def versions(reader: Reader, about: Collection[str]) -> set[Record]:
    return {record for _, edit in edits_about(reader, about) for record in edit.versions}


def names_of(reader: Reader, name: str) -> set[str]:
    """An entity's name, and the other names that it has had."""
    entity = entity_by_name(reader, name)
    ids = {entity.id} if entity else _entities_ever_named(reader, name)
    return {name, *(r.name for r in versions(reader, ids) if isinstance(r, Entity))}


def records_to_erase(reader: Reader, target: str) -> set[Record]:
    """Every version, now or in history, of a fact or entity and of what belongs to it."""
    past = {r for r in versions(reader, {target}) if isinstance(r, Fact) and r.id == target}
    found = (
        _of_fact(reader, target)
        if past or fact_by_id(reader, target)
        else _of_entity(reader, target)
    )
    ids = _with_merged(reader, {record.id for record in found if isinstance(record, Fact)}, Fact)
    ids.update(record.id for record in found if isinstance(record, Entity))
    return {*found, *versions(reader, ids), *reader.scan(Where(Link, ends=ids))}


def _entities_ever_named(reader: Reader, name: str) -> set[str]:
    return {r.id for r in versions(reader, {name}) if isinstance(r, Entity) and r.name == name}


def _with_merged(reader: Reader, ids: set[str], of: type[Entity] | type[Fact]) -> set[str]:
    """These ids and those merged into them, unless an undo has brought one back."""
    sources: dict[str, set[str]] = defaultdict(set)
    for change in reader.changes():
        for gone, kept in change.effects.merged:
            sources[kept].add(gone)
    found, waiting = set(ids), list(ids)
    while waiting:
        for gone in sources.pop(waiting.pop(), ()):
            if not reader.count(Where(of, keys=(gone,), states=ANY_STATE)):
                found.add(gone)
                waiting.append(gone)
    return found


def _of_fact(reader: Reader, fact_id: str) -> set[Record]:
    ids = _with_merged(reader, {fact_id}, Fact)
    past = [r for _, edit in edits_about(reader, ids) for r in edit.versions if isinstance(r, Fact)]
    latest = fact_by_id(reader, fact_id) or [fact for fact in past if fact.id == fact_id][-1]
    texts = {(fact.text, fact.scope) for fact in (*past, latest)}
    names = {name for fact in (*past, latest) for name in names_of(reader, fact.entity)}
    owners = {entity.id for entity in reader.scan(Where(Entity, entities=names))}
    names.update(name for name, _, _ in _name_spans(reader, _with_merged(reader, owners, Entity)))
    # The same text may have had another id. A live fact goes only if it says just this.
    dead = (
        r for r in versions(reader, names) if isinstance(r, Fact) and (r.text, r.scope) in texts
    )
    twins = twins_of(latest, *ANY_STATE)
    return {*past, latest, *reader.scan(twins), *(r for r in dead if stored(reader, r) is None)}


def _of_entity(reader: Reader, name: str) -> set[Record]:
    entity, ever_named = entity_by_name(reader, name), _entities_ever_named(reader, name)
    renamed = [e for e in reader.scan(Where(Entity, keys=ever_named)) if e.name != name]
    ids = _with_merged(
        reader, ever_named - {e.id for e in renamed} | ({entity.id} if entity else set()), Entity
    )
    if not ids:
        now = f" It is now called {quoted(renamed[0].name)}; purge that." if renamed else ""
        raise NotFoundError(
            f"No fact id or entity name {quoted(name)} is in the graph or its history.{now}"
        )
    found: set[Record] = set()
    if entity:
        found = {
            entity,
            *reader.scan(Where(Relation, entities=(name,))),
            *reader.scan(Where(Fact, entities=(name,), states=ANY_STATE)),
        }
    live = {record.key for record in found}
    spans = _name_spans(reader, ids)
    for revision, edit in edits_about(reader, {used for used, _, _ in spans}):
        for record, at in ((edit.before, revision - 1), (edit.after, revision)):
            ours = record and any(
                used in entities_of(record) and start <= at < end for used, start, end in spans
            )
            # A record that has since moved to another entity is that entity's, and stays.
            if record and ours and (record.key in live or stored(reader, record) is None):
                found.add(record)
    return found


def _name_spans(reader: Reader, ids: set[str]) -> list[tuple[str, float, float]]:
    """Each name that these entities held, from which revision, and until which."""
    spans: list[tuple[str, float, float]] = []
    since: dict[str, int] = {}
    for revision, edit in edits_about(reader, ids):
        if isinstance(edit.before, Entity):
            spans.append((edit.before.name, since.get(edit.before.id, 0), revision))
        since[edit.record.key] = revision
    alive = reader.scan(Where(Entity, keys=ids))
    return spans + [(entity.name, since.get(entity.id, 0), math.inf) for entity in alive]
