"""The inverted index: for each label, the positions of the records that have it.

Positions are divided into blocks. A row lists the positions in one block that have one label, as an
unordered string with one character for each. A write therefore changes only short rows, however
large the store is, and the newest matches are found by reading only the last blocks.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter

from leangraph._model import Record
from leangraph._stores.sql import labels
from leangraph._stores.sql.session import Session

BLOCK = 2_048
FIRST_CHARACTER = 0x100
_FIRST_WINDOW, _WIDEST_WINDOW = 4, 1_024
_MOST_PROBES = 2_000
# Few records have any one of these, so there is no point in reading them a window at a time.
_RARE = tuple(labels.LETTERS[name] for name in ("keys", "texts", "ends"))
_ROWS = "FROM leangraph_postings WHERE namespace = ? AND label IN ?"


def place_of(position: int) -> tuple[int, str]:
    """A position's block, and the character that stands for it there."""
    block, offset = divmod(position, BLOCK)
    return block, chr(FIRST_CHARACTER + offset)


def grouped(records: Iterable[Record]) -> dict[tuple[str, int], dict[str, Record]]:
    """For each partition and block, its records by the characters that stand for them."""
    groups: dict[tuple[str, int], dict[str, Record]] = defaultdict(dict)
    for record in records:
        block, member = place_of(record.position)
        groups[labels.partition_of(record), block][member] = record
    return groups


def are_rare(wanted: list[str]) -> bool:
    return wanted[0][1] in _RARE


class Postings:
    """Pairs of label and position, grouped as the table's rows are."""

    def __init__(self) -> None:
        self.blocks: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))

    def add(self, position: int, record_labels: Iterable[str]) -> None:
        block, member = place_of(position)
        members = self.blocks[block]
        for label in record_labels:
            members[label] += member


class Index:
    def __init__(self, session: Session, namespace: int) -> None:
        self._session, self._namespace = session, namespace

    def select(
        self, conditions: Sequence[list[str]], last_position: int, limit: int | None, reverse: bool
    ) -> Iterator[int]:
        """The positions that have a label from each list, in order. `limit` is only a hint."""
        if not all(conditions):
            return
        blocks = range(last_position // BLOCK + 1)[:: -1 if reverse else 1]
        read_all = limit is None or are_rare(conditions[0])
        width = _WIDEST_WINDOW if read_all else _FIRST_WINDOW
        done = found = 0
        while window := blocks[done : done + width]:
            for block, members in self._matches(conditions, window):
                start = block * BLOCK - FIRST_CHARACTER
                found += len(members)
                yield from (start + ord(member) for member in sorted(members, reverse=reverse))
            done += len(window)
            if limit is not None:
                # Read enough blocks to reach the limit at the rate so far, plus a margin.
                needed = 1.5 * done * max(limit - found, 0) / (found + 0.05)
                width = min(int(needed) + _FIRST_WINDOW, _WIDEST_WINDOW)

    def count(self, conditions: Sequence[list[str]], last_position: int) -> int:
        blocks = range(last_position // BLOCK + 1)
        windows = (blocks[at : at + _WIDEST_WINDOW] for at in blocks[::_WIDEST_WINDOW])
        return sum(len(found) for w in windows for _, found in self._matches(conditions, w))

    def sizes(self, wanted: list[str]) -> Mapping[str, int]:
        """How many records have each of these labels."""
        statement = f"SELECT label, sum(length(members)) {_ROWS} GROUP BY label"
        return dict(self._session.run(statement, self._namespace, wanted)) if wanted else {}

    def sizes_under(self, prefix: str) -> Mapping[str, int]:
        """How many records have each label of one partition and field."""
        rows = self._session.run(
            "SELECT label, sum(length(members)) FROM leangraph_postings "
            "WHERE namespace = ? AND label > ? AND label < ? GROUP BY label",
            *(self._namespace, prefix, prefix + "~"),
        )
        return dict(rows)

    def add(self, postings: Postings) -> None:
        rows = [
            (self._namespace, label, block, members)
            for block, by_label in postings.blocks.items()
            for label, members in by_label.items()
        ]
        rows.sort(key=itemgetter(1))  # In the table's order, each page is visited once.
        self.add_rows(rows)

    def add_rows(self, rows: list[tuple[int, str, int, str]]) -> None:
        """No two of them may be for one label and block."""
        self._put(rows, "leangraph_postings.members || excluded.members")

    def remove(self, postings: Postings) -> None:
        kept, emptied = [], []
        for block, leaving in postings.blocks.items():
            if not leaving:
                continue
            statement = f"SELECT label, members {_ROWS} AND block = ?"
            for label, old in self._session.run(statement, self._namespace, list(leaving), block):
                if members := old.translate(dict.fromkeys(map(ord, leaving[label]))):
                    kept.append((self._namespace, label, block, members))
                else:
                    emptied.append((self._namespace, label, block))
        self._put(kept, "excluded.members")
        self._session.run_each(
            "DELETE FROM leangraph_postings WHERE namespace = ? AND label = ? AND block = ?",
            emptied,
        )

    def _put(self, rows: list[tuple[int, str, int, str]], members: str) -> None:
        conflict = f"(namespace, label, block) DO UPDATE SET members = {members}"
        self._session.insert("leangraph_postings", rows, conflict)

    def _matches(
        self, conditions: Sequence[list[str]], window: range
    ) -> Iterator[tuple[int, Collection[str]]]:
        blocks: Collection[int] = window
        matched: list[dict[int, str]] = []
        for wanted in conditions:
            matched.append(self._members(wanted, blocks, probe=bool(matched)))
            blocks = [block for block in blocks if block in matched[-1]]
            if not blocks:
                return
        for block in blocks:
            fewest, *others = sorted((members[block] for members in matched), key=len)
            found = set(fewest)
            for members in others:
                # Searching a string is much quicker than making an object of each character.
                few = len(found) < 200
                found = {m for m in found if m in members} if few else found.intersection(members)
            yield block, found

    def _members(self, wanted: list[str], blocks: Collection[int], probe: bool) -> dict[int, str]:
        statement = f"SELECT block, members {_ROWS} AND block "
        values: tuple[object, ...]
        if probe and len(wanted) * len(blocks) <= _MOST_PROBES:
            statement, values = statement + "IN ?", (list(blocks),)
        else:
            statement, values = statement + "BETWEEN ? AND ?", (min(blocks), max(blocks))
        found: dict[int, str] = defaultdict(str)
        for block, members in self._session.run(statement, self._namespace, wanted, *values):
            found[block] += members
        return found
