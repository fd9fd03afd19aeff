"""The one implementation of `Graph`. The protocol documents each method."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime, timedelta
from typing import Any, ParamSpec, Self, TypeVar, cast

from leangraph._graph import (
    bulk,
    citing,
    entities,
    facts,
    hints,
    history,
    layering,
    learning,
    reading,
    rules,
    searching,
    traversal,
    upkeep,
)
from leangraph._graph import messages as chat
from leangraph._graph.facts import Fields
from leangraph._graph.filters import Filters
from leangraph._graph.interrupts import InterruptibleBlock, interruptible
from leangraph._graph.view import View
from leangraph._limits import Limits
from leangraph._model import Entity, Fact, Link, Record, Revision, Source
from leangraph._text.tokens import counting_with
from leangraph.protocols import Graph
from leangraph.results import (
    Checked,
    Cluster,
    Correction,
    EntityHit,
    Finding,
    Found,
    History,
    Hit,
    Listing,
    Loaded,
    MergeConflict,
    Moved,
    Opened,
    Outcome,
    Purged,
    Remembered,
    Report,
    Stats,
    Step,
)

P = ParamSpec("P")
T = TypeVar("T")


def _public(method: Callable[P, T]) -> Callable[P, T]:
    """Count tokens with the graph's own counter, and release the locks after an interrupt."""

    @functools.wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with counting_with(cast("StoredGraph", args[0])._view.counter):
            return method(*args, **kwargs)

    return interruptible(call)


