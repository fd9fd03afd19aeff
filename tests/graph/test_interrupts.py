"""A Ctrl-C that the program catches, as a notebook does, leaves the Graph usable."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

import leangraph
from leangraph import _limits
from leangraph._graph.interrupts import InterruptibleBlock


def interrupted(call, step):
    """Run `call`, with an interrupt at one of the points where Python looks for signals."""
    steps = count()

    def profile(frame, event, _):
        # No Python code can guard the first instruction of the outermost `__exit__`.
        unguarded = event == "call" and frame.f_code is InterruptibleBlock.__exit__.__code__
        # How a store takes its own locks is for the stores' tests.
        in_store = event == "c_return" and "_stores" in frame.f_code.co_filename
        if event in ("call", "c_return") and not (unguarded or in_store) and next(steps) == step:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        call()
    except KeyboardInterrupt as error:
        return error
    finally:
        sys.setprofile(None)
    return next(steps) <= step and "finished"


def in_a_transaction(graph):
    with graph.transaction():
        pass


CALLS = {
    "write": lambda graph: graph.forget(),
    "read": lambda graph: graph.entity("a"),
    "property": lambda graph: graph.revision,
    "records": lambda graph: list(graph.records(current=True)),
    "transaction": in_a_transaction,
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("call", CALLS)
def test_no_lock_stays_held_while_the_traceback_is_kept(call, monkeypatch):
    monkeypatch.setattr(_limits, "LOCK_SECONDS", 1)
    with ThreadPoolExecutor(1) as other_thread:
        for step in count():
            graph = leangraph.open(":memory:")
            kept = interrupted(lambda graph=graph: CALLS[call](graph), step)
            if kept == "finished":
                break
            graph.create_entity("a", "t")
            other_thread.submit(graph.create_entity, "b", "t").result(5)
    assert step > 10


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_transaction_never_commits_half_of_an_interrupted_call():
    outcomes = set()
    for step in count(0, 3):
        graph = leangraph.open(":memory:")
        with suppress(leangraph.ConflictError), graph.transaction() as tx:
            kept = interrupted(lambda tx=tx: tx.create_entity("a", "t", ["one", "two"]), step)
        outcomes.add(len(list(graph.records())))
        if kept == "finished":
            break
    assert outcomes == {0, 3}
