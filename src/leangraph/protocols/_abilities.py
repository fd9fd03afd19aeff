"""Optional abilities of a Store. The Graph uses each one that a store has the methods for."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from leangraph._model import Fact
from leangraph.protocols._store import Reader, Store
from leangraph.protocols._where import Where


@runtime_checkable
class KeepsBackups(Protocol):
    """A store that `Graph.backups`, `restore_backup` and `compact` can use."""

    def back_up(self) -> str:
        """Copy the store as it is now, and return the copy's name. Call it inside `write`."""

    def backups(self) -> Sequence[str]:
        """The names of the copies, newest first."""

    def open_backup(self, name: str) -> Store:
        """One copy, to read from. The caller closes it."""


@runtime_checkable
class ChecksIntegrity(Protocol):
    """A store whose physical damage `Graph.doctor` reports."""

    def integrity_faults(self) -> Sequence[str]:
        """What is physically damaged in the store's file. It reads the whole file."""


@runtime_checkable
class EditedOutside(Protocol):
    """A store whose files people and other programs edit too."""

    def oddities(self) -> Sequence[str]:
        """Harmless irregularities, such as repeated lines, that the next write tidies."""

    def take_notices(self) -> Sequence[str]:
        """Messages about the repairs that writes have made since the last call."""

    def version(self) -> str:
        """A value that changes with the content, since a file can change without a revision."""


@runtime_checkable
class KeepsCache(Protocol):
    """A store beside which `HybridSearcher` may cache its vectors."""

    @property
    def cache_folder(self) -> Path:
        """Where disposable files go. It may not exist yet, and `erase` removes it."""


class Vectors(Protocol):
    """One model's vectors for the texts of one store's facts. All have unit length."""

    def missing(self, reader: Reader) -> Collection[str]:
        """The `embedded_text`s of facts, in any state, that have no vector yet."""

    def add(self, vectors: Mapping[str, Sequence[float]]) -> None:
        """Keep these vectors, by text. Never wait for an open write."""

    def get(self, texts: Collection[str]) -> Mapping[str, Sequence[float]]:
        """The vectors of those of these texts that have one."""

    def nearest(
        self, reader: Reader, vector: Sequence[float], where: Where[Fact], limit: int
    ) -> Sequence[tuple[Fact, float]]:
        """Matching facts with their cosine similarity, best first."""


@runtime_checkable
class KeepsVectors(Protocol):
    """A store that keeps and searches the vectors of `HybridSearcher` itself."""

    def vectors(self, model: str) -> Vectors | None:
        """The store's own vector index, if it has one."""
