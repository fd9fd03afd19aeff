"""The terms in use, findable by their start or, through trigrams, by any part."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from leangraph._stores.sql.session import Session, batches
from leangraph._text.display import storable

_BATCH = 4_000
_LAST_CHARACTER = "\U0010ffff"


class Vocabulary:
    def __init__(self, session: Session, namespace: int) -> None:
        self._session, self._namespace = session, namespace

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        wanted = sorted(terms)
        if not "".join(wanted).isprintable():
            wanted = [term for term in wanted if storable(term) == term]
        statement = "SELECT term, records FROM leangraph_terms WHERE namespace = ? AND term IN ?"
        return dict(self._session.run(statement, self._namespace, wanted)) if wanted else {}

    def find(self, prefix: str, containing: str, limit: int) -> list[str]:
        found = search_statement("term", self._namespace, prefix, containing, limit)
        return [term for (term,) in self._session.run(found[0], *found[1])] if found else []

    def adjust(self, changes: Mapping[str, int]) -> None:
        """Add the given amount to each term's number of records."""
        terms = sorted(term for term, change in changes.items() if change)
        before = self.frequencies(terms)
        after = {term: before.get(term, 0) + changes[term] for term in terms}
        session, namespace = self._session, self._namespace
        session.insert(
            "leangraph_terms",
            [(namespace, term, len(term), count) for term, count in after.items() if count > 0],
            "(namespace, term) DO UPDATE SET records = excluded.records",
        )
        new = [term for term, count in after.items() if count > 0 and term not in before]
        for rows in batches(self._trigram_rows(new), _BATCH):
            session.insert("leangraph_trigrams", rows)
        if unused := [term for term, count in after.items() if count <= 0]:
            session.run(
                "DELETE FROM leangraph_terms WHERE namespace = ? AND term IN ?", namespace, unused
            )
            session.run_each(
                "DELETE FROM leangraph_trigrams "
                "WHERE namespace = ? AND trigram = ? AND size = ? AND term = ?",
                list(self._trigram_rows(unused)),
            )

    def _trigram_rows(self, terms: list[str]) -> Iterator[tuple[int, str, int, str]]:
        """In the table's order, if the terms are sorted."""
        # The empty trigram lists every term, shortest first, for parts too short to have one.
        having = defaultdict(list, {"": sorted(terms, key=len)})
        for term in having[""]:
            for trigram in {term[at : at + 3] for at in range(len(term) - 2)}:
                having[trigram].append(term)
        for trigram in sorted(having):
            yield from [(self._namespace, trigram, len(term), term) for term in having[trigram]]


def search_statement(
    columns: str, namespace: int, prefix: str, containing: str, limit: int
) -> tuple[str, tuple[object, ...]] | None:
    """The SELECT for `Reader.terms` and its values, or `None` if no stored term can match."""
    if storable(prefix + containing) != prefix + containing:
        return None
    trigram = containing[:3] if len(containing) > 2 else ""
    if prefix and not trigram:
        source, values = "leangraph_terms t WHERE namespace = ?", []
    else:
        source, values = "leangraph_trigrams t WHERE namespace = ? AND trigram = ?", [trigram]
    if prefix:
        source += " AND term >= ? AND term < ?"
        values += [prefix, prefix + _LAST_CHARACTER]
    if containing:
        source += " AND instr(term, ?) > 0"
        values.append(containing)
    statement = f"SELECT {columns} FROM {source} ORDER BY size, term LIMIT ?"
    return statement, (namespace, *values, limit)
