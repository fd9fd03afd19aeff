"""The edits of one operation, and the rules that keep records consistent with each other."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import attrs

from leangraph._model import (
    ANY_STATE,
    DEFAULT_TYPE,
    GLOBAL,
    NOTES_TYPE,
    SUPERSEDES,
    Change,
    Edit,
    Effects,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
    Revision,
    State,
    combined,
    is_notes,
    new_id,
    now,
    scopes_of,
)
from leangraph._stores.overlay import Overlay
from leangraph.protocols import Reader, Writer
from leangraph.protocols._where import R, Where, all_classes
from leangraph.results import Outcome
from leangraph.results._lines import TOUCHED_REPOSITORY


def first(reader: Reader, where: Where[R]) -> R | None:
    return next(iter(reader.scan(where, limit=1)), None)


def everything(reader: Reader) -> Iterator[Record]:
    for where in all_classes():
        yield from reader.scan(where)


def stored(reader: Reader, record: R) -> R | None:
    """The record that has this one's key now."""
    return first(reader, Where(type(record), keys=(record.key,), states=ANY_STATE))


def fact_by_id(reader: Reader, fact_id: str) -> Fact | None:
    return first(reader, Where(Fact, keys=(fact_id,), states=ANY_STATE))


def entity_by_name(reader: Reader, name: str) -> Entity | None:
    return first(reader, Where(Entity, entities=(name,)))


def twins_of(fact: Fact, *states: State) -> Where[Fact]:
    """The facts that say the same of the same entity, in the same scope."""
    same = {"entities": (fact.entity,), "texts": (fact.text,), "scopes": (fact.scope,)}
    return Where(Fact, **same, states=states or ("current",))  # type: ignore[arg-type]


def twin_of(reader: Reader, fact: Fact, *states: State) -> Fact | None:
    return first(reader, twins_of(fact, *states))


def parts_of(entity: str) -> list[Where[Any]]:
    """An entity's facts, in any state, and its relations."""
    return [Where(Fact, entities=(entity,), states=ANY_STATE), Where(Relation, entities=(entity,))]


def numbered(layer: str | None, revision: int) -> Revision:
    return f"{layer}:{revision}" if layer else revision


