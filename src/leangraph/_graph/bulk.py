"""Whole graphs in and out, as streams of records."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import islice
from typing import Any

import attrs

from leangraph._graph import checks, sharing
from leangraph._graph.audience import is_visible
from leangraph._graph.draft import Draft, entity_by_name, fact_by_id, stored
from leangraph._graph.interrupts import InterruptibleBlock
from leangraph._graph.lookup import stored_spelling, with_stored_spelling
from leangraph._graph.view import View
from leangraph._limits import Limits
from leangraph._model import (
    ANY_STATE,
    CURRENT,
    GLOBAL,
    NOTES_PREFIX,
    SUPERSEDES,
    Edit,
    Entity,
    Fact,
    Link,
    Record,
    Relation,
    derived_id,
    entities_of,
    is_bare,
    is_for,
    is_notes,
    new_id,
)
from leangraph._stores.built_in import BuiltInStore
from leangraph._text.display import counted
from leangraph.errors import InputError
from leangraph.protocols._where import Where, all_classes
from leangraph.results import Loaded
from leangraph.results._lines import TOUCHED_REPOSITORY, record_line

_BATCH = 2_000
_SHARED_ID_CHARS = 3
_PLURALS = {Entity: "entities", Relation: "relations", Fact: "facts", Link: "links"}
_REQUIRED = {
    kind: [field.name for field in attrs.fields(kind) if field.default is attrs.NOTHING]
    for kind in _PLURALS
}


class _DryRunError(Exception):
    """Rolls a finished load back."""


def records(view: View, current: bool, entity: str | None) -> Iterator[Record]:
    names = None if entity is None else (checks.string(entity, "entity"),)
    wheres = all_classes(CURRENT)[:3] if current else all_classes()
    read = view.reading if current else partial(view.reading_store, view.layer_for())
    with InterruptibleBlock(read()) as stored:
        reader = stored if current else view.in_scope(stored)
        found = (r for where in wheres for r in reader.scan(attrs.evolve(where, entities=names)))
        if view.scopes:
            found = (
                r for r in found if not isinstance(r, Link) or is_visible(stored, r, view.scopes)
            )
        if not view.transaction and not (
            isinstance(view.store, BuiltInStore) and view.store.in_memory
        ):
            yield from found
            return
        # A list costs little here, and lets the caller write while it iterates.
        listed = list(found)
    yield from listed


def load(
    view: View, records: Iterable[Record], dry_run: bool, progress: Callable[[int], None] | None
) -> Loaded:
    checks.having(records, "__iter__", "records", "a list of records")
    checks.callback(progress, "progress")
    # A load flushes as it goes. To fail cleanly inside a transaction, it needs its own.
    own = view.transacting() if view.transaction else nullcontext(view)
    with suppress(_DryRunError), own as graph, graph.writing("import") as draft:
        loader = _Loader(draft, view.limits)
        supply, done = iter(records), 0
        # Whether an entity may be shared depends on its facts, which can come much later.
        while batch := list(islice(supply, None if view.share else _BATCH)):
            loader.take(
                _fit_to_share(view, batch, done, loader.problems)
                if view.share
                else enumerate(batch, done + 1)
            )
            draft.flush()
            done += len(batch)
            if progress:
                progress(done)
        loader.finish()
        revision = None if dry_run else draft.new_revision()
        if dry_run:
            raise _DryRunError
    added = {plural: loader.added[kind] for kind, plural in _PLURALS.items()}
    parts = [counted(loader.added[k], k.__name__.lower(), p) for k, p in _PLURALS.items()]
    text = f"{'Would add' if dry_run else 'Added'} {', '.join(parts)}"
    text += f"; {loader.present:,} already there." if loader.present else "."
    text += TOUCHED_REPOSITORY * bool(view.share and revision)
    if loader.credentials:
        text += f" Credentials are in {counted(loader.credentials, 'record')}; run doctor."
    return Loaded(
        text="\n".join([text, *(f"Not taken: {problem}" for problem in loader.problems)]),
        revision=revision,
        added=added,
        present=loader.present,
        problems=tuple(loader.problems),
    )


def _fit_to_share(
    view: View, batch: list[Record], done: int, problems: list[str]
) -> Iterator[tuple[int, Record]]:
    """A batch's records, numbered, as the project's. Those that stay personal are named."""
    assert view.team is not None
    scope, scopes = view.team.scope, (view.team.scope, *view.scopes)
    facts = [record for record in batch if isinstance(record, Fact)]
    reasons = dict(zip(facts, sharing.unfit(facts, scopes, view.team.path.parent), strict=True))
    # An entity's name is shared only with something that is said about it.
    private = {f.entity for f in facts} - {f.entity for f in facts if not reasons[f]}
    for number, record in enumerate(batch, done + 1):
        if isinstance(record, Fact):
            if reasons[record]:
                problems.append(f"Record {number} {reasons[record]}, so it is not shared.")
                continue
            entity = NOTES_PREFIX + scope if is_notes(record.entity) else record.entity
            yield number, attrs.evolve(record, entity=entity, scope=scope)
        elif not isinstance(record, Entity | Relation):
            yield number, record
        elif (
            is_for(record, scopes)
            and private.isdisjoint(entities_of(record))
            and not any(map(is_notes, entities_of(record)))
        ):
            yield number, attrs.evolve(record, scopes=(scope,))


class _Loader:
    """Takes records a batch at a time, with a few store reads for each batch."""

    def __init__(self, draft: Draft, limits: Limits) -> None:
        self._draft, self._limits = draft, limits
        self._new_ids: dict[str, str] = {}
        self._links: list[Link] = []
        # The ids of the facts that this load added just as another store held them.
        self._restored: set[str] = set()
        self._successors: dict[str, str] = {}
        # Shortcuts along chains of successors.
        self._newer: dict[str, str] = {}
        # For each name in composed form, the spelling that this load first gave it.
        self._spellings: dict[str, str] = {}
        self.added: Counter[type[Record]] = Counter()
        self.present = self.credentials = 0
        self.problems: list[str] = []

    def take(self, batch: Iterable[tuple[int, Record]]) -> None:
        records = []
        for number, record in batch:
            try:
                records.append(self._checked(record, number))
            except InputError as error:
                self.problems.append(str(error))
        draft, self._id_start = self._draft, new_id()[:_SHARED_ID_CHARS]
        facts = [record for record in records if isinstance(record, Fact)]
        names = {f.entity for f in facts} | {r.name for r in records if isinstance(r, Entity)}
        keys = {record.key for record in records} - {""}
        self._names = {entity.name for entity in draft.scan(Where(Entity, entities=names))}
        self._by_key = {
            record.key: record
            for where in all_classes()
            for record in draft.scan(attrs.evolve(where, keys=keys))
        }
        texts = {fact.text for fact in facts if fact.entity in self._names}
        twins = Where(Fact, entities=self._names, texts=texts, states=ANY_STATE)
        self._by_text = {(f.entity, f.text, f.scope, f.state): f for f in draft.scan(twins)}
        for record in records:
            if isinstance(record, Fact):
                self._take_fact(record)
            elif isinstance(record, Link):
                self._links.append(record)
            elif isinstance(record, Entity):
                self._take_entity(record)
            elif record.key in self._by_key:
                # A relation that another project has becomes this one's too.
                added = draft.ensure(record)
                self.added[Relation] += added
                self.present += not added
            else:
                self._add(record)

    def finish(self) -> None:
        """Links go last, when it is known which ids had to change."""
        draft = self._draft
        for fact_id, successor in self._successors.items():
            if successor in self._new_ids and (fact := fact_by_id(draft, fact_id)):
                draft.alter(fact, superseded_by=self._new_ids[successor])
        stored_links = {link.key for link in self._links if _was_stored(link)}
        for key, given in {link.key: link for link in self._links}.items():
            source, target = (self._new_ids.get(end, end) for end in (given.source, given.target))
            link, old = (
                attrs.evolve(given, source=source, target=target),
                fact_by_id(draft, target),
            )
            # An outside edit can leave a stored link without an end. It is kept as it was, unless
            # it would supersede a fact that was here already.
            as_it_was = key in stored_links and (
                link.type != SUPERSEDES
                or old is None
                or (target in self._restored and old.superseded_by)
            )
            if as_it_was or (key in stored_links and stored(draft, link)):
                added = draft.ensure(link)
            elif (
                old
                and source != target
                and fact_by_id(draft, source)
                and not self._loops(link, old)
            ):
                added = draft.add_link(link)
            else:
                if old and link.type == SUPERSEDES and old.superseded_by == source:
                    # It is outdated even without its successor. Searches still find the archive.
                    draft.alter(old, superseded_by=None, archived=True)
                self.problems.append(
                    f"The {record_line(given)} lacks a fact, or leads in a circle."
                )
                continue
            self.added[Link] += added
            self.present += not added

    def _loops(self, link: Link, target: Fact) -> bool:
        """`Draft.loops`, without a walk along the whole chain for each of its links."""
        if link.type != SUPERSEDES:
            return False
        newest = self._newest(link.source)
        if newest and (target.superseded_by == link.source or newest != self._newest(target.id)):
            return False
        return self._draft.loops(link)

    def _newest(self, fact_id: str) -> str | None:
        """The id at the end of a fact's chain of successors, or `None` if it runs in a circle."""
        passed: set[str] = set()
        while fact_id not in passed:
            newer = self._newer.get(fact_id)
            if newer is None:
                fact = fact_by_id(self._draft, fact_id)
                newer = fact.superseded_by if fact else None
            if newer is None:
                self._newer.update(dict.fromkeys(passed, fact_id))
                return fact_id
            passed.add(fact_id)
            fact_id = newer
        return None

    def _checked(self, record: Record, number: int) -> Record:
        if type(record) not in _PLURALS:
            raise InputError(f"Record {number} is no Entity, Relation, Fact or Link.")
        subject = f"Record {number}"
        for name in _REQUIRED[type(record)]:
            given = getattr(record, name)
            if type(given) is str and given.isprintable():
                continue
            if (checked := checks.string(given, f"{subject}'s {name}")) != given:
                changes: dict[str, Any] = {name: checked}
                record = attrs.evolve(record, **changes)
        if not _was_stored(record):
            record = with_stored_spelling(record, self._spelling)
        if isinstance(record, Fact):
            try:
                record = checks.loaded_fact(record, stored=_was_stored(record))
            except InputError as error:
                raise InputError(f"{subject}: {error}") from None
        try:
            checks.no_credential(record, self._limits, subject)
        except InputError:
            if not _was_stored(record):
                raise
            self.credentials += 1
        return record

    def _spelling(self, name: str) -> str:
        composed = unicodedata.normalize("NFC", name)
        if composed not in self._spellings:
            self._spellings[composed] = stored_spelling(self._draft, name)
        first = self._spellings[composed]
        return name if name == first or entity_by_name(self._draft, name) else first

    def _add(self, record: Record, **changes: Any) -> Any:
        self.added[type(record)] += 1
        position = self._draft.last_position + 1
        if isinstance(record, Fact) and is_bare(record):  # This is three times as quick.
            record = Fact(entity=record.entity, text=record.text, position=position, **changes)
        else:
            record = attrs.evolve(record, position=position, **changes)
        self._draft.apply([Edit(None, record)])
        self._by_key[record.key] = record
        return record

    def _new_id(self) -> str:
        """The ids of a batch start alike, so that a database can add them all in one place."""
        while (made := self._id_start + new_id()[_SHARED_ID_CHARS:]) in self._by_key:
            pass
        return made

    def _take_entity(self, entity: Entity) -> None:
        if entity.name in self._names:
            self.present += 1
            return
        self._names.add(entity.name)
        is_free = entity.id and entity.id not in self._by_key
        self._add(entity, id=entity.id if is_free else self._new_id())

    def _take_fact(self, fact: Fact) -> None:
        given = fact.id
        if fact.superseded_by is not None:
            self._links.append(Link(source=fact.superseded_by, type=SUPERSEDES, target=given))
        existing = self._by_key.get(given)
        if existing and not _is_same(existing, fact):
            # Derived, so that importing the same file again finds it.
            fact = attrs.evolve(fact, id=derived_id(given, fact.entity, fact.text))
            existing = self._by_key.get(fact.id) or fact_by_id(self._draft, fact.id)
        if isinstance(existing, Fact) and _is_another_projects(existing, fact):
            fact = attrs.evolve(fact, id=derived_id(given, fact.scope))
            existing = self._by_key.get(fact.id) or fact_by_id(self._draft, fact.id)
        if existing is None and (fact.state == "current" or not given):
            # Without an id, the same text in any state counts as the same fact.
            for state in CURRENT if given else ANY_STATE:
                existing = existing or self._by_text.get(
                    (fact.entity, fact.text, fact.scope, state)
                )
            if existing and (twin := fact_by_id(self._draft, existing.id)):
                self._draft.absorb(twin, attrs.evolve(fact, position=0))
        if existing is None:
            if fact.entity not in self._names:
                self._names.add(
                    self._draft.ensure_entity(
                        fact.entity, () if fact.scope == GLOBAL else (fact.scope,)
                    ).name
                )
                self.added[Entity] += 1
            existing = self._add(fact, id=fact.id if given else self._new_id())
            self._by_text[fact.entity, fact.text, fact.scope, fact.state] = existing
            if fact.superseded_by is not None:
                self._successors[existing.id] = fact.superseded_by
            if _was_stored(fact):
                self._restored.add(existing.id)
        else:
            self.present += 1
        if given and existing.key != given:
            self._new_ids[given] = existing.key


def _was_stored(record: Record) -> bool:
    """Whether a record comes from a store, which gave it a position, and so must arrive intact."""
    return bool(record.position)


def _is_another_projects(existing: Fact, fact: Fact) -> bool:
    """Whether another project imported the same file, whose ids say nothing about scopes."""
    scopes = {existing.scope, fact.scope}
    return not _was_stored(fact) and len(scopes) == 2 and GLOBAL not in scopes


def _is_same(existing: Record, fact: Fact) -> bool:
    """Whether a stored record with this fact's id is that fact, perhaps edited since."""
    if not isinstance(existing, Fact):
        return False
    return existing.text == fact.text or (
        fact.created_at is not None and existing.created_at == fact.created_at
    )
