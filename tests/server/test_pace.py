"""Which calls run on the server's own thread."""

import threading
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import anyio
import pytest

from leangraph.tools import Reply
from leangraph_mcp import _pace
from leangraph_mcp._order import RequestOrder
from leangraph_mcp._server import Caller

REFUSED = None


@pytest.fixture
def in_threads(monkeypatch):
    """Runs calls that each take some seconds of a made-up clock, and says which got a thread."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(_pace, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def taking(seconds):
        clock.now += seconds or 0
        return Reply(text=threading.current_thread().name, is_error=seconds is REFUSED)

    async def run(calls, *, is_steady=True, stdio=True, writes=False, loading=False, busy=False):
        pace = _pace.Pace(is_steady=is_steady)
        memory = SimpleNamespace(pace=pace, writers=None, is_loading=loading)
        caller, threads = Caller(memory, False, "", order=RequestOrder() if stdio else None), []
        async with caller.turn() if busy else nullcontext():
            for name, seconds in calls:
                tool = SimpleNamespace(name=name, read_only=not writes)
                threads.append((await caller.call(tool, partial(taking, seconds))).text)
        return [name != threading.current_thread().name for name in threads]

    return lambda *calls, **case: anyio.run(partial(run, calls, **case))


def test_a_read_goes_without_a_thread_only_while_that_tool_is_quick(in_threads):
    calls = [("search", 0.001), ("search", 2), ("search", 0.001), ("open", 0.001), ("search", 0)]
    assert in_threads(*calls) == [True, False, True, True, False]


def test_a_refusal_does_not_make_a_tool_quick(in_threads):
    assert in_threads(("slow", REFUSED), ("slow", 2)) == [True, True]


@pytest.mark.parametrize(
    "case",
    [{"is_steady": False}, {"stdio": False}, {"writes": True}, {"loading": True}, {"busy": True}],
)
def test_a_call_that_may_wait_or_delay_others_always_gets_a_thread(in_threads, case):
    assert in_threads(("a", 0), ("a", 0), **case) == [True, True]
