"""The journal's format: a header, past Changes, a snapshot, then the Changes made since."""

import json
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from leangraph._model import Change, Record
from leangraph._stores import disk
from leangraph._stores.jsonl.records import dumps
from leangraph.errors import StoreError
from leangraph.protocols import _rows as rows

FORMAT = 3

_ROWS_PER_LINE = 500
_GUARD_BYTES = 256
_SUM = re.compile(rb',"crc":(\d{1,10})\}\r?\Z')
_CHANGE = re.compile(rb'\{"change":\[(\d+),')
_SNAPSHOT = b'{"snapshot":'


def encode(entry: dict[str, Any]) -> bytes:
    """One line, ending in a checksum of all before it."""
    body = dumps(entry).encode()[:-1]
    return b'%b,"crc":%d}\n' % (body, zlib.crc32(body))


def is_intact(line: bytes) -> bool:
    found = _SUM.search(line, max(len(line) - 24, 0))
    return found is not None and zlib.crc32(line[: found.start()]) == int(found[1])


def change_line(change: Change, **extra: object) -> bytes:
    edits = [rows.edit_to_row(edit) for edit in change.edits]
    given = {name: value for name, value in extra.items() if value}
    return encode({"change": rows.change_to_row(change), **given, "edits": edits})


def dropped_keys(lines: Iterable[bytes]) -> dict[str, Any]:
    """Other servers' keys that these Changes took out of the graph file, by record key."""
    entries = (json.loads(line) for line in lines if b',"dropped":{' in line)
    return {key: kept for entry in entries for key, kept in entry.get("dropped", {}).items()}


def mark_line(revision: int) -> bytes:
    return encode({"done": revision})


def change_of(entry: dict[str, Any]) -> Change:
    edits = tuple(map(rows.edit_from_row, entry["edits"]))
    return attrs.evolve(rows.change_from_row(entry["change"]), edits=edits)


def change_lines(path: Path, through: int) -> dict[int, bytes]:
    """The intact Changes up to a revision, undecoded and oldest first."""
    found = {}
    try:
        with disk.open_to_read(path) as file:
            for line in file:
                match = _CHANGE.match(line)
                if match and int(match[1]) <= through and is_intact(line.rstrip(b"\n")):
                    found[int(match[1])] = line.rstrip(b"\r\n") + b"\n"
    except FileNotFoundError:
        pass
    return found


def changes_between(lines: dict[int, bytes], after: int, before: int) -> Iterator[Change]:
    """Decode the `change_lines` that are strictly between two revisions, newest first."""
    for revision in range(before - 1, max(after, 0), -1):
        if revision in lines:
            yield change_of(json.loads(lines[revision]))


def full_journal(
    past: Sequence[bytes], records: Collection[Record], gone: Collection[Record], **state: object
) -> Iterator[bytes]:
    """The lines of a new journal."""
    header = {"leangraph": FORMAT, "generation": os.urandom(8).hex(), "past": sum(map(len, past))}
    yield dumps(header).encode() + b"\n"
    yield b"".join(past)
    yield encode({"snapshot": {**state, "rows": len(records)}})
    for name, group in (("rows", records), ("gone", gone)):
        ordered = sorted(group, key=lambda record: record.position)
        for at in range(0, len(ordered), _ROWS_PER_LINE):
            yield encode({name: [rows.to_row(r) for r in ordered[at : at + _ROWS_PER_LINE]]})


class Cursor(NamedTuple):
    """How far a journal has been read. `guard` is the bytes just before `offset`."""

    header: bytes
    offset: int
    guard: bytes

    @property
    def is_outdated(self) -> bool:
        """Whether the journal has an earlier format than the one that this release writes."""
        return not self.header.startswith(b'{"leangraph":%d,' % FORMAT)

    def past(self, data: bytes) -> "Cursor":
        guard = (self.guard + data[-_GUARD_BYTES:])[-_GUARD_BYTES:]
        return Cursor(self.header, self.offset + len(data), guard)


class Unread(NamedTuple):
    """The bytes after `start`. `fresh` means a different journal, to be read from its snapshot."""

    start: Cursor
    data: bytes
    fresh: bool


def read_after(path: Path, cursor: Cursor | None) -> Unread | None:
    """`None` if there is no journal."""
    try:
        file = disk.open_to_read(path)
    except FileNotFoundError:
        return None
    with file:
        header = file.readline(1_000)
        if cursor and cursor.header == header:
            file.seek(cursor.offset - len(cursor.guard))
            if file.read(len(cursor.guard)) == cursor.guard:
                return Unread(cursor, file.read(), fresh=False)
        past = _past_bytes(header, path)
        start = 0 if past is None else len(header) + past
        file.seek(start)
        if past and file.read(len(_SNAPSHOT)) != _SNAPSHOT:
            start = len(header)
        file.seek(start)
        return Unread(Cursor(header, start, b""), file.read(), fresh=True)


def _past_bytes(header: bytes, path: Path) -> int | None:
    """The bytes of history between the header and the snapshot; `None` for a damaged header."""
    try:
        fields = json.loads(header)
        if fields["leangraph"] > FORMAT:
            raise StoreError(
                f"{path} has format {fields['leangraph']}, and this leangraph reads up to "
                f"{FORMAT}. Upgrade leangraph."
            )
        return min(max(int(fields["past"]), 0), 2**50)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None


def entries(data: bytes) -> Iterable[tuple[dict[str, Any] | None, int]]:
    """Each line's entry, `None` for a damaged one, and where the line ends. A torn tail is left."""
    at = 0
    while at < len(data):
        end = data.find(b"\n", at) + 1 or len(data)
        line = data[at:end].rstrip(b"\n")
        if is_intact(line):
            yield json.loads(line), end
        elif not data.endswith(b"\n", at, end):
            return
        else:
            yield (None if line.strip() else {}), end
        at = end
