"""Splits a write between the team's store and the personal one.

A record's position says where it is: above zero in the team's store, below zero in the personal
one. So an undo puts a record back where it was, and a move is an edit that changes the sign.
"""

from collections.abc import Collection, Iterable, Sequence

import attrs

from leangraph._model import (
    ANY_STATE,
    MESSAGE,
    NOTES_PREFIX,
    NOTES_TYPE,
    SUPERSEDES,
    Edit,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
    entities_of,
    is_notes,
    new_id,
)
from leangraph._stores.overlay import Overlay
from leangraph._stores.team.index_edits import by_key
from leangraph.protocols import Reader, Where


class Side(Overlay):
    """One store's share of the edits.

    Attributes:
        mirrored: The keys of the edits that only keep it in step with the other store.
    """

    def __init__(self, base: Reader, offset: int, mirrored: set[str]) -> None:
        super().__init__(base)
        self._offset, self.mirrored = offset, mirrored
        self._last_stored = base.last_position
        self._known: dict[str, Record | None] = {}

    def look_up(self, keys: Collection[str]) -> None:
        self._known = {**dict.fromkeys(keys), **by_key(self, keys)}

    def get(self, key: str) -> Record | None:
        return self._known[key] if key in self._known else by_key(self, (key,)).get(key)

    def entity(self, name: str) -> Entity | None:
        return next(iter(self.scan(Where(Entity, entities=(name,)), limit=1)), None)

    def put(self, record: Record) -> None:
        before = self.get(record.key)
        position = before.position if before else record.position - self._offset
        returns = 0 < position <= self._last_stored and not self.count(
            Where(type(record), positions=(position,), states=ANY_STATE)
        )
        if not (before or returns):
            position = self.last_position + 1
        self._known[record.key] = after = attrs.evolve(record, position=position)
        self.apply([Edit(before, after)])

    def remove(self, key: str) -> None:
        if before := self.get(key):
            self._known[key] = None
            self.apply([Edit(before, None)])

    def mirror(self, key: str, record: Record | None) -> None:
        self.mirrored.add(key)
        self.put(record) if record else self.remove(key)

    def is_unused(self, name: str) -> bool:
        facts = Where(Fact, entities=(name,), states=ANY_STATE)
        return not (self.count(facts) or self.count(Where(Relation, entities=(name,))))


