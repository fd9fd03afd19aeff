"""The team's store and a personal one as a single Store, which the programs use in a repository."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import takewhile
from typing import Any, cast

import attrs

from leangraph._model import ANY_STATE, GLOBAL, Change, Edit, Entity, Fact, Record, Relation
from leangraph._stores.filtering import with_all_filters
from leangraph._stores.layers import Part, Repeats
from leangraph._stores.team.history import SPAN, TeamAndPersonalReader, stand_in
from leangraph._stores.team.layout import is_team_store
from leangraph._stores.team.names import REPOSITORY
from leangraph._stores.team.routing import Routing, Side
from leangraph._stores.team.store import TeamStore
from leangraph.errors import InputError, StoreError
from leangraph.protocols import EditedOutside, Reader, Store, Where, Writer

IN_CONFLICT = "in conflict"
_MOST_NUMBERED = 50


def _joined(team: Any, personal: Reader, repeats: Repeats) -> TeamAndPersonalReader:
    doubts = {id_: IN_CONFLICT for problem in team.problems for id_ in problem.facts}
    parts = [Part(team, REPOSITORY, 0, doubts), Part(personal, None, -SPAN)]
    return TeamAndPersonalReader(repeats.hidden_from(parts))


class TeamAndPersonal:
    """Args:
    scopes: The project's scopes. A new fact that has one of them goes to the team's store.
    """

    joins_team_and_personal = True

    def __init__(self, team: TeamStore, personal: Store, scopes: Sequence[str]) -> None:
        self.team, self.personal = team, personal
        self.scopes = tuple(scope for scope in scopes if scope != GLOBAL)
        self.in_memory = getattr(personal, "in_memory", False)
        self._edited = personal if isinstance(personal, EditedOutside) else None
        self._repeats = Repeats()
        self._numbered: datetime | None = None
        self._thread = threading.local()
        self._writers: set[object] = set()

    @property
    def location(self) -> str:
        return self.personal.location

    @contextmanager
    def read(self) -> Iterator[Reader]:
        nested = getattr(self._thread, "reading", False)
        try:
            self._thread.reading = True
            for may_number in (not nested and not self._writers, False):
                with self.team.read() as team:
                    if not (may_number and self._unnumbered(team)):
                        with self.personal.read() as personal:
                            yield _joined(team, personal, self._repeats)
                        return
                with suppress(StoreError):  # Without a number, a Change still shows in answers.
                    self._number()
        finally:
            self._thread.reading = nested

    @contextmanager
    def write(self) -> Iterator[Writer]:
        self._number()
        with ExitStack() as outer:
            self._writers.add(outer)
            outer.callback(self._writers.discard, outer)
            own, shared = outer.enter_context(ExitStack()), outer.enter_context(ExitStack())
            personal = own.enter_context(self.personal.write())
            writable = self.team.is_writable()
            team: Any = shared.enter_context(self.team.write() if writable else self.team.read())
            scopes = self.scopes if is_team_store(self.team.path) else ()
            writer = _RoutingWriter(team, personal, scopes, self._repeats, writable=writable)
            yield cast("Writer", writer)
            # A moved fact arrives before it leaves, so a crash in between loses nothing.
            first, second = (own, shared) if writer.leaves_team else (shared, own)
            first.close()
            try:
                second.close()
            except StoreError as error:
                if not writer.touches_both:
                    raise
                is_whole = second is own and not writer.personal_size
                raise StoreError(error.reason, written=is_whole or None) from error
            if writer.team_change:
                self._note_numbered(writer.team_change.time)

    def _unnumbered(self, team: Reader) -> list[Change]:
        """The latest Changes that came from git or another program, newest first."""
        newest = next(iter(team.changes(limit=1)), None)
        if newest is None or newest.time == self._numbered:
            return []
        with suppress(OSError, ValueError):
            self._numbered = datetime.fromisoformat(self.team.local_file("numbered").read_text())
        changes = team.changes(limit=_MOST_NUMBERED)
        return list(takewhile(lambda change: change.time != self._numbered, changes))

    def _number(self) -> None:
        with self.team.read() as team:
            waiting = self._unnumbered(team)
        for change in reversed(waiting):
            with self.personal.write() as personal:
                later = takewhile(lambda c: c.time >= waiting[-1].time, personal.changes())
                if all(other.time != change.time for other in later):
                    personal.record(stand_in(change, personal.revision + 1))
        if waiting:
            self._note_numbered(waiting[0].time)

    def _note_numbered(self, time: datetime) -> None:
        self._numbered = time
        with suppress(OSError):
            self.team.local_file("numbered").write_text(time.isoformat())

    def touch(self, ids: Collection[str]) -> None:
        self.team.touch(ids)
        self.personal.touch(ids)

    def close(self) -> None:
        try:
            self.team.close()
        finally:
            self.personal.close()

    def oddities(self) -> Sequence[str]:
        return self._edited.oddities() if self._edited else ()

    def take_notices(self) -> Sequence[str]:
        return self._edited.take_notices() if self._edited else ()

    def version(self) -> str:
        with self.read() as reader:
            own = f"{reader.revision}.{self.team.version()}"
        return f"{own}.{self._edited.version()}" if self._edited else own


class _RoutingWriter:
    def __init__(
        self,
        team: Writer,
        personal: Writer,
        scopes: Sequence[str],
        repeats: Repeats,
        *,
        writable: bool,
    ) -> None:
        self._team, self._personal = team, personal
        self._scopes, self._writable = scopes, writable
        self._reader: Reader | None = _joined(team, personal, repeats)
        self._mirrored: tuple[set[str], set[str]] = (set(), set())
        self._team_size = self.personal_size = 0
        self._erases_from_team = self.leaves_team = False
        self.team_change: Change | None = None

    def __getattr__(self, name: str) -> Any:
        self._reader = self._reader or _joined(self._team, self._personal, Repeats())
        return getattr(self._reader, name)

    @property
    def touches_both(self) -> bool:
        return self.team_change is not None

    def _check_writable(self) -> None:
        if not self._writable:
            raise StoreError(
                "The repository's memory is read-only, or its `local` folder holds a link.",
                written=False,
            )

    def apply(self, edits: Sequence[Edit]) -> None:
        team = Side(self._team, 0, self._mirrored[0])
        personal = Side(self._personal, -SPAN, self._mirrored[1])
        Routing(team, personal, self._scopes).place(edits)
        shared, own = team.pending(), personal.pending()
        arriving = {edit.record.key for edit in own if edit.after}
        self.leaves_team |= any(edit.record.key in arriving for edit in shared)
        if shared:
            self._check_writable()
            self._team.apply(shared)
        if own:
            self._personal.apply(own)
        self._team_size += len(shared)
        self.personal_size += len(own)
        self._reader = None

    def record(self, change: Change) -> None:
        if not (self._team_size or self._erases_from_team):
            self._personal.record(attrs.evolve(change, size=self.personal_size))
            return
        effects = change.effects._replace(mirrored=tuple(sorted(self._mirrored[0])))
        self.team_change = attrs.evolve(
            change, revision=self._team.revision + 1, size=self._team_size, effects=effects
        )
        self._team.record(self.team_change)
        self._personal.record(
            stand_in(change, change.revision, self.personal_size, self._mirrored[1])
        )

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        places: list[Sequence[str]] = []
        for writer, is_team in ((self._team, True), (self._personal, False)):
            own = [record for record in records if (record.position > 0) == is_team]
            if found := [*own, *_copies(with_all_filters(writer), records)]:
                if is_team:
                    self._check_writable()
                self._erases_from_team |= is_team
                remains = writer.erase(found)
                places.append(() if remains is None else remains)
        self._reader = None
        return _Chained(places)

    def forget_history(self, before: datetime) -> None:
        self._personal.forget_history(before)
        if self._writable:
            self._team.forget_history(before)

    def seed(self, *records_and_history: object) -> None:
        raise InputError("Name one store to copy into.")


def _copies(reader: Reader, records: Collection[Record]) -> Iterator[Record]:
    """What one store has, or had, of these records under other keys or hidden from view."""
    names = {record.name for record in records if isinstance(record, Entity)}
    said = {(record.entity, record.text) for record in records if isinstance(record, Fact)}
    about = names | {entity for entity, _ in said}
    changes = list(reader.changes(about=about))
    past = (r for c in changes for e in reader.edits(c.revision, about=about) for r in e.versions)
    wheres = (Where(of, entities=about, states=ANY_STATE) for of in (Entity, Relation, Fact))
    present = {record.key: record for where in wheres for record in reader.scan(where)}
    keys = {record.key for record in records}
    # An earlier name of an erased entity may be another's now.
    names -= {e.name for e in records if isinstance(e, Entity) and _is_renamed(e, records, present)}
    for record in (*present.values(), *(r for r in past if r.key not in present)):
        if (
            record.key in keys
            or (isinstance(record, Entity) and record.name in names)
            or (isinstance(record, Fact) and (record.entity, record.text) in said)
        ):
            yield record


def _is_renamed(entity: Entity, records: Collection[Record], present: dict[str, Record]) -> bool:
    """Whether the name has passed to an entity that keeps facts after this purge."""
    erased = {(r.entity, r.text) for r in records if isinstance(r, Fact)}
    facts = (r for r in present.values() if isinstance(r, Fact) and r.entity == entity.name)
    return any((fact.entity, fact.text) not in erased for fact in facts)


class _Chained(Sequence[str]):
    """Lists joined late, because a store may add to its own while it commits."""

    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        self._lists = lists

    def __len__(self) -> int:
        return sum(map(len, self._lists))

    def __getitem__(self, at: Any) -> Any:
        return [item for items in self._lists for item in items][at]
