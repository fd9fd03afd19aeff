"""What Graph methods return. `str()` of an answer is its lean text."""

from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar, overload

import attrs

from leangraph._model import Change, Entity, Fact, Link, Relation, Revision
from leangraph.results._plain import Result

T = TypeVar("T")


@attrs.frozen(kw_only=True, repr=False)
class Answer(Result):
    """What every answer has: `text`, which is also its `str()`."""

    text: str = attrs.field(repr=False)

    def __str__(self) -> str:
        return self.text


class _Items(Generic[T]):
    """Makes the answer to a read act as the sequence of its items, and so false without any."""

    __slots__ = ()

    def _items(self) -> tuple[T, ...]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[T]:
        return iter(self._items())

    def __len__(self) -> int:
        return len(self._items())

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        return self._items()[index]


@attrs.frozen(kw_only=True, repr=False)
class Outcome(Answer):
    """What a write did. It iterates over `facts`, and is always true: a failed write raises.

    Attributes:
        revision: The Change to pass to `undo`, or `None` if nothing had to change. One in a
            repository's memory is text, such as "repo:7".
        facts: The facts that were written or removed.
        archived: The facts that the count cap moved to the archive.
        superseded: The facts that this write superseded, by name or by their key.
        folded: The facts that were merged into another one, and are gone.
        corrections: The older facts that the new ones may outdate. A transaction leaves them out.
    """

    revision: Revision | None
    facts: tuple[Fact, ...] = ()
    archived: tuple[Fact, ...] = ()
    superseded: tuple[Fact, ...] = ()
    folded: tuple[Fact, ...] = ()
    corrections: "tuple[Correction, ...]" = ()

    def __iter__(self) -> Iterator[Fact]:
        return iter(self.facts)


@attrs.frozen(kw_only=True, repr=False)
class Remembered(Outcome):
    """A stored fact. `created` is false for a repeat; `similar` are facts that it may outdate."""

    fact: Fact
    created: bool
    similar: tuple[Fact, ...] = ()


@attrs.frozen(kw_only=True, repr=False)
class Loaded(Outcome):
    """A bulk load: counts by record class, and each record that could not be taken."""

    added: Mapping[str, int]
    present: int
    problems: tuple[str, ...]


@attrs.frozen(kw_only=True, repr=False)
class Moved(Outcome):
    """A move is two Changes. `arrival` added the facts, and `revision` deleted the originals."""

    arrival: Revision | None = None


@attrs.frozen(kw_only=True, repr=False)
class Purged(Outcome):
    """An erasure. `remains` names each place that still holds the erased text.

    `found` is false if `Namespaces.erase` was given a name that has no memory.
    """

    remains: tuple[str, ...] = ()
    found: bool = True


@attrs.frozen(kw_only=True, repr=False)
class Copied(Answer):
    """How much a copy moved."""

    namespaces: int
    records: int
    changes: int


@attrs.frozen(kw_only=True, repr=False, weakref_slot=False)
class Hit(Result):
    """A ranked fact. `signals` gives each named signal's share; they add up to `score`."""

    fact: Fact
    score: float
    signals: Mapping[str, float] = attrs.field(factory=dict, repr=False)


@attrs.frozen(kw_only=True, repr=False)
class EntityHit(Result):
    """A ranked entity with its matching facts.

    Attributes:
        complete: Whether it matches every word of the query.
        archived: Whether it matches only in archived facts.
        relations: Its relations whose type matches.
    """

    entity: Entity
    score: float
    facts: tuple[Fact, ...]
    complete: bool
    archived: bool = False
    relations: tuple[Relation, ...] = ()
    fact_count: int = 0
    relation_count: int = 0


@attrs.frozen(kw_only=True, repr=False)
class Found(Answer, _Items[T]):
    """Ranked hits, best first: those that the text shows.

    Attributes:
        omitted: How many more the limit or the budget left out, at least.
        unknown: The query's words that are found nowhere.
        corrected: Those of them that were read as a typo, and as what.
        relations: The relations that the question asks about, which make the answer true too.
    """

    hits: tuple[T, ...]
    omitted: int = 0
    unknown: tuple[str, ...] = ()
    corrected: Mapping[str, str] = attrs.field(factory=dict)
    relations: tuple[Relation, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.hits or self.relations)

    def _items(self) -> tuple[T, ...]:
        return self.hits


