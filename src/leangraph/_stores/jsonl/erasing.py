"""Removes every trace of some records from the files that a JSONL store keeps."""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from leangraph._model import ANY_STATE, GLOBAL, Edit, Entity, Fact, Record, entities_of
from leangraph._stores import disk
from leangraph._stores.jsonl import backups, journal
from leangraph._stores.jsonl.commit import rewrite_journal
from leangraph._stores.jsonl.file_cache import GraphFileCache
from leangraph._stores.jsonl.file_names import Layout
from leangraph._stores.jsonl.patching import patched
from leangraph._stores.jsonl.records import dumps
from leangraph._stores.table_access import without
from leangraph._stores.tables import Tables
from leangraph._text.decoding import decode_keeping_bytes, is_text
from leangraph.protocols._where import Where

# Shorter text could occur by chance in other text, so it matches only as a whole JSON string.
_DISTINCTIVE_BYTES = 12
_CUT_STRING = re.compile(rb'(?<!\\)"((?:[^"\\]|\\.)*+)\\?\Z')


def _spellings(texts: Iterable[str]) -> set[str]:
    """Each text as it is, and in the two ways that JSON writers escape it."""
    texts = set(filter(None, texts))
    return texts | {json.dumps(t, ensure_ascii=a)[1:-1] for t in texts for a in (True, False)}


def _is_distinctive(text: str) -> bool:
    return len(text.encode()) >= _DISTINCTIVE_BYTES


def _contains_any(data: bytes, wanted: Collection[bytes]) -> bool:
    if len(wanted) < 200:
        return any(text in data for text in wanted)
    # A large entity has too many texts for a pass each. Once no text starts with another, the only
    # one that can match at a position is the last that sorts before the bytes there.
    ordered: list[bytes] = []
    for text in sorted(wanted):
        if not ordered or not text.startswith(ordered[-1]):
            ordered.append(text)
    starts, longest = {text[:3] for text in ordered}, max(map(len, ordered))
    return any(
        data.startswith(ordered[bisect_right(ordered, data[at : at + longest]) - 1], at)
        for at in range(len(data))
        if data[at : at + 3] in starts
    )


def history_without(cache: GraphFileCache, keys: Collection[str]) -> list[bytes]:
    """The journal's Changes, with nothing about these records."""
    lines = []
    for line in cache.history_lines().values():
        entry = json.loads(line)
        dropped = {key: kept for key, kept in entry.get("dropped", {}).items() if key not in keys}
        lines.append(journal.change_line(without(journal.change_of(entry), keys), dropped=dropped))
    return lines