class Routing:
    """Places one batch of edits. `scopes` are the project's, and none if it has no store now."""

    def __init__(self, team: Side, personal: Side, scopes: Sequence[str]) -> None:
        self._team, self._personal, self._scopes = team, personal, scopes

    def place(self, edits: Sequence[Edit]) -> None:
        for side in (self._team, self._personal):
            side.look_up({edit.record.key for edit in edits})
        self._entities = {e.after.name: e.after for e in edits if isinstance(e.after, Entity)}
        self._needed: dict[tuple[Side, str], None] = {}
        self._left: set[tuple[Side, str]] = set()
        new = [e.after for e in edits if isinstance(e.after, Entity) and not self._home(e)]
        self._place_old_entities([e for e in edits if isinstance(e.record, Entity)])
        facts = [edit for edit in edits if isinstance(edit.record, Fact)]
        homes = {edit.record.key: self._destination(edit) for edit in facts}
        used = {(homes[e.record.key], e.after.entity) for e in facts if isinstance(e.after, Fact)}
        for entity in new:
            self._place_new_entity(entity, used)
        for edit in facts:
            self._place_fact(edit, homes)
        for edit in edits:
            if isinstance(edit.record, Relation | Link):
                self._place_edge(edit)
        self._provide_entities()

    def _home(self, edit: Edit) -> Side | None:
        sides = (self._team, self._personal) if edit.before else ()
        return next((side for side in sides if side.get(edit.record.key)), None)

    def _for(self, side: Side, record: Record) -> Record:
        """The team's records all have the project's present scope."""
        if isinstance(record, Fact):
            record = attrs.evolve(record, layer=None, doubt=None)
        if side is self._personal or isinstance(record, Link):
            return record
        scope = self._scopes[0]
        if isinstance(record, Fact):
            entity = NOTES_PREFIX + scope if is_notes(record.entity) else record.entity
            return attrs.evolve(record, scope=scope, entity=entity)
        is_shared = isinstance(record, Entity) and is_notes(record.name)
        return attrs.evolve(record, scopes=() if is_shared else (scope,))

    def _place_old_entities(self, edits: Sequence[Edit]) -> None:
        """An entity that both stores have is renamed or deleted in both."""
        found = [(edit, self._home(edit)) for edit in edits if isinstance(edit.before, Entity)]
        twins = [self._personal.entity(entities_of(edit.versions[0])[0]) for edit, _ in found]
        for (edit, home), twin in zip(found, twins, strict=True):
            after = edit.after
            if home is self._team and twin:
                same = isinstance(after, Entity) and attrs.evolve(
                    twin, name=after.name, type=after.type
                )
                self._personal.mirror(twin.key, same or None)
            if home:
                home.put(self._for(home, after)) if after else home.remove(edit.record.key)

    def _is_the_projects(self, record: Entity | Relation) -> bool:
        return record.position > 0 and any(scope in self._scopes for scope in record.scopes)

    def _destination(self, edit: Edit) -> Side:
        home, fact = self._home(edit), edit.record
        assert isinstance(fact, Fact)
        if fact.scope not in self._scopes:
            return self._personal
        if home and edit.before and (edit.before.position > 0) == (fact.position > 0):
            return home
        # A conversation's own words are private, whichever project they were said in.
        is_private = not home and fact.kind == MESSAGE
        return self._team if fact.position > 0 and not is_private else self._personal

    def _place_new_entity(self, entity: Entity, used: Collection[tuple[Side, str]]) -> None:
        in_team, in_personal = ((s, entity.name) in used for s in (self._team, self._personal))
        if is_notes(entity.name):
            in_team = in_team and entity.name == NOTES_PREFIX + self._scopes[0]
        elif not in_personal:
            in_team = in_team or self._is_the_projects(entity)
        side = self._team if in_team and entity.position > 0 else self._personal
        side.put(self._for(side, entity))

    def _place_fact(self, edit: Edit, homes: dict[str, Side]) -> None:
        home, side, fact = self._home(edit), homes[edit.record.key], edit.after
        if home is self._team and isinstance(edit.before, Fact):
            self._drop_hidden_twins(edit.before)
        if home and (side is not home or not fact):
            home.remove(edit.record.key)
            self._left.add((home, entities_of(edit.versions[0])[0]))
        if not isinstance(fact, Fact):
            return
        newer = fact.superseded_by
        if newer and side is not homes.get(newer, side if side.get(newer) else None):
            fact = attrs.evolve(fact, superseded_by=None, archived=True)
        side.put(placed := self._for(side, fact))
        self._needed[side, entities_of(placed)[0]] = None
        if home and side is not home:
            sides = (self._team, self._personal)
            for link in [k for one in sides for k in one.scan(Where(Link, ends=(fact.id,)))]:
                self._place_edge(Edit(link, link), homes)

    def _drop_hidden_twins(self, fact: Fact) -> None:
        """Otherwise the personal copy would show again once the team's has changed or gone."""
        same = Where(
            Fact,
            entities=(fact.entity,),
            texts=(fact.text,),
            scopes=(fact.scope,),
            states=(fact.state,),
        )
        for twin in list(self._personal.scan(same)):
            links = self._personal.scan(Where(Link, ends=(twin.id,))) if twin.id != fact.id else ()
            for key in (twin.key, *(link.key for link in links)):
                self._personal.mirror(key, None)

    def _place_edge(self, edit: Edit, homes: dict[str, Side] | None = None) -> None:
        team, personal, edge = self._team, self._personal, edit.after
        home = self._home(edit)
        if isinstance(edge, Link):
            ends = (edge.source, edge.target)
            newer, older = ((homes or {}).get(e, team if team.get(e) else personal) for e in ends)
            side = team if newer is older is team else personal
            if edge.type == SUPERSEDES and newer is not older:
                self._retire(older, edge)
                edge = None
        elif isinstance(edge, Relation):
            shared = self._is_the_projects(edge) and all(map(self._may_share, entities_of(edge)))
            moves = edit.before and (edit.before.position > 0) != (edge.position > 0)
            side = home if home and not moves else team if shared else personal
            self._needed.update(dict.fromkeys((side, name) for name in entities_of(edge)))
        if home is team and not edge and personal.get(edit.record.key):
            personal.mirror(edit.record.key, None)
        if home and (not edge or side is not home):
            home.remove(edit.record.key)
        if edge:
            side.put(self._for(side, edge))

    def _retire(self, side: Side, link: Link) -> None:
        """A store cannot name a successor that it lacks, so the older fact is archived instead."""
        fact = side.get(link.target)
        if isinstance(fact, Fact) and fact.superseded_by == link.source:
            side.put(attrs.evolve(fact, superseded_by=None, archived=True))

    def _may_share(self, name: str) -> bool:
        """A relation must not bring the name of a private entity into the repository."""
        if (self._team, name) in self._needed or self._team.entity(name):
            return True
        own = Where(Fact, entities=(name,), states=ANY_STATE)
        entity, scopes = self._personal.entity(name), self._personal.tally(own, "scope")
        known_here = [*scopes] or (entity.scopes if entity else ())
        return any(scope in self._scopes for scope in known_here)

    def _provide_entities(self) -> None:
        """Each store must be whole without the other."""
        for side, name in self._missing():
            other = self._personal if side is self._team else self._team
            model = other.entity(name) or Entity(id="", name=name, type=NOTES_TYPE)
            copy = Entity(id=new_id(), name=name, type=model.type, scopes=model.scopes)
            side.mirror(copy.key, self._for(side, copy))
        for side, name in self._left:
            if self._team.entity(name) and (own := self._personal.entity(name)):
                entity = own if side is self._personal else self._team.entity(name)
                if entity and side.is_unused(name):
                    side.mirror(entity.key, None)

    def _missing(self) -> Iterable[tuple[Side, str]]:
        for side in (self._team, self._personal):
            names = [name for needs, name in self._needed if needs is side]
            there = {entity.name for entity in side.scan(Where(Entity, entities=names))}
            yield from ((side, name) for name in names if name not in there)
