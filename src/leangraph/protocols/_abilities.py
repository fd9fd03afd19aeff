"""What a built-in Store or Searcher can do beyond its protocol. The Graph works without these."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from leangraph._model import Fact
from leangraph.protocols._store import Reader, Store
from leangraph.protocols._where import Where


@runtime_checkable
class KeepsBackups(Protocol):
    def back_up(self) -> str:
        """Copy the store as it is now, and return the copy's name. Call it inside `write`."""

    def backups(self) -> Sequence[str]:
        """The names of the copies, newest first."""

    def open_backup(self, name: str) -> Store: ...


@runtime_checkable
class ChecksIntegrity(Protocol):
    def integrity_faults(self) -> Sequence[str]:
        """What is physically damaged in the store's file. It reads the whole file."""


@runtime_checkable
class ReadsOddFiles(Protocol):
    def oddities(self) -> Sequence[str]:
        """Harmless irregularities, such as repeated lines, that the next write tidies."""

    def take_notices(self) -> Sequence[str]:
        """Messages about the repairs that writes have made since the last call."""

    def version(self) -> str:
        """A value that changes with the content, since a file can change without a revision."""


@runtime_checkable
class HoldsRecords(Protocol):
    """A store that keeps all records in memory, and where an open read delays a commit."""

    in_memory: bool


@runtime_checkable
class LoadsWhole(Protocol):
    def peek_entity(self, name: str) -> str | None:
        """The stored spelling of a name, found much faster than by a first `read`."""


@runtime_checkable
class KeepsCache(Protocol):
    @property
    def cache_folder(self) -> Path:
        """Where disposable files go. It may not exist yet, and `erase` removes it."""


class Vectors(Protocol):
    """One model's vectors for the texts of one store's facts. All have unit length."""

    def missing(self, reader: Reader) -> Collection[str]:
        """The texts of facts, in any state, that have no vector yet."""

    def add(self, vectors: Mapping[str, Sequence[float]]) -> None:
        """Keep these vectors, by text. Never wait for an open write."""

    def nearest(
        self, reader: Reader, vector: Sequence[float], where: Where[Fact], limit: int
    ) -> Sequence[tuple[Fact, float]]:
        """Matching facts with their cosine similarity, best first."""


@runtime_checkable
class KeepsVectors(Protocol):
    def vectors(self, model: str) -> Vectors | None:
        """The store's own vector index, if it has one."""
