"""One memory for each end user, with a bounded number open."""

import logging
import os
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from datetime import tzinfo
from functools import partial
from typing import BinaryIO, Self

import attrs

from leangraph import _open
from leangraph._formats.exporting import Format, export_to
from leangraph._graph import checks
from leangraph._limits import Limits
from leangraph._stores.built_in import BuiltInStore, erase_all_records
from leangraph._text.display import listed
from leangraph.errors import InputError, LeangraphError, StoreError
from leangraph.integrations._async_graph import AsyncGraph
from leangraph.integrations._names import Names, key_of, needs_a_record
from leangraph.integrations._threads import Threads
from leangraph.protocols import Graph, Searcher, Store
from leangraph.protocols._where import all_classes
from leangraph.results import Purged


@attrs.define
class _Opened:
    name: str
    graph: Graph
    store: Store
    borrowers: int = 0
    name_is_recorded: bool = False
    erased: bool = False


class Namespaces:
    """A separate memory for each end user. Give it to any adapter in place of a Graph.

    It is safe to share between threads and event loops.

    Args:
        location: A path or URL, or ":memory:", as for `leangraph.open`. Or a function that is
            given a namespace and opens its `Store`, which is closed when it has been idle.
        key: The name under which adapters find the namespace in a framework's runtime config.
        max_open: Past this many, the graphs that have been idle longest are closed, to be opened
            again when needed. In-memory graphs stay open, because closing would lose them.
        searcher: As for `leangraph.open`. It serves every namespace.
        limits: As for `leangraph.open`.
        timezone: As for `leangraph.open`.
        count_tokens: As for `leangraph.open`.
        also: Graphs or locations that every namespace reads and none writes.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | Callable[[str], Store],
        *,
        key: str = "user_id",
        max_open: int = 16,
        searcher: Searcher | None = None,
        limits: Limits | None = None,
        timezone: tzinfo | str | None = None,
        count_tokens: Callable[[str], int] | None = None,
        also: Iterable[Graph | _open.Location] = (),
    ) -> None:
        checks.whole(max_open, "max_open", 1)
        self._key, self._max_open = checks.name(key, "key"), max_open
        opener = partial(
            _open.open,
            searcher=searcher,
            limits=limits,
            timezone=timezone,
            count_tokens=count_tokens,
        )
        # Settings that can never work should fail now, not at the first user's call.
        opener(_open.IN_MEMORY).close()
        self._limits = limits or Limits()
        self._location = location if callable(location) else _settled(location)
        if isinstance(also, str | os.PathLike) or not isinstance(also, Iterable):
            raise InputError("also must be a list of graphs or locations.")
        with ExitStack() as owned:
            # Each is opened once, so that all the users share its index and its vectors.
            shared = [
                owned.enter_context(_open.open(one)) if isinstance(one, str | os.PathLike) else one
                for one in also
            ]
            self._graph_on = partial(opener, also=shared)
            self._graph_on(_open.IN_MEMORY).close()
            self._names: Names | None = None
            if isinstance(self._location, str) and self._location != _open.IN_MEMORY:
                self._names = owned.enter_context(closing(Names(self._location, self._limits)))
            self._owned = owned.pop_all()
        self._opened: OrderedDict[str, _Opened] = OrderedDict()
        self._lock = threading.Lock()
        self._closed = False

    @property
    def key(self) -> str:
        return self._key

    @contextmanager
    def open(self, namespace: str) -> Iterator[Graph]:
        """One namespace's Graph, for the length of the block. Any string is a namespace."""
        with self._borrowed(namespace) as opened:
            try:
                # A view, so that a borrower's `close` cannot close it for the others.
                yield opened.graph.using()
            finally:
                self._record_name(namespace, opened)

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

    def names(self) -> list[str]:
        """The namespaces that have been written to, sorted.

        One that was never used through Namespaces may be listed under its key in the store, such
        as "ana-example-com-5f0c…". That value works as its name in the methods here.

        Raises:
            InputError: The stores come from a function, so only its author can list them.
        """
        self._check_open()
        if callable(self._location):
            raise InputError("The stores come from your own function, so they cannot be listed.")
        if self._names:
            return sorted(self._names.in_use())
        with self._lock:
            opened = list(self._opened.values())
        return sorted(one.name for one in opened if one.graph.revision)

    def export(
        self,
        namespace: str,
        file: str | os.PathLike[str] | BinaryIO,
        *,
        format: Format = "lossless",
    ) -> None:
        """Write one namespace's own records, archived ones too, as `leangraph.export_to` does."""
        with self._borrowed(namespace) as opened:
            export_to(_open.open(opened.store), file, format=format, archived=True)

    def erase(self, namespace: str) -> Purged:
        """Erase a namespace for good, with its history, caches and its part of every backup.

        Returns:
            In `remains`, each place that still holds its text. `found` is false if the namespace
            had no records and no history, as when its name is misspelt.
        """
        with self._borrowed(namespace) as opened:
            found = _holds_anything(opened.store)
            remains = _erase(opened.store)
            with self._lock:
                # The open graph has the texts and their vectors in memory.
                opened.erased = True
                if self._opened.get(key_of(namespace)) is opened:
                    del self._opened[key_of(namespace)]
        remains += self._names.erase(namespace) if self._names else ()
        places = tuple(dict.fromkeys(remains))
        text = f" The text remains in: {listed(list(places))}." if places else ""
        done = (
            "Erased the namespace."
            if found
            else "No memory has that name. Check its spelling and case."
        )
        return Purged(text=done + text, revision=None, remains=places, found=found)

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

    def _check_open(self) -> None:
        if self._closed:
            raise StoreError("These Namespaces are closed. Make new ones.")

    @contextmanager
    def _borrowed(self, namespace: str) -> Iterator[_Opened]:
        checks.string(namespace, "namespace")
        key = key_of(namespace)
        with self._lock:
            self._check_open()
            if key not in self._opened:
                store = self._store_of(namespace)
                self._opened[key] = _Opened(namespace, self._graph_on(store), store)
            self._opened.move_to_end(key)
            opened = self._opened[key]
            opened.borrowers += 1
        try:
            yield opened
        finally:
            with self._lock:
                opened.borrowers -= 1
                is_last = opened.erased and not opened.borrowers
            if is_last:
                opened.graph.close()
            self._close_spare()

    def _store_of(self, namespace: str) -> Store:
        if not callable(self._location):
            return _open.open_keyed(self._location, key_of(namespace), self._limits)
        store = self._location(namespace)
        if not hasattr(store, "touch"):
            raise InputError(f"The function must return a Store, not {type(store).__name__}.")
        return store

    def _record_name(self, namespace: str, opened: _Opened) -> None:
        """Record a name after its first write, so that looking up a stranger leaves no trace."""
        if self._names is None or opened.name_is_recorded or opened.erased:
            return
        try:
            if needs_a_record(namespace) and opened.graph.revision:
                self._names.record(namespace)
                opened.name_is_recorded = True
        except LeangraphError as error:
            # The caller's own work has succeeded, and the next call tries again.
            logging.getLogger("leangraph").warning("%s", error)

    def _close_spare(self) -> None:
        if self._location == _open.IN_MEMORY and not self._closed:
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
        if self._closed and not self._opened:
            self._owned.close()


def _holds_anything(store: Store) -> bool:
    try:
        with store.read() as reader:
            records = any(list(reader.scan(where, limit=1)) for where in all_classes())
            return records or any(not change.effects.purge for change in list(reader.changes()))
    except StoreError:
        # A memory that cannot be read must still be erased.
        return True


def _erase(store: Store) -> list[str]:
    try:
        return (
            store.erase_namespace() if isinstance(store, BuiltInStore) else erase_all_records(store)
        )
    except OSError as error:
        raise StoreError(f"Not yet erased everywhere: {error}. Erase it again.") from error


def _settled(location: str | os.PathLike[str]) -> str:
    if not isinstance(location, str | os.PathLike):
        raise InputError(
            "location must be a path or a URL, or a function that opens a Store; "
            f"got {type(location).__name__}."
        )
    _open.open(location).close()
    text = os.fspath(location)
    # Graphs are opened later, perhaps after the working directory has changed.
    return str(_open.path_of(text)) if _open.is_path(text) else text
