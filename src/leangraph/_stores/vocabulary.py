"""The terms of an in-memory index, findable by their start or by any part."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator


def shortest(terms: Iterable[str], limit: int) -> list[str]:
    """The order that `Reader.terms` promises."""
    return sorted(sorted(terms), key=len)[:limit]


class Vocabulary:
    """Every term that was ever added. The caller knows which are still in use."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._sorted = sorted(terms)
        # One string, so that a search for a part of a word runs at the speed of `str.find`.
        self._joined = "\n" + "\n".join(self._sorted) + "\n"
        self._pending: list[str] = []

    def add(self, term: str) -> None:
        at = bisect_left(self._sorted, term)
        if self._sorted[at : at + 1] != [term]:
            insort(self._sorted, term, at)
            self._pending.append(term)

    def find(self, prefix: str, containing: str) -> Iterable[str]:
        if containing and not prefix:
            return self._containing(containing)
        start = bisect_left(self._sorted, prefix)
        found = self._sorted[start : bisect_left(self._sorted, prefix + "\U0010ffff", start)]
        return [term for term in found if containing in term] if containing else found

    def _containing(self, part: str) -> Iterator[str]:
        if self._pending:
            self._joined += "\n".join(self._pending) + "\n"
            self._pending = []
        joined, end = self._joined, 0
        while (at := joined.find(part, end + 1)) >= 0:
            end = joined.index("\n", at)
            yield joined[joined.rindex("\n", 0, at) + 1 : end]
