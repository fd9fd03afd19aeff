"""A Reader over the tables. It keeps no cursor open, so its iterables can be interleaved."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import cast

import attrs

from leangraph._model import Change, Edit, Fact, Record
from leangraph._stores.sql import labels
from leangraph._stores.sql.history import History
from leangraph._stores.sql.index import Index
from leangraph._stores.sql.session import Namespace, Session, batches
from leangraph._stores.sql.vocabulary import Vocabulary
from leangraph.protocols._base import tally_of
from leangraph.protocols._rows import from_row
from leangraph.protocols._where import Facet, R, Where, counts_add_up, facet_values

PAGE = 1_000
_MOST_COUNTED = 50
_RECORDS = "FROM leangraph_records WHERE namespace = ? AND position IN ?"


class SqlReader:
    filters = frozenset(("positions", *labels.LETTERS))

    def __init__(self, session: Session, namespace: Namespace) -> None:
        self.session, self.namespace = session, namespace
        self._index = Index(session, namespace.id)
        self._vocabulary = Vocabulary(session, namespace.id)
        self._history = History(session, namespace.id)

    @property
    def revision(self) -> int:
        return self.namespace.revision

    @property
    def last_position(self) -> int:
        return self.namespace.last_position

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        if where.positions is None:
            return cast("Iterable[R]", self._records(self._positions(where, limit, reverse)))
        named = self._records(sorted(set(where.positions), reverse=reverse))
        return cast("Iterable[R]", islice(filter(where.matches, named), limit))

    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        if where.positions is not None:
            return {f.position: f.entity for f in self.scan(where, limit=limit, reverse=True)}
        return dict(self._column("entity", self._positions(where, limit, reverse=True)))

    def count(self, where: Where[R]) -> int:
        if where.positions is not None:
            return sum(1 for _ in self.scan(where))
        if labels.conditions(where) == [[labels.ALL]]:
            return sum(self.namespace.counts[partition] for partition in self._partitions(where))
        if counts_add_up(where):
            return sum(self._index.sizes(self._conditions(where)[0]).values())
        return self._index.count(self._conditions(where), self.last_position)

    def tally(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        names = where.entities if facet == "entity" else None
        plain = Where(where.of, entities=names, states=where.states)
        if facet in ("type", "scope") and where != plain == attrs.evolve(where, scopes=None):
            return self._tally_in_scopes(where, facet)
        if where != plain or facet not in labels.FACETS:
            return tally_of(self.scan(where), where, facet)
        counts = Counter[str]()
        if names is not None:
            spelled = {labels.short(name): name for name in names}
            for label, size in self._index.sizes(self._conditions(where)[0]).items():
                counts[spelled[label[2:]]] += size
            return counts
        for partition in self._partitions(where):
            for label, size in self._index.sizes_under(partition + labels.FACETS[facet]).items():
                counts[self._value(label, facet)] += size
        return counts

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        return self._vocabulary.frequencies(terms)

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        return self._vocabulary.find(prefix, containing, limit)

    def changes(
        self,
        *,
        after: int = 0,
        before: int | None = None,
        about: Collection[str] | None = None,
        session: str | None = None,
        limit: int | None = None,
    ) -> Iterable[Change]:
        end = self.revision + 1 if before is None else before
        return self._history.changes(after, end, about, session, limit)

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        return self._history.edits(revision, about)

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        spelled = {labels.short(fact_id): fact_id for fact_id in ids}
        rows = self.session.run(
            "SELECT fact, uses, last_use FROM leangraph_uses WHERE namespace = ? AND fact IN ?",
            *(self.namespace.id, sorted(spelled)),
        )
        return {spelled[fact]: (uses, datetime.fromisoformat(last)) for fact, uses, last in rows}

    def warnings(self) -> Sequence[str]:
        return ()

    def _tally_in_scopes(self, where: Where[R], facet: Facet) -> Mapping[str, int]:
        """A project's brief asks for this, and reading all its facts would take too long."""
        stored = [
            label
            for partition in self._partitions(where)
            for label in self._index.sizes_under(partition + labels.FACETS[facet])
        ]
        if len(stored) > _MOST_COUNTED:
            return tally_of(self.scan(where), where, facet)
        counts = Counter[str]()
        for label in stored:
            if count := self._index.count([[label], *self._conditions(where)], self.last_position):
                counts[self._value(label, facet)] += count
        return counts

    def _partitions(self, where: Where[R]) -> list[str]:
        return [
            partition
            for partition in labels.partitions_of(where)
            if self.namespace.counts.get(partition)
        ]

    def _conditions(self, where: Where[R]) -> list[list[str]]:
        partitions = self._partitions(where)
        return [
            sorted(labels.in_partitions(partitions, fields)) for fields in labels.conditions(where)
        ]

    def _positions(self, where: Where[R], limit: int | None, reverse: bool) -> Iterator[int]:
        found = self._index.select(self._conditions(where), self.last_position, limit, reverse)
        return islice(found, limit)

    def _records(self, positions: Iterable[int]) -> Iterator[Record]:
        return (from_row(json.loads(data)) for _, data in self._column("data", positions))

    def _column(self, column: str, positions: Iterable[int]) -> Iterator[tuple[int, str]]:
        statement = f"SELECT position, {column} {_RECORDS}"
        for batch in batches(positions, PAGE):
            found = dict(self.session.run(statement, self.namespace.id, batch))
            yield from ((position, found[position]) for position in batch if position in found)

    def _value(self, label: str, facet: Facet) -> str:
        """The value in a label. If that is a digest, the value is read from a record."""
        if label[2] == labels.PLAIN:
            return label[3:]
        first = islice(self._index.select([[label]], self.last_position, None, False), 1)
        values = facet_values(next(self._records(first)), facet)
        return next(value for value in values if labels.short(value) == label[2:])
