"""Finds the edits that make our current records agree with the graph file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from leangraph._model import (
    GLOBAL,
    SUPERSEDES,
    Edit,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
    State,
    derived_id,
    net_edits,
    revival,
)
from leangraph._stores.jsonl import inherited_scopes
from leangraph._stores.jsonl.inherited_scopes import Scopes, scope_in_name
from leangraph._stores.jsonl.matching import (
    Line,
    Lines,
    by_line,
    is_hidden,
    match,
    match_corrections,
    previous_entity,
    replaced_entities,
    scopes_of_new_lines,
)
from leangraph._stores.jsonl.parsing import Content, Node
from leangraph._stores.tables import Tables
from leangraph.protocols._where import Where

Tombstones = dict[str, Record]
_HIDDEN: tuple[State, ...] = ("archived", "superseded")


def update_tombstones(tombstones: Tombstones, edits: Sequence[Edit], *, external: bool) -> None:
    """Keep what an outside edit removed or made current, in case a later one reverses it."""
    if external and tombstones:
        _outdate_tombstones(tombstones, edits)
    for edit in edits:
        before, after = edit.before, edit.after
        made_current = is_hidden(before) and not is_hidden(after)
        if external and before and (after is None or made_current):
            tombstones[before.key] = before
        elif tombstones and (not external or before is None or is_hidden(after)):
            tombstones.pop(edit.record.key, None)


def _outdate_tombstones(tombstones: Tombstones, edits: Sequence[Edit]) -> None:
    """Hide a line's tombstones in earlier scopes, so that it comes back in its last ones."""
    removed = (edit.before for edit in edits if edit.after is None)
    lines = by_line(old for old in removed if isinstance(old, Fact) and not is_hidden(old))
    for old in list(tombstones.values()) if lines else ():
        if isinstance(old, Fact):
            facts = lines.get((old.entity, old.text))
            if facts and all(fact.scope != old.scope for fact in facts):
                tombstones[old.key] = attrs.evolve(old, archived=True)


def differences(content: Content, tables: Tables, tombstones: Mapping[str, Record]) -> list[Edit]:
    return _Reconciler(content, tables, tombstones).edits


