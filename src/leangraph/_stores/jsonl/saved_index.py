"""A disposable copy of the records and their indexes, which spares a new process a full load.

It describes one graph file and one place in the journal. Each later Change has the checksum of
the graph file that it left, so the index plus those Changes can be checked against both files.
"""

import json
import os
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from leangraph._model import Change, Edit, Fact
from leangraph._stores import disk
from leangraph._stores.jsonl import journal
from leangraph._stores.jsonl.file_cache import GraphFileCache, Stamps, stamps_of
from leangraph._stores.jsonl.file_names import Layout
from leangraph._stores.jsonl.journal import Cursor
from leangraph._stores.jsonl.journal_state import JournalState
from leangraph._stores.jsonl.lean_archive import archive_files
from leangraph._stores.jsonl.packed_tables import PackedTables, pack
from leangraph._stores.overlay import Overlay
from leangraph._stores.table_access import TablesReader
from leangraph._text.words import TOKENISER_VERSION
from leangraph.errors import StoreError
from leangraph.protocols import Reader
from leangraph.protocols._base import Uses
from leangraph.protocols._where import Where

# A smaller graph file loads in a few milliseconds.
SMALLEST_GRAPH = 64 * 1024
# Every new process replays the Changes after the index, so past this many bytes it is made anew.
_LONGEST_TAIL = 128 * 1024
_ATTEMPTS = 5
_ABANDONED_SECONDS = 600
_FORMAT = f"leangraph index 3 {TOKENISER_VERSION} {sys.byteorder}\n".encode()


class SavedIndex:
    """Call `is_current` before each `reader`, and discard the index once it returns False."""

    def __init__(self, layout: Layout, head: dict[str, Any], body: memoryview) -> None:
        self._layout, self._head = layout, head
        ends = zip(head["parts"].items(), accumulate(head["parts"].values()), strict=True)
        parts = {name: body[end - size : end] for (name, size), end in ends}
        self.tables = PackedTables(parts, head["position"])
        self.cursor: Cursor | None = None
        if head["cursor"]:
            header, offset, guard = head["cursor"]
            self.cursor = Cursor(bytes.fromhex(header), offset, bytes.fromhex(guard))
        self._revision: int = head["revision"]
        self._graph_sum: int | None = head["graph"]
        self._later = _LaterChanges(self._base({}))
        self._stamps: Stamps | None = None
        self._checked = self._interrupted = False
        self._lines: dict[int, bytes] | None = None

    @classmethod
    def load(cls, layout: Layout) -> "SavedIndex | None":
        """The file is read whole, so that no damage or deletion can come to light during a read."""
        try:
            data = layout.index.read_bytes()
        except OSError:
            return None
        view = memoryview(data)
        if not data.startswith(_FORMAT) or zlib.crc32(view[:-4]).to_bytes(4) != data[-4:]:
            return None
        end = data.index(b"\n", len(_FORMAT)) + 1
        return cls(layout, json.loads(data[len(_FORMAT) : end]), view[end:])

    def reader(self, uses: Uses) -> Reader:
        base = self._base(uses)
        if self._revision == self._head["revision"]:
            return base
        self._later.base, self._later.revision = base, self._revision
        return self._later

    def is_current(self) -> bool:
        """Take in the journal's new Changes, and say whether the result is what the files hold."""
        with suppress(OSError, StoreError):
            for _ in range(_ATTEMPTS):
                started, stamps = time.time_ns(), stamps_of(self._layout)
                if stamps == self._stamps:
                    return True
                state = JournalState()
                changes = self._read_files(stamps, state)
                if stamps != stamps_of(self._layout):
                    continue
                if changes is None or self._interrupted:
                    return False
                self._interrupted = True  # Ctrl-C can stop the next lines halfway.
                self._later.apply([edit for change in changes for edit in change.edits])
                self._revision = max([self._revision, *(change.revision for change in changes)])
                self.cursor, self._graph_sum, self._lines = state.cursor, state.graph_sum, None
                settled = all(stamp.settled(started) for stamp in stamps if stamp)
                self._stamps, self._checked = stamps if settled else None, True
                self._interrupted = False
                return True
        return False

    def hand_over(self, cache: GraphFileCache) -> None:
        """Copy the index of terms into a cache that has just loaded, so that it builds none."""
        state = cache.state
        if not self.tables.has_terms or cache.outside or state.damaged:
            return
        if self.is_current() and self.cursor == state.cursor:
            later = self._later.pending()
            try:
                state.tables.apply(Edit(edit.after, None) for edit in later if edit.after)
                state.tables.apply(Edit(None, edit.before) for edit in later if edit.before)
                self.tables.copy_terms_to(state.tables)
                state.tables.apply(Edit(edit.before, None) for edit in later if edit.before)
                state.tables.apply(Edit(None, edit.after) for edit in later if edit.after)
            except BaseException as error:
                cache.invalidate(error)
                raise

    def _read_files(self, stamps: Stamps, state: JournalState) -> list[Change] | None:
        """The journal's new Changes, or `None` if something else has changed the files too."""
        layout, head = self._layout, self._head
        if stamps[0] is None or (not head["archive"] and archive_files(layout.graph)):
            return None
        changes, state.graph_sum = [], self._graph_sum
        if self.cursor is None:
            if stamps[1] or layout.backups.exists():
                return None
        else:
            if not stamps[1] or stamps[1].size - head["cursor"][1] > _LONGEST_TAIL:
                return None
            unread = journal.read_after(layout.journal, self.cursor)
            if unread is None or unread.fresh:
                return None
            changes = state.read(unread, os.listdir(layout.folder))  # noqa: PTH208
        if head["stamps"] == [stamp and list(stamp) for stamp in stamps] and not changes:
            return changes
        if state.damaged or state.graph_sum != _checksum(layout.graph):
            return None
        is_unchecked = head["cursor"] and not self._checked
        if is_unchecked and head["journal"] != _checksum(layout.journal, head["cursor"][1]):
            return None
        disk.match_access(layout.index, disk.status_of(layout.graph))
        return changes

    def _base(self, uses: Uses) -> TablesReader:
        return TablesReader(self.tables, self._revision, self._history, uses)

    def _history(self, after: int, before: int) -> Iterable[Change]:
        if after >= self._revision:
            return ()
        if self._lines is None:
            self._lines = journal.change_lines(self._layout.journal, self._revision)
        return journal.changes_between(self._lines, after, min(before, self._revision + 1))


