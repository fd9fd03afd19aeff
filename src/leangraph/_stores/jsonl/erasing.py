"""Removes every trace of some records from the files that a JSONL store keeps."""

import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator

from leangraph._model import Edit, Entity, Fact, Record, entities_of
from leangraph._stores.held import without
from leangraph._stores.jsonl import backups, disk, journal
from leangraph._stores.jsonl.commit import rewrite_journal
from leangraph._stores.jsonl.layout import Layout
from leangraph._stores.jsonl.mirror import Mirror
from leangraph._stores.jsonl.patching import patched
from leangraph._stores.tables import Tables
from leangraph.protocols._where import Where

# Shorter text than this, outside quotes or cut off, could be a part of anything.
_TELLING_BYTES = 12
_CUT_STRING = re.compile(rb'"((?:[^"\\]|\\.)*+)\\?\Z')


def _spellings(texts: Iterable[str]) -> set[bytes]:
    escaped = (json.dumps(t, ensure_ascii=a)[1:-1] for t in texts if t for a in (True, False))
    return {text.encode() for text in escaped}


class Erasure:
    def __init__(self, records: Collection[Record]) -> None:
        self.keys = {record.key for record in records}
        self._facts = {(r.entity, r.text) for r in records if isinstance(r, Fact)}
        self._names = {r.name for r in records if isinstance(r, Entity)}
        self._texts = sorted(_spellings(text for _, text in self._facts), key=len, reverse=True)
        self._quoted_names = _spellings(self._names)

    def victims(self, mirror: Mirror) -> Callable[[Record], bool]:
        """Which records of a copy must go. Ids decide, where the copy has a sound journal."""
        by_id = mirror.ledger.cursor is not None and not mirror.ledger.damaged
        entities = mirror.ledger.tables.scan(Where(Entity))
        names = {
            e.name for e in entities if e.id in self.keys or (not by_id and e.name in self._names)
        }

        def covers(record: Record) -> bool:
            if (
                not by_id
                and isinstance(record, Fact)
                and (record.entity, record.text) in self._facts
            ):
                return True
            return record.key in self.keys or not names.isdisjoint(entities_of(record))

        return covers

    def blanked(self, line: bytes) -> bytes:
        """A damaged line without the erased text; nothing, if it is about an erased entity."""
        about = re.findall(rb'"(?:name|from|to)"\s*:\s*"((?:[^"\\]|\\.)*+)"', line)
        if not self._quoted_names.isdisjoint(about):
            return b""
        for text in self._texts:
            line = (
                line.replace(text, b"")
                if len(text) >= _TELLING_BYTES
                else line.replace(b'"%b"' % text, b'""')
            )
        cut = _CUT_STRING.search(line)
        if (
            cut
            and len(cut[1]) >= _TELLING_BYTES
            and any(text.startswith(cut[1]) for text in self._texts)
        ):
            return line[: cut.start()]
        return line

    def history(self, mirror: Mirror, keys: Collection[str]) -> list[bytes]:
        changes = reversed(list(mirror.history(0, mirror.revision + 1)))
        return [journal.change_line(without(change, keys)) for change in changes]

    def forget_tombstones(self, mirror: Mirror) -> None:
        ledger = mirror.ledger
        free = self._names - {entity.name for entity in ledger.tables.scan(Where(Entity))}
        ledger.tombstones = {
            key: record
            for key, record in ledger.tombstones.items()
            if key not in self.keys
            and free.isdisjoint(entities_of(record))
            and not (isinstance(record, Fact) and (record.entity, record.text) in self._facts)
        }

    def scrub_copies(self, layout: Layout, like: os.stat_result | None) -> None:
        for name in backups.names(layout):
            self._scrub_backup(layout.backup(name), like)
        lines = disk.read(layout.unreadable).splitlines()
        if (kept := list(map(self.blanked, lines))) != lines:
            disk.write_atomically(
                layout.unreadable, [line + b"\n" for line in kept if line], like, layout.folder
            )
        if layout.cache.exists():
            shutil.rmtree(layout.cache)

    def _scrub_backup(self, layout: Layout, like: os.stat_result | None) -> None:
        mirror = Mirror(layout)
        mirror.refresh()
        tables, file, covers = mirror.ledger.tables, mirror.file, self.victims(mirror)
        edits = [Edit(record, None) for record in tables.by_key.values() if covers(record)]
        damaged = file.damaged_lines()
        kept = list(map(self.blanked, damaged))
        keys = {record.key for record in _ever(mirror) if record.key in self.keys}
        keys.update(edit.record.key for edit in edits)
        if edits or kept != damaged:
            after = Tables(record for record in tables.by_key.values() if not covers(record))
            clean = patched(file, tables, after, edits)
            clean.lines += filter(None, kept)
            disk.write_atomically(layout.graph, [clean.render()], like, layout.folder)
        if layout.journal.exists() and (keys or mirror.ledger.damaged):
            past = self.history(mirror, keys)
            tables.apply(edits)
            self.forget_tombstones(mirror)
            rewrite_journal(mirror, like, past=past)


def _ever(mirror: Mirror) -> Iterator[Record]:
    yield from mirror.ledger.tombstones.values()
    for change in mirror.history(0, mirror.revision + 1):
        for edit in change.edits:
            yield from edit.versions