class _Reconciler:
    def __init__(self, content: Content, tables: Tables, tombstones: Mapping[str, Record]) -> None:
        self._content, self._tables, self._tombstones = content, tables, tombstones
        self._position = tables.last_position
        self._taken: set[str] = set()
        self._old_names: dict[str, str] = {}
        self.edits: list[Edit] = []

        known = {entity.name: entity for entity in tables.scan(Where(Entity))}
        current: dict[str, list[Fact]] = defaultdict(list)
        # An expired fact is missing from the file because a write took it out, not a person.
        self._expired: list[Fact] = []
        for fact in tables.scan(Where(Fact)):
            node = content.entities.get(fact.entity) if fact.expires_at else None
            if fact.has_expired() and not (node and fact.text in node.texts):
                self._expired.append(fact)
            else:
                current[fact.entity].append(fact)
        changed = {
            name: node
            for name, node in content.entities.items()
            if name not in known
            or known[name].type != node.type
            or list(dict.fromkeys(fact.text for fact in current.get(name, ()))) != node.texts
        }
        gone = [name for name in {**known, **current} if name not in content.entities]
        if changed or gone:
            candidates = [fact for name in (*changed, *gone) for fact in current.get(name, ())]
            self._reconcile_entities(changed, gone, known, candidates)
        self._reconcile_relations()

    def _reconcile_relations(self) -> None:
        wanted = self._content.relations
        relations = {relation.key: relation for relation in self._tables.scan(Where(Relation))}
        lost = {key: relation for key, relation in relations.items() if key not in wanted}
        self.edits += [Edit(relation, None) for relation in lost.values()]
        added = [relation for key, relation in wanted.items() if key not in relations]
        earlier = {**self._tombstones, **relations}
        scopes: dict[str, Scopes] = {}
        for relation in added if earlier else ():
            # It keeps its scopes if it returns, or follows an entity that was renamed.
            was = earlier.get(self._key_before_renames(relation)) or earlier.get(relation.key)
            if isinstance(was, Relation):
                scopes[relation.key] = was.scopes
                lost.pop(was.key, None)
        if lost:
            new = [relation for relation in added if relation.key not in scopes]
            found = inherited_scopes.of_relations(new, list(lost.values()), self._old_names)
            scopes.update(zip((relation.key for relation in new), found, strict=True))
        for relation in added:
            own = scopes.get(relation.key, ())
            self.edits.append(Edit(None, attrs.evolve(relation, scopes=own, position=self._next())))

    def _key_before_renames(self, relation: Relation) -> str:
        subject, object_ = (self._old_names.get(n, n) for n in (relation.subject, relation.object))
        return Relation(subject=subject, type=relation.type, object=object_).key

    def _next(self) -> int:
        self._position += 1
        return self._position

    def _id(self, *parts: str) -> str:
        id_ = derived_id(*parts)
        while id_ in self._tables.by_key or id_ in self._tombstones or id_ in self._taken:
            id_ = derived_id(id_)
        self._taken.add(id_)
        return id_

    def _set(self, record: Record) -> None:
        before = self._tables.by_key.get(record.key)
        if before != record:
            self.edits.append(Edit(before, record))

    def _reconcile_entities(
        self,
        changed: dict[str, Node],
        gone: list[str],
        known: dict[str, Entity],
        current: list[Fact],
    ) -> None:
        tables = self._tables
        deleted = [record for key, record in self._tombstones.items() if key not in tables.by_key]
        deleted_facts = [record for record in deleted if isinstance(record, Fact)]
        hidden = list(tables.scan(Where(Fact, entities=[*changed, *gone], states=_HIDDEN)))
        hidden += [f for f in self._expired if f.entity in changed or f.entity in gone]
        lines = by_line(current)
        matches = match(changed, lines, [*deleted_facts, *hidden])
        match_corrections(changed, lines, matches, known)
        claimed = {fact.id for facts in matches.values() for fact in facts}
        removed_entities = {record.name: record for record in deleted if isinstance(record, Entity)}
        removed_entities.update((name, known[name]) for name in gone if name in known)

        moved = {name: name for name in changed if name in known}
        entities: dict[str, Entity] = {}
        for name, node in changed.items():
            entity = known.get(name)
            if entity is None:
                entity = previous_entity(name, node, matches, removed_entities, deleted_facts)
                if entity:
                    moved[removed_entities.pop(entity.name).name] = name
                    self._old_names[name] = entity.name
            if entity:
                entities[name] = entity
        origins = entities | replaced_entities(
            {name: node for name, node in changed.items() if name not in entities},
            [known[name] for name in gone if name in known and name not in moved],
        )
        new_scopes = scopes_of_new_lines(changed, origins, lines, matches, deleted_facts)
        for name, node in changed.items():
            entity = entities.get(name) or Entity(
                id=self._id(name),
                name=name,
                type=node.type,
                scopes=origins[name].scopes if name in origins else (),
                position=self._next(),
            )
            self._set(attrs.evolve(entity, name=name, type=node.type))
            self._reconcile_facts(name, node, matches, new_scopes)

        # Archived facts move with a renamed entity, and are removed or restored along with it.
        returning = [
            f for f in deleted_facts if is_hidden(f) and f.entity in moved and f.entity not in known
        ]
        for fact in (*current, *hidden, *returning):
            if fact.id in claimed:
                continue
            hidden_version = fact if is_hidden(fact) else self._tombstones.get(fact.id)
            if (
                isinstance(hidden_version, Fact)
                and is_hidden(hidden_version)
                and fact.entity in moved
            ):
                self._hide_again(attrs.evolve(hidden_version, entity=moved[fact.entity]))
            else:
                self.edits.append(Edit(fact, None))
        self.edits += [Edit(known[n], None) for n in gone if n in known and n not in moved]
        if tables.by_key:
            self.edits = net_edits(self.edits)

    def _reconcile_facts(
        self, name: str, node: Node, matches: Lines, new_scopes: Mapping[Line, Scopes]
    ) -> None:
        last, named = 0, scope_in_name(name) or GLOBAL
        for text in node.texts:
            facts = matches.get((name, text))
            if facts is None:
                last = self._position + 1
                details: Any = node.details.get(text) if node.details else ""
                for scope in new_scopes.get((name, text)) or (named,):
                    new = Fact(
                        id=self._id(name, text),
                        entity=name,
                        text=text,
                        scope=scope,
                        position=self._next(),
                        metadata=details,
                    )
                    self.edits.append(Edit(None, new))
                continue
            for fact in facts:
                # Positions must follow the file's order, and one is never given to another record.
                position = fact.position if fact.position > last else self._next()
                if fact is facts[0]:
                    last = position
                if fact.entity != name and len(facts) == 1 and fact.scope == GLOBAL:
                    self._make_current(fact, entity=name, text=text, position=position, scope=named)
                else:
                    self._make_current(fact, entity=name, text=text, position=position)

    def _make_current(self, fact: Fact, **changes: Any) -> None:
        if fact.superseded_by is not None:
            links = self._tables.scan(Where(Link, ends=(fact.id,), types=(SUPERSEDES,)))
            self.edits += [Edit(link, None) for link in links if link.target == fact.id]
        self._set(attrs.evolve(fact, **revival(fact), superseded_by=None, **changes))

    def _hide_again(self, fact: Fact) -> None:
        self._set(fact)
        if fact.superseded_by is not None:
            link = Link(source=fact.superseded_by, type=SUPERSEDES, target=fact.id)
            if link.key not in self._tables.by_key:
                self._set(attrs.evolve(link, position=self._next()))
