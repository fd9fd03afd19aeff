"""Decides which reads are too quick to be worth a thread."""

import time
from collections.abc import Callable

from leangraph.tools import Reply

_QUICK_SECONDS = 0.025


class Pace:
    """Handing a search to a thread adds a third to its time, but keeps the server responsive.

    So a tool gets a thread unless its last call was quick. `is_steady` says that the last call is
    a fair guide, which it is not if the store is across a network or a model takes part.
    """

    def __init__(self, *, is_steady: bool) -> None:
        self._is_steady = is_steady
        self._seconds: dict[str, float] = {}

    def is_quick(self, tool: str) -> bool:
        return self._is_steady and self._seconds.get(tool, _QUICK_SECONDS) < _QUICK_SECONDS

    def timed(self, tool: str, work: Callable[[], Reply]) -> Reply:
        started = time.perf_counter()
        self._seconds.pop(tool, None)
        reply = work()
        if not reply.is_error:  # A refusal is quick, however slow the tool is.
            self._seconds[tool] = time.perf_counter() - started
        return reply
