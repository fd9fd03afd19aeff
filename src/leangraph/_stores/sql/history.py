"""Changes, their edits, and which names each edit mentions."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from operator import itemgetter

import attrs

from leangraph._model import Change, Edit, Entity, Fact, Record
from leangraph._stores.sql.labels import short
from leangraph._stores.sql.session import Session, as_json, batches
from leangraph.protocols._rows import change_from_row, change_to_row, edit_from_row, edit_to_row

_PAGE = 500
_MENTIONS = "FROM leangraph_mentions WHERE namespace = ? AND name IN ?"
_EDITS = "FROM leangraph_edits WHERE namespace = ? AND revision = ?"


class History:
    def __init__(self, session: Session, namespace: int) -> None:
        self._session, self._namespace = session, namespace

    def changes(
        self,
        after: int,
        before: int,
        about: Collection[str] | None = None,
        session: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Change]:
        statement = "SELECT data FROM leangraph_changes WHERE namespace = ? AND revision > ?"
        values: list[object] = [self._namespace, after]
        if session is not None:
            statement += " AND session = ?"
            values.append(short(session))
        if about is not None:
            # Looked up once, so that a long list of names is not sent again for every page.
            revisions = self._session.run(
                f"SELECT DISTINCT revision {_MENTIONS} AND revision > ? AND revision < ? "
                "ORDER BY revision DESC",
                *(self._namespace, list(map(short, about)), after, before),
            )
            statement += " AND revision IN ? ORDER BY revision DESC"
            pages = batches((revision for (revision,) in revisions), _PAGE)
            found = (row for page in pages for row in self._session.run(statement, *values, page))
            yield from (change_from_row(json.loads(data)) for (data,) in islice(found, limit))
            return
        statement += " AND revision < ? ORDER BY revision DESC LIMIT ?"
        left = before if limit is None else limit
        while left > 0:
            rows = self._session.run(statement, *values, before, min(left, _PAGE))
            for (data,) in rows:
                change = change_from_row(json.loads(data))
                before = change.revision
                yield change
            left = left - _PAGE if len(rows) == _PAGE else 0

    def edits(self, revision: int, about: Collection[str] | None) -> Iterator[Edit]:
        if about is None:
            yield from self._all_edits(revision)
        elif self._session.run(
            f"SELECT 1 {_EDITS} LIMIT 1 OFFSET ?", self._namespace, revision, len(about)
        ):
            statement = f"SELECT number {_MENTIONS} AND revision = ?"
            found = self._session.run(statement, self._namespace, list(map(short, about)), revision)
            yield from (edit for _, edit in self._edits_by_number(revision, {n for (n,) in found}))
        else:
            # There are fewer edits than names, so testing each edit is the cheaper way.
            for edit in self._all_edits(revision):
                if any(name in about for name in edit.about):
                    yield edit

    def _all_edits(self, revision: int) -> Iterator[Edit]:
        statement = f"SELECT number, data {_EDITS} AND number > ? ORDER BY number LIMIT ?"
        last = -1
        while True:
            rows = self._session.run(statement, self._namespace, revision, last, _PAGE)
            yield from (edit_from_row(json.loads(data)) for _, data in rows)
            if len(rows) < _PAGE:
                return
            last = rows[-1][0]

    def add_edits(
        self, edits: Sequence[tuple[int, int, Edit]], encoded: Mapping[int, str] | None = None
    ) -> None:
        """Store edits, each given as its revision, its number in that revision, and itself.

        `encoded` has the JSON of each record that they add, by position, if the caller has it.
        """

        def data(edit: Edit) -> str:
            if encoded and edit.after and not edit.before:
                return f"[null,{encoded[edit.after.position]}]"
            return as_json(edit_to_row(edit))

        rows = [(self._namespace, revision, n, data(edit)) for revision, n, edit in edits]
        self._session.insert("leangraph_edits", rows)
        self._session.insert("leangraph_mentions", sorted(self._mentions(edits), key=itemgetter(1)))

    def put_changes(self, changes: Iterable[Change]) -> None:
        rows = [
            (
                self._namespace,
                change.revision,
                "" if change.session is None else short(change.session),
                as_json(change_to_row(change)),
            )
            for change in changes
        ]
        conflict = "(namespace, revision) DO UPDATE SET data = excluded.data"
        self._session.insert("leangraph_changes", rows, conflict)

    def erase(self, records: Collection[Record]) -> None:
        keys = {record.key for record in records}
        names = {
            short(name)
            for record in records
            for name in (
                (record.id,) if isinstance(record, Entity | Fact) else Edit(None, record).about
            )
        }
        places: dict[int, set[int]] = {}
        statement = f"SELECT revision, number {_MENTIONS}"
        for revision, number in self._session.run(statement, self._namespace, list(names)):
            places.setdefault(revision, set()).add(number)
        erased = [
            (revision, number, edit)
            for revision, numbers in places.items()
            for number, edit in self._edits_by_number(revision, numbers)
            if edit.record.key in keys
        ]
        self._session.run_each(
            f"DELETE {_EDITS} AND number = ?", [(self._namespace, r, n) for r, n, _ in erased]
        )
        self._session.run_each(
            "DELETE FROM leangraph_mentions "
            "WHERE namespace = ? AND name = ? AND revision = ? AND number = ?",
            self._mentions(erased),
        )
        self.put_changes(
            attrs.evolve(change, size=change.size - lost)
            for revision, lost in Counter(revision for revision, _, _ in erased).items()
            for change in self.changes(revision - 1, revision + 1)
        )

    def forget(self, before: datetime, next_revision: int) -> None:
        recent = (
            change.revision for change in self.changes(0, next_revision) if change.time >= before
        )
        first_kept = min(recent, default=next_revision)
        for table in ("leangraph_changes", "leangraph_edits", "leangraph_mentions"):
            statement = f"DELETE FROM {table} WHERE namespace = ? AND revision < ?"
            self._session.run(statement, self._namespace, first_kept)

    def _edits_by_number(self, revision: int, numbers: Iterable[int]) -> Iterator[tuple[int, Edit]]:
        statement = f"SELECT number, data {_EDITS} AND number IN ? ORDER BY number"
        for batch in batches(sorted(numbers), _PAGE):
            for number, data in self._session.run(statement, self._namespace, revision, batch):
                yield number, edit_from_row(json.loads(data))

    def _mentions(self, edits: Iterable[tuple[int, int, Edit]]) -> list[tuple[int, str, int, int]]:
        return [
            (self._namespace, short(name), revision, number)
            for revision, number, edit in edits
            for name in edit.about
        ]
