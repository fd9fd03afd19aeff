"""Reads any JSON or JSONL file as a stream, and works out each record's format by its keys."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from leangraph._formats import lossless, mem0
from leangraph._formats.engram import EngramReader, is_memory
from leangraph._formats.fields import Item, other_keys
from leangraph._formats.reference import ReferenceReader
from leangraph._limits import DOCUMENT_BYTES, NESTING, too_deep
from leangraph._stores.jsonl import records
from leangraph._stores.jsonl.scanning import Piece, scan
from leangraph._text.decoding import NOT_TEXT, decode_keeping_bytes, encoding_of, is_text
from leangraph._text.display import quoted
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
    """Records that state no scope get `scope`. `on_user` gets the user of each mem0 memory."""

    def __init__(self, path: Path | None, scope: str, on_user: Callable[[str], None]) -> None:
        self._scope, self._on_user = scope, on_user
        self._reference = ReferenceReader(path, scope)
        self._engram = EngramReader(scope)

    def items(self, chunks: Iterable[bytes]) -> Iterator[Item]:
        before, encoding = 0, None
        for block in _blocks(chunks):
            encoding = encoding or encoding_of(block)
            text = decode_keeping_bytes(block, encoding)
            for piece in scan(text):
                yield from self._of_piece(piece, f"Line {before + piece.line}")
            before += text.count("\n")
        yield from self._reference.archive()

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
            yield from self._of_record(place, value, "")
        elif isinstance(value, list) and any(map(lossless.is_row, value)):
            for number, part in enumerate(value, 1):
                inner = piece._replace(text="", value=part)
                yield from self._of_piece(inner, f"{place}, item {number}")
        elif value is not None:
            for number, (part, implied) in enumerate(_parts(value), 1):
                where = place if part is value else f"{place}, item {number}"
                yield from self._of_record(where, part, implied)

    def _of_record(self, place: str, value: Any, implied: str) -> list[Item]:
        if isinstance(value, dict) and (user := mem0.user_of(value)):
            self._on_user(user)
        try:
            return list(self._read(place, value, implied))
        except InputError as error:
            return [Item(place, [], str(error).rstrip("."))]

    def _read(self, place: str, value: Any, implied: str) -> Iterator[Item]:
        if isinstance(value, list):
            yield Item(place, [lossless.record(value)])
        elif not isinstance(value, dict):
            raise InputError("it is not a JSON object")
        elif value.get("type") == "_document":
            keys = (key for key, part in value.items() if key != "type" and part is not None)
            yield Item(place, [], left_out=other_keys("the document", keys))
        elif mem0.is_memory(value):
            yield Item(place, mem0.memory(value, self._scope))
        elif mem0.is_relation(value):
            rest = dict(value)
            yield Item(
                place, mem0.relation(rest, self._scope), left_out=other_keys("the relation", rest)
            )
        elif is_memory(value) and not implied and value.keys().isdisjoint(("name", "from")):
            yield Item(place, [self._engram.fact(value)])
        else:
            yield from self._of_graph_line(place, value, implied)

    def _of_graph_line(self, place: str, value: dict[str, Any], implied: str) -> Iterator[Item]:
        try:
            line, details = records.standardise(value, implied)
        except records.UnreadableError:
            raise InputError("an entity needs a name; a relation, both ends and a type") from None
        if line is not None:
            yield from self._reference.items(place, line, details)
        elif is_memory(value):
            yield Item(place, [self._engram.fact(value)])
        elif (type_ := str(value.get("type"))).startswith("_") and not any(
            isinstance(part, list | dict) for part in value.values()
        ):
            # Other servers mark their files with records such as {"type": "_aim"}.
            yield Item(place, [], left_out=(f"the marker {quoted(type_, 40)}",))
        else:
            raise InputError("it is no entity, relation or memory")


def _parts(value: Any) -> Iterator[tuple[Any, str]]:
    """The records in a value, each with the kind that its place implies."""
    if isinstance(value, list):
        for part in value:
            yield from _parts(part)
    elif not isinstance(value, dict):
        yield value, ""
    elif key := next((k for k in ("memories", "results") if isinstance(value.get(k), list)), None):
        yield from _parts(value[key])
        rest = {name: part for name, part in value.items() if name != key}
        has_graph = any(isinstance(rest.get(name), list) for name in ("entities", "relations"))
        yield from records.unwrap(rest if has_graph else {**rest, "type": "_document"})
    elif "name" in value and "relations" in value and "entities" not in value:
        yield value, "" if "type" in value else "entity"
    else:
        yield from records.unwrap(value)