class _LaterChanges(Overlay):
    def locate(self, where: Where[Fact], limit: int) -> Mapping[int, str]:
        """As in any Overlay, but without decoding the facts."""
        gone = {record.position for record in self._old.by_key.values()}
        found = self.base.locate(where, limit + len(gone))
        found = {at: found[at] for at in found if at not in gone} | self._new.locate(where, limit)
        return {at: found[at] for at in sorted(found, reverse=True)[:limit]}


def can_save(cache: GraphFileCache) -> bool:
    """Whether the graph is large enough, and has no warnings: a saved index keeps none."""
    return (
        len(cache.data or b"") >= SMALLEST_GRAPH
        and not cache.outside
        and not cache.warnings()
        and (cache.state.cursor is not None or not archive_files(cache.layout.graph))
    )


def save(cache: GraphFileCache) -> None:
    """Best effort. The file is not synced, because its checksum shows any damage."""
    layout = cache.layout
    staged = disk.staged_path(layout.cache)
    with suppress(OSError, OverflowError):
        access = layout.graph.stat()
        if not layout.folder.exists():
            disk.make_folder(layout.folder, access)
            disk.ignore_in_git(layout.folder, access)
        if not layout.cache.exists():
            disk.make_folder(layout.cache, access)
        for other in layout.cache.glob(f"{disk.STAGED}*"):
            if time.time() - other.stat().st_mtime > _ABANDONED_SECONDS:
                other.unlink()
        try:
            disk.write(staged, _with_checksum(_contents(cache)), access, sync=False)
            staged.replace(layout.index)
        finally:
            staged.unlink(missing_ok=True)


def _contents(cache: GraphFileCache) -> Iterator[bytes]:
    layout, state, cursor = cache.layout, cache.state, cache.state.cursor
    # The staged file exists by now. A purge either has changed the files already, or will delete
    # the staged file with the rest of the cache.
    if cache.read_at != stamps_of(layout):
        raise InterruptedError
    journal_sum = cursor and _checksum(layout.journal, cursor.offset)
    parts = pack(state.tables)
    head = {
        "revision": state.revision,
        "position": state.tables.last_position,
        "archive": state.took_archive,
        "cursor": cursor and (cursor.header.hex(), cursor.offset, cursor.guard.hex()),
        "journal": journal_sum,
        "graph": zlib.crc32(cache.data or b""),
        "stamps": cache.settled_stamps,
        "parts": {name: len(part) for name, part in parts.items()},
    }
    yield _FORMAT + json.dumps(head).encode() + b"\n"
    yield from parts.values()


def _with_checksum(chunks: Iterable[bytes]) -> Iterator[bytes]:
    total = 0
    for chunk in chunks:
        total = zlib.crc32(chunk, total)
        yield chunk
    yield total.to_bytes(4)


def _checksum(path: Path, size: int = sys.maxsize) -> int:
    total = 0
    with path.open("rb") as file:
        while chunk := file.read(min(size, 65_536)):
            total, size = zlib.crc32(chunk, total), size - len(chunk)
    return total
