"""The Graph: everything that a caller can ask of a memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date, datetime
from typing import Any, Protocol, Self

from leangraph._limits import Limits
from leangraph._model import Entity, Fact, Link, Record, Source
from leangraph.results import (
    Cluster,
    EntityHit,
    Found,
    History,
    Hit,
    Listing,
    Loaded,
    Opened,
    Outcome,
    Purged,
    Remembered,
    Report,
    Stats,
    Step,
)


class Graph(Protocol):
    """A memory. Safe to share between threads.

    Each write is one durable Change, or raises a `LeangraphError` and changes nothing. Writers
    take turns, across processes too; reads never wait for them. Wherever there is a `scope` to
    read, it includes `global`, and `None` reads all scopes. `max_tokens` bounds `str(answer)`.
    """

    @property
    def location(self) -> str:
        """Where the data is. It never holds a password."""

    @property
    def limits(self) -> Limits: ...

    @property
    def session(self) -> str:
        """The session that this Graph's Changes are recorded under."""

    @property
    def revision(self) -> int:
        """The number of the last Change by anyone, or 0."""

    def version(self) -> str:
        """An opaque value that differs whenever the content does. Cheap enough to poll."""

    def warnings(self) -> tuple[str, ...]:
        """What the user should know now, such as damaged lines. Each is also logged, once."""

    def using(
        self, *, agent: str | None = None, session: str | None = None, limits: Limits | None = None
    ) -> "Graph":
        """The same memory, written under another name or other limits."""

    def transaction(self) -> AbstractContextManager["Graph"]:
        """A Graph whose writes commit as one Change when the block ends, or not at all.

        It holds the write lock, so keep it short. A call that fails inside it changes nothing.
        """

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *exc_info: object) -> None: ...

    # Facts

    def remember(
        self,
        text: str,
        *,
        entity: str | None = None,
        kind: str = "fact",
        tags: Iterable[str] = (),
        scope: str | None = None,
        importance: int = 3,
        pinned: bool = False,
        source: Source | str | None = None,
        occurred_at: datetime | date | str | None = None,
        replaces: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Remembered:
        """Store a fact, creating its entity if need be. Without an entity it is a note.

        A repeat of the same text is merged. `replaces` is the id of a fact that this supersedes.
        """

    def add_facts(self, entity: str, texts: Iterable[str]) -> Outcome:
        """Add plain facts to an entity that exists, skipping those that it has."""

    def update(
        self,
        fact_id: str,
        *,
        text: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] | None = None,
        scope: str | None = None,
        importance: int | None = None,
        pinned: bool | None = None,
        source: Source | str | None = None,
        occurred_at: datetime | date | str | None = None,
        replaces: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        clear: Iterable[str] = (),
    ) -> Remembered:
        """Change a fact in place. `None` leaves a field as it is."""

    def forget(self, *fact_ids: str) -> Outcome:
        """Delete facts and their links. What they superseded is archived, not brought back."""

    def archive(self, *fact_ids: str) -> Outcome:
        """Move facts out of the current graph. Searches still find them, after current ones."""

    def restore(self, *fact_ids: str) -> Outcome:
        """Make archived facts current again."""

    def merge(self, fact_ids: Sequence[str], *, text: str | None = None) -> Remembered:
        """Fold facts into the first of them, which gets all their tags and links."""

    def link(self, source: str, type: str, target: str) -> Outcome:
        """Link two facts by id. `supersedes` takes the target out of the current graph."""

    def unlink(self, source: str, type: str, target: str) -> Outcome: ...

    def mark_used(self, *fact_ids: str) -> None:
        """Count a use, which raises a fact's rank a little. Best effort, and not in the history."""

    # Entities

    def create_entity(self, name: str, type: str, facts: Iterable[str] = ()) -> Outcome:
        """Create an entity. If the name is taken, nothing is written and the answer says so."""

    def update_entity(
        self, name: str, *, new_name: str | None = None, type: str | None = None
    ) -> Outcome:
        """Rename or retype an entity. Its facts, archive and relations follow."""

    def delete_entity(self, name: str) -> Outcome:
        """Delete an entity with all its facts and relations."""

    def merge_entities(self, source: str, into: str) -> Outcome:
        """Move one entity's facts and relations to another, and delete it."""

    def relate(self, subject: str, type: str, object: str) -> Outcome:
        """Add a relation between two entities that exist."""

    def unrelate(self, subject: str, type: str, object: str) -> Outcome: ...

    # Searching. A query is plain text, never syntax.

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        max_tokens: int | None = None,
        offset: int = 0,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        include_superseded: bool = False,
        cutoff: float = 0.25,
        ids: bool = False,
        explain: bool = False,
    ) -> Found[Hit]:
        """The facts that answer a question, down to `cutoff` times the best one's score.

        `ids` and `explain` add detail to the text.
        """

    def context(
        self,
        query: str,
        *,
        limit: int = 8,
        max_tokens: int | None = None,
        max_chars: int | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        include_superseded: bool = False,
    ) -> Found[Hit]:
        """Relevant facts as a `<memory>` block for a prompt; empty text if there are none.

        The query may be a whole prompt, of any length. The filters are those of `recall`.
        """

    def search_entities(
        self, query: str, *, limit: int = 10, max_tokens: int | None = None, offset: int = 0
    ) -> Found[EntityHit]:
        """Entities by name, type, facts and relation types. Those with every word come first."""

    def similar(
        self, fact_id: str, *, limit: int = 5, threshold: float = 0.6, max_tokens: int | None = None
    ) -> Listing[Hit]:
        """Facts like this one, scored from 0 to 1: by meaning if embeddings are on."""

    # Reading

    def get(self, fact_id: str) -> Fact:
        """A fact in any state."""

    def find_fact(self, entity: str, text: str, *, archived: bool = False) -> Fact:
        """An entity's fact by its exact text, or by a part of 8+ characters that only it has."""

    def facts(
        self,
        *,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        containing: str | None = None,
        archived: bool = False,
        include_superseded: bool = False,
        limit: int | None = 20,
        offset: int = 0,
        max_tokens: int | None = None,
        ids: bool = False,
    ) -> Listing[Fact]:
        """Current facts, or archived ones, newest first. `containing` is words that all occur."""

    def links(self, fact_id: str) -> tuple[Link, ...]:
        """The links from and to a fact."""

    def linked(
        self,
        fact_id: str,
        *,
        depth: int = 1,
        type: str | None = None,
        max_tokens: int | None = None,
    ) -> Listing[Step]:
        """The facts within `depth` links, in either direction, nearest first."""

    def related(
        self, entity: str, *, depth: int = 1, type: str | None = None, max_tokens: int | None = None
    ) -> Listing[Step]:
        """The entities within `depth` relations, in either direction, nearest first."""

    def entity(self, name: str) -> Entity | None:
        """The entity with this name, or else the only one that differs in case and separators."""

    def open_entities(
        self,
        names: Iterable[str],
        *,
        related: bool = False,
        query: str | None = None,
        offset: int = 0,
        max_tokens: int | None = None,
    ) -> Opened:
        """Entities in full, or their facts that match `query`.

        With `related`, the rules and pending work that touch them come first.
        """

    def index(
        self, *, type: str | None = None, offset: int = 0, max_tokens: int | None = None
    ) -> Listing[Entity]:
        """Entity names by type, or the names of one type."""

    def stats(self, *, max_tokens: int | None = None) -> Stats: ...

    def records(self, *, current: bool = False, entity: str | None = None) -> Iterator[Record]:
        """One snapshot's entities, relations, facts and links, in that order.

        `current` leaves out archived and superseded facts, and links. `entity` keeps only what
        is about that entity. Finish or close the iterator soon: it holds the snapshot open.
        """

    def load(
        self,
        records: Iterable[Record],
        *,
        dry_run: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> Loaded:
        """Take in records as one Change, keeping ids and times and skipping what is there.

        Length limits and the count cap do not apply.
        """

    # History

    def history(
        self,
        *,
        entity: str | None = None,
        fact: str | None = None,
        session: str | None = None,
        before: int | None = None,
        limit: int = 20,
        max_tokens: int | None = None,
    ) -> History:
        """Who changed what and when, newest first. Each Change holds up to 200 of its edits.

        `fact` is an id; or with `entity`, a part of any text that the fact has had.
        """

    def undo(self, revision: int) -> Outcome:
        """Reverse one Change, as a new Change. Raises `ConflictError` if later ones build on it."""

    def undo_session(self, session: str) -> Outcome:
        """Reverse all that one session wrote, or nothing."""

    def as_of(self, when: datetime | date | str | int) -> "Graph":
        """A read-only view of what was recorded by a time, the end of a day, or a revision."""

    def purge(self, target: str) -> Purged:
        """Erase a fact (by id) or an entity for good: from history, caches and backups too."""

    def backups(self) -> tuple[str, ...]:
        """The names of the store's backups, newest first."""

    def restore_backup(self, name: str) -> Outcome:
        """Make the graph what it was in a backup, as one Change that can be undone."""

    # Upkeep

    def doctor(self) -> Report:
        """Look for damage and untidiness. Changes nothing."""

    def compact(self) -> Outcome:
        """Back up, then archive what is over each entity's count cap."""

    def duplicates(
        self, *, threshold: float = 0.85, cross_scope: bool = False, max_tokens: int | None = None
    ) -> Listing[Cluster]:
        """Groups of near-duplicate facts within an entity and scope, the closest first.

        A fact whose metadata holds an object is some program's record, and is left out.
        """

    def dedupe(self, *, threshold: float = 0.85, cross_scope: bool = False) -> Outcome:
        """Let the newest fact of each group of `duplicates` supersede those that are like it."""

    def prune(self, *, days: float = 0) -> Outcome:
        """Delete the facts that were superseded more than `days` ago."""

    def prune_history(self, *, days: float) -> Outcome:
        """Forget Changes older than `days`. They can no longer be undone."""
