"""The values that a store holds."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from operator import attrgetter, is_
from typing import Any, Literal, NewType, TypeAlias

import attrs

GLOBAL = "global"
SUPERSEDES = "supersedes"
EXTERNAL = "external"
# The type of the link that a purge leaves in place of a message. It joins no facts.
PURGED = "leangraph:purged"
# The metadata key of a fact whose line was deleted from an imported file.
RETIRED_BY_IMPORT = "retired_by_import"
# The names of the two memories that can be written.
REPOSITORY, PERSONAL = "repo", "personal"
# The kind of a conversation's own words, as opposed to the facts that someone chose to save.
MESSAGE = "message"
DEFAULT_TYPE = "entity"
NOTES_TYPE = "notes"
NOTES_PREFIX = "notes:"
DATE = re.compile(r"20\d\d-\d\d-\d\d", re.ASCII)

# A Change's number. One of a repository's memory is text, such as "repo:7".
Revision: TypeAlias = int | str
State: TypeAlias = Literal["current", "archived", "superseded"]
CURRENT: tuple[State, ...] = ("current",)
ARCHIVED: tuple[State, ...] = ("archived",)
SUPERSEDED: tuple[State, ...] = ("superseded",)
ANY_STATE: tuple[State, ...] = ("current", "archived", "superseded")


def new_id() -> str:
    return os.urandom(7).hex()


def derived_id(*parts: str) -> str:
    """An id that every process works out alike."""
    return blake2b("\0".join(parts).encode(), digest_size=7).hexdigest()


def now() -> datetime:
    return datetime.now(UTC)


def is_notes(entity: str) -> bool:
    """Whether this is the name of an entity that collects a scope's loose facts."""
    return entity.startswith(NOTES_PREFIX)


# A JSON object is held as text, so that no caller can change a stored fact in place.
JsonText = NewType("JsonText", str)


def _as_json(value: Mapping[str, Any] | str | None) -> JsonText:
    if not isinstance(value, str):
        value = json.dumps(dict(value), separators=(",", ":")) if value else ""
    return JsonText(value)


def _detail(on_repeat: Callable[[Any, Any], Any] | None = None) -> dict[str, Any]:
    """Mark a Fact's field as one that callers set. Its type decides its checks and row form.

    Args:
        on_repeat: Combines the stored value with a repeat's. Without it, a repeat's value is
            taken only where the stored one is the default.
    """
    return {"on_repeat": on_repeat}


def _union(kept: tuple[str, ...], repeat: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(kept + repeat))


def _latest(kept: Any, repeat: Any) -> Any:
    return repeat or kept


@attrs.frozen(kw_only=True)
class Source:
    """Where a fact came from."""

    project: str | None = None
    session: str | None = None
    file: str | None = None
    agent: str | None = None
    ref: str | None = None


@attrs.frozen(kw_only=True)
class Citation:
    """The code that a fact is about.

    Attributes:
        path: The file, relative to the graph's `root`, with forward slashes.
        line: Where the line is now, in an answer. What is stored is where it was when cited.
        text: What the line said.
        evidence: What else helps to recognise the code later.
    """

    path: str
    line: int | None = None
    text: str = ""
    evidence: str = ""


@attrs.frozen(kw_only=True, weakref_slot=False)
class Entity:
    """A named thing that facts are about.

    Every record has a `key`, its identity in the store, and a `position`, which gives the
    order of writing. Both are unique across all records, and a position is never reused.

    `scopes` lists the scopes whose views created it. Without any, it belongs to no project.
    `unknown_keys` keeps, as JSON text, the fields that a later release stored.
    """

    id: str
    name: str
    type: str
    scopes: tuple[str, ...] = ()
    unknown_keys: JsonText = attrs.field(default=JsonText(""), repr=False)
    position: int = 0

    @property
    def key(self) -> str:
        return self.id


@attrs.frozen(kw_only=True, weakref_slot=False)
class Relation:
    """A directed edge between two entities, by name. `scopes` is as for an `Entity`."""

    subject: str
    type: str
    object: str
    scopes: tuple[str, ...] = ()
    unknown_keys: JsonText = attrs.field(default=JsonText(""), repr=False)
    position: int = 0

    @property
    def key(self) -> str:
        return f"r{len(self.subject)},{len(self.type)}:{self.subject}{self.type}{self.object}"


