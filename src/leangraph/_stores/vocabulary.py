"""The terms of an in-memory index, findable by their start or by any part."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from itertools import groupby


def shortest(terms: Iterable[str], limit: int) -> list[str]:
    """The shortest terms, in the order that `Reader.terms` promises."""
    return sorted(sorted(terms), key=len)[:limit]


def starting_with(prefix: str, sorted_terms: list[str]) -> list[str]:
    start = bisect_left(sorted_terms, prefix)
    return sorted_terms[start : bisect_left(sorted_terms, prefix + "\U0010ffff", start)]


class Vocabulary:
    """Every term that was ever added. The caller knows which are still in use."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._sorted = sorted(terms)
        # Terms of one length are joined, so that a part is looked for at the speed of `str.find`,
        # and only in the terms that are long enough.
        self._joined: dict[int, str] = {}
        self._pending = list(self._sorted)

    def add(self, term: str) -> None:
        at = bisect_left(self._sorted, term)
        if self._sorted[at : at + 1] != [term]:
            insort(self._sorted, term, at)
            self._pending.append(term)

    def find(self, prefix: str, containing: str) -> Iterable[str]:
        if containing and not prefix:
            return self._containing(containing)
        found = starting_with(prefix, self._sorted)
        return [term for term in found if containing in term] if containing else found

    def _containing(self, part: str) -> Iterator[str]:
        if self._pending:
            joined = dict(self._joined)
            for length, terms in groupby(sorted(self._pending, key=len), len):
                joined[length] = joined.get(length, "") + "\n".join(terms) + "\n"
            self._joined, self._pending = joined, []
        for length, text in self._joined.items():
            at = text.find(part) if length >= len(part) else -1
            while at >= 0:
                start = at - at % (length + 1)
                if part in (term := text[start : start + length]):
                    yield term
                at = text.find(part, start + length + 1)
