"""Removes every trace of some records from the files that a JSONL store keeps."""

import json
import os
import shutil
from collections.abc import Collection, Iterator

from leangraph._model import Edit, Entity, Fact, Record, entities_of
from leangraph._stores.held import without
from leangraph._stores.jsonl import backups, disk, journal
from leangraph._stores.jsonl.commit import rewrite_journal
from leangraph._stores.jsonl.layout import Layout
from leangraph._stores.jsonl.mirror import Mirror
from leangraph._stores.jsonl.patching import patched
from leangraph._stores.tables import Tables

# A damaged line may hold only the start of a text.
_TELLING_CHARS = 32


class Erasure:
    def __init__(self, records: Collection[Record]) -> None:
        self.keys = {record.key for record in records}
        self._texts = {(r.entity, r.text) for r in records if isinstance(r, Fact)}
        self._names = {r.name for r in records if isinstance(r, Entity)}
        needles = [text[:_TELLING_CHARS] for _, text in self._texts if text]
        self._needles = {
            json.dumps(needle, ensure_ascii=escaped)[1:-1].encode()
            for needle in needles
            for escaped in (True, False)
        } | {json.dumps(name, ensure_ascii=False).encode() for name in self._names}

    def covers(self, record: Record) -> bool:
        """For copies, where the same thing may have another id."""
        if isinstance(record, Fact) and (record.entity, record.text) in self._texts:
            return True
        return record.key in self.keys or not self._names.isdisjoint(entities_of(record))

    def shows_in(self, text: bytes) -> bool:
        return any(needle in text for needle in self._needles)

    def history(self, mirror: Mirror, keys: Collection[str]) -> list[bytes]:
        changes = reversed(list(mirror.history(0, mirror.revision + 1)))
        return [journal.change_line(without(change, keys)) for change in changes]

    def forget_tombstones(self, mirror: Mirror) -> None:
        tombstones = mirror.ledger.tombstones
        mirror.ledger.tombstones = {k: r for k, r in tombstones.items() if not self.covers(r)}

    def scrub_copies(self, layout: Layout, like: os.stat_result | None) -> None:
        for name in backups.names(layout):
            self._scrub_backup(layout.backup(name), like)
        lines = disk.read(layout.unreadable).splitlines(keepends=True)
        if any(map(self.shows_in, lines)):
            kept = [line for line in lines if not self.shows_in(line)]
            disk.write_atomically(layout.unreadable, kept, like, layout.folder)
        if layout.cache.exists():
            shutil.rmtree(layout.cache)

    def _scrub_backup(self, layout: Layout, like: os.stat_result | None) -> None:
        mirror = Mirror(layout)
        mirror.refresh()
        tables, file = mirror.ledger.tables, mirror.file
        edits = [Edit(record, None) for record in tables.by_key.values() if self.covers(record)]
        damaged = [piece.text.encode("utf-8", "backslashreplace") for piece in file.damaged]
        keys = {record.key for record in _ever(mirror) if self.covers(record)}
        if edits or any(map(self.shows_in, damaged)):
            after = Tables(record for record in tables.by_key.values() if not self.covers(record))
            clean = patched(file, tables, after, edits)
            clean.lines += [text for text in damaged if not self.shows_in(text)]
            disk.write_atomically(layout.graph, [clean.render()], like, layout.folder)
        if layout.journal.exists() and (keys or mirror.ledger.damaged):
            past = self.history(mirror, keys)
            tables.apply(edits)
            self.forget_tombstones(mirror)
            rewrite_journal(mirror, like, past=past)


def _ever(mirror: Mirror) -> Iterator[Record]:
    yield from mirror.ledger.tables.by_key.values()
    yield from mirror.ledger.tombstones.values()
    for change in mirror.history(0, mirror.revision + 1):
        for edit in change.edits:
            yield from edit.versions
