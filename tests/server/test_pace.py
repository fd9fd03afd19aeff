"""Which calls run on the server's own thread."""

import threading
from types import SimpleNamespace

import anyio
import pytest

from leangraph_mcp import _pace
from leangraph_mcp._order import RequestOrder
from leangraph_mcp._server import Caller


@pytest.fixture
def in_threads(monkeypatch):
    """Runs calls that each take some seconds of a made-up clock, and says which got a thread."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(_pace, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def taking(seconds):
        clock.now += seconds
        return threading.get_ident()

    async def run(calls, is_steady, over_stdio, writes):
        memory = SimpleNamespace(pace=_pace.Pace(is_steady=is_steady), writers=None)
        caller = Caller(memory, None, "", order=RequestOrder() if over_stdio else None)
        return [
            await caller.run(lambda s=seconds: taking(s), writes=writes, tool=tool)
            != threading.get_ident()
            for tool, seconds in calls
        ]

    def call(*calls, is_steady=True, over_stdio=True, writes=False):
        return anyio.run(run, calls, is_steady, over_stdio, writes)

    return call


def test_a_read_goes_without_a_thread_only_while_that_tool_is_quick(in_threads):
    calls = [("search", 0.001), ("search", 2), ("search", 0.001), ("open", 0.001), ("search", 0)]
    assert in_threads(*calls) == [True, False, True, True, False]


@pytest.mark.parametrize("case", [{"is_steady": False}, {"over_stdio": False}, {"writes": True}])
def test_a_call_that_may_wait_or_delay_others_always_gets_a_thread(in_threads, case):
    assert in_threads(("a", 0), ("a", 0), **case) == [True, True]
