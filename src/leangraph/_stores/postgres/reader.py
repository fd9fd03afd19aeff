"""A Reader and a Writer that find records and read them in one statement.

The shared ones read the index first, and each of their steps would cost a round trip here.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import TypeVar, cast

from leangraph._model import Fact
from leangraph._stores.postgres.session import PostgresSession
from leangraph._stores.sql.index import BLOCK, FIRST_CHARACTER, are_rare
from leangraph._stores.sql.reader import PAGE, SqlReader
from leangraph._stores.sql.session import Namespace, Rows, Session
from leangraph._stores.sql.writer import SqlWriter
from leangraph.protocols._rows import from_row
from leangraph.protocols._where import R, Where

T = TypeVar("T")

# A search that locates so few facts goes on to read them.
_FEW = 200
_MOST_KEPT = 5_000
_MOST_CONDITIONS = 32
_FIRST_WINDOW, _GROWTH = 2, 4


class _InOneStatement(SqlReader):
    session: PostgresSession

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        if where.positions is not None:
            return super().scan(where, limit=limit, reverse=reverse)
        rows = self._select("data", where, limit, reverse)
        return cast("Iterable[R]", (from_row(json.loads(data)) for _, data in rows))

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        if where.positions is not None:
            return super().locate(where, limit)
        return dict(self._select("entity", where, limit, reverse=True))

    def _select(
        self, column: str, where: Where[R], limit: int | None, reverse: bool
    ) -> Iterator[tuple[int, str]]:
        """One page is read at once. Any further ones are read in the shared way."""
        conditions, first = self._conditions(where), PAGE if limit is None else min(limit, PAGE)
        if len(conditions) > _MOST_CONDITIONS:
            first = 0
        rows = self._first_page(column, conditions, first, reverse) if first else []
        yield from rows
        if len(rows) == first and first != limit:
            rest = islice(self._positions(where, limit, reverse), first, None)
            yield from self._column(column, rest)

    def _first_page(
        self, columns: str, conditions: Sequence[list[str]], limit: int, reverse: bool
    ) -> Rows:
        if not all(conditions):
            return []
        blocks = range(self.last_position // BLOCK + 1)[:: -1 if reverse else 1]
        width, lows, highs = len(blocks) if are_rare(conditions[0]) else _FIRST_WINDOW, [], []
        while blocks:
            window, blocks, width = blocks[:width], blocks[width:], width * _GROWTH
            lows.append(min(window))
            highs.append(max(window))
        statement = _selection(columns, len(conditions), reverse)
        values = (self.namespace.id, lows, highs, limit, *conditions)
        return sorted(self._run_selection(limit, statement, *values), reverse=reverse)

    def _run_selection(self, limit: int, statement: str, *values: object) -> Rows:
        return self.session.run(statement, *values)


class PostgresWriter(_InOneStatement, SqlWriter):
    def _run_selection(self, limit: int, statement: str, *values: object) -> Rows:
        # A write looks the same record up several times.
        run = self.session.run_and_keep if limit == 1 else self.session.run
        return run(statement, *values)


class PostgresReader(_InOneStatement):
    """It keeps some of what it has read, but only for as long as its snapshot lasts."""

    def __init__(self, session: Session, namespace: Namespace) -> None:
        super().__init__(session, namespace)
        self._data: dict[int, str] = {}
        self._counts: dict[str, int] = {}
        self._awaited: list[list[int]] = []

    def batched(self, reads: Callable[[], T]) -> T:
        """See `leangraph._search.batching`."""

        def trial() -> T:
            # The last trial asked for these records, and this one may want only some of them.
            awaited, self._awaited = self._awaited, []
            for positions in awaited:
                self._fetch(positions)
            return reads()

        return self.session.batched(trial)

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        conditions = self._conditions(where) if where.positions is None and limit <= _FEW else []
        if not 0 < len(conditions) <= _MOST_CONDITIONS:
            return super().locate(where, limit)
        rows = self._first_page("entity, data", conditions, limit, reverse=True)
        self._keep((position, data) for position, _, data in rows)
        return {position: entity for position, entity, _ in rows}

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        if all(term in self._counts for term in terms):
            return {term: count for term in terms if (count := self._counts[term])}
        unanswered = self.session.unanswered
        found = super().frequencies(terms)
        if self.session.unanswered == unanswered:
            self._counts.update({term: found.get(term, 0) for term in terms})
        return found

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        found = self._vocabulary.find_with_frequencies(prefix, containing, limit)
        self._counts.update(found)
        return list(found)

    def _column(self, column: str, positions: Iterable[int]) -> Iterator[tuple[int, str]]:
        if column != "data" or not isinstance(positions, list) or len(positions) > PAGE:
            return super()._column(column, positions)
        found = {at: data for at in positions if (data := self._data.get(at))}
        return iter((found if len(found) == len(positions) else self._fetch(positions)).items())

    def _fetch(self, positions: list[int]) -> dict[int, str]:
        unanswered = self.session.unanswered
        found = dict(super()._column("data", positions))
        if self.session.unanswered > unanswered:
            self._awaited.append(positions)
        self._keep(found.items())
        return found

    def _keep(self, rows: Iterable[tuple[int, str]]) -> None:
        if len(self._data) > _MOST_KEPT:
            self._data.clear()
        self._data.update(rows)


@lru_cache(maxsize=256)
def _selection(columns: str, conditions: int, reverse: bool) -> str:
    """The values are the namespace, the windows' two ends, the limit and each list of labels.

    Each subquery depends on the one before it. So the server has to run them as nested loops, in
    this order, and it stops at the limit without reading the later windows.
    """
    order = "DESC" if reverse else "ASC"
    members = "string_agg(members, '') AS members FROM leangraph_postings WHERE namespace = $1"
    others = range(1, conditions)
    probes = "".join(
        f"LATERAL (SELECT {members} AND label = ANY(${n + 5}) AND block = c0.block "
        f"AND c{n - 1}.members IS NOT NULL) c{n}, "
        for n in others
    )
    tests = "".join(f" AND strpos(c{n}.members, member) > 0" for n in others)
    return f"""SELECT position, {columns} FROM leangraph_records
        WHERE namespace = $1 AND position = ANY(ARRAY(
            SELECT c0.block * {BLOCK} + code - {FIRST_CHARACTER}
            FROM unnest($2::bigint[], $3::bigint[]) AS windows (low, high),
            LATERAL (SELECT block, {members} AND label = ANY($5) AND block BETWEEN low AND high
                GROUP BY block ORDER BY block {order}) c0,
            {probes}
            LATERAL (SELECT DISTINCT ascii(member) AS code
                FROM unnest(string_to_array(c0.members, NULL)) AS member
                WHERE c{conditions - 1}.members IS NOT NULL{tests} ORDER BY 1 {order}) found
            LIMIT $4))"""
