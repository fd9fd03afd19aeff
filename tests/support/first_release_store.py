"""A Store that was written for the first release, with no base class. Never change it."""

import json
import os
import threading
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path

import attrs

import leangraph
from leangraph import Change, Edit
from leangraph.protocols import facet_values, from_row, index_terms, to_row


class Snapshot:
    """Both the Reader and the Writer. A write changes a copy, so readers never need a lock."""

    def __init__(self, records=(), history=(), used=(), revision=0, last_position=0):
        self.records = {record.key: record for record in records}
        self.history, self.used, self.pending = list(history), dict(used), []
        self.revision, self.last_position = revision, last_position

    def copy(self):
        revision = self.history[-1].revision if self.history else self.revision
        return Snapshot(
            self.records.values(), self.history, self.used, revision, self.last_position
        )

    def scan(self, where, *, limit=None, reverse=False):
        found = filter(where.matches, self.records.values())
        return sorted(found, key=lambda record: record.position, reverse=reverse)[:limit]

    def locate(self, where, limit):
        return {fact.position: fact.entity for fact in self.scan(where, limit=limit, reverse=True)}

    def count(self, where):
        return len(self.scan(where))

    def tally(self, where, facet):
        values = (value for record in self.scan(where) for value in facet_values(record, facet))
        wanted = where.entities if facet == "entity" else None
        return Counter(value for value in values if wanted is None or value in wanted)

    def frequencies(self, terms):
        return {term: self.vocabulary[term] for term in terms if term in self.vocabulary}

    def terms(self, *, prefix="", containing="", limit):
        found = (term for term in self.vocabulary if term.startswith(prefix) and containing in term)
        return sorted(found, key=lambda term: (len(term), term))[:limit]

    @cached_property
    def vocabulary(self):
        return Counter(term for record in self.records.values() for term in index_terms(record))

    def changes(self, *, after=0, before=None, about=None, session=None, limit=None):
        found = (
            attrs.evolve(change, edits=())
            for change in reversed(self.history)
            if change.revision > after
            and (before is None or change.revision < before)
            and session in (None, change.session)
            and (about is None or any(edit.about.intersection(about) for edit in change.edits))
        )
        return islice(found, limit)

    def edits(self, revision, *, about=None):
        edits = next((change.edits for change in self.history if change.revision == revision), ())
        return [edit for edit in edits if about is None or edit.about.intersection(about)]

    def uses(self, ids):
        return {fact_id: self.used[fact_id] for fact_id in ids if fact_id in self.used}

    def warnings(self):
        return ()

    def apply(self, edits):
        for edit in edits:
            self.records.pop(edit.record.key, None)
            if edit.after:
                self.records[edit.after.key] = edit.after
                self.last_position = max(self.last_position, edit.after.position)
        self.pending += edits
        vars(self).pop("vocabulary", None)

    def record(self, change):
        self.history.append(with_edits(change, self.pending))

    def erase(self, records):
        keys = {record.key for record in records}
        for key in keys:
            self.records.pop(key, None)
            self.used.pop(key, None)
        self.history = [
            with_edits(change, [edit for edit in change.edits if edit.record.key not in keys])
            for change in self.history
        ]

    def forget_history(self, before):
        self.history = list(dropwhile(lambda change: change.time < before, self.history))

    def seed(self, records, history, uses=()):
        self.records = {record.key: record for record in records}
        self.used = {fact_id: (count, time) for fact_id, count, time in uses}
        self.history = [with_edits(change, list(edits)) for change, edits in history]
        past = [old for change in self.history for edit in change.edits for old in edit.versions]
        self.last_position = max((r.position for r in [*self.records.values(), *past]), default=0)


def with_edits(change, edits):
    return attrs.evolve(change, edits=tuple(edits), size=len(edits))


def change_to_json(change):
    edits = [[r and to_row(r) for r in (edit.before, edit.after)] for edit in change.edits]
    return attrs.asdict(change, recurse=False) | {"time": change.time.isoformat(), "edits": edits}


def change_from_json(data):
    edits = tuple(Edit(*(row and from_row(row) for row in rows)) for rows in data["edits"])
    return Change(**data | {"time": datetime.fromisoformat(data["time"]), "edits": edits})


class JsonStore:
    def __init__(self, path):
        self.location, self._path, self._lock = str(path), Path(path), threading.Lock()
        self._now = Snapshot()
        if self._path.exists():
            rows, history, *counters = json.loads(self._path.read_bytes())
            self._now = Snapshot(map(from_row, rows), map(change_from_json, history), (), *counters)

    @contextmanager
    def read(self):
        yield self._now

    @contextmanager
    def write(self):
        with self._lock:
            writer = self._now.copy()
            yield writer
            after = writer.copy()
            self._save(after)
            self._now = after

    def _save(self, snapshot):
        rows = [to_row(record) for record in snapshot.records.values()]
        history = [change_to_json(change) for change in snapshot.history]
        staged = Path(f"{self._path}.new")
        try:
            with staged.open("w", encoding="utf-8") as file:
                json.dump([rows, history, snapshot.revision, snapshot.last_position], file)
                file.flush()
                os.fsync(file.fileno())
            staged.replace(self._path)
        except OSError as error:
            raise leangraph.StoreError(f"Cannot write {self.location}: {error}") from error

    def touch(self, ids):
        # Use counts are best effort, so these last only as long as the process.
        used = self._now.used
        for fact_id in ids:
            used[fact_id] = (used.get(fact_id, (0,))[0] + 1, datetime.now(UTC))

    def close(self):
        """It holds no file open."""
