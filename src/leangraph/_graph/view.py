"""Gives each Graph method a snapshot to read, or a draft to write."""

import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs

from leangraph._graph import checks, sharing
from leangraph._graph.clock import Clock
from leangraph._graph.draft import Draft, entity_by_name
from leangraph._graph.expiry import ExpiredFacts
from leangraph._graph.lookup import need_fact
from leangraph._limits import Limits
from leangraph._model import GLOBAL, REPOSITORY, Change, Effects, Fact, new_id, now
from leangraph._search.searchers import GraphSearcher
from leangraph._stores.filtering import with_all_filters
from leangraph._stores.layers import Layer, LayeredStore
from leangraph._stores.overlay import Overlay
from leangraph._stores.team import paths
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


class View:
    """What one Graph works on: its stores, its scopes, who writes, and any open transaction."""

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
        self.counter = counter
        self.store, self.layered = store, layered
        self.team, self.is_a_team = team, paths.is_team_store(Path(store.location))
        self.share: bool | None = None
        self.searcher = GraphSearcher(searcher, layered or store)
        self.odd_files = store if isinstance(store, EditedOutside) else None
        self.limits = limits
        self.root, self.clock = root, clock or Clock()
        self.scopes: tuple[str, ...] = ()
        self.expired = ExpiredFacts()
        self.past_time: datetime | None = None
        self.agent = "library"
        self.session = new_id()[:8]
        self.shared = _Shared()
        self.transaction: _Transaction | None = None
        # In a view of the past, the revision of each store.
        self.rewind: Mapping[str | None, int] = {}
        self.owner = True
        # Called with the Writer at the end of each write to `store`.
        self.before_commit: Callable[[Reader], None] = lambda writer: None

    @property
    def location(self) -> str:
        return self.store.location

    @property
    def scope(self) -> str:
        if self.scopes:
            return self.scopes[0]
        return self.team.scope if self.team and self.share else GLOBAL

    @property
    def shares(self) -> bool:
        return bool(self.share)

    @property
    def revision(self) -> int:
        with self.reading_all() as reader:
            return reader.revision

    def count_tokens(self, text: str) -> int:
        return (self.counter or estimate_tokens)(checks.string(text, "text"))

    def version(self) -> str:
        own = self.odd_files.version() if self.odd_files else str(self.revision)
        layers = self.layered.layers.values() if self.layered else ()
        return "/".join([own, *(layer.version() for layer in layers)])

    def as_layers(self) -> list[Layer]:
        """This graph and the layers below it, for another graph to read."""
        own = self.alone()
        layer = Layer(self.store, own.reading, own.version, self.shared.for_readers)
        if self.is_a_team:
            layer = attrs.evolve(layer, read=self.store.read, doubts=_in_conflict)
        return [layer, *(self.layered.layers.values() if self.layered else ())]

    def alone(self) -> Self:
        """A view without the layers that are only read."""
        view = self.copied()
        view.layered = view.team = view.share = None
        return view

    def adopt(self, draft: Draft, *names: object) -> None:
        """Copy entities that only another layer has, so that this store can say more about them."""
        wanted = [n for n in names if isinstance(n, str) and self.layered]
        if wanted := [name for name in wanted if not entity_by_name(self.in_scope(draft), name)]:
            with self.reading() as reader:
                found = [entity_by_name(reader, name) for name in dict.fromkeys(wanted)]
            for entity in filter(None, found):
                if own := entity_by_name(draft, entity.name):
                    draft.rescope(own, (*own.scopes, self.scope))
                else:
                    draft.add(attrs.evolve(entity, id=new_id(), scopes=self.project))

    def need_fact(self, draft: Draft, fact_id: str) -> Fact:
        return need_fact(self.in_scope(draft), draft.own_id(checks.string(fact_id, "A fact's id")))

    def using(
        self,
        *,
        agent: str | None = None,
        session: str | None = None,
        limits: Limits | None = None,
        scope: str | Sequence[str] | None = None,
        share: bool | None = None,
    ) -> Self:
        view = self.copied()
        if share is not None:
            view.share = checks.flag(share, "share")
            if share and not self.team:
                raise InputError(sharing.NO_TEAM)
        if scope is not None:
            view.scopes = tuple(checks.name(one, "scope") for one in checks.strings(scope, "scope"))
        view.agent = self.agent if agent is None else checks.name(agent, "agent")
        view.session = self.session if session is None else checks.name(session, "session")
        view.limits = checks.limits_or(limits, self.limits)
        return view

    @contextmanager
    def transacting(self, action: str = "") -> Iterator[Self]:
        with ExitStack() as writes:
            view = self.copied()
            view.transaction = transaction = _Transaction(
                lambda layer: writes.enter_context(self.writing_to(layer, action)),
                self.transaction,
            )
            transaction.draft(self.layer_for())
            try:
                yield view
            finally:
                with transaction.lock:
                    transaction.open = False
            transaction.check_whole()

    def close(self) -> None:
        if self.owner and not self.shared.closed:
            self.shared.closed = True
            (self.layered or self.store).close()

    def copied(self) -> Self:
        view = copy.copy(self)
        view.owner = False
        return view

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """A snapshot as answers show it: this view's scopes, with no expired fact."""
        with self.reading_all() as reader:
            yield self.as_shown(reader)

    def as_shown(self, reader: Reader) -> Reader:
        # None of these has one revision to keep a result under.
        apart = self.transaction or self.rewind or self.layered
        shown = self.visible(reader, ExpiredFacts() if apart else self.expired)
        return InZone(shown, self.clock.zone) if self.clock.chosen else shown

    def visible(self, reader: Reader, expired: ExpiredFacts | None = None) -> Reader:
        """The part of a snapshot or a draft that this view shows. Get it anew after an edit."""
        reader = (expired or ExpiredFacts()).hidden_from(reader, self.past_time or now())
        return self.in_scope(reader)

    def in_scope(self, reader: Reader) -> Reader:
        return Scoped(reader, self.scopes) if self.scopes else reader

    @property
    def project(self) -> tuple[str, ...]:
        """The `scopes` of the entities and relations that this view creates."""
        return () if self.scope == GLOBAL else (self.scope,)

    @contextmanager
    def reading_all(self) -> Iterator[Reader]:
        """A snapshot of every layer and scope."""
        with self.reading_store(None) as own:
            if self.layered is None:
                yield own
                return
            with ExitStack() as stack:
                given: dict[str | None, Reader] = {None: own}
                if (apart := self.transaction or self.rewind) and self.team:
                    given[REPOSITORY] = stack.enter_context(self.reading_store(REPOSITORY))
                yield stack.enter_context(self.layered.under(given, committed=not apart))

    @contextmanager
    def reading_store(self, layer: str | None) -> Iterator[Reader]:
        """A snapshot of one store that this graph can write."""
        self.check_open()
        with ExitStack() as stack:
            drafts = stack.enter_context(self.joined()).readers() if self.transaction else {}
            reader = drafts.get(layer) or stack.enter_context(self.store_of(layer).read())
            self.log(reader)
            yield (
                _rewound(reader, self.rewind[layer]) if self.rewind else with_all_filters(reader)
            )

    def store_of(self, layer: str | None) -> Store:
        return self.team if layer and self.team else self.store

    @property
    def writable_layers(self) -> tuple[str | None, ...]:
        if self.share:
            return (REPOSITORY,)
        return (None, REPOSITORY) if self.team and self.share is None else (None,)

    def layer_for(self, *changed: Where[Any]) -> str | None:
        """The one store of a write that changes these stored records, or only adds new ones."""
        if len(layers := self.writable_layers) == 1 or not changed:
            return layers[0]
        with self.reading_store(None) as own, self.reading_store(REPOSITORY) as team:
            return sharing.store_for(self.in_scope(own), self.in_scope(team), changed)

    def writing(self, action: str, *changed: Where[Any]) -> AbstractContextManager[Draft]:
        """A draft whose edits become a Change, or part of the transaction's, if all goes well."""
        return self.writing_to(self.layer_for(*changed), action)

    @contextmanager
    def writing_to(self, layer: str | None, action: str) -> Iterator[Draft]:
        transaction = self.transaction
        with self.joined() if transaction else self.exclusive(layer) as locked:
            target = locked.draft(layer) if isinstance(locked, _Transaction) else locked
            draft = Draft(target, layer, self.check_edits)
            try:
                yield draft
            except NotFoundError as error:
                others = self.layered.layers.keys() - self.writable_layers if self.layered else ()
                if others and not transaction:
                    names = ", ".join(sorted(others))
                    error.args = (f"{error.reason} What is in {names} cannot be changed here.",)
                raise
            if transaction:
                self.check_edits(draft)
                transaction.taking_edits = True
            draft.flush(checked=bool(transaction))
            if draft.size or draft.commit_if_empty:
                action = action or ", ".join(draft.actions)
                target.record(self.change(draft, action, draft.size, draft.effects()))
            if transaction:
                transaction.taking_edits = False

    def check_edits(self, draft: Draft) -> None:
        if self.team and self.transaction and draft.new_revision():
            drafts = self.transaction.readers().values()
            if any(other.layer != draft.layer and other.new_revision() for other in drafts):
                raise InputError(sharing.TWO_STORES)
        if self.team and draft.layer:
            sharing.check_shared(draft, self.team.scope, self.team.path.parent)
        if (self.team and draft.layer) or self.is_a_team:
            root = self.root or Path(self.store_of(draft.layer).location).parent
            sharing.drop_ignored_citations(draft, root)

    @contextmanager
    def exclusive(self, layer: str | None = None) -> Iterator[Writer]:
        self.check_open()
        if self.rewind:
            raise InputError("A view of the past is read-only. Write to the graph it came from.")
        if self.transaction:
            raise InputError("This cannot be undone, so it cannot be part of a transaction.")
        threads = self.shared.writing_threads
        if threads.get(layer) == threading.get_ident():
            raise InputError(
                "This thread has a transaction open. Write through the Graph that it gave you."
            )
        with self.store_of(layer).write() as writer:
            self.log(writer)
            try:
                threads[layer] = threading.get_ident()
                yield writer
                if layer is None:
                    self.before_commit(writer)
            finally:
                threads.pop(layer, None)

    @contextmanager
    def joined(self) -> Iterator[_Transaction]:
        assert self.transaction is not None
        with self.transaction.lock:
            if not self.transaction.open:
                raise InputError("This transaction has ended. Use the graph that it came from.")
            self.transaction.check_whole()
            yield self.transaction

    def change(self, reader: Reader, action: str, size: int, effects: Effects) -> Change:
        return Change(
            revision=reader.revision + 1,
            time=now(),
            agent=self.agent,
            session=self.session,
            action=action,
            effects=effects,
            size=size,
        )

    def check_open(self) -> None:
        if self.shared.closed:
            raise StoreError(f"The graph at {self.location} is closed. Open it again.")

    def log(self, reader: Reader) -> None:
        for warning in reader.warnings():
            if warning not in self.shared.logged:
                import logging  # Slow to import, and rarely needed.

                self.shared.logged.add(warning)
                logging.getLogger("leangraph").warning("%s", warning)


def _in_conflict(team: Any) -> dict[str, str]:
    return {id_: "in conflict" for problem in team.problems for id_ in problem.facts}


def _rewound(reader: Reader, revision: int) -> Reader:
    past = Overlay(reader)
    for change in list(reader.changes(after=revision)):
        past.apply([edit.inverse() for edit in reversed(list(reader.edits(change.revision)))])
    past.revision = revision
    return past
