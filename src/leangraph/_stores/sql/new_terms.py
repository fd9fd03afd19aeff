"""The terms of new records, gathered so that a large write changes each row of the index once."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from leangraph._model import Record
from leangraph._stores.sql import labels
from leangraph._stores.sql.index import Postings, place_of
from leangraph.protocols._terms import piece_terms, pieces

_MOST_ROWS = 100_000


class NewTerms:
    """`postings` lists the records that have each term, and `counts` says how many do."""

    def __init__(self) -> None:
        self.postings = Postings()
        self.counts: Counter[str] = Counter()

    @property
    def is_full(self) -> bool:
        return sum(map(len, self.postings.blocks.values())) > _MOST_ROWS

    def add(self, records: Iterable[Record]) -> None:
        # Pieces of text repeat, so each is turned into terms once for all the records of a block.
        groups: dict[tuple[str, int], dict[str, str]] = defaultdict(lambda: defaultdict(str))
        for record in records:
            block, member = place_of(record.position)
            by_piece = groups[labels.partition_of(record), block]
            for piece in pieces(record):
                by_piece[piece] += member
        for (partition, block), by_piece in groups.items():
            rows, prefix = self.postings.blocks[block], partition + labels.TERM
            for term, members in _by_term(by_piece).items():
                rows[prefix + labels.short(term)] += members
                self.counts[term] += len(members)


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
