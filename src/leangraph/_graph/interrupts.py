"""Releases locks after a Ctrl-C that the program catches.

An interrupt can land between the steps of a `with`, so that a generator which holds a lock is never
resumed. Python closes such a generator once nothing refers to it, but the traceback does, and a
notebook keeps the last traceback. Clearing the traceback's local variables lets it close.
"""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# A handler for SIGTERM commonly raises SystemExit, which can land anywhere too.
_INTERRUPTS = (KeyboardInterrupt, SystemExit)


def interruptible(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except _INTERRUPTS as error:
            _clear_frames(error)
            raise

    return call


class InterruptibleBlock(Generic[T]):
    """The same for a context manager that is handed to the caller."""

    def __init__(self, block: AbstractContextManager[T]) -> None:
        self._block = block

    def __enter__(self) -> T:
        try:
            return self._block.__enter__()
        except _INTERRUPTS as error:
            self._abandon(error)
            raise

    def __exit__(self, *exc_info: Any) -> bool | None:
        try:
            return self._block.__exit__(*exc_info)
        except _INTERRUPTS as error:
            self._abandon(error)
            raise

    def _abandon(self, error: BaseException) -> None:
        del self._block
        _clear_frames(error)


def _clear_frames(error: BaseException) -> None:
    import traceback  # Slow to import, and seldom needed.

    traceback.clear_frames(error.__traceback__)
