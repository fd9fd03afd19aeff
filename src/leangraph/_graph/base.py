"""Gives each Graph method a snapshot to read, or a draft to write."""

import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import attrs

from leangraph._graph import checks, sharing
from leangraph._graph.clock import Clock
from leangraph._graph.draft import Draft, entity_by_name
from leangraph._graph.expiry import ExpiredFacts
from leangraph._graph.interrupts import InterruptibleBlock
from leangraph._graph.lookup import need_fact
from leangraph._limits import Limits
from leangraph._model import GLOBAL, REPOSITORY, Change, Effects, Fact, new_id, now
from leangraph._search.searchers import GraphSearcher
from leangraph._stores.filtering import with_all_filters
from leangraph._stores.layers import Layer, LayeredStore
from leangraph._stores.overlay import Overlay
from leangraph._stores.team import layout
from leangraph._stores.views import InZone, Scoped
from leangraph._text.tokens import TokenCounter, estimate_tokens
from leangraph.errors import ConflictError, InputError, NotFoundError, StoreError
from leangraph.protocols import EditedOutside, Reader, Searcher, Store, Where, Writer

if TYPE_CHECKING:
    from leangraph._stores.team.store import TeamStore


@attrs.define
class _Shared:
    """State that a Graph shares with the views made from it."""

    closed: bool = False
    writing_threads: dict[str | None, int] = attrs.field(factory=dict)
    logged: set[str] = attrs.field(factory=set)
    for_readers: set[object] = attrs.field(factory=set)