@attrs.frozen(kw_only=True, repr=False)
class Listing(Answer, _Items[T]):
    """One page of a list, which iterates over its items. `total` counts all pages."""

    items: tuple[T, ...]
    total: int

    def _items(self) -> tuple[T, ...]:
        return self.items


@attrs.frozen(kw_only=True, repr=False)
class EntityView(Result):
    """An entity with its current facts, the relations touching it, and its archive count."""

    entity: Entity
    facts: tuple[Fact, ...]
    relations: tuple[Relation, ...]
    archived: int


@attrs.frozen(kw_only=True, repr=False)
class Opened(Answer, _Items[EntityView]):
    """Entities in full; only the text is paged. `missing` maps unknown names to suggestions."""

    entities: tuple[EntityView, ...]
    missing: Mapping[str, tuple[str, ...]]

    def _items(self) -> tuple[EntityView, ...]:
        return self.entities


@attrs.frozen(kw_only=True, repr=False)
class Step(Result):
    """A fact or entity that a traversal reached, by which edge, and how far from the start."""

    node: Fact | Entity
    edge: Link | Relation
    depth: int


@attrs.frozen(kw_only=True, repr=False)
class Cluster(Result):
    """Near-duplicate facts, oldest first, and the least similarity that joined them."""

    facts: tuple[Fact, ...]
    similarity: float


@attrs.frozen(kw_only=True, repr=False)
class Correction(Result):
    """A fact, and an older one that it may outdate. They may as well both be true."""

    fact: Fact
    older: Fact


@attrs.frozen(kw_only=True, repr=False)
class Stale(Result):
    """A fact whose code has changed.

    Attributes:
        reason: What changed, in a sentence.
        path: The file, or "" if the fact names only an identifier.
        was: What the cited line said.
        now: What it says now, if it could be found.
        others: The same for each further citation of the fact that has changed.
        stamp: Stands for all these changes, in `confirm`.
    """

    fact: Fact
    reason: str
    path: str
    was: str
    now: str | None
    others: "tuple[Stale, ...]" = ()
    stamp: str = ""


@attrs.frozen(kw_only=True, repr=False)
class MergeConflict(Result):
    """A fact's file in which a git merge left conflict marks.

    Attributes:
        file: Its path in the team's folder.
        versions: What each side says.
        deleted: Whether one side deleted the fact.
        stamp: Stands for the file's content.
    """

    file: str
    versions: tuple[Fact, ...]
    deleted: bool
    stamp: str


@attrs.frozen(kw_only=True, repr=False)
class Checked(Answer, _Items[Stale]):
    """The facts whose code has changed, and how many facts were looked at."""

    stale: tuple[Stale, ...]
    checked: int

    def _items(self) -> tuple[Stale, ...]:
        return self.stale


@attrs.frozen(kw_only=True, repr=False)
class History(Answer, _Items[Change]):
    """Changes, newest first. `more` says whether older ones match too."""

    changes: tuple[Change, ...]
    more: bool

    def _items(self) -> tuple[Change, ...]:
        return self.changes


@attrs.frozen(kw_only=True, repr=False)
class Stats(Answer):
    """Counts. `facts` and the breakdowns cover current facts only."""

    location: str
    revision: int
    entities: int
    relations: int
    facts: int
    archived: int
    superseded: int
    links: int
    types: Mapping[str, int]
    kinds: Mapping[str, int]
    scopes: Mapping[str, int]
    tags: Mapping[str, int]


@attrs.frozen(kw_only=True, repr=False)
class Finding(Result):
    """Something that `doctor` noticed. `damage` separates faults from advice on tidiness."""

    check: str
    message: str
    remedy: str
    damage: bool = False
    entities: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    edge: Relation | Link | None = None


@attrs.frozen(kw_only=True, repr=False)
class Report(Answer, _Items[Finding]):
    """`doctor`'s findings, damage first, and the names of the pending work."""

    findings: tuple[Finding, ...]
    pending: tuple[str, ...]

    @property
    def damaged(self) -> bool:
        return any(finding.damage for finding in self.findings)

    def _items(self) -> tuple[Finding, ...]:
        return self.findings
