"""History, undo, views of the past, backups and erasure."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Self

import attrs

from leangraph._graph import checks, undoing
from leangraph._graph.base import Base
from leangraph._graph.draft import Draft, entity_by_name, everything, fact_by_id, stored
from leangraph._graph.lookup import forgiving_entity
from leangraph._model import ANY_STATE, Change, Edit, Entity, Fact, Link, Record, Relation, now
from leangraph._results import browsing
from leangraph._results.values import History, Outcome
from leangraph._seam.where import Where
from leangraph._stores.overlay import Overlay
from leangraph._text.display import counted, label, listed, quoted
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Reader
from leangraph.protocols._abilities import KeepsBackups

_EDITS_SHOWN = 200


class Histories(Base):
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
        checks.paging(max_tokens, limit)
        if before is not None:
            checks.whole(before, "before")
        if entity is not None and fact is not None:
            raise InputError("Give an entity or a fact, not both.")
        session = None if session is None else checks.string(session, "session")
        with self._reading() as reader:
            about = None if fact is None else {checks.string(fact, "fact")}
            if entity is not None:
                meant = forgiving_entity(reader, checks.string(entity, "entity"))
                about = _names(reader, meant.name if meant else checks.string(entity, "entity"))
            found = list(
                reader.changes(before=before, about=about, session=session, limit=limit + 1)
            )
            changes = []
            for change in found[:limit]:
                edits = iter(reader.edits(change.revision, about=about))
                shown = tuple(islice(edits, _EDITS_SHOWN))
                size = change.size if about is None else len(shown) + sum(1 for _ in edits)
                changes.append(attrs.evolve(change, edits=shown, size=size))
        return browsing.history(changes, len(found) > limit, max_tokens)

    def undo(self, revision: int) -> Outcome:
        checks.whole(revision, "revision", 1)
        with self._writing(f"undo #{revision}") as draft:
            changes = list(draft.changes(after=revision - 1, before=revision + 1))
            if not changes:
                raise NotFoundError(
                    f"No change #{revision} is in the history; the latest is #{draft.revision}."
                )
            return _undone(draft, changes, f"#{revision} ({changes[0].action})")

    def undo_session(self, session: str) -> Outcome:
        with self._writing("undo session") as draft:
            changes = list(draft.changes(session=checks.string(session, "session")))
            if not changes:
                raise NotFoundError(f"Session {quoted(session)} has no changes in the history.")
            return _undone(draft, changes, f"{counted(len(changes), 'change')} of {label(session)}")

    def as_of(self, when: datetime | date | str | int) -> Self:
        if isinstance(when, int):
            checks.whole(when, "The revision")
        else:
            when = checks.moment(when, "when", day_time=time.max)
        with self._reading() as reader:
            revision = _revision_at(reader, when)
        view = self._view()
        view._rewind = lambda reader: _rewound(reader, revision)
        return view

    def purge(self, target: str) -> Outcome:
        target = checks.string(target, "target")
        with self._exclusive() as writer:
            versions = _traces(writer, target)
            if not versions:
                raise NotFoundError(
                    f"No fact id or entity name {quoted(target)} is in the graph or its history."
                )
            # Deleting first settles what pointed at them; erasing then takes their edits too.
            keys = {record.key for record in versions}
            draft = Draft(writer)
            for fact in list(draft.scan(Where(Fact, keys=keys, states=ANY_STATE))):
                draft.drop_fact(fact.id)
            others = [edit for edit in draft.pending() if edit.record.key not in keys]
            writer.erase(versions)
            if others:
                writer.apply(others)
            writer.record(self._change(writer, "purge", len(others)))
            facts = len({record.id for record in versions if isinstance(record, Fact)})
            text = (
                f"Erased {counted(facts, 'fact')} and {counted(len(keys) - facts, 'other record')}."
            )
            return Outcome(text=text, revision=writer.revision + 1)

    def prune_history(self, *, days: float) -> Outcome:
        checks.number(days, "days", 0, 36_500)
        cutoff = now() - timedelta(days=days)
        with self._exclusive() as writer:
            old = sum(change.time < cutoff for change in writer.changes())
            if old:
                writer.forget_history(cutoff)
        return Outcome(text=f"Forgot {counted(old, 'change')}.", revision=None)

    def backups(self) -> tuple[str, ...]:
        return tuple(self._store.backups()) if isinstance(self._store, KeepsBackups) else ()

    def restore_backup(self, name: str) -> Outcome:
        if not isinstance(self._store, KeepsBackups) or name not in self.backups():
            known = (
                f"There are: {listed(list(self.backups()))}."
                if self.backups()
                else "There are none."
            )
            raise NotFoundError(f"No backup {quoted(str(name))}. {known}")
        with self._writing("restore backup") as draft:
            backup = self._store.open_backup(name)
            with backup.read() as reader:
                if not any(everything(reader)) and reader.warnings():
                    raise InputError(f"Backup {name} cannot be read: {reader.warnings()[0]}")
                wanted = {record.key: record for record in everything(reader)}
            backup.close()
            for record in list(everything(draft)):
                if record.key not in wanted:
                    draft.drop(record)
            for record in sorted(wanted.values(), key=lambda record: record.position):
                if (now_ := stored(draft, record)) is None:
                    draft.add(record)
                else:
                    draft.apply([Edit(now_, attrs.evolve(record, position=now_.position))])
            return draft.outcome(f"Restored {name}: {counted(len(draft.pending()), 'edit')}.")


def _undone(draft: Draft, changes: list[Change], what: str) -> Outcome:
    count = undoing.reverse(draft, changes)
    undoing.lost_ends(draft, changes[0].revision)
    return draft.outcome(f"Undid {what}: {counted(count, 'edit')}.")


def _edits_about(reader: Reader, about: set[str]) -> Iterable[Edit]:
    for change in list(reader.changes(about=about)):
        yield from reader.edits(change.revision, about=about)


def _names(reader: Reader, name: str) -> set[str]:
    """An entity's name with those that it had before."""

    def entities(about: set[str]) -> list[Entity]:
        past = (record for edit in _edits_about(reader, about) for record in edit.versions)
        return [record for record in past if isinstance(record, Entity)]

    entity = entity_by_name(reader, name)
    bearers = [entity] if entity else entities({name})
    return {name, *(e.name for e in (*bearers, *entities({bearer.id for bearer in bearers})))}