class StoredGraph(Graph):
    def __init__(self, view: View) -> None:
        self._view = view

    def __repr__(self) -> str:
        return f"<leangraph.Graph {self.location}>"

    @contextmanager
    def _transacting(self) -> Iterator[Graph]:
        with self._view.transacting() as view:
            yield StoredGraph(view)

    @property
    def location(self) -> str:
        return self._view.location

    @property
    def limits(self) -> Limits:
        return self._view.limits

    @property
    def session(self) -> str:
        return self._view.session

    @property
    def scope(self) -> str:
        return self._view.scope

    @property
    def shares(self) -> bool:
        return self._view.shares

    @property
    @_public
    def revision(self) -> int:
        return self._view.revision

    def count_tokens(self, text: str) -> int:
        return self._view.count_tokens(text)

    @_public
    def version(self) -> str:
        return self._view.version()

    @_public
    def warnings(self) -> tuple[str, ...]:
        return searching.warnings(self._view)

    def using(
        self,
        *,
        agent: str | None = None,
        session: str | None = None,
        limits: Limits | None = None,
        scope: str | Sequence[str] | None = None,
        share: bool | None = None,
    ) -> "Graph":
        return StoredGraph(
            self._view.using(agent=agent, session=session, limits=limits, scope=scope, share=share)
        )

    @_public
    def transaction(self) -> AbstractContextManager["Graph"]:
        return InterruptibleBlock(self._transacting())

    @_public
    def close(self) -> None:
        self._view.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @_public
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
        cites: Iterable[str] = (),
        key: str | None = None,
        expires_at: datetime | date | timedelta | str | None = None,
        when: str | None = None,
        before: Iterable[str] = (),
    ) -> Remembered:
        fields = Fields(
            kind,
            tags,
            scope,
            importance,
            pinned,
            source,
            occurred_at,
            metadata,
            key,
            expires_at,
            when,
            before,
        )
        return facts.remember(self._view, text, entity, replaces, cites, fields)

    @_public
    def add_facts(self, entity: str, texts: Iterable[str]) -> Outcome:
        return facts.add_facts(self._view, entity, texts)

    @_public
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
        cites: Iterable[str] | None = None,
        key: str | None = None,
        expires_at: datetime | date | timedelta | str | None = None,
        when: str | None = None,
        before: Iterable[str] | None = None,
        clear: Iterable[str] = (),
    ) -> Remembered:
        fields = Fields(
            kind,
            tags,
            scope,
            importance,
            pinned,
            source,
            occurred_at,
            metadata,
            key,
            expires_at,
            when,
            before,
        )
        return facts.update(self._view, fact_id, text, replaces, cites, clear, fields)

    @_public
    def forget(self, *fact_ids: str) -> Outcome:
        return facts.forget(self._view, fact_ids)

    @_public
    def archive(self, *fact_ids: str) -> Outcome:
        return facts.archive(self._view, fact_ids)

    @_public
    def restore(self, *fact_ids: str) -> Outcome:
        return facts.restore(self._view, fact_ids)

    @_public
    def merge(self, fact_ids: Sequence[str], *, text: str | None = None) -> Remembered:
        return facts.merge(self._view, fact_ids, text)

    @_public
    def link(self, source: str, type: str, target: str) -> Outcome:
        return facts.link(self._view, source, type, target)

    @_public
    def unlink(self, source: str, type: str, target: str) -> Outcome:
        return facts.unlink(self._view, source, type, target)

    @_public
    def mark_used(self, *fact_ids: str) -> None:
        facts.mark_used(self._view, fact_ids)

    @_public
    def add_messages(self, messages: Iterable[Any], *, session: str | None = None) -> Outcome:
        return chat.add_messages(self._view, messages, session)

    @_public
    def learn(self, messages: Iterable[Any], model: Any) -> Outcome:
        return learning.learn(self._view, messages, model)

    @_public
    def create_entity(self, name: str, type: str, facts: Iterable[str] = ()) -> Outcome:
        return entities.create_entity(self._view, name, type, facts)

    @_public
    def update_entity(
        self, name: str, *, new_name: str | None = None, type: str | None = None
    ) -> Outcome:
        return entities.update_entity(self._view, name, new_name, type)

    @_public
    def delete_entity(self, name: str) -> Outcome:
        return entities.delete_entity(self._view, name)

    @_public
    def merge_entities(self, source: str, into: str) -> Outcome:
        return entities.merge_entities(self._view, source, into)

    @_public
    def relate(self, subject: str, type: str, object: str) -> Outcome:
        return entities.relate(self._view, subject, type, object)

    @_public
    def unrelate(self, subject: str, type: str, object: str) -> Outcome:
        return entities.unrelate(self._view, subject, type, object)

    @_public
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
        session: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include_superseded: bool = False,
        cutoff: float = 0.25,
        ids: bool = False,
        explain: bool = False,
    ) -> Found[Hit]:
        filters = Filters(
            entity, scope, kind, tag, session, since, until, metadata, include_superseded
        )
        return searching.recall(
            self._view, query, limit, max_tokens, offset, cutoff, ids, explain, filters
        )

    @_public
    def brief(self, *, scope: str | None = None, max_tokens: int | None = 1_000) -> Found[Hit]:
        return searching.brief(self._view, scope, max_tokens)

    @_public
    def before(self, command: str = "", edits: Iterable[str] = ()) -> Found[Hit]:
        return rules.before(self._view, command, edits)

    @_public
    def patterns(self) -> tuple[str, ...]:
        return rules.patterns(self._view)

    @_public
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
        session: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include_superseded: bool = False,
        strict: bool = False,
        exclude: Iterable[str] = (),
        citing: Iterable[str] = (),
    ) -> Found[Hit]:
        filters = Filters(
            None, scope, kind, tag, session, since, until, metadata, include_superseded
        )
        return searching.context(
            self._view, query, limit, max_tokens, max_chars, strict, exclude, citing, filters
        )

    @_public
    def search_entities(
        self, query: str, *, limit: int = 10, max_tokens: int | None = None, offset: int = 0
    ) -> Found[EntityHit]:
        return searching.search_entities(self._view, query, limit, max_tokens, offset)

    @_public
    def similar(
        self, fact_id: str, *, limit: int = 5, threshold: float = 0.6, max_tokens: int | None = None
    ) -> Listing[Hit]:
        return searching.similar(self._view, fact_id, limit, threshold, max_tokens)

    @_public
    def corrections(self, *fact_ids: str, max_tokens: int | None = None) -> Listing[Correction]:
        return hints.corrections(self._view, fact_ids, max_tokens)

    @_public
    def check(self, *, scope: str | None = None, max_tokens: int | None = None) -> Checked:
        return citing.check(self._view, scope, max_tokens)

    @_public
    def confirm(self, *fact_ids: str, seen: Iterable[str] | None = None) -> Outcome:
        return citing.confirm(self._view, fact_ids, seen)

    @property
    def layers(self) -> tuple[str, ...]:
        return layering.layers(self._view)

    @_public
    def move(self, *fact_ids: str, to: str) -> Moved:
        return layering.move(self._view, fact_ids, to)

    @_public
    def conflicts(self) -> tuple[tuple[Fact, ...], ...]:
        return layering.conflicts(self._view)

    @_public
    def merge_conflicts(self) -> tuple[MergeConflict, ...]:
        return layering.merge_conflicts(self._view)

    @_public
    def settle(self, conflict: MergeConflict, *, keep: int | None) -> Outcome:
        return layering.settle(self._view, conflict, keep)

    @_public
    def expired(self) -> tuple[Fact, ...]:
        return reading.expired(self._view)

    @_public
    def get(self, fact_id: str) -> Fact:
        return reading.get(self._view, fact_id)

    @_public
    def find_fact(self, entity: str, text: str, *, archived: bool = False) -> Fact:
        return reading.find_fact(self._view, entity, text, archived)

    @_public
    def facts(
        self,
        *,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        session: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        containing: str | None = None,
        archived: bool = False,
        expiring: bool = False,
        include_superseded: bool = False,
        limit: int | None = 20,
        offset: int = 0,
        max_tokens: int | None = None,
        ids: bool = False,
    ) -> Listing[Fact]:
        filters = Filters(
            entity, scope, kind, tag, session, since, until, metadata, include_superseded
        )
        return reading.facts(
            self._view, containing, archived, expiring, limit, offset, max_tokens, ids, filters
        )

    @_public
    def links(self, fact_id: str) -> tuple[Link, ...]:
        return reading.links(self._view, fact_id)

    @_public
    def linked(
        self,
        fact_id: str,
        *,
        depth: int = 1,
        type: str | None = None,
        max_tokens: int | None = None,
    ) -> Listing[Step]:
        return traversal.linked(self._view, fact_id, depth, type, max_tokens)

    @_public
    def related(
        self, entity: str, *, depth: int = 1, type: str | None = None, max_tokens: int | None = None
    ) -> Listing[Step]:
        return traversal.related(self._view, entity, depth, type, max_tokens)

    @_public
    def entity(self, name: str) -> Entity | None:
        return reading.entity(self._view, name)

    @_public
    def open_entities(
        self,
        names: Iterable[str],
        *,
        related: bool = False,
        query: str | None = None,
        offset: int = 0,
        max_tokens: int | None = None,
    ) -> Opened:
        return reading.open_entities(self._view, names, related, query, offset, max_tokens)

    @_public
    def index(
        self, *, type: str | None = None, offset: int = 0, max_tokens: int | None = None
    ) -> Listing[Entity]:
        return reading.index(self._view, type, offset, max_tokens)

    @_public
    def stats(self, *, max_tokens: int | None = None) -> Stats:
        return reading.stats(self._view, max_tokens)

    @_public
    def records(self, *, current: bool = False, entity: str | None = None) -> Iterator[Record]:
        return bulk.records(self._view, current, entity)

    @_public
    def load(
        self,
        records: Iterable[Record],
        *,
        dry_run: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> Loaded:
        return bulk.load(self._view, records, dry_run, progress)

    @_public
    def history(
        self,
        *,
        entity: str | None = None,
        fact: str | None = None,
        session: str | None = None,
        before: Revision | None = None,
        limit: int = 20,
        max_tokens: int | None = None,
    ) -> History:
        return history.history(self._view, entity, fact, session, before, limit, max_tokens)

    @_public
    def undo(self, revision: Revision) -> Outcome:
        return history.undo(self._view, revision)

    @_public
    def undo_session(self, session: str) -> Outcome:
        return history.undo_session(self._view, session)

    @_public
    def as_of(self, when: datetime | date | str | int) -> "Graph":
        return StoredGraph(history.as_of(self._view, when))

    @_public
    def purge(self, target: str) -> Purged:
        return history.purge(self._view, target)

    @_public
    def backups(self) -> tuple[str, ...]:
        return history.backups(self._view)

    @_public
    def restore_backup(self, name: str) -> Outcome:
        return history.restore_backup(self._view, name)

    @_public
    def doctor(self) -> Report:
        return upkeep.doctor(self._view)

    @_public
    def dismiss(self, finding: Finding) -> Outcome:
        from leangraph._graph.doctor import dismiss

        return dismiss(self._view, finding)

    @_public
    def compact(self) -> Outcome:
        return upkeep.compact(self._view)

    @_public
    def duplicates(
        self, *, threshold: float = 0.85, cross_scope: bool = False, max_tokens: int | None = None
    ) -> Listing[Cluster]:
        return upkeep.duplicates(self._view, threshold, cross_scope, max_tokens)

    @_public
    def dedupe(self, *, threshold: float = 0.85, cross_scope: bool = False) -> Outcome:
        return upkeep.dedupe(self._view, threshold, cross_scope)

    @_public
    def prune(self, *, days: float = 0) -> Outcome:
        return upkeep.prune(self._view, days)

    @_public
    def prune_history(self, *, days: float) -> Outcome:
        return history.prune_history(self._view, days)