@attrs.frozen(kw_only=True, weakref_slot=False, repr=False)
class Fact:
    """One statement about the entity that `entity` names.

    Times are `None` for a fact that was first seen in a graph file.

    Attributes:
        fact_key: The `key` that it was remembered with. The property `key` is its id.
        when: A few words that name the tasks in which it matters.
        before: Patterns of the commands and edits that it should be read before.
        restated_at: When it was last said again, after other facts of its entity.
        superseded_by: Derived from the `supersedes` link that points here.
        unknown_keys: As JSON text, the fields that a later release stored.
        doubt: Why the code that it is about may have changed. Answers set this field and the next
            three, and none of them is stored.
        moved: Where the code is now, if it has left the place that the text gives.
        newer: Whether it seems to correct an older fact of the same answer.
        layer: Which of `Graph.layers` it came from; `None` for the graph's own.
    """

    id: str
    entity: str
    text: str
    kind: str = attrs.field(default="fact", metadata=_detail())
    tags: tuple[str, ...] = attrs.field(default=(), metadata=_detail(_union))
    scope: str = attrs.field(default=GLOBAL, metadata=_detail(lambda kept, _: kept))
    importance: int = attrs.field(default=3, metadata=_detail(max))
    pinned: bool = attrs.field(default=False, metadata=_detail())
    source: Source | None = attrs.field(default=None, metadata=_detail())
    _metadata: JsonText = attrs.field(default=JsonText(""), converter=_as_json, metadata=_detail())
    occurred_at: datetime | None = attrs.field(default=None, metadata=_detail())
    expires_at: datetime | None = attrs.field(default=None, metadata=_detail(_latest))
    fact_key: str | None = attrs.field(default=None, metadata=_detail(_latest))
    when: str | None = attrs.field(default=None, metadata=_detail(_latest))
    before: tuple[str, ...] = attrs.field(default=(), metadata=_detail(_union))
    cites: tuple[Citation, ...] = attrs.field(default=(), metadata=_detail(_latest))
    created_at: datetime | None = None
    updated_at: datetime | None = None
    restated_at: datetime | None = None
    archived: bool = False
    _retired: bool = False
    superseded_by: str | None = None
    unknown_keys: JsonText = attrs.field(default=JsonText(""))
    doubt: str | None = attrs.field(default=None, eq=False)
    moved: str | None = attrs.field(default=None, eq=False)
    newer: bool = attrs.field(default=False, eq=False)
    layer: str | None = attrs.field(default=None, eq=False)
    position: int = 0

    @property
    def key(self) -> str:
        return self.id

    @property
    def metadata(self) -> dict[str, Any]:
        """A fresh copy of the caller's own JSON data."""
        return json.loads(self._metadata) if self._metadata else {}

    @property
    def retired(self) -> bool:
        """Whether it was set aside as no longer true, although no stored fact replaces it."""
        if not self.archived or self.superseded_by is not None:
            return False
        return self._retired or f'"{RETIRED_BY_IMPORT}":true' in self._metadata

    @property
    def state(self) -> State:
        """A retired fact counts as superseded, so that only a read of history finds it."""
        if self.superseded_by is not None:
            return "superseded"
        if not self.archived:
            return "current"
        return "superseded" if self.retired else "archived"

    @property
    def dated(self) -> bool:
        """Whether the text holds a date, which lets the count cap archive the fact."""
        return DATE.search(self.text) is not None

    def has_expired(self, when: datetime | None = None) -> bool:
        """Whether it had expired by a time; by default, now."""
        return self.expires_at is not None and self.expires_at <= (when or now())

    @property
    def session(self) -> str | None:
        return self.source.session if self.source else None

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        state = "" if self.state == "current" else f", state={self.state!r}"
        return f"Fact(id={self.id!r}, entity={self.entity!r}, text={self.text!r}{state})"


@attrs.frozen(kw_only=True, weakref_slot=False)
class Link:
    """A directed edge between two facts, by id."""

    source: str
    type: str
    target: str
    unknown_keys: JsonText = attrs.field(default=JsonText(""), repr=False)
    position: int = 0

    @property
    def key(self) -> str:
        return f"l{len(self.source)},{len(self.type)}:{self.source}{self.type}{self.target}"


Record: TypeAlias = Entity | Relation | Fact | Link


# A Fact's stored fields that have a default, and those of them that callers set, by argument name.
OPTIONAL_FIELDS = {
    field.name.removeprefix("_"): field
    for field in attrs.fields(Fact)
    if field.default is not attrs.NOTHING and field.eq and field.name != "position"
}
DETAILS = {name: field for name, field in OPTIONAL_FIELDS.items() if field.metadata}
_optional_values = attrgetter(*(field.name for field in OPTIONAL_FIELDS.values()))
_DEFAULTS = [field.default for field in OPTIONAL_FIELDS.values()]


def is_bare(fact: Fact) -> bool:
    """Whether a fact sets no optional field, as in a graph file. Bulk work skips much for these."""
    return all(map(is_, _optional_values(fact), _DEFAULTS))


