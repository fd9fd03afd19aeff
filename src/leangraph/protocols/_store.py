"""The Store seam. A store keeps records and Changes; every rule about them lives above it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Protocol

from leangraph._model import Change, Edit, Fact, Record
from leangraph.protocols._where import Facet, R, Where


class Reader(Protocol):
    """One snapshot of one namespace. Its iterables last only as long as it does.

    List the fields of `Where` that it applies in an attribute `filters`. The library leaves the
    others unset, and applies them to what `scan` returns.
    """

    @property
    def revision(self) -> int:
        """The number of the last Change, or 0. It survives `forget_history`."""

    @property
    def last_position(self) -> int:
        """The highest position that any record ever had, or 0."""

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        """Matching records in order of position. Without a limit, stream them."""

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        """Position to entity name for the newest matching facts: `scan`, without building them."""

    def count(self, where: Where[R]) -> int:
        """How many records match."""

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        """Matching records counted by `facet_values`, without zeros.

        By "entity", only names in `where.entities` are counted, if that is given.
        """

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        """How many records, of any class and state, have each term; without zeros."""

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        """Terms in use that pass both tests: shortest first, then by code point."""

    def changes(
        self,
        *,
        after: int = 0,
        before: int | None = None,
        about: Collection[str] | None = None,
        session: str | None = None,
        limit: int | None = None,
    ) -> Iterable[Change]:
        """Changes strictly between two revisions, newest first, without their edits.

        With `about`, only those that have an edit whose `Edit.about` holds one of these.
        """

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        """A Change's edits in order. A record may have several, each starting where one ended.

        With `about`, only those whose `Edit.about` holds one of these.
        """

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        """The use count and last use of those facts that were ever touched."""

    def warnings(self) -> Sequence[str]:
        """What the user should know about the stored data now."""


class Writer(Reader, Protocol):
    """A Reader that sees what was applied to it. It records at most one Change."""

    def apply(self, edits: Sequence[Edit]) -> None:
        """Make the edits, and add them to the coming Change.

        One call has each key once, and each `before` is the record as it stands. Two records may
        share a name or text for the length of the call.
        """

    def record(self, change: Change) -> None:
        """Name the Change that the applied edits belong to. Its revision is the next one."""

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        """Remove these keys, with their edits and uses, from all that the store keeps.

        Every known version of each record is given, for copies that hold text without keys.

        Returns:
            A short description of each place where the text remains, if there is any.
            It is read after the write has ended, so a store may add to it while it commits.
        """

    def forget_history(self, before: datetime) -> None:
        """Drop the Changes that come before the first one made at or after this time."""

    def seed(
        self,
        records: Iterable[Record],
        history: Iterable[tuple[Change, Iterable[Edit]]],
        uses: Iterable[tuple[str, int, datetime]] = (),
    ) -> None:
        """Fill an empty store with records and, oldest first, the Changes that led to them."""


class Store(Protocol):
    """Where one namespace is kept. Safe to share between threads. Failures are `StoreError`s."""

    @property
    def location(self) -> str:
        """Where the data is, for messages. It never holds a password."""

    def read(self) -> AbstractContextManager[Reader]:
        """A snapshot of the last committed state. It never waits for an open write."""

    def write(self) -> AbstractContextManager[Writer]:
        """Wait for other writers. Commit durably when the block ends; on an exception, don't."""

    def touch(self, ids: Collection[str]) -> None:
        """Count a use of these facts. Best effort: never wait for a writer, and never fail."""

    def close(self) -> None:
        """Release files and connections."""
