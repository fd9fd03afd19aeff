import asyncio
import inspect
import multiprocessing
import os
import threading
from contextlib import contextmanager
from functools import partial

import pytest

import leangraph
from leangraph import Graph, InputError, NotFoundError, StoreError, _limits
from leangraph.integrations import AsyncGraph


@pytest.fixture
def memory(graph):
    return AsyncGraph(graph)


def texts(graph):
    return [fact.text for fact in reversed(graph.facts(limit=None).items)]


@contextmanager
def locked_elsewhere(graph):
    held, release = threading.Event(), threading.Event()

    def hold():
        with graph.transaction():
            held.set()
            release.wait(30)

    thread = threading.Thread(target=hold)
    thread.start()
    held.wait(30)
    try:
        yield
    finally:
        release.set()
        thread.join()


async def started(coroutine):
    task = asyncio.create_task(coroutine)
    await asyncio.sleep(0.05)
    return task


async def cancelled(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize("name", [name for name in vars(Graph) if not name.startswith("_")])
def test_it_has_all_that_a_graph_has(name):
    theirs, ours = getattr(Graph, name), getattr(AsyncGraph, name)
    if callable(theirs):
        assert inspect.signature(ours).parameters == inspect.signature(theirs).parameters
    plain = ("layers", "location", "limits", "session", "scope", "shares", "using", "transaction")
    assert inspect.iscoroutinefunction(ours) == (name not in plain)


async def test_calls_give_what_the_graph_gives(memory, graph):
    fact = (await memory.using(agent="bot").remember("listens on 8080", entity="api")).fact
    await memory.update(fact.id, text="listens on 9090")
    assert await memory.recall("listens") == graph.recall("listens")
    assert await memory.records() == list(graph.records())
    assert (await (await memory.as_of(1)).get(fact.id)).text == "listens on 8080"
    changes = (await memory.history()).changes
    assert [(c.action, c.agent) for c in changes] == [("update", "library"), ("remember", "bot")]
    assert (await memory.undo(2)).revision == await memory.revision() == 3
    await memory.purge(fact.id)
    with pytest.raises(NotFoundError):
        await memory.get(fact.id)


async def test_no_call_touches_the_store_from_the_loops_thread(memory, graph, monkeypatch):
    store, seen = graph._view.store, set()

    def spy(real, *args):
        seen.add(threading.current_thread())
        return real(*args)

    for name in ("read", "write", "touch", "close"):
        monkeypatch.setattr(store, name, partial(spy, getattr(store, name)))
    async with memory:
        async with memory.transaction() as tx:
            fact = (await tx.remember("one")).fact
        await memory.mark_used(fact.id)
        await memory.as_of(await memory.revision())
        await memory.records()
    assert seen
    assert threading.current_thread() not in seen
    with pytest.raises(StoreError, match="closed"):
        graph.stats()


async def test_waiting_writers_hold_up_no_reader_and_keep_their_order(memory, graph):
    wanted = [f"note {n}" for n in range(40)]
    with locked_elsewhere(graph):
        writes = [asyncio.create_task(memory.remember(text)) for text in wanted]
        await asyncio.sleep(0.05)
        assert (await memory.stats()).facts == 0
        assert (await AsyncGraph(leangraph.open(":memory:")).remember("elsewhere")).created
        assert not any(write.done() for write in writes)
    await asyncio.gather(*writes)
    assert texts(graph) == wanted


async def test_a_cancelled_write_returns_at_once_and_never_lands(memory, graph):
    with locked_elsewhere(graph):
        at_the_lock = await started(memory.remember("waits for the lock"))
        queued = await started(memory.remember("waits its turn"))
        await cancelled(queued)
        await cancelled(at_the_lock)
    await memory.remember("kept")
    assert texts(graph) == ["kept"]


async def test_a_transaction_is_one_change_that_others_do_not_see_early(memory, graph):
    async with memory.transaction() as tx:
        await asyncio.gather(tx.remember("one"), tx.remember("two"))
        outsider = await started(memory.remember("three"))
        assert ((await tx.stats()).facts, (await memory.stats()).facts) == (2, 0)
    await outsider
    assert (texts(graph), graph.revision) == (["one", "two", "three"], 2)
    with pytest.raises(InputError, match="has ended"):
        await tx.remember("late")


async def test_an_exception_rolls_back_only_its_own_transaction(memory, graph):
    async def fail(within):
        async with within.transaction() as tx:
            await tx.remember("lost")
            raise KeyError

    with pytest.raises(KeyError):
        await fail(memory)
    async with memory.transaction() as outer:
        await outer.remember("kept")
        with pytest.raises(KeyError):
            await fail(outer)
    assert texts(graph) == ["kept"]


@pytest.mark.parametrize("times", [1, 2])
async def test_a_cancelled_transaction_rolls_back_and_frees_the_lock(memory, graph, times):
    written = asyncio.Event()

    async def hang():
        async with memory.transaction() as tx:
            await tx.remember("lost")
            written.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(hang())
    await written.wait()
    if times == 2:
        task.cancel()
        await asyncio.sleep(0)
    await cancelled(task)
    await memory.remember("kept")
    assert texts(graph) == ["kept"]


async def test_a_transaction_cancelled_before_it_began_leaves_no_lock(memory, graph):
    async def begin():
        async with memory.transaction() as tx:
            await tx.remember("lost")

    with locked_elsewhere(graph):
        await cancelled(await started(begin()))
    await memory.remember("kept")
    assert texts(graph) == ["kept"]


async def test_concurrent_transactions_lose_no_update(memory, graph):
    fact = graph.remember("counter", metadata={"n": 0}).fact

    async def increment():
        async with memory.transaction() as tx:
            await tx.update(fact.id, metadata={"n": (await tx.get(fact.id)).metadata["n"] + 1})

    await asyncio.gather(*(increment() for _ in range(40)))
    assert graph.get(fact.id).metadata == {"n": 40}


async def test_writing_past_ones_own_transaction_is_an_error_not_a_hang(memory, graph, monkeypatch):
    async with memory.transaction():
        with pytest.raises(InputError, match="has a transaction open"):
            await memory.using(agent="other").remember("lost")
        monkeypatch.setattr(_limits, "LOCK_SECONDS", 0.05)
        with pytest.raises(StoreError, match="Nothing was written"):
            await asyncio.create_task(memory.remember("lost"))
    assert texts(graph) == []


def test_several_event_loops_can_share_one(memory, graph):
    async def write(name):
        await asyncio.gather(*(memory.remember(f"{name} {n}") for n in range(10)))

    threads = [threading.Thread(target=asyncio.run, args=(write(name),)) for name in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert graph.stats().facts == 30


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_in_a_forked_worker(tmp_path):
    graph = leangraph.open(tmp_path / "memory.jsonl")
    memory = AsyncGraph(graph)
    asyncio.run(memory.remember("parent"))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: asyncio.run(memory.remember("child")), daemon=True
    )
    child.start()
    child.join(30)
    assert texts(graph) == ["parent", "child"]


def test_a_location_is_not_a_graph():
    with pytest.raises(InputError, match=r"leangraph\.open"):
        AsyncGraph("memory.jsonl")