def combined(keeper: Fact, repeat: Fact) -> dict[str, Any]:
    """The field values that a fact has once a repeat is merged into it."""
    values: dict[str, Any] = {}
    for name, field in OPTIONAL_FIELDS.items():
        kept, given = getattr(keeper, field.name), getattr(repeat, field.name)
        if field.type is JsonText:
            # Where both have a key, the one that was written later wins.
            older, newer = (given, kept) if 0 < repeat.position < keeper.position else (kept, given)
            values[name] = _as_json(json.loads(older or "{}") | json.loads(newer or "{}"))
        elif rule := field.metadata.get("on_repeat"):
            values[name] = rule(kept, given)
        elif name in DETAILS and kept == field.default:
            values[name] = given
    return values


def revival(fact: Fact) -> dict[str, Any]:
    """The field values that bring back an archived or retired fact."""
    values: dict[str, Any] = {"archived": False, "retired": False}
    if fact.archived and RETIRED_BY_IMPORT in (metadata := fact.metadata):
        values["metadata"] = {k: v for k, v in metadata.items() if k != RETIRED_BY_IMPORT}
    return values


def stated_at(fact: Fact) -> datetime | None:
    """When a fact was last said."""
    return fact.restated_at or fact.created_at


def is_structured(fact: Fact) -> bool:
    """Whether a fact's metadata holds an object: a program's record, which the text describes."""
    return any(isinstance(value, dict) for value in fact.metadata.values())


def entities_of(record: Record) -> tuple[str, ...]:
    """The names of the entities that a record is about."""
    if isinstance(record, Fact):
        return (record.entity,)
    if isinstance(record, Entity):
        return (record.name,)
    if isinstance(record, Relation):
        ends = (record.subject, record.object)
        return ends[:1] if record.subject == record.object else ends
    return ()


def scopes_of(record: Entity | Relation | Fact) -> tuple[str, ...]:
    """The scopes that a record was saved for."""
    if isinstance(record, Fact):
        return (record.scope,)
    if isinstance(record, Entity) and is_notes(record.name):
        return (record.name.removeprefix(NOTES_PREFIX),)
    return record.scopes or (GLOBAL,)


def is_for(record: Entity | Relation | Fact, scopes: Collection[str]) -> bool:
    """Whether a record is global, or was saved for one of these scopes."""
    return any(scope == GLOBAL or scope in scopes for scope in scopes_of(record))


@attrs.frozen(weakref_slot=False)
class Edit:
    """One record before and after a Change. `None` means that it did not exist."""

    before: Record | None
    after: Record | None

    @property
    def record(self) -> Record:
        """The latest value that the record had."""
        record = self.after or self.before
        assert record is not None
        return record

    @property
    def versions(self) -> tuple[Record, ...]:
        return tuple(record for record in (self.before, self.after) if record is not None)

    @property
    def about(self) -> frozenset[str]:
        """The entity names and fact ids under which history lists this edit."""
        record = self.record
        names = set(entities_of(record))
        if self.before is not None:
            names.update(entities_of(self.before))
        if isinstance(record, Link):
            names.update((record.source, record.target))
        elif not isinstance(record, Relation):
            names.add(record.id)
        return frozenset(names)

    def inverse(self) -> "Edit":
        return Edit(self.after, self.before)


def net_edits(edits: Iterable[Edit]) -> list[Edit]:
    """One edit for each record that ends up different, in the order of first touch."""
    net: dict[str, Edit] = {}
    for edit in edits:
        key = edit.record.key
        first = net.get(key)
        net[key] = Edit(first.before, edit.after) if first else edit
    return [edit for edit in net.values() if edit.before != edit.after]


@attrs.frozen(kw_only=True)
class Effects:
    """What a Change means, beyond what its edits show.

    Attributes:
        merged: Pairs of ids: a fact or entity that was merged away, and what it went into.
        undone: The revisions that it undid.
        reverses: Whether any part of it brings back an earlier state, by undo or from a backup.
        purge: Whether it is a purge.
        outside: Whether it is an edit that another program, or a person, made to the graph file.
        in_repository: Whether some repository's memory changed along with it, as in a move.
    """

    merged: tuple[tuple[str, str], ...] = ()
    undone: tuple[int, ...] = ()
    reverses: bool = False
    purge: bool = False
    outside: bool = False
    in_repository: bool = False


@attrs.frozen(kw_only=True)
class Change:
    """One committed write: who made it, when, and the values before and after.

    Attributes:
        revision: Its number in its store. `Graph.history` gives a repository's as "repo:7".
        action: What was asked for, such as "remember", for people to read. It never holds stored
            text.
        effects: What programs need to know about it, such as what it merged or undid.
        size: How many edits there were. `edits` may hold only the first of them.
    """

    revision: int
    time: datetime
    agent: str
    session: str | None = None
    action: str
    effects: Effects = Effects()
    size: int = 0
    edits: tuple[Edit, ...] = ()
