"""History, undo, views of the past, backups and erasure."""

from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Self

import attrs

from leangraph._graph import checks, undoing
from leangraph._graph.base import Base
from leangraph._graph.draft import Draft, everything, fact_by_id, stored
from leangraph._graph.lineage import names_of, records_to_erase, versions
from leangraph._graph.lookup import forgiving_entity
from leangraph._graph.remains import places_holding
from leangraph._model import ANY_STATE, Change, Edit, Effects, Entity, Fact, now
from leangraph._stores.overlay import Overlay
from leangraph._text.credentials import redacted
from leangraph._text.display import counted, label, listed, one_line, quoted
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.protocols import KeepsBackups, Reader
from leangraph.protocols._where import Where
from leangraph.results import History, Outcome, Purged
from leangraph.results import _browsing as browsing

_EDITS_SHOWN = 200
_PLACES_SHOWN = 20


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
        session = None if session is None else checks.string(session, "session")
        with self._reading_all() as reader:
            about = None if fact is None else {checks.string(fact, "fact")}
            if entity is not None:
                meant = forgiving_entity(reader, checks.string(entity, "entity"))
                about = names_of(reader, meant.name if meant else checks.string(entity, "entity"))
                if fact is not None:
                    about = _facts_with_text(reader, about, checks.string(fact, "fact"))
            found = list(
                reader.changes(before=before, about=about, session=session, limit=limit + 1)
            )
            changes = []
            for change in found[:limit]:
                edits = iter(reader.edits(change.revision, about=about))
                shown = tuple(islice(edits, _EDITS_SHOWN))
                size = change.size if about is None else len(shown) + sum(1 for _ in edits)
                changes.append(attrs.evolve(change, edits=shown, size=size))
            unknown = (
                fact is not None
                and entity is None
                and not fact_by_id(reader, checks.string(fact, "fact"))
            )
        hint = " No fact has that id; to go by its text, give its entity too." if unknown else ""
        return browsing.history(changes, len(found) > limit, hint, max_tokens)

    def undo(self, revision: int) -> Outcome:
        checks.whole(revision, "revision", 1)
        with self._writing(f"undo #{revision}") as draft:
            changes = list(draft.changes(after=revision - 1, before=revision + 1))
            if not changes:
                raise NotFoundError(
                    f"No change #{revision} is in the history; the latest is #{draft.revision}."
                )
            return _undone(draft, changes, f"#{revision} ({one_line(changes[0].action)})")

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
            when = self._clock.moment(when, "when", time.max)
        with self._reading_all() as reader:
            revision = _revision_at(reader, when)
            last = next(iter(reader.changes(before=revision + 1, limit=1)), None)
        view = self._view()
        if isinstance(when, datetime):
            view._past_time = min(when, now())
        elif last:
            view._past_time = last.time
        view._rewind = lambda reader: _rewound(reader, revision)
        return view

    def purge(self, target: str) -> Purged:
        target = checks.string(target, "target")
        with self._exclusive() as writer:
            found = records_to_erase(writer, target)
            # Deleting the facts in a draft shows how the facts that they superseded must change.
            keys = {record.key for record in found}
            draft = Draft(writer)
            for fact in list(draft.scan(Where(Fact, keys=keys, states=ANY_STATE))):
                draft.drop_fact(fact.id)
            others = [edit for edit in draft.pending() if edit.record.key not in keys]
            in_files = writer.erase(found)
            if others:
                writer.apply(others)
            writer.record(self._change(writer, "purge", len(others), Effects(purge=True)))
            revision = writer.revision + 1
        texts = {record.text for record in found if isinstance(record, Fact)}
        texts.update(r.name for r in found if isinstance(r, Entity) and r.name == target)
        # This reads everything, so it waits until other writers can go on.
        with self._reading_all() as reader:
            in_records = places_holding(reader, texts)
        facts = len({record.id for record in found if isinstance(record, Fact)})
        text = f"Erased {counted(facts, 'fact')} and {counted(len(keys) - facts, 'other record')}."
        # Each kind of place has its own list, so that a long one cannot hide the other.
        lists = [listed(list(kind), _PLACES_SHOWN) for kind in (in_records, in_files) if kind]
        if lists:
            text += f" The text remains in: {'; '.join(lists)}."
        return Purged(text=text, revision=revision, remains=(*in_records, *(in_files or ())))

    def prune_history(self, *, days: float) -> Outcome:
        checks.number(days, "days", 0, 36_500)
        cutoff = now() - timedelta(days=days)
        with self._exclusive() as writer:
            old = sum(change.time < cutoff for change in writer.changes())
            if old:
                writer.forget_history(cutoff)
        return Outcome(text=f"Forgot {counted(old, 'change')}.", revision=None)

    def backups(self) -> tuple[str, ...]:
        store = self._personal_store
        return tuple(store.backups()) if isinstance(store, KeepsBackups) else ()

    def restore_backup(self, name: str) -> Outcome:
        checks.string(name, "name")
        if self._store is not self._personal_store:
            if self._transaction:
                raise InputError("Inside a repository, a restore cannot be part of a transaction.")
            personal = self._view()
            personal._store = self._personal_store
            return personal.restore_backup(name)
        if not isinstance(self._store, KeepsBackups) or name not in self.backups():
            known = (
                f"There are: {listed(list(self.backups()))}."
                if self.backups()
                else "There are none."
            )
            raise NotFoundError(f"No backup {quoted(str(name))}. {known}")
        with self._writing("restore backup") as draft:
            draft.reverses = True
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
    if elsewhere := next((c for c in changes if c.effects.in_repository), None):
        raise ConflictError(
            f"#{elsewhere.revision} changed a repository's memory. Undo it in that checkout.",
            written=False,
        )
    changes = [change for change in changes if not change.effects.purge]
    if not changes:
        raise ConflictError("A purge cannot be undone.", written=False)
    return draft.outcome(f"Undid {what}: {counted(undoing.reverse(draft, changes), 'edit')}.")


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


def _facts_with_text(reader: Reader, names: set[str], part: str) -> set[str]:
    """The ids of the facts, now or in history, that have held this text."""
    known = (*reader.scan(Where(Fact, entities=names, states=ANY_STATE)), *versions(reader, names))
    facts = [record for record in known if isinstance(record, Fact)]
    exact = {fact.id for fact in facts if part in (fact.text, fact.id)}
    if not (ids := exact or {fact.id for fact in facts if part in fact.text}):
        raise NotFoundError(f"No fact of that entity ever held {quoted(redacted(part), 60)}.")
    return ids