class Draft(Overlay):
    """Reads as the store will once the operation has succeeded. Until then, nothing is applied.

    Attributes:
        layer: The name of the store, or `None` for the graph's own.
    """

    def __init__(
        self,
        target: "Writer | Draft",
        layer: str | None = None,
        check: Callable[["Draft"], None] | None = None,
    ) -> None:
        super().__init__(target)
        self._target, self.layer, self._check = target, layer, check
        # All that a transaction writes has one time, so that it is known to be one write.
        self.time: datetime = target.time if isinstance(target, Draft) else now()
        self.size = 0
        # Whether to commit even with no edits, because any write tidies an odd file.
        self.commit_if_empty = False
        self.actions: dict[str, None] = {}
        self.merged: list[tuple[str, str]] = []
        self.superseded: list[Fact] = []
        self.folded: list[Fact] = []
        self.undone: list[int] = []
        self.reverses = self.in_repository = False

    def flush(self, *, checked: bool = False) -> None:
        """Hand the edits so far to the target. A long operation does this to bound its memory."""
        if self._check and not checked:
            self._check(self)
        if edits := self.pending():
            self._target.apply(edits)
            self.size += len(edits)
        self._reset()

    def record(self, change: Change) -> None:
        """Make a finished operation part of this transaction."""
        self.actions[change.action] = None
        self.merged += change.effects.merged
        self.undone += change.effects.undone
        self.reverses = self.reverses or change.effects.reverses
        self.commit_if_empty = self.commit_if_empty or not change.size

    def effects(self) -> Effects:
        return Effects(
            merged=tuple(self.merged),
            undone=tuple(self.undone),
            reverses=self.reverses,
            in_repository=self.in_repository,
        )

    def outcome(
        self, text: str, facts: Iterable[Fact] = (), archived: Iterable[Fact] = ()
    ) -> Outcome:
        revision = self.new_revision()
        return Outcome(
            text=text + TOUCHED_REPOSITORY if self.layer and revision else text,
            revision=revision,
            facts=tuple(map(self.shown, facts)),
            archived=tuple(map(self.shown, archived)),
            superseded=tuple(map(self.shown, self.superseded)),
            folded=tuple(map(self.shown, self.folded)),
        )

    def shown(self, fact: Fact) -> Fact:
        return attrs.evolve(fact, layer=self.layer) if self.layer else fact

    def own_id(self, fact_id: str) -> str:
        """Answers put the layer's name before an id that the graph's own store has too."""
        return fact_id.removeprefix(f"{self.layer}:") if self.layer else fact_id

    def new_revision(self) -> Revision | None:
        return numbered(self.layer, self.revision + 1) if self.size or self.pending() else None

    def add(self, record: R) -> R:
        record = attrs.evolve(record, position=self.last_position + 1)
        self.apply([Edit(None, record)])
        return record

    def drop(self, record: Record) -> None:
        self.apply([Edit(record, None)])

    def alter(self, fact: Fact, **changes: Any) -> Fact:
        if attrs.evolve(fact, **changes) == fact:
            return fact
        after = attrs.evolve(fact, **changes, updated_at=self.time)
        self.apply([Edit(fact, after)])
        return after

    def ensure(self, edge: Relation | Link) -> bool:
        """Add an edge unless it is there. A relation that is there gains the scopes of this one."""
        known = stored(self, edge)
        if known is None:
            self.add(edge)
        elif isinstance(known, Relation) and isinstance(edge, Relation):
            return self.rescope(known, (*scopes_of(known), *scopes_of(edge)))
        return known is None

    def rescope(self, record: Entity | Relation, scopes: tuple[str, ...]) -> bool:
        """Set the scopes of an entity or a relation, and say whether they changed."""
        scopes = tuple(dict.fromkeys(scopes))
        scopes = () if scopes == (GLOBAL,) and isinstance(record, Relation) else scopes
        self.apply([Edit(record, attrs.evolve(record, scopes=scopes))])
        return scopes != record.scopes

    def ensure_entity(self, name: str, scopes: tuple[str, ...] = ()) -> Entity:
        if known := entity_by_name(self, name):
            return known
        if is_notes(name):
            return self.add(Entity(id=new_id(), name=name, type=NOTES_TYPE))
        return self.add(Entity(id=new_id(), name=name, type=DEFAULT_TYPE, scopes=scopes))

    def loops(self, link: Link) -> bool:
        """Whether a link would supersede a fact that supersedes its source."""
        newer, seen = fact_by_id(self, link.source), set()
        while link.type == SUPERSEDES and newer and newer.superseded_by and newer.id not in seen:
            if newer.superseded_by == link.target:
                return True
            seen.add(newer.id)
            newer = fact_by_id(self, newer.superseded_by)
        return False

    def add_link(self, link: Link) -> bool:
        added = self.ensure(link)
        target = fact_by_id(self, link.target) if link.type == SUPERSEDES else None
        if target and target.superseded_by is None:
            self.superseded.append(self.alter(target, superseded_by=link.source))
        return added

    def drop_link(self, link: Link, *, revive: bool) -> None:
        """Remove a link. A fact that it superseded becomes current if `revive`, else retired."""
        self.drop(link)
        target = fact_by_id(self, link.target) if link.type == SUPERSEDES else None
        if target is None or target.superseded_by != link.source:
            return
        others = self.scan(Where(Link, ends=(target.id,), types=(SUPERSEDES,)))
        successor = next((other.source for other in others if other.target == target.id), None)
        if successor is None and not revive:
            self.alter(target, superseded_by=None, archived=True, retired=True)
        elif successor is None and not target.archived:
            self.alter(target, superseded_by=None, archived=twin_of(self, target) is not None)
        else:
            self.alter(target, superseded_by=successor)

    def drop_fact(self, fact_id: str) -> None:
        """Remove a fact and its links. What it superseded passes to what superseded it."""
        fact = fact_by_id(self, fact_id)
        assert fact is not None
        self.drop(fact)
        for link in list(self.scan(Where(Link, ends=(fact_id,)))):
            successor = fact.superseded_by
            if (
                successor
                and link.type == SUPERSEDES
                and link.source == fact_id
                and successor != link.target
            ):
                self.ensure(attrs.evolve(link, source=successor))
            self.drop_link(link, revive=False)

    def absorb(self, keeper: Fact, repeat: Fact) -> Fact:
        """Give a fact what a repeat of it adds."""
        return self.alter(keeper, **combined(keeper, repeat))

    def fold(self, keeper: Fact, other: Fact) -> Fact:
        """Replace a stored fact by the keeper, which takes over its attributes and links."""
        self.absorb(keeper, other)
        self.merged.append((other.id, keeper.id))
        self.folded.append(other)
        for link in list(self.scan(Where(Link, ends=(other.id,)))):
            source, target = (keeper.id if e == other.id else e for e in (link.source, link.target))
            # A fact that superseded the other one does not supersede the keeper too.
            if source != target and not (link.type == SUPERSEDES and target == keeper.id):
                self.ensure(Link(source=source, type=link.type, target=target))
            self.drop_link(link, revive=link.target == keeper.id)
        self.drop_fact(other.id)
        kept = fact_by_id(self, keeper.id)
        assert kept is not None
        return kept
