"""A Reader and a Writer that find records and read them in one statement.

The shared ones read the index first, and each of their steps would cost a round trip here.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import cast

from leangraph._model import Fact
from leangraph._stores.postgres.session import PostgresSession, bound
from leangraph._stores.sql.index import BLOCK, FIRST_CHARACTER, are_rare
from leangraph._stores.sql.reader import PAGE, SqlReader
from leangraph._stores.sql.session import Namespace, Rows, Session
from leangraph._stores.sql.vocabulary import search_statement
from leangraph._stores.sql.writer import SqlWriter
from leangraph.protocols._many import ReadsMany, TermSearch
from leangraph.protocols._rows import from_row
from leangraph.protocols._where import R, Where

_MOST_CONDITIONS = 32
_FIRST_WINDOW, _GROWTH = 2, 4
_FREQUENCY = "SELECT records FROM leangraph_terms WHERE namespace = t.namespace AND term = t.term"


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
        if not all(conditions):
            return
        rows: Rows = []
        if first := first if len(conditions) <= _MOST_CONDITIONS else 0:
            statement, values = self._first_page(column, conditions, first, reverse)
            rows = sorted(self._run_selection(first, statement, *values), reverse=reverse)
        yield from rows
        if len(rows) == first and first != limit:
            rest = islice(self._positions(where, limit, reverse), first, None)
            yield from self._column(column, rest)

    def _first_page(
        self, columns: str, conditions: Sequence[list[str]], limit: int, reverse: bool
    ) -> tuple[str, tuple[object, ...]]:
        blocks = range(self.last_position // BLOCK + 1)[:: -1 if reverse else 1]
        width, lows, highs = len(blocks) if are_rare(conditions[0]) else _FIRST_WINDOW, [], []
        while blocks:
            window, blocks, width = blocks[:width], blocks[width:], width * _GROWTH
            lows.append(min(window))
            highs.append(max(window))
        statement = _selection(columns, len(conditions), reverse)
        values = (self.namespace.id, lows, highs, limit, *conditions)
        return statement, values

    def _run_selection(self, limit: int, statement: str, *values: object) -> Rows:
        return self.session.run(statement, *values)


class PostgresWriter(_InOneStatement, SqlWriter):
    def _run_selection(self, limit: int, statement: str, *values: object) -> Rows:
        # A write looks the same record up several times.
        run = self.session.run_and_keep if limit == 1 else self.session.run
        return run(statement, *values)


class PostgresReader(_InOneStatement, ReadsMany):
    """It keeps the frequency of each term that it finds, because a search asks for that next."""

    def __init__(self, session: Session, namespace: Namespace) -> None:
        super().__init__(session, namespace)
        self._counts: dict[str, int] = {}

    def locate_each(self, wheres: Sequence[Where[Fact]], limit: int) -> list[Mapping[int, str]]:
        asked = {}
        for at, where in enumerate(wheres):
            conditions = self._conditions(where) if where.positions is None else []
            if 0 < len(conditions) <= _MOST_CONDITIONS and all(conditions):
                statement, values = self._first_page("entity", conditions, limit, reverse=True)
                asked[at] = bound(statement, *values)
        found = dict(zip(asked, self.session.select_each(list(asked.values())), strict=True))
        return [
            dict(sorted(found[at], reverse=True)) if at in found else self.locate(where, limit)
            for at, where in enumerate(wheres)
        ]

    def terms_each(self, searches: Sequence[TermSearch]) -> list[Sequence[str]]:
        columns, asked = f"term, ({_FREQUENCY})", {}
        for search in searches:
            if statement := search_statement(columns, self.namespace.id, *search):
                asked[search] = bound(statement[0], *statement[1])
        found = dict(zip(asked, self.session.select_each(list(asked.values())), strict=True))
        self._counts.update(row for rows in found.values() for row in rows)
        return [[term for term, _ in found.get(search, ())] for search in searches]

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        if new := [term for term in terms if term not in self._counts]:
            self._counts.update(dict.fromkeys(new, 0) | dict(super().frequencies(new)))
        return {term: count for term in sorted(terms) if (count := self._counts[term])}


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