@attrs.define
class _Transaction:
    """It has a draft for each store that it has locked. Only one of them may have edits."""

    begin: Callable[[str | None], Draft]
    outer: "_Transaction | None"
    drafts: dict[str | None, Draft] = attrs.field(factory=dict)
    open: bool = True
    lock: AbstractContextManager[object] = attrs.field(factory=threading.RLock)
    # Still set after a call only if that call was interrupted halfway through adding its edits.
    taking_edits: bool = False

    def draft(self, layer: str | None) -> Draft:
        if layer not in self.drafts:
            self.drafts[layer] = self.begin(layer)
        return self.drafts[layer]

    def readers(self) -> dict[str | None, Draft]:
        return {**(self.outer.readers() if self.outer else {}), **self.drafts}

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
        team: "TeamStore | None" = None,
        counter: TokenCounter | None = None,
    ) -> None:
        self._counter = counter
        self._store, self._layered = store, layered
        self._team, self._is_a_team = team, layout.is_team_store(Path(store.location))
        self._share: bool | None = None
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
        # In a view of the past, the revision of each store.
        self._rewind: Mapping[str | None, int] = {}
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
    def scope(self) -> str:
        if self._scopes:
            return self._scopes[0]
        return self._team.scope if self._team and self._share else GLOBAL

    @property
    def shares(self) -> bool:
        return bool(self._share)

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
        if self._is_a_team:
            layer = attrs.evolve(layer, read=self._store.read, doubts=_in_conflict)
        return [layer, *(self._layered.layers.values() if self._layered else ())]

    def _alone(self) -> Self:
        """A view without the layers that are only read."""
        view = self._view()
        view._layered = view._team = view._share = None
        return view

    def _adopt(self, draft: Draft, *names: object) -> None:
        """Copy entities that only another layer has, so that this store can say more about them."""
        wanted = [n for n in names if isinstance(n, str) and self._layered]
        if wanted := [name for name in wanted if not entity_by_name(self._in_scope(draft), name)]:
            with self._reading() as reader:
                found = [entity_by_name(reader, name) for name in dict.fromkeys(wanted)]
            for entity in filter(None, found):
                if own := entity_by_name(draft, entity.name):
                    draft.rescope(own, (*own.scopes, self.scope))
                else:
                    draft.add(attrs.evolve(entity, id=new_id(), scopes=self._project))

    def _need_fact(self, draft: Draft, fact_id: str) -> Fact:
        return need_fact(self._in_scope(draft), draft.own_id(checks.string(fact_id, "A fact's id")))

    def using(
        self,
        *,
        agent: str | None = None,
        session: str | None = None,
        limits: Limits | None = None,
        scope: str | Sequence[str] | None = None,
        share: bool | None = None,
    ) -> Self:
        view = self._view()
        if share is not None:
            view._share = checks.flag(share, "share")
            if share and not self._team:
                raise InputError(sharing.NO_TEAM)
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
    def _transacting(self, action: str = "") -> Iterator[Self]:
        with ExitStack() as writes:
            view = self._view()
            view._transaction = transaction = _Transaction(
                lambda layer: writes.enter_context(self._writing_to(layer, action)),
                self._transaction,
            )
            transaction.draft(self._layer_for())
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
        # None of these has one revision to keep a result under.
        apart = self._transaction or self._rewind or self._layered
        shown = self._visible(reader, ExpiredFacts() if apart else self._expired)
        return cast("Reader", InZone(shown, self._clock.zone)) if self._clock.chosen else shown

    def _visible(self, reader: Reader, expired: ExpiredFacts | None = None) -> Reader:
        """The part of a snapshot or a draft that this view shows. Get it anew after an edit."""
        reader = (expired or ExpiredFacts()).hidden_from(reader, self._past_time or now())
        return self._in_scope(reader)

    def _in_scope(self, reader: Reader) -> Reader:
        return cast("Reader", Scoped(reader, self._scopes)) if self._scopes else reader

    @property
    def _project(self) -> tuple[str, ...]:
        """The `scopes` of the entities and relations that this view creates."""
        return () if self.scope == GLOBAL else (self.scope,)

    @contextmanager
    def _reading_all(self) -> Iterator[Reader]:
        """A snapshot of every layer and scope."""
        with self._reading_store(None) as own:
            if self._layered is None:
                yield own
                return
            with ExitStack() as stack:
                given: dict[str | None, Reader] = {None: own}
                if (apart := self._transaction or self._rewind) and self._team:
                    given[REPOSITORY] = stack.enter_context(self._reading_store(REPOSITORY))
                yield stack.enter_context(self._layered.under(given, committed=not apart))

    @contextmanager
    def _reading_store(self, layer: str | None) -> Iterator[Reader]:
        """A snapshot of one store that this graph can write."""
        self._check_open()
        with ExitStack() as stack:
            drafts = stack.enter_context(self._joined()).readers() if self._transaction else {}
            reader = drafts.get(layer) or stack.enter_context(self._store_of(layer).read())
            self._log(reader)
            yield (
                _rewound(reader, self._rewind[layer]) if self._rewind else with_all_filters(reader)
            )

    def _store_of(self, layer: str | None) -> Store:
        return self._team if layer and self._team else self._store

    @property
    def _writable_layers(self) -> tuple[str | None, ...]:
        if self._share:
            return (REPOSITORY,)
        return (None, REPOSITORY) if self._team and self._share is None else (None,)

    def _layer_for(self, *changed: Where[Any]) -> str | None:
        """The one store of a write that changes these stored records, or only adds new ones."""
        if len(layers := self._writable_layers) == 1 or not changed:
            return layers[0]
        with self._reading_store(None) as own, self._reading_store(REPOSITORY) as team:
            return sharing.store_for(self._in_scope(own), self._in_scope(team), changed)

    def _writing(self, action: str, *changed: Where[Any]) -> AbstractContextManager[Draft]:
        """A draft whose edits become a Change, or part of the transaction's, if all goes well."""
        return self._writing_to(self._layer_for(*changed), action)

    @contextmanager
    def _writing_to(self, layer: str | None, action: str) -> Iterator[Draft]:
        transaction = self._transaction
        with self._joined() if transaction else self._exclusive(layer) as locked:
            target = locked.draft(layer) if isinstance(locked, _Transaction) else locked
            draft = Draft(target, layer, self._check_edits)
            try:
                yield draft
            except NotFoundError as error:
                others = (
                    self._layered.layers.keys() - self._writable_layers if self._layered else ()
                )
                if others and not transaction:
                    names = ", ".join(sorted(others))
                    error.args = (f"{error.reason} What is in {names} cannot be changed here.",)
                raise
            if transaction:
                self._check_edits(draft)
                transaction.taking_edits = True
            draft.flush(checked=bool(transaction))
            if draft.size or draft.commit_if_empty:
                action = action or ", ".join(draft.actions)
                target.record(self._change(draft, action, draft.size, draft.effects()))
            if transaction:
                transaction.taking_edits = False

    def _check_edits(self, draft: Draft) -> None:
        if self._team and self._transaction and draft.new_revision():
            drafts = self._transaction.readers().values()
            if any(other.layer != draft.layer and other.new_revision() for other in drafts):
                raise InputError(sharing.TWO_STORES)
        if self._team and draft.layer:
            sharing.check_shared(draft, self._team.scope, self._team.path.parent)
        if (self._team and draft.layer) or self._is_a_team:
            root = self._root or Path(self._store_of(draft.layer).location).parent
            sharing.drop_ignored_citations(draft, root)

    @contextmanager
    def _exclusive(self, layer: str | None = None) -> Iterator[Writer]:
        self._check_open()
        if self._rewind:
            raise InputError("A view of the past is read-only. Write to the graph it came from.")
        if self._transaction:
            raise InputError("This cannot be undone, so it cannot be part of a transaction.")
        threads = self._shared.writing_threads
        if threads.get(layer) == threading.get_ident():
            raise InputError(
                "This thread has a transaction open. Write through the Graph that it gave you."
            )
        with self._store_of(layer).write() as writer:
            self._log(writer)
            try:
                threads[layer] = threading.get_ident()
                yield writer
            finally:
                threads.pop(layer, None)

    @contextmanager
    def _joined(self) -> Iterator[_Transaction]:
        assert self._transaction is not None
        with self._transaction.lock:
            if not self._transaction.open:
                raise InputError("This transaction has ended. Use the graph that it came from.")
            if self._rewind:
                raise InputError("as_of cannot be used inside a transaction.")
            self._transaction.check_whole()
            yield self._transaction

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


def _in_conflict(team: Any) -> dict[str, str]:
    return {id_: "in conflict" for problem in team.problems for id_ in problem.facts}


def _rewound(reader: Reader, revision: int) -> Reader:
    past = Overlay(reader)
    for change in list(reader.changes(after=revision)):
        past.apply([edit.inverse() for edit in reversed(list(reader.edits(change.revision)))])
    past.revision = revision
    return past
