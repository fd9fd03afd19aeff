"""Finds the edits that make our current records agree with the graph file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from leangraph._model import (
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
)
from leangraph._stores.jsonl.parsing import Content, Node
from leangraph._stores.tables import Tables
from leangraph.protocols._where import Where

Tombstones = dict[str, Record]
_HIDDEN: tuple[State, ...] = ("archived", "superseded")


def _is_hidden(record: Record | None) -> bool:
    return isinstance(record, Fact) and record.state != "current"


def update_tombstones(tombstones: Tombstones, edits: Iterable[Edit], *, external: bool) -> None:
    """Keep what an outside edit removed or made current, in case a later one reverses it."""
    for edit in edits:
        before, after = edit.before, edit.after
        made_current = _is_hidden(before) and not _is_hidden(after)
        if (
            external
            and before
            and (after is None or made_current)
            and (not isinstance(before, Relation) or before.scopes)
        ):
            tombstones[before.key] = before
        elif tombstones and (not external or before is None or _is_hidden(after)):
            tombstones.pop(edit.record.key, None)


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
        for fact in tables.scan(Where(Fact)):
            current[fact.entity].append(fact)
        changed = {
            name: node
            for name, node in content.entities.items()
            if name not in known
            or known[name].type != node.type
            or [fact.text for fact in current.get(name, ())] != node.texts
        }
        gone = [name for name in {**known, **current} if name not in content.entities]
        if changed or gone:
            candidates = [fact for name in (*changed, *gone) for fact in current.get(name, ())]
            self._reconcile_entities(changed, gone, known, candidates)
        relations = {relation.key: relation for relation in tables.scan(Where(Relation))}
        for key in (key for key in relations if key not in content.relations):
            self.edits.append(Edit(relations[key], None))
        earlier = {**tombstones, **relations}
        for key, relation in content.relations.items():
            if key not in relations:
                # It keeps its scopes if it returns, or follows an entity that was renamed.
                was = earlier.get(key) or earlier.get(self._key_before_renames(relation))
                scopes = was.scopes if isinstance(was, Relation) else ()
                new = attrs.evolve(relation, scopes=scopes, position=self._next())
                self.edits.append(Edit(None, new))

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
        matches = _match(changed, [*deleted_facts, *hidden, *current])
        claimed = {fact.id for fact in matches.values()}
        removed_entities = {record.name: record for record in deleted if isinstance(record, Entity)}
        removed_entities.update((name, known[name]) for name in gone if name in known)

        moved = {name: name for name in changed if name in known}
        for name, node in changed.items():
            entity = known.get(name)
            if entity is None:
                entity = _previous_entity(name, node, matches, removed_entities, deleted_facts)
                if entity:
                    moved[removed_entities.pop(entity.name).name] = name
                    self._old_names[name] = entity.name
            if entity is None:
                entity = Entity(id=self._id(name), name=name, type=node.type, position=self._next())
            self._set(attrs.evolve(entity, name=name, type=node.type))
            self._reconcile_facts(name, node, matches)

        # Archived facts move with a renamed entity, and are removed or restored along with it.
        returning = [
            f
            for f in deleted_facts
            if _is_hidden(f) and f.entity in moved and f.entity not in known
        ]
        for fact in (*current, *hidden, *returning):
            if fact.id in claimed:
                continue
            hidden_version = fact if _is_hidden(fact) else self._tombstones.get(fact.id)
            if (
                isinstance(hidden_version, Fact)
                and _is_hidden(hidden_version)
                and fact.entity in moved
            ):
                self._hide_again(attrs.evolve(hidden_version, entity=moved[fact.entity]))
            else:
                self.edits.append(Edit(fact, None))
        self.edits += [Edit(known[n], None) for n in gone if n in known and n not in moved]
        if tables.by_key:
            self.edits = net_edits(self.edits)

    def _reconcile_facts(self, name: str, node: Node, matches: dict[tuple[str, str], Fact]) -> None:
        last = 0
        for text in node.texts:
            fact = matches.get((name, text))
            if fact is None:
                last = self._next()
                details: Any = node.details.get(text) if node.details else ""
                new = Fact(
                    id=self._id(name, text), entity=name, text=text, position=last, metadata=details
                )
                self.edits.append(Edit(None, new))
                continue
            # Positions must follow the file's order, and one is never given to another record.
            last = fact.position if fact.position > last else self._next()
            if fact.superseded_by is not None:
                links = self._tables.scan(Where(Link, ends=(fact.id,), types=(SUPERSEDES,)))
                self.edits += [Edit(link, None) for link in links if link.target == fact.id]
            self._set(
                attrs.evolve(fact, entity=name, position=last, archived=False, superseded_by=None)
            )

    def _hide_again(self, fact: Fact) -> None:
        self._set(fact)
        if fact.superseded_by is not None:
            link = Link(source=fact.superseded_by, type=SUPERSEDES, target=fact.id)
            if link.key not in self._tables.by_key:
                self._set(attrs.evolve(link, position=self._next()))


def _match(changed: dict[str, Node], candidates: list[Fact]) -> dict[tuple[str, str], Fact]:
    """Which known fact each line's text is: by entity and text, then by a text that is unique.

    Of candidates with the same entity and text, the last wins.
    """
    if not candidates:
        return {}
    free = {(fact.entity, fact.text): fact for fact in candidates}
    wanted = [(name, text) for name, node in changed.items() for text in node.texts]
    matches = {pair: free.pop(pair) for pair in wanted if pair in free}
    offered: dict[str, list[Fact]] = defaultdict(list)
    for fact in free.values():
        if fact.state == "current":
            offered[fact.text].append(fact)
    asked: dict[str, list[str]] = defaultdict(list)
    for name, text in wanted:
        if (name, text) not in matches:
            asked[text].append(name)
    for text, names in asked.items():
        if len(names) == 1 and len(offered.get(text, ())) == 1:
            matches[names[0], text] = offered[text][0]
    return matches


def _previous_entity(
    name: str,
    node: Node,
    matches: dict[tuple[str, str], Fact],
    removed_entities: dict[str, Entity],
    deleted_facts: list[Fact],
) -> Entity | None:
    """The removed entity that this one continues, judged by its facts, as names get reused."""
    if not removed_entities:
        return None
    owners = [fact.entity for text in node.texts if (fact := matches.get((name, text)))]
    if name in owners and name in removed_entities:
        return removed_entities[name]
    if not node.texts and name in removed_entities:
        had_facts = any(fact.entity == name and not _is_hidden(fact) for fact in deleted_facts)
        return None if had_facts else removed_entities[name]
    owner = max(dict.fromkeys(owners), key=owners.count, default=None)
    return (
        removed_entities.get(owner)
        if owner and 2 * owners.count(owner) >= len(node.texts)
        else None
    )
