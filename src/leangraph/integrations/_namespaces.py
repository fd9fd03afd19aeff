"""One memory for each end user, with a bounded number open."""

import logging
import os
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Self

import attrs

from leangraph import _open
from leangraph._graph import checks
from leangraph._limits import Limits
from leangraph.errors import InputError, LeangraphError, StoreError
from leangraph.integrations._async_graph import AsyncGraph
from leangraph.integrations._threads import Threads
from leangraph.protocols import Graph, Searcher

_IN_MEMORY = ":memory:"


@attrs.define
class _Opened:
    graph: Graph
    borrowers: int = 0


class Namespaces:
    """A separate memory for each end user. Give it to any adapter in place of a Graph.

    It is safe to share between threads and event loops.

    Args:
        location: A path or URL, or ":memory:", as for `leangraph.open`.
        key: The name under which adapters find the namespace in a framework's runtime config.
        max_open: Past this many, the graphs that have been idle longest are closed, to be opened
            again when needed. In-memory graphs stay open, because closing would lose them.
        searcher: As for `leangraph.open`. It serves every namespace.
        limits: As for `leangraph.open`.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        key: str = "user_id",
        max_open: int = 16,
        searcher: Searcher | None = None,
        limits: Limits | None = None,
    ) -> None:
        if not isinstance(location, str | os.PathLike):
            raise InputError(f"location must be a path or a URL, not {type(location).__name__}.")
        checks.whole(max_open, "max_open", 1)
        # A location that can never work should fail now, not at the first user's call.
        _open.open(location, limits=limits).close()
        location = os.fspath(location)
        if location != _IN_MEMORY and "://" not in location:
            # Graphs are opened later, perhaps after the working directory has changed.
            location = str(Path(location).expanduser().absolute())
        self._key = checks.name(key, "key")
        self._location, self._max_open = location, max_open
        self._searcher, self._limits = searcher, limits
        self._opened: OrderedDict[str, _Opened] = OrderedDict()
        self._lock = threading.Lock()
        self._closed = False

    @property
    def key(self) -> str:
        return self._key

    @contextmanager
    def open(self, namespace: str) -> Iterator[Graph]:
        """One namespace's Graph, for the length of the block. Any string is a namespace."""
        opened = self._borrow(namespace)
        try:
            # A view, so that a borrower's `close` cannot close it for the others.
            yield opened.graph.using()
        finally:
            with self._lock:
                opened.borrowers -= 1
            self._close_spare()

    @asynccontextmanager
    async def aopen(self, namespace: str) -> AsyncIterator[AsyncGraph]:
        """`open`, for asyncio. The graph counts as in use only during a call or a transaction."""

        def first() -> Graph:
            with self.open(namespace) as graph:
                return graph

        @contextmanager
        def borrow() -> Iterator[Graph]:
            with self.open(namespace) as graph:
                yield graph.using(session=opened.session)

        threads = self._threads(namespace)
        opened = await threads.run(first, writes=False)
        yield AsyncGraph._on(opened, threads, borrow)

    def close(self) -> None:
        """Close every graph. One that is in use is closed when its block ends."""
        self._closed = True
        self._close_spare()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _threads(self, namespace: str) -> Threads:
        return Threads((self, namespace))

    def _borrow(self, namespace: str) -> _Opened:
        checks.string(namespace, "namespace")
        with self._lock:
            if self._closed:
                raise StoreError("These Namespaces are closed. Make new ones.")
            if namespace not in self._opened:
                self._opened[namespace] = _Opened(
                    _open.open(
                        self._location,
                        namespace=namespace,
                        searcher=self._searcher,
                        limits=self._limits,
                    )
                )
            self._opened.move_to_end(namespace)
            opened = self._opened[namespace]
            opened.borrowers += 1
            return opened

    def _close_spare(self) -> None:
        if self._location == _IN_MEMORY and not self._closed:
            return
        with self._lock:
            excess = len(self._opened) - (0 if self._closed else self._max_open)
            idle = [name for name, opened in self._opened.items() if not opened.borrowers]
            spare = [self._opened.pop(name).graph for name in idle[: max(excess, 0)]]
        for graph in spare:
            try:
                graph.close()
            except LeangraphError as error:
                # The call in hand belongs to another user, and has succeeded.
                logging.getLogger("leangraph").warning("%s", error)
