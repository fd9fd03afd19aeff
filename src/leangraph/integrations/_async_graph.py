"""The Graph, for asyncio."""

import asyncio
import functools
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import (
    AbstractContextManager,
    ExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from datetime import date, datetime
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from leangraph._graph.hints import HINTED, with_hints
from leangraph._graph.learning import ask, check_model
from leangraph._limits import Limits
from leangraph._model import Record
from leangraph.errors import InputError
from leangraph.integrations._threads import Threads, finish
from leangraph.protocols import Graph
from leangraph.results import Outcome

P = ParamSpec("P")
T = TypeVar("T")
Borrow = Callable[[], AbstractContextManager[Graph]]


def _awaitable(
    run: Callable[["AsyncGraph", Callable[[Graph], Any]], Coroutine[Any, Any, Any]],
    method: Callable[Concatenate[Graph, P], T],
) -> Callable[Concatenate["AsyncGraph", P], Coroutine[Any, Any, T]]:
    """A coroutine method with the signature and docstring of a Graph's."""

    async def call(self: "AsyncGraph", /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = await run(self, lambda graph: getattr(graph, method.__name__)(*args, **kwargs))
        return result

    functools.update_wrapper(call, method)
    call.__qualname__ = f"AsyncGraph.{method.__name__}"
    return call


class AsyncGraph:
    """A `Graph` whose methods are awaited. They run in threads, and never block the event loop.

    Writes are made in the order they were asked for, and reads never wait for them. A cancelled
    call returns at once. A cancelled write is not made, unless its commit had already begun.
    """

    def __init__(self, graph: Graph) -> None:
        if not hasattr(graph, "recall") or isinstance(graph, AsyncGraph):
            raise InputError(f"graph must come from leangraph.open; got {type(graph).__name__}.")
        self._graph, self._in_transaction = graph, False
        self._threads = Threads(graph)
        # Each call borrows its graph, so that Namespaces can close it between calls.
        self._borrow: Borrow = lambda: nullcontext(graph)

    @classmethod
    def _on(cls, graph: Graph, threads: Threads, borrow: Borrow | None = None) -> Self:
        graph_view = cls(graph)
        graph_view._threads, graph_view._borrow = threads, borrow or graph_view._borrow
        return graph_view

    def _view(self, derive: Callable[[Graph], Graph], view: Graph) -> Self:
        @contextmanager
        def borrow() -> Iterator[Graph]:
            with self._borrow() as graph:
                yield derive(graph)

        return self._on(view, self._threads, borrow)

    def __repr__(self) -> str:
        return f"<leangraph.AsyncGraph {self.location}>"

    @property
    def location(self) -> str:
        return self._graph.location

    @property
    def limits(self) -> Limits:
        return self._graph.limits

    @property
    def layers(self) -> tuple[str, ...]:
        return self._graph.layers

    @property
    def session(self) -> str:
        return self._graph.session

    @property
    def scope(self) -> str:
        return self._graph.scope

    @property
    def shares(self) -> bool:
        return self._graph.shares

    def using(
        self,
        *,
        agent: str | None = None,
        session: str | None = None,
        limits: Limits | None = None,
        scope: str | Sequence[str] | None = None,
        share: bool | None = None,
    ) -> Self:
        def derive(graph: Graph) -> Graph:
            return graph.using(
                agent=agent, session=session, limits=limits, scope=scope, share=share
            )

        return self._view(derive, derive(self._graph))

    async def revision(self) -> int:
        return await self._read(lambda graph: graph.revision)

    async def as_of(self, when: datetime | date | str | int) -> Self:
        revision = await self._read(lambda graph: graph.as_of(when).revision)
        return self._view(lambda graph: graph.as_of(revision), self._graph)

    async def records(self, *, current: bool = False, entity: str | None = None) -> list[Record]:
        """`Graph.records` as a list, so that no snapshot stays open across an `await`."""
        return await self._read(lambda graph: list(graph.records(current=current, entity=entity)))

    async def learn(self, messages: Iterable[Any], model: Any) -> Outcome:
        """`Graph.learn`. The model may be an async function too."""
        check_model(model)
        loop, abandoned = asyncio.get_running_loop(), threading.Event()

        def answer(prompt: str) -> object:
            reply = ask(model, prompt)
            if inspect.iscoroutine(reply):
                reply = asyncio.run_coroutine_threadsafe(reply, loop).result()
            if abandoned.is_set():
                raise CancelledError
            return reply

        def call(graph: Graph) -> Outcome:
            return graph.learn(messages, answer)

        try:
            # A model takes seconds, so it holds neither a reader's thread nor the turn to write.
            alone = not self._in_transaction
            return await (asyncio.to_thread(self._call, call) if alone else self._upkeep(call))
        except asyncio.CancelledError:
            abandoned.set()
            raise

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Self]:
        """A graph whose writes commit as one Change when the block ends.

        An exception or a cancellation rolls it back. It holds the write lock, so keep it short.
        """
        async with self._threads.alone() as thread:
            stack = ExitStack()
            begun = False

            def begin() -> Graph:
                return stack.enter_context(stack.enter_context(self._borrow()).transaction())

            try:
                tx = await thread.run(begin, writes=True)
                begun = True
                view = self._on(tx, thread)
                view._in_transaction = True
                yield view
            except BaseException as error:
                undo = thread.start(functools.partial(stack.__exit__, type(error), error, None))
                # Before the start, the thread may be waiting for another process's lock.
                if begun and not isinstance(error, GeneratorExit):
                    await finish(undo)
                raise
            await finish(thread.start(stack.close))

    async def close(self) -> None:
        """Close the graph, after the writes that are under way."""
        await self._upkeep(lambda graph: graph.close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def _call(self, call: Callable[[Graph], T]) -> T:
        with self._borrow() as graph:
            return call(graph)

    async def _read(self, call: Callable[[Graph], T]) -> T:
        return await self._threads.run(lambda: self._call(call), writes=False)

    async def _upkeep(self, call: Callable[[Graph], T]) -> T:
        """A write that cannot be part of a transaction, or is too large for one."""
        return await self._threads.run(lambda: self._call(call), writes=True)

    async def _write(self, call: Callable[[Graph], T]) -> T:
        # A thread cannot be interrupted. Without this, a write that timed out while it waited
        # for another process would land long after its caller had given up.
        abandoned = threading.Event()

        def unless_abandoned(graph: Graph) -> T:
            with graph.transaction() as tx:
                result = call(tx)
                if abandoned.is_set():
                    raise CancelledError
                return result

        try:
            return await self._upkeep(unless_abandoned)
        except asyncio.CancelledError:
            abandoned.set()
            raise

    async def _add(self, call: Callable[[Graph], Outcome]) -> Outcome:
        """A write of new facts. It ran in a transaction, so its answer has no hints yet."""
        answer = await self._write(call)
        ids = [fact.id for fact in answer.facts[:HINTED]]
        if ids and getattr(answer, "created", True) and not self._in_transaction:
            # The write is saved, so neither the store nor a caller's embedder may fail it now.
            with suppress(Exception):
                return with_hints(answer, (await self.corrections(*ids)).items)
        return answer

    count_tokens = _awaitable(_read, Graph.count_tokens)
    version = _awaitable(_read, Graph.version)
    warnings = _awaitable(_read, Graph.warnings)
    mark_used = _awaitable(_read, Graph.mark_used)
    recall = _awaitable(_read, Graph.recall)
    context = _awaitable(_read, Graph.context)
    search_entities = _awaitable(_read, Graph.search_entities)
    brief = _awaitable(_read, Graph.brief)
    before = _awaitable(_read, Graph.before)
    patterns = _awaitable(_read, Graph.patterns)
    corrections = _awaitable(_read, Graph.corrections)
    check = _awaitable(_read, Graph.check)
    similar = _awaitable(_read, Graph.similar)
    get = _awaitable(_read, Graph.get)
    find_fact = _awaitable(_read, Graph.find_fact)
    facts = _awaitable(_read, Graph.facts)
    links = _awaitable(_read, Graph.links)
    linked = _awaitable(_read, Graph.linked)
    related = _awaitable(_read, Graph.related)
    entity = _awaitable(_read, Graph.entity)
    open_entities = _awaitable(_read, Graph.open_entities)
    index = _awaitable(_read, Graph.index)
    stats = _awaitable(_read, Graph.stats)
    history = _awaitable(_read, Graph.history)
    backups = _awaitable(_read, Graph.backups)
    doctor = _awaitable(_read, Graph.doctor)
    duplicates = _awaitable(_read, Graph.duplicates)

    remember = _awaitable(_add, Graph.remember)
    add_facts = _awaitable(_add, Graph.add_facts)
    add_messages = _awaitable(_write, Graph.add_messages)
    update = _awaitable(_write, Graph.update)
    dismiss = _awaitable(_write, Graph.dismiss)
    settle = _awaitable(_write, Graph.settle)
    merge_conflicts = _awaitable(_read, Graph.merge_conflicts)
    expired = _awaitable(_read, Graph.expired)
    confirm = _awaitable(_write, Graph.confirm)
    move = _awaitable(_write, Graph.move)
    conflicts = _awaitable(_read, Graph.conflicts)
    forget = _awaitable(_write, Graph.forget)
    archive = _awaitable(_write, Graph.archive)
    restore = _awaitable(_write, Graph.restore)
    merge = _awaitable(_write, Graph.merge)
    link = _awaitable(_write, Graph.link)
    unlink = _awaitable(_write, Graph.unlink)
    create_entity = _awaitable(_add, Graph.create_entity)
    update_entity = _awaitable(_write, Graph.update_entity)
    delete_entity = _awaitable(_write, Graph.delete_entity)
    merge_entities = _awaitable(_write, Graph.merge_entities)
    relate = _awaitable(_write, Graph.relate)
    unrelate = _awaitable(_write, Graph.unrelate)
    undo = _awaitable(_write, Graph.undo)
    undo_session = _awaitable(_write, Graph.undo_session)

    load = _awaitable(_upkeep, Graph.load)
    purge = _awaitable(_upkeep, Graph.purge)
    restore_backup = _awaitable(_upkeep, Graph.restore_backup)
    compact = _awaitable(_upkeep, Graph.compact)
    dedupe = _awaitable(_upkeep, Graph.dedupe)
    prune = _awaitable(_upkeep, Graph.prune)
    prune_history = _awaitable(_upkeep, Graph.prune_history)


for _name in (
    "layers",
    "location",
    "limits",
    "session",
    "scope",
    "shares",
    "using",
    "revision",
    "as_of",
):
    getattr(AsyncGraph, _name).__doc__ = getattr(Graph, _name).__doc__
