"""A Writer over the tables. It writes in batches, so a Change of any size takes little memory."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

import attrs

from leangraph._model import Change, Edit, Record, entities_of
from leangraph._stores.sql import labels
from leangraph._stores.sql.index import Postings, grouped
from leangraph._stores.sql.new_terms import NewTerms
from leangraph._stores.sql.reader import SqlReader
from leangraph._stores.sql.session import Namespace, Session, as_json, batches
from leangraph._text.words import TOKENISER_VERSION
from leangraph.protocols._rows import from_row, to_row
from leangraph.protocols._terms import index_terms
from leangraph.protocols._where import R, Where, all_classes

_BATCH = 4_000


class SqlWriter(SqlReader):
    """One write to one namespace.

    Attributes:
        change: The last Change that this write adds.
        erased: The records that it erases.
        remains: The places where their text remains. The store adds to it while it commits.
    """

    def __init__(self, session: Session, namespace: Namespace) -> None:
        super().__init__(session, namespace)
        self.change: Change | None = None
        self.erased: list[Record] = []
        self.remains: list[str] = []
        self._new_terms = NewTerms()
        self._applied = 0
        self._altered = False
        if namespace.tokeniser < TOKENISER_VERSION:
            self._rebuild_index()

    def apply(self, edits: Sequence[Edit]) -> None:
        self._store_records(edits, in_history=True)

    def frequencies(self, terms: Collection[str]) -> Mapping[str, int]:
        self._store_new_terms()
        return super().frequencies(terms)

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> Sequence[str]:
        self._store_new_terms()
        return super().terms(prefix=prefix, containing=containing, limit=limit)

    def record(self, change: Change) -> None:
        self.change = attrs.evolve(change, size=self._applied, edits=())
        self._history.put_changes([self.change])

    def erase(self, records: Collection[Record]) -> Sequence[str]:
        keys = {record.key for record in records}
        live = [r for where in all_classes() for r in self.scan(attrs.evolve(where, keys=keys))]
        self._store_records([Edit(record, None) for record in live])
        self._history.erase(records)
        self.session.run(
            "DELETE FROM leangraph_uses WHERE namespace = ? AND fact IN ?",
            *(self.namespace.id, list(map(labels.short, keys))),
        )
        self.erased += records
        self._altered = True
        return self.remains

    def forget_history(self, before: datetime) -> None:
        self._history.forget(before, self.revision + 1)
        self._altered = True

    def seed(
        self,
        records: Iterable[Record],
        history: Iterable[tuple[Change, Iterable[Edit]]],
        uses: Iterable[tuple[str, int, datetime]] = (),
    ) -> None:
        for batch in batches(records, _BATCH):
            self._store_records([Edit(None, record) for record in batch])
        for edits in batches(self._store_changes(history), _BATCH):
            self._history.add_edits(edits)
            self._raise_last_position(record for _, _, edit in edits for record in edit.versions)
        for used in batches(uses, _BATCH):
            add_uses(self.session, self.namespace.id, used)
        self._altered = True

    def finish(self) -> bool:
        """Write the namespace's row, and say whether there is anything to commit."""
        if self.change is None and (self._applied or not self._altered):
            return False
        self._store_new_terms()
        namespace = self.namespace
        self.session.run(
            "UPDATE leangraph_namespaces "
            "SET revision = ?, last_position = ?, tokeniser = ?, counts = ? WHERE id = ?",
            self.change.revision if self.change else namespace.revision,
            *(namespace.last_position, TOKENISER_VERSION, as_json(namespace.counts), namespace.id),
        )
        return True

    def _conditions(self, where: Where[R]) -> list[list[str]]:
        if where.terms:
            self._store_new_terms()
        return super()._conditions(where)

    def _store_changes(
        self, history: Iterable[tuple[Change, Iterable[Edit]]]
    ) -> Iterator[tuple[int, int, Edit]]:
        """Store these Changes, and yield each of their edits with its revision and number."""
        changes = []
        for change, edits in history:
            yield from ((change.revision, number, edit) for number, edit in enumerate(edits))
            self.change = attrs.evolve(change, edits=())
            changes.append(self.change)
            if len(changes) == _BATCH:
                self._history.put_changes(changes)
                changes.clear()
        self._history.put_changes(changes)

    def _store_records(self, edits: Sequence[Edit], *, in_history: bool = False) -> None:
        namespace, revision = self.namespace.id, self.revision + 1
        # Delete before inserting, because one record may take the position of another.
        if gone := [edit.before.position for edit in edits if edit.before]:
            statement = "DELETE FROM leangraph_records WHERE namespace = ? AND position IN ?"
            self.session.run(statement, namespace, gone)
        for batch in batches(edits, _BATCH):
            records = [edit.after for edit in batch if edit.after]
            data = {r.position: as_json(to_row(r)) for r in records}
            rows = [
                (namespace, r.position, next(iter(entities_of(r)), ""), data[r.position])
                for r in records
            ]
            self.session.insert("leangraph_records", rows)
            self._raise_last_position(records)
            if in_history:
                numbered = enumerate(batch, self._applied)
                self._history.add_edits([(revision, n, edit) for n, edit in numbered], data)
                self._applied += len(batch)
        changed = (Edit(e.before, None) if _has_moved(e) else e for e in edits if e.before)
        # Likewise, the records that leave a position come before those that take one.
        for batch in batches(changed, _BATCH):
            self._reindex(batch)
        arriving = (e.after for e in edits if e.after and (not e.before or _has_moved(e)))
        for records in batches(arriving, _BATCH):
            self._index_new(records)

    def _index_new(self, records: Sequence[Record]) -> None:
        added, counts = Postings(), self.namespace.counts
        for (partition, block), group in grouped(records).items():
            added.blocks[block].update(labels.members_by_field(partition, group))
            counts[partition] = counts.get(partition, 0) + len(group)
            self._new_terms.add(partition, block, group)
        self._index.add(added)
        if self._new_terms.is_full:
            self._store_new_terms()

    def _store_new_terms(self) -> None:
        if self._new_terms:
            waiting, self._new_terms = self._new_terms, NewTerms()
            counts = waiting.finish()
            for rows in batches(waiting.rows(self.namespace.id), _BATCH):
                self._index.add_rows(rows)
            self._vocabulary.adjust(counts)

    def _reindex(self, edits: Iterable[Edit]) -> None:
        """Index edits of stored records, none of which changes a record's position."""
        self._store_new_terms()
        removed, added = Postings(), Postings()
        term_changes: Counter[str] = Counter()
        for edit in edits:
            old_terms, old = self._count_and_label(edit.before, -1)
            new_terms, new = self._count_and_label(edit.after, 1)
            term_changes.update(new_terms)
            term_changes.subtract(old_terms)
            removed.add(edit.record.position, old - new)
            added.add(edit.record.position, new - old)
        self._index.remove(removed)
        self._index.add(added)
        self._vocabulary.adjust(term_changes)

    def _count_and_label(self, record: Record | None, step: int) -> tuple[set[str], set[str]]:
        """Add `step` to the count of a record's partition, and return its terms and labels."""
        if record is None:
            return set(), set()
        partition, terms, counts = (
            labels.partition_of(record),
            index_terms(record),
            self.namespace.counts,
        )
        counts[partition] = counts.get(partition, 0) + step
        record_labels = set(labels.members_by_field(partition, {"": record}))
        record_labels.update([partition + labels.TERM + labels.short(term) for term in terms])
        return terms, record_labels

    def _raise_last_position(self, records: Iterable[Record]) -> None:
        highest = max((record.position for record in records), default=0)
        self.namespace.last_position = max(self.last_position, highest)

    def _rebuild_index(self) -> None:
        namespace = self.namespace
        for table in ("leangraph_postings", "leangraph_terms", "leangraph_trigrams"):
            self.session.run(f"DELETE FROM {table} WHERE namespace = ?", namespace.id)
        namespace.counts.clear()
        for start in range(0, self.last_position + 1, _BATCH):
            rows = self.session.run(
                "SELECT data FROM leangraph_records "
                "WHERE namespace = ? AND position >= ? AND position < ?",
                *(namespace.id, start, start + _BATCH),
            )
            self._index_new([from_row(json.loads(data)) for (data,) in rows])
        self._altered = True


def _has_moved(edit: Edit) -> bool:
    return bool(edit.before and edit.after and edit.before.position != edit.after.position)


def add_uses(session: Session, namespace: int, uses: Iterable[tuple[str, int, datetime]]) -> None:
    # Sorted, so that two callers lock the rows in the same order and cannot deadlock.
    rows = sorted((namespace, labels.short(fact), n, last.isoformat()) for fact, n, last in uses)
    session.insert(
        "leangraph_uses",
        rows,
        "(namespace, fact) DO UPDATE "
        "SET uses = leangraph_uses.uses + excluded.uses, last_use = excluded.last_use",
    )
