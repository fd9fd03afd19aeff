"""History, undo, views of the past, backups and erasure."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import cast

import attrs

from leangraph._graph import checks, purged, undoing
from leangraph._graph.audience import is_own, is_visible
from leangraph._graph.draft import Draft, everything, fact_by_id, numbered, stored
from leangraph._graph.lineage import names_of, records_to_erase, versions
from leangraph._graph.lookup import forgiving_entity
from leangraph._graph.remains import places_holding
from leangraph._graph.sharing import NO_TEAM
from leangraph._graph.view import View
from leangraph._model import (
    ANY_STATE,
    REPOSITORY,
    Change,
    Edit,
    Effects,
    Entity,
    Fact,
    Record,
    Revision,
    now,
)
from leangraph._text.credentials import redacted
from leangraph._text.display import counted, label, listed, one_line, quoted
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError
from leangraph.protocols import KeepsBackups, Reader
from leangraph.protocols._where import Where
from leangraph.results import History, Outcome, Purged
from leangraph.results import _browsing as browsing
from leangraph.results._lines import TOUCHED_REPOSITORY

_EDITS_SHOWN = 200
_PLACES_SHOWN = 20
_MOVED = "the memory of the repository that it was moved from or to (purge it in that checkout too)"


def history(
    view: View,
    entity: str | None,
    fact: str | None,
    session: str | None,
    before: Revision | None,
    limit: int,
    max_tokens: int | None,
) -> History:
    checks.paging(max_tokens, limit)
    layers, end = view.writable_layers, None
    if before is not None:
        layer, end = _revision(view, before, "before")
        layers = (layer,)
    session = None if session is None else checks.string(session, "session")
    entity = None if entity is None else checks.string(entity, "entity")
    if (
        (fact := None if fact is None else checks.string(fact, "fact"))
        and ":" in fact
        and entity is None
    ):
        fact = fact.removeprefix(f"{REPOSITORY}:")
    changes: list[Change] = []
    is_known = fact is None
    for layer in layers:
        with view.reading_store(layer) as reader:
            about = None if fact is None else {fact}
            if entity is not None:
                meant = forgiving_entity(reader, entity)
                about = names_of(reader, meant.name if meant else entity)
                if fact is not None:
                    about = _facts_with_text(view, reader, about, fact)
            is_known = is_known or bool(about if entity else fact_by_id(reader, fact or ""))
            for change in islice(_changes(view, reader, end, about, session, limit + 1), limit + 1):
                changes.append(
                    attrs.evolve(change, revision=cast("int", numbered(layer, change.revision)))
                )
    if not is_known and entity is not None:
        raise NotFoundError(f"No fact of that entity ever held {quoted(redacted(fact or ''), 60)}.")
    if len(layers) > 1:
        changes.sort(key=lambda change: change.time, reverse=True)
    hint = "" if is_known else " No fact has that id; to go by its text, give its entity too."
    return browsing.history(changes[:limit], changes[limit:], hint, max_tokens)


def _changes(
    view: View,
    reader: Reader,
    before: int | None,
    about: set[str] | None,
    session: str | None,
    batch: int,
) -> Iterator[Change]:
    """The Changes that this view may see, newest first, with the first of their edits."""
    while found := list(reader.changes(before=before, about=about, session=session, limit=batch)):
        for change in found:
            edits = iter(reader.edits(change.revision, about=about))
            if view.scopes:
                edits = (edit for edit in list(edits) if is_own(reader, edit, view.scopes))
            shown = tuple(islice(edits, _EDITS_SHOWN))
            is_whole = about is None and not view.scopes
            size = change.size if is_whole else len(shown) + sum(1 for _ in edits)
            if shown or not (view.scopes and change.size):
                yield attrs.evolve(change, edits=shown, size=size)
        before = found[-1].revision


def _facts_with_text(view: View, reader: Reader, names: set[str], part: str) -> set[str]:
    """The ids of the facts, now or in history, that have held this text."""
    known = (
        *reader.scan(Where(Fact, entities=names, states=ANY_STATE)),
        *versions(reader, names),
    )
    facts = [r for r in known if isinstance(r, Fact) and is_visible(reader, r, view.scopes)]
    exact = {fact.id for fact in facts if part in (fact.text, fact.id)}
    return exact or {fact.id for fact in facts if part in fact.text}


def _revision(view: View, given: object, argument: str, least: int = 0) -> tuple[str | None, int]:
    layer, number = checks.revision(given, argument, least)
    if layer and (not view.team or view.share is False):
        raise InputError(NO_TEAM)
    return layer, number


def undo(view: View, revision: Revision) -> Outcome:
    layer, number = _revision(view, revision, "revision", 1)
    with view.writing_to(layer, f"undo #{numbered(layer, number)}") as draft:
        changes = list(draft.changes(after=number - 1, before=number + 1))
        name = f"#{numbered(layer, number)}"
        if not changes:
            latest = numbered(layer, draft.revision)
            raise NotFoundError(f"No change {name} is in the history; the latest is #{latest}.")
        return _undone(view, draft, changes, f"{name} ({one_line(changes[0].action)})")


def undo_session(view: View, session: str) -> Outcome:
    session, done = checks.string(session, "session"), list[Outcome]()
    for layer in view.writable_layers:
        with view.reading_store(layer) as reader:
            if not any(reader.changes(session=session, limit=1)):
                continue
        try:
            with view.writing_to(layer, "undo session") as draft:
                changes = list(draft.changes(session=session))
                what = f"{counted(len(changes), 'change')} of {label(session)}"
                done.append(_undone(view, draft, changes, what))
        except LeangraphError as error:
            if not done or view.transaction:
                raise
            raise ConflictError(f"{done[0]} In the repository's memory: {error.reason}") from error
    if not done:
        raise NotFoundError(f"Session {quoted(session)} has no changes in the history.")
    if len(done) == 1:
        return done[0]
    return attrs.evolve(done[1], text=f"{done[0]} (revision {done[0].revision}) {done[1]}")


def _undone(view: View, draft: Draft, changes: list[Change], what: str) -> Outcome:
    if not (changes := [change for change in changes if not change.effects.purge]):
        raise ConflictError("A purge cannot be undone.", written=False)
    for change in changes if view.scopes else ():
        if not all(is_own(draft, e, view.scopes) for e in list(draft.edits(change.revision))):
            raise ConflictError(
                f"#{numbered(draft.layer, change.revision)} changed another scope. Undo it "
                "there, or with `leangraph undo`.",
                written=False,
            )
    if all(change.effects.in_repository and not change.size for change in changes):
        raise ConflictError(
            f"{what} changed only a repository's memory. `leangraph history` in that checkout "
            "gives its number there, such as repo:7.",
            written=False,
        )
    edits = undoing.reverse(draft, changes, view.scopes)
    return draft.outcome(f"Undid {what}: {counted(edits, 'edit')}.")


def as_of(view: View, when: datetime | date | str | int) -> View:
    view.check_open()
    if view.transaction:
        raise InputError("as_of cannot be used inside a transaction.")
    revisions: dict[str | None, int] = {}
    if isinstance(when, int) or (isinstance(when, str) and when.startswith(f"{REPOSITORY}:")):
        layer, number = _revision(view, when, "The revision")
        with view.store_of(layer).read() as reader:
            revisions[layer] = _revision_at(reader, number)
            last = next(iter(reader.changes(before=number + 1, limit=1)), None)
        moment = last.time if last else None
    else:
        moment = min(view.clock.moment(when, "when", time.max), now())
    for layer in {None, REPOSITORY if view.team else None} - revisions.keys():
        with view.store_of(layer).read() as reader:
            revisions[layer] = _revision_at(reader, moment or 0)
    past = view.copied()
    past.past_time, past.rewind = moment, revisions
    return past


def purge(view: View, target: str) -> Purged:
    target = checks.string(target, "target")
    found: set[Record] = set()
    in_files: list[str] = []
    revisions: dict[str | None, Revision] = {}
    missing: list[NotFoundError] = []
    for layer in view.writable_layers:
        try:
            own = target.removeprefix(f"{layer}:") if layer else target
            records, places, revisions[layer] = _erase(view, layer, own)
        except NotFoundError as error:
            missing.append(error)
            continue
        found |= records
        in_files += places
    if not revisions:
        raise missing[0]
    if REPOSITORY in revisions:
        in_files = [place for place in in_files if place != _MOVED]
    texts = {record.text for record in found if isinstance(record, Fact)}
    texts.update(r.name for r in found if isinstance(r, Entity) and r.name == target)
    # This reads everything, so it waits until other writers can go on.
    with view.reading_all() as reader:
        in_records = places_holding(reader, texts, view.scopes)
    facts = len({record.id for record in found if isinstance(record, Fact)})
    others = len({record.key for record in found}) - facts
    text = f"Erased {counted(facts, 'fact')} and {counted(others, 'other record')}."
    text += TOUCHED_REPOSITORY * (REPOSITORY in revisions)
    # Each kind of place has its own list, so that a long one cannot hide the other.
    lists = [listed(list(kind), _PLACES_SHOWN) for kind in (in_records, in_files) if kind]
    if lists:
        text += f" The text remains in: {'; '.join(lists)}."
    revision = next(iter(revisions.values()))
    return Purged(text=text, revision=revision, remains=(*in_records, *in_files))


def _erase(view: View, layer: str | None, target: str) -> tuple[set[Record], list[str], Revision]:
    """What was erased from one store, where its text remains, and the purge's revision."""
    with view.exclusive(layer) as writer:
        found = records_to_erase(writer, target)
        keys = {record.key for record in found}
        latest = list(writer.scan(Where(Fact, keys=keys, states=ANY_STATE)))
        if not all(is_visible(writer, record, view.scopes) for record in found):
            raise InputError(
                f"Another scope has, or had, a part of {quoted(redacted(target))}. "
                "Purge facts by their ids, or purge it for all scopes."
            )
        ids = {record.id for record in found if isinstance(record, Fact)}
        moved = not layer and any(c.effects.in_repository for c in writer.changes(about=ids))
        # Deleting the facts in a draft shows how the facts that they superseded must change.
        draft = Draft(writer)
        for fact in latest:
            draft.drop_fact(fact.id)
        for mark in purged.marks_for(found):
            draft.ensure(mark)
        others = [edit for edit in draft.pending() if edit.record.key not in keys]
        places = writer.erase(found)
        if others:
            writer.apply(others)
        writer.record(view.change(writer, "purge", len(others), Effects(purge=True)))
        revision = numbered(layer, writer.revision + 1)
    return found, [*places, *[_MOVED] * moved], revision


