"""Ctrl-C at any point of a store's work, caught by a program that keeps the traceback."""

import sys
from itertools import count

import pytest

import leangraph
from leangraph._stores.postgres import connections

MODULES = ("contextlib", "connection", "connections", "database", "store", "pool", "turns", "held")
WATCHED = (*(f"{module}.py" for module in MODULES), "pipeline.py", "postgres/session.py")
STRIDE = 7  # Every step is too slow for each run. Set this to 1 after changing the stores.


def interrupted(action, number):
    """Interrupt `action` at its `number`th step, and return the error, or `None` if it ended."""
    steps = count(1)

    def profile(frame, event, _):
        # Python looks for signals when a function starts and when a built-in one returns.
        watched = event in ("call", "c_return") and frame.f_code.co_filename.endswith(WATCHED)
        if watched and not in_finaliser(frame) and next(steps) == number:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        action()
    except KeyboardInterrupt as error:
        return error
    finally:
        sys.setprofile(None)
    return None


def in_finaliser(frame):
    return frame is not None and (frame.f_code.co_name == "__del__" or in_finaliser(frame.f_back))


@pytest.mark.parametrize("verb", ["read", "write"])
def test_an_interrupt_leaves_no_lock_transaction_or_connection(location, sql, monkeypatch, verb):
    monkeypatch.setattr("leangraph._limits.LOCK_SECONDS", 1)
    monkeypatch.setattr(connections, "POOL_SIZE", 1)
    postgres = "://" in location

    with leangraph.open(location) as graph:
        graph.remember("kept")

        def action():
            return graph.revision if verb == "read" else graph.prune()

        for number in count(1, STRIDE):
            if (error := interrupted(action, number)) is None:
                break
            if postgres:  # This waits for any transaction that has read the table.
                sql("SET lock_timeout = 1000; BEGIN; LOCK leangraph_migrations; COMMIT")
            else:
                assert sql("PRAGMA journal_mode = DELETE") == [("delete",)], number
                sql("PRAGMA journal_mode = WAL")
            for _ in range(2):  # On PostgreSQL, the second one comes from the pool.
                assert graph.prune().revision is None, error
    assert number > 20
