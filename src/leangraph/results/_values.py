"""What Graph methods return. `str()` of an answer is its lean text."""

from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

import attrs

from leangraph._model import Change, Entity, Fact, Link, Relation

T = TypeVar("T")


@attrs.frozen(kw_only=True)
class Answer:
    text: str = attrs.field(repr=False)

    def __str__(self) -> str:
        return self.text


@attrs.frozen(kw_only=True)
class Outcome(Answer):
    """What a write did.

    Attributes:
        revision: The Change to pass to `undo`, or `None` if nothing had to change.
        facts: The facts that were written or removed.
        archived: The facts that the count cap moved to the archive.
    """

    revision: int | None
    facts: tuple[Fact, ...] = ()
    archived: tuple[Fact, ...] = ()


@attrs.frozen(kw_only=True)
class Remembered(Outcome):
    """A stored fact. `created` is false for a repeat; `similar` are facts that it may outdate."""

    fact: Fact
    created: bool
    similar: tuple[Fact, ...] = ()


@attrs.frozen(kw_only=True)
class Loaded(Outcome):
    """A bulk load: counts by record class, and each record that could not be taken."""

    added: Mapping[str, int]
    present: int
    problems: tuple[str, ...]


@attrs.frozen(kw_only=True)
class Purged(Outcome):
    """An erasure. `remains` names each place that still holds the erased text."""

    remains: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Copied(Answer):
    """How much a copy moved."""

    namespaces: int
    records: int
    changes: int


@attrs.frozen(kw_only=True, weakref_slot=False)
class Hit:
    """A ranked fact. `signals` gives each named signal's share; they add up to `score`."""

    fact: Fact
    score: float
    signals: Mapping[str, float] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class EntityHit:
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


@attrs.frozen(kw_only=True)
class Found(Answer, Generic[T]):
    """Ranked hits, best first: those that the text shows.

    Attributes:
        omitted: How many more the limit or the budget left out, at least.
        unknown: The query's words that are found nowhere.
        corrected: Those of them that were read as a typo, and as what.
    """

    hits: tuple[T, ...]
    omitted: int = 0
    unknown: tuple[str, ...] = ()
    corrected: Mapping[str, str] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Listing(Answer, Generic[T]):
    """One page of a list, which iterates over its items. `total` counts all pages."""

    items: tuple[T, ...]
    total: int

    def __iter__(self) -> Iterator[T]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


@attrs.frozen(kw_only=True)
class EntityView:
    """An entity with its current facts, the relations touching it, and its archive count."""

    entity: Entity
    facts: tuple[Fact, ...]
    relations: tuple[Relation, ...]
    archived: int


@attrs.frozen(kw_only=True)
class Opened(Answer):
    """Entities in full; only the text is paged. `missing` maps unknown names to suggestions."""

    entities: tuple[EntityView, ...]
    missing: Mapping[str, tuple[str, ...]]


@attrs.frozen(kw_only=True)
class Step:
    """A fact or entity that a traversal reached, by which edge, and how far from the start."""

    node: Fact | Entity
    edge: Link | Relation
    depth: int


@attrs.frozen(kw_only=True)
class Cluster:
    """Near-duplicate facts, oldest first, and the least similarity that joined them."""

    facts: tuple[Fact, ...]
    similarity: float


@attrs.frozen(kw_only=True)
class Correction:
    """A fact, and an older one that it may outdate. They may as well both be true."""

    fact: Fact
    older: Fact


@attrs.frozen(kw_only=True)
class Stale:
    """A fact whose code has changed.

    Attributes:
        reason: What changed, in a sentence.
        path: The file, or "" if the fact names only an identifier.
        was: What the cited line said.
        now: What it says now, if it could be found.
    """

    fact: Fact
    reason: str
    path: str
    was: str
    now: str | None


@attrs.frozen(kw_only=True)
class Checked(Answer):
    """The facts whose code has changed, and how many facts were looked at."""

    stale: tuple[Stale, ...]
    checked: int


@attrs.frozen(kw_only=True)
class History(Answer):
    """Changes, newest first. `more` says whether older ones match too."""

    changes: tuple[Change, ...]
    more: bool


@attrs.frozen(kw_only=True)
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


@attrs.frozen(kw_only=True)
class Finding:
    """Something that `doctor` noticed. `damage` separates faults from advice on tidiness."""

    check: str
    message: str
    remedy: str
    damage: bool = False
    entities: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    edge: Relation | Link | None = None


@attrs.frozen(kw_only=True)
class Report(Answer):
    """`doctor`'s findings, damage first, and the names of the pending work."""

    findings: tuple[Finding, ...]
    pending: tuple[str, ...]

    @property
    def damaged(self) -> bool:
        return any(finding.damage for finding in self.findings)