def prune_history(view: View, days: float) -> Outcome:
    checks.number(days, "days", 0, 36_500)
    cutoff = now() - timedelta(days=days)
    old = 0
    for layer in view.writable_layers:
        with view.exclusive(layer) as writer:
            if own := sum(change.time < cutoff for change in writer.changes()):
                writer.forget_history(cutoff)
        old += own
    return Outcome(text=f"Forgot {counted(old, 'change')}.", revision=None)


def backups(view: View) -> tuple[str, ...]:
    store = view.store
    return tuple(store.backups()) if isinstance(store, KeepsBackups) else ()


def restore_backup(view: View, name: str) -> Outcome:
    checks.string(name, "name")
    if not isinstance(view.store, KeepsBackups) or name not in backups(view):
        known = f"There are: {listed(list(backups(view)))}." if backups(view) else "There are none."
        raise NotFoundError(f"No backup {quoted(str(name))}. {known}")
    with view.writing_to(None, "restore backup") as draft:
        draft.reverses = True
        backup = view.store.open_backup(name)
        with backup.read() as reader:
            if not any(everything(reader)) and reader.warnings():
                raise InputError(f"Backup {name} cannot be read: {reader.warnings()[0]}")
            wanted = {record.key: record for record in everything(reader)}
        backup.close()
        wanted.update((mark.key, mark) for mark in draft.scan(purged.MARKS))
        for record in list(everything(draft)):
            if record.key not in wanted:
                draft.drop(record)
        for record in sorted(wanted.values(), key=lambda record: record.position):
            if (now_ := stored(draft, record)) is None:
                draft.add(record)
            else:
                draft.apply([Edit(now_, attrs.evolve(record, position=now_.position))])
        return draft.outcome(f"Restored {name}: {counted(len(draft.pending()), 'edit')}.")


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
