"""Reads of many keys in one call, which a database on another host answers in one round trip."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from leangraph._model import Fact
from leangraph.protocols._store import Reader
from leangraph.protocols._where import Where


class TermSearch(NamedTuple):
    """The arguments of one call of `Reader.terms`."""

    prefix: str
    containing: str
    limit: int


class ReadsMany(ABC):
    """A Reader that answers several calls of `locate` or `terms` at once, in the order given."""

    @abstractmethod
    def locate_each(self, wheres: Sequence[Where[Fact]], limit: int) -> list[Mapping[int, str]]: ...

    @abstractmethod
    def terms_each(self, searches: Sequence[TermSearch]) -> list[Sequence[str]]: ...


def locate_each(
    reader: Reader, wheres: Sequence[Where[Fact]], limit: int
) -> list[Mapping[int, str]]:
    if isinstance(reader, ReadsMany):
        return reader.locate_each(wheres, limit)
    return [reader.locate(where, limit) for where in wheres]


def terms_each(reader: Reader, searches: Sequence[TermSearch]) -> list[Sequence[str]]:
    if isinstance(reader, ReadsMany):
        return reader.terms_each(searches)
    return [reader.terms(prefix=s.prefix, containing=s.containing, limit=s.limit) for s in searches]