class Erasure:
    """One purge. `store` no longer has the records, but its tombstones and copies may.

    Ids are not enough to find them there: the same text gets a new id when it is stored again.
    """

    def __init__(self, records: Collection[Record], store: GraphFileCache) -> None:
        self._store, self._layout, self._live = store, store.layout, store.state.tables
        self._keys = {record.key for record in records}
        self._known = {record.key for record in _in_history(store)} | self._live.by_key.keys()
        self._entities_by_text: dict[str, set[str]] = {}
        self._names: set[str] = set()
        self._scopes = {record.scope for record in records if isinstance(record, Fact)}
        self._learn(records)
        self._learn(self._to_erase(store.state.tombstones.values()))

    def _learn(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, Fact):
                self._entities_by_text.setdefault(record.text, set()).add(record.entity)
            elif isinstance(record, Entity):
                self._names.add(record.name)
        self._quoted_names = {name.encode() for name in _spellings(self._names)}
        # Each form that the text can take in a file, and what replaces it in a damaged line.
        self._forms = {
            (text if _is_distinctive(text) else f'"{text}"').encode(encoding): (
                b"" if _is_distinctive(text) else '""'.encode(encoding)
            )
            for text in sorted(_spellings(self._entities_by_text), key=len, reverse=True)
            for encoding in ("utf-8", "utf-16-le", "utf-16-be")
        }

    def _to_erase(self, records: Collection[Record]) -> list[Record]:
        """Select the records to erase from a backup, or from a set of tombstones."""
        entities = [record for record in records if isinstance(record, Entity)]
        # A name can pass from one entity to another, and the other one must be spared.
        spared = {e.name for e in entities if e.id in self._known and e.id not in self._keys}
        names = {entity.name for entity in entities if entity.id in self._keys} - spared
        in_use = {entity.name for entity in self._live.scan(Where(Entity, entities=self._names))}
        unused_names = self._names - in_use - spared
        return [
            record
            for record in records
            if record.key in self._keys
            or not names.isdisjoint(entities_of(record))
            or (record.key not in self._known and not unused_names.isdisjoint(entities_of(record)))
            or (isinstance(record, Fact) and self._has_erased_text(record))
        ]

    def _has_erased_text(self, fact: Fact) -> bool:
        entities = self._entities_by_text.get(fact.text)
        if not entities or not (fact.entity in entities or _is_distinctive(fact.text)):
            return False
        # Another scope's fact is no copy. A copy that was read without its journal is global.
        if fact.scope not in self._scopes and (fact.scope != GLOBAL or fact.id in self._known):
            return False
        # A fact that the store still has was not purged, so its copies stay.
        live = self._live.by_key.get(fact.id)
        twin = Where(Fact, entities=(fact.entity,), texts=(fact.text,), states=ANY_STATE)
        return not (isinstance(live, Fact) and live.text == fact.text) and not self._live.count(
            twin
        )

    def blanked(self, line: bytes) -> bytes:
        """Blank the erased text in a damaged line. Drop the line if it names an erased entity."""
        about = re.findall(rb'"(?:name|from|to)"\s*:\s*"((?:[^"\\]|\\.)*+)"', line)
        if not self._quoted_names.isdisjoint(about):
            return b""
        for form, blank in self._forms.items():
            line = line.replace(form, blank)
        cut = _CUT_STRING.search(line)
        if (
            cut
            and len(cut[1]) >= _DISTINCTIVE_BYTES
            and any(form.startswith(cut[1]) for form in self._forms)
        ):
            return line[: cut.start()]
        return line

    def forget_tombstones(self, cache: GraphFileCache) -> set[str]:
        """Returns the keys of those that the store does not have, whose history must go too."""
        tombstones = cache.state.tombstones
        keys = {record.key for record in self._to_erase(tombstones.values())}
        for key in keys:
            del tombstones[key]
        return {key for key in keys if key not in self._live.by_key}

    def scrub_copies(self, access: os.stat_result | None) -> None:
        layout = self._layout
        for name in backups.names(layout):
            self._scrub_backup(layout.backup(name), access)
        lines = disk.read(layout.unreadable).split(b"\n")
        if (kept := list(map(self.blanked, lines))) != lines:
            disk.write_atomically(
                layout.unreadable, [line + b"\n" for line in kept if line], access, layout.folder
            )
        disk.remove(layout.cache)

    def places_left(self) -> list[str]:
        """The files that still have the text, for example under another program's key."""
        layout = self._layout
        files = [layout.unreadable, *layout.graph.parent.glob("archive/*.md")]
        # If other facts have the text, the Graph names those, and purging them checks these files.
        records = [*self._live.by_key.values(), *_in_history(self._store)]
        facts = (dumps([r.text, dict(r.metadata)]) for r in records if isinstance(r, Fact))
        if not _contains_any("".join(facts).encode(), self._forms):
            files += [layout.graph, *layout.folder.rglob("*")]
        return [
            f"{path.relative_to(layout.graph.parent)}{doubt}"
            for path in sorted(files)
            if path.is_file() and path != layout.lock and (doubt := self._search(path)) is not None
        ]

    def _search(self, path: Path) -> str | None:
        """`None` if the text is not in the file. Otherwise, what to say after the file's name."""
        data = disk.read(path)
        if _contains_any(data, self._forms):
            return ""
        if all(map(str.isascii, self._entities_by_text)) or is_text(decode_keeping_bytes(data)):
            return None
        return " (perhaps: it has lines in an unknown encoding)"

    def _scrub_backup(self, layout: Layout, access: os.stat_result | None) -> None:
        for staged in layout.folder.glob(f"{disk.STAGED}*"):
            disk.remove(staged)
        cache = GraphFileCache(layout)
        cache.refresh()
        tables, file = cache.state.tables, cache.file
        edits = [Edit(record, None) for record in self._to_erase(tables.by_key.values())]
        past = self._to_erase(
            [*_in_history(cache), *cache.state.tombstones.values(), *tables.by_key.values()]
        )
        if found := [*past, *(edit.record for edit in edits)]:
            self._learn(record for record in found if record.key not in self._known)
        damaged = file.damaged_lines()
        kept = list(map(self.blanked, damaged))
        if edits or kept != damaged:
            gone = {edit.record.key for edit in edits}
            after = Tables(record for key, record in tables.by_key.items() if key not in gone)
            clean = patched(file, tables, after, edits)
            clean.lines += filter(None, kept)
            disk.write_atomically(layout.graph, [clean.render()], access, layout.folder)
        if layout.journal.exists() and (found or cache.state.damaged):
            history = history_without(cache, {record.key for record in found})
            tables.apply(edits)
            self.forget_tombstones(cache)
            rewrite_journal(cache, access, past=history)


def _in_history(cache: GraphFileCache) -> Iterator[Record]:
    for change in cache.history(0, cache.revision + 1):
        for edit in change.edits:
            yield from edit.versions
