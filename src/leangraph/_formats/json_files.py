"""Reads any JSON or JSONL file as a stream, and works out each record's format by its keys."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from leangraph._formats import lossless
from leangraph._formats.engram import EngramReader, is_memory
from leangraph._formats.fields import Item
from leangraph._formats.reference import ReferenceReader
from leangraph._limits import DOCUMENT_BYTES, NESTING, too_deep
from leangraph._model import Record
from leangraph._stores.jsonl import records
from leangraph._stores.jsonl.scanning import Piece, scan
from leangraph._text.decoding import NOT_TEXT, decode_keeping_bytes, encoding_of, is_text
from leangraph.errors import InputError

# Merge conflict markers, comments, and the fence around JSON that was pasted from a chat.
_NO_RECORD = ("<<<<<<<", "|||||||", "=======", ">>>>>>>", "//", "#", "```")
# Where one line's record ends and the next begins. No valid document has this inside it.
_BREAKS = [
    (end + newline, start) for end, start in ("}{", "][") for newline in ("\n", "\r\n", "\r")
]


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only between records."""
    pending: list[bytes] = []
    size, encoding = 0, None
    for chunk in chunks:
        encoding = encoding or encoding_of(chunk)
        cut = 0
        for end, start in _BREAKS:
            if (at := chunk.rfind((end + start).encode(encoding))) >= 0:
                cut = at + len(end.encode(encoding))
                break
        if cut:
            yield b"".join([*pending, chunk[:cut]])
            pending, size = [], 0
        pending.append(chunk[cut:])
        size += len(chunk) - cut
        if size > DOCUMENT_BYTES:
            raise InputError(
                f"a JSON line or document in it is over the limit of {DOCUMENT_BYTES >> 20} MB. "
                "Write it with one record on each line"
            )
    yield b"".join(pending)


class JsonReader:
    def __init__(self, path: Path | None) -> None:
        self._reference = ReferenceReader(path)
        self._engram = EngramReader()

    def items(self, chunks: Iterable[bytes]) -> Iterator[Item]:
        before, encoding = 0, None
        for block in _blocks(chunks):
            encoding = encoding or encoding_of(block)
            text = decode_keeping_bytes(block, encoding)
            for piece in scan(text):
                yield from self._of_piece(piece, f"Line {before + piece.line}")
            before += text.count("\n")

    def _of_piece(self, piece: Piece, place: str) -> Iterator[Item]:
        value = piece.value
        if not piece.readable:
            if not piece.text.startswith(_NO_RECORD):
                yield Item(
                    place, [], f"it is {'not valid JSON' if is_text(piece.text) else NOT_TEXT}"
                )
        elif piece.text.count("[") + piece.text.count("{") > NESTING and too_deep([[value]]):
            yield Item(place, [], f"it is nested over {NESTING} levels deep")
        elif isinstance(value, dict) and "leangraph" in value:
            lossless.check_header(value)
        elif lossless.is_row(value):
            yield self._item(place, value, "")
        elif isinstance(value, list) and any(map(lossless.is_row, value)):
            for number, part in enumerate(value, 1):
                inner = piece._replace(text="", value=part)
                yield from self._of_piece(inner, f"{place}, item {number}")
        elif value is not None:
            if isinstance(value, dict) and isinstance(value.get("memories"), list):
                value = value["memories"]
            for number, (part, implied) in enumerate(records.unwrap(value), 1):
                where = place if part is value else f"{place}, item {number}"
                yield self._item(where, part, implied)

    def _item(self, place: str, value: Any, implied: str) -> Item:
        try:
            return Item(place, self._records(value, implied))
        except InputError as error:
            return Item(place, [], str(error).rstrip("."))

    def _records(self, value: Any, implied: str) -> list[Record]:
        if isinstance(value, list):
            return [lossless.record(value)]
        if not isinstance(value, dict):
            raise InputError("it is not a JSON object")
        if is_memory(value) and not implied and value.keys().isdisjoint(("name", "from")):
            return [self._engram.fact(value)]
        try:
            line, details = records.standardise(value, implied)
        except records.UnreadableError:
            raise InputError("an entity needs a name; a relation, both ends and a type") from None
        if line is not None:
            return self._reference.records(line, details)
        if is_memory(value):
            return [self._engram.fact(value)]
        # Other servers mark their files with records such as {"type": "_aim"}.
        if str(value.get("type")).startswith("_") and not any(
            isinstance(part, list | dict) for part in value.values()
        ):
            return []
        raise InputError("it is no entity, relation or memory")
