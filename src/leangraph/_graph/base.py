"""Gives each Graph method a snapshot to read, or a draft to write."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Self, cast

import attrs

from leangraph._graph import checks
from leangraph._graph.clock import Clock
from leangraph._graph.draft import Draft, entity_by_name
from leangraph._graph.expiry import ExpiredFacts
from leangraph._graph.interrupts import InterruptibleBlock
from leangraph._limits import Limits
from leangraph._model import GLOBAL, Change, Effects, new_id, now
from leangraph._search.searchers import GraphSearcher
from leangraph._stores.filtering import with_all_filters
from leangraph._stores.layers import Layer, LayeredStore
from leangraph._stores.team.names import has_team
from leangraph._stores.views import InZone, Scoped
from leangraph._text.tokens import TokenCounter, estimate_tokens
from leangraph.errors import ConflictError, InputError, NotFoundError, StoreError
from leangraph.protocols import EditedOutside, Reader, Searcher, Store, Writer


@attrs.define
class _Shared:
    """State that a Graph shares with the views made from it."""

    closed: bool = False
    writing_thread: int | None = None
    logged: set[str] = attrs.field(factory=set)
    for_readers: set[object] = attrs.field(factory=set)


@attrs.define
class _Transaction:
    draft: Draft
    open: bool = True
    lock: AbstractContextManager[object] = attrs.field(factory=threading.RLock)
    # Still set after a call only if that call was interrupted halfway through adding its edits.
    taking_edits: bool = False

    def check_whole(self) -> None:
        if self.taking_edits:
            raise ConflictError(
                "A call in this transaction was interrupted. Start a new transaction.",
                written=False,
            )


class Base:
    def __init__(
        self,
        store: Store,
        searcher: Searcher,
        limits: Limits,
        *,
        root: Path | None = None,
        clock: Clock | None = None,
        layered: LayeredStore | None = None,
        counter: TokenCounter | None = None,
    ) -> None:
        self._counter = counter
        self._store, self._layered = store, layered
        self._searcher = GraphSearcher(searcher, layered or store)
        self._odd_files = store if isinstance(store, EditedOutside) else None
        self._limits = limits
        self._root, self._clock = root, clock or Clock()
        self._scopes: tuple[str, ...] = ()
        self._expired = ExpiredFacts()
        self._past_time: datetime | None = None
        self._agent = "library"
        self._session = new_id()[:8]
        self._shared = _Shared()
        self._transaction: _Transaction | None = None
        self._rewind: Callable[[Reader], Reader] | None = None
        self._owner = True

    def __repr__(self) -> str:
        return f"<leangraph.Graph {self.location}>"

    @property
    def location(self) -> str:
        return self._store.location

    @property
    def limits(self) -> Limits:
        return self._limits

    @property
    def session(self) -> str:
        return self._session

    @property
    def revision(self) -> int:
        with self._reading_all() as reader:
            return reader.revision

    def count_tokens(self, text: str) -> int:
        return (self._counter or estimate_tokens)(checks.string(text, "text"))

    def version(self) -> str:
        own = self._odd_files.version() if self._odd_files else str(self.revision)
        layers = self._layered.layers.values() if self._layered else ()
        return "/".join([own, *(layer.version() for layer in layers)])

    def _as_layers(self) -> list[Layer]:
        """This graph and the layers below it, for another graph to read."""
        own = self._alone()
        layer = Layer(self._store, own._reading, own.version, self._shared.for_readers)
        return [layer, *(self._layered.layers.values() if self._layered else ())]

    def _alone(self) -> Self:
        """A view without the layers that are only read."""
        view = self._view()
        view._layered = None
        return view

    @property
    def _personal_store(self) -> Store:
        """The store that backups are made of. Git keeps a repository's memory."""
        return self._store.personal if has_team(self._store) else self._store

    def _adopt(self, draft: Draft, *names: object) -> None:
        """Copy entities that only a lower layer has, so that this graph can say more about them."""
        wanted = [n for n in names if isinstance(n, str) and not entity_by_name(draft, n)]
        for layer in self._layered.layers.values() if self._layered and wanted else ():
            with layer.read() as reader:
                found = [entity_by_name(reader, name) for name in wanted]
            for entity in filter(None, found):
                if not entity_by_name(draft, entity.name):
                    draft.add(attrs.evolve(entity, id=new_id()))

    def using(
        self,
        *,
        agent: str | None = None,
        session: str | None = None,
        limits: Limits | None = None,
        scope: str | Sequence[str] | None = None,
    ) -> Self:
        view = self._view()
        if scope is not None:
            view._scopes = tuple(
                checks.name(one, "scope") for one in checks.strings(scope, "scope")
            )
        view._agent = self._agent if agent is None else checks.name(agent, "agent")
        view._session = self._session if session is None else checks.name(session, "session")
        view._limits = checks.limits_or(limits, self._limits)
        return view

    def transaction(self) -> AbstractContextManager[Self]:
        return InterruptibleBlock(self._transacting())

    @contextmanager
    def _transacting(self) -> Iterator[Self]:
        with self._writing("") as draft:
            view = self._view()
            view._transaction = transaction = _Transaction(draft)
            try:
                yield view
            finally:
                with transaction.lock:
                    transaction.open = False
            transaction.check_whole()

    def close(self) -> None:
        if self._owner and not self._shared.closed:
            self._shared.closed = True
            (self._layered or self._store).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _view(self) -> Self:
        view = copy.copy(self)
        view._owner = False
        return view

    @contextmanager
    def _reading(self) -> Iterator[Reader]:
        """A snapshot as answers show it: this view's scopes, with no expired fact."""
        with self._reading_all() as reader:
            yield self._as_shown(reader)

    def _as_shown(self, reader: Reader) -> Reader:
        # Neither a transaction nor the past has a revision of its own to keep a result under.
        apart = self._transaction or self._rewind
        shown = self._visible(reader, ExpiredFacts() if apart else self._expired)
        return cast("Reader", InZone(shown, self._clock.zone)) if self._clock.chosen else shown

    def _visible(self, reader: Reader, expired: ExpiredFacts | None = None) -> Reader:
        """The part of a snapshot or a draft that this view shows. Get it anew after an edit."""
        reader = (expired or ExpiredFacts()).hidden_from(reader, self._past_time or now())
        return self._in_scope(reader)

    def _in_scope(self, reader: Reader) -> Reader:
        return cast("Reader", Scoped(reader, self._scopes)) if self._scopes else reader

    @property
    def _write_scope(self) -> str:
        return self._scopes[0] if self._scopes else GLOBAL

    @property
    def _project(self) -> tuple[str, ...]:
        """The `scopes` of the entities and relations that this view creates."""
        return () if self._write_scope == GLOBAL else (self._write_scope,)

    @contextmanager
    def _reading_all(self) -> Iterator[Reader]:
        self._check_open()
        with self._joined() if self._transaction else self._store.read() as reader:
            self._log(reader)
            own = self._rewind(reader) if self._rewind else with_all_filters(reader)
            if self._layered is None:
                yield own
                return
            committed = not (self._transaction or self._rewind)
            with self._layered.under(own, committed=committed) as layered:
                yield layered

    @contextmanager
    def _writing(self, action: str) -> Iterator[Draft]:
        """A draft whose edits become a Change, or part of the transaction's, if all goes well."""
        with self._joined() if self._transaction else self._exclusive() as target:
            draft = Draft(target)
            try:
                yield draft
            except NotFoundError as error:
                if self._layered and not self._transaction:
                    names = ", ".join(self._layered.layers)
                    error.args = (f"{error.reason} What is in {names} cannot be changed here.",)
                raise
            if self._transaction:
                self._transaction.taking_edits = True
            draft.flush()
            if draft.size or draft.commit_if_empty:
                action = action or ", ".join(draft.actions)
                target.record(self._change(draft, action, draft.size, draft.effects()))
            if self._transaction:
                self._transaction.taking_edits = False

    @contextmanager
    def _exclusive(self) -> Iterator[Writer]:
        self._check_open()
        if self._rewind:
            raise InputError("A view of the past is read-only. Write to the graph it came from.")
        if self._transaction:
            raise InputError("This cannot be undone, so it cannot be part of a transaction.")
        if self._shared.writing_thread == threading.get_ident():
            raise InputError(
                "This thread has a transaction open. Write through the Graph that it gave you."
            )
        with self._store.write() as writer:
            self._log(writer)
            try:
                self._shared.writing_thread = threading.get_ident()
                yield writer
            finally:
                self._shared.writing_thread = None

    @contextmanager
    def _joined(self) -> Iterator[Draft]:
        assert self._transaction is not None
        with self._transaction.lock:
            if not self._transaction.open:
                raise InputError("This transaction has ended. Use the graph that it came from.")
            if self._rewind:
                raise InputError("as_of cannot be used inside a transaction.")
            self._transaction.check_whole()
            yield self._transaction.draft

    def _change(self, reader: Reader, action: str, size: int, effects: Effects) -> Change:
        return Change(
            revision=reader.revision + 1,
            time=now(),
            agent=self._agent,
            session=self._session,
            action=action,
            effects=effects,
            size=size,
        )

    def _check_open(self) -> None:
        if self._shared.closed:
            raise StoreError(f"The graph at {self.location} is closed. Open it again.")

    def _log(self, reader: Reader) -> None:
        for warning in reader.warnings():
            if warning not in self._shared.logged:
                import logging  # Slow to import, and rarely needed.

                self._shared.logged.add(warning)
                logging.getLogger("leangraph").warning("%s", warning)
