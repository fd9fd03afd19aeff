"""Ctrl-C lands in the middle of a write, and the program catches it and goes on."""

import sys
from concurrent.futures import ThreadPoolExecutor
from inspect import CO_GENERATOR
from itertools import count

import pytest

import leangraph
from leangraph import _limits
from tests.support.files import facts_of

# A stride of 1 tries every place, which takes too long for each run.
STRIDE = 11


def interrupt(graph, step):
    """Raise at the given one of the places in a store's code where Python checks for signals."""
    steps = count()

    def profile(frame, event, _):
        code = frame.f_code
        # Raising as a generator resumes would skip its `finally`, which no real signal does.
        is_entry = event == "call" and not code.co_flags & CO_GENERATOR
        in_store = "_stores" in code.co_filename
        if in_store and (is_entry or event == "c_return") and next(steps) == step:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        graph.add_facts("a", [f"debit {step}", f"credit {step}"])
    except KeyboardInterrupt as error:
        return error
    finally:
        sys.setprofile(None)
    return None


@pytest.mark.parametrize("kind", ["jsonl", "memory"])
def test_an_interrupt_leaks_no_lock_and_leaves_all_of_a_write_or_none(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "LOCK_SECONDS", 5)
    monkeypatch.setattr("leangraph._stores.disk._sync", lambda _: None)
    # A notebook keeps the last traceback, so garbage collection cannot be what frees a lock.
    tracebacks = []
    with ThreadPoolExecutor(1) as other_thread:
        for step in count(0, STRIDE):
            graph = leangraph.open(tmp_path / f"{step}.jsonl" if kind == "jsonl" else ":memory:")
            graph.remember("first", entity="a")
            if not (error := interrupt(graph, step)):
                break
            tracebacks.append(error)
            other_thread.submit(graph.remember, "next", entity="a").result(10)
            written = [f"debit {step}", f"credit {step}"] if graph.revision == 3 else []
            assert facts_of(graph) == {"a": ["first", *written, "next"]}
            assert {change.agent for change in graph.history().changes} == {"library"}
    assert len(tracebacks) > 10
