"""The terms of new records, gathered so that a large write seldom goes through the whole index."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import repeat

from leangraph._model import Record
from leangraph._stores.sql import labels
from leangraph.protocols._terms import piece_terms, pieces

_MOST_ROWS = 800_000
# A term takes about as much memory as this many of its rows.
_ROWS_PER_TERM = 6


class NewTerms:
    def __init__(self) -> None:
        # For the block that each partition is filling: the members that have each piece of text.
        self._open: dict[str, tuple[int, dict[str, str]]] = {}
        # For each partition and term: the members in each block.
        self._terms: dict[str, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
        self._rows = 0

    def __bool__(self) -> bool:
        return bool(self._open)

    @property
    def is_full(self) -> bool:
        return self._rows + _ROWS_PER_TERM * sum(map(len, self._terms.values())) > _MOST_ROWS

    def add(self, partition: str, block: int, records: Mapping[str, Record]) -> None:
        """`records` are by the characters that stand for them in the block."""
        if partition in self._open and self._open[partition][0] != block:
            self._close(partition)
        _, by_piece = self._open.setdefault(partition, (block, defaultdict(str)))
        for member, record in records.items():
            for piece in pieces(record):
                by_piece[piece] += member

    def finish(self) -> Counter[str]:
        """How many of the records have each term. Call it once, before `rows`."""
        for partition in list(self._open):
            self._close(partition)
        counts = Counter[str]()
        for terms in self._terms.values():
            counts.update({term: sum(map(len, found.values())) for term, found in terms.items()})
        return counts

    def rows(self, namespace: int) -> Iterator[tuple[int, str, int, str]]:
        """The rows to add to the index, nearly in its own order."""
        for partition, terms in sorted(self._terms.items()):
            for term in sorted(terms):
                label, found = partition + labels.TERM + labels.short(term), terms.pop(term)
                yield from zip(repeat(namespace), repeat(label), found, found.values())

    def _close(self, partition: str) -> None:
        # Pieces repeat, so each is turned into terms once for all the records of a block.
        block, by_piece = self._open.pop(partition)
        terms = self._terms[partition]
        by_term = _by_term(by_piece)
        for term, members in by_term.items():
            blocks = terms[term]
            blocks[block] = blocks.get(block, "") + members
        self._rows += len(by_term)


def _by_term(by_piece: dict[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    repeated: dict[str, set[str]] = defaultdict(set)
    for piece, members in by_piece.items():
        for term in piece_terms(piece):
            if term in found:
                repeated[term].update(members)  # One record may have both "Port" and "port".
            else:
                found[term] = members
    return found | {term: "".join(more.union(found[term])) for term, more in repeated.items()}