def _revision_at(reader: Reader, when: datetime | int) -> int:
    if isinstance(when, int) and when > reader.revision:
        raise NotFoundError(f"There is no revision {when}; the latest is {reader.revision}.")
    revision = reader.revision
    for change in reader.changes():
        if change.revision <= when if isinstance(when, int) else change.time <= when:
            return change.revision
        revision = change.revision - 1
    if revision > (when if isinstance(when, int) else 0):
        raise NotFoundError(f"The history no longer reaches back that far, only to #{revision}.")
    return revision


def _rewound(reader: Reader, revision: int) -> Reader:
    past = Overlay(reader)
    for change in list(reader.changes(after=revision)):
        past.apply([edit.inverse() for edit in reversed(list(reader.edits(change.revision)))])
    past.revision = revision
    return past


def _traces(reader: Reader, target: str) -> set[Record]:
    """Every version, now or in history, of a fact or entity and of what hangs on it."""

    def versions(about: set[str]) -> set[Record]:
        return {record for edit in _edits_about(reader, about) for record in edit.versions}

    named = versions({target})
    named.update(filter(None, (fact_by_id(reader, target), entity_by_name(reader, target))))
    facts = {record for record in named if isinstance(record, Fact) and record.id == target}
    if facts:
        # The same text may have been stored and deleted before, under another id.
        texts = {(fact.entity, fact.text) for fact in facts}
        names = {fact.entity for fact in facts}
        twins = reader.scan(
            Where(Fact, entities=names, texts={t for _, t in texts}, states=ANY_STATE)
        )
        found: set[Record] = {
            record
            for record in (*versions(names), *twins, *facts)
            if isinstance(record, Fact) and (record.entity, record.text) in texts
        }
    else:
        names = _names(reader, target) if named else set()
        # A former name may belong to another entity by now.
        names = {name for name in names if name == target or not entity_by_name(reader, name)}
        found = {
            *reader.scan(Where(Entity, entities=names)),
            *reader.scan(Where(Relation, entities=names)),
            *reader.scan(Where(Fact, entities=names, states=ANY_STATE)),
        }
        live = {record.key for record in found}
        # What has since moved to another entity lives on there.
        found.update(r for r in versions(names) if r.key in live or stored(reader, r) is None)
    ids = {record.id for record in found if isinstance(record, Entity | Fact)}
    return {*found, *versions(ids), *reader.scan(Where(Link, ends=ids))} if found else found
