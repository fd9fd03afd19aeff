"""Reads a graph file into its content, and into the clean lines that the next write will keep."""

import json
import re
from itertools import chain

import attrs

from leangraph._limits import LINE_BYTES, too_deep
from leangraph._model import Relation
from leangraph._stores.jsonl import foreign, records
from leangraph._stores.jsonl.records import Json
from leangraph._stores.jsonl.scanning import STRICT, Piece, scan
from leangraph._text.decoding import (
    NOT_TEXT,
    decode_keeping_bytes,
    encoding_of,
    is_text,
    original_bytes,
)
from leangraph._text.display import listed, storable
from leangraph.errors import StoreError

_SURROGATE = re.compile("[\ud800-\udfff]")
_KNOWN = {"type", "name", "entityType", "observations", "from", "to", "relationType"}
_CONFLICT = re.compile(r"(?:<{7}|>{7}|\|{7})(?: .*)?|={7}")


@attrs.define
class Node:
    """An entity as the file has it. `details` holds what observations that were objects carried."""

    type: str
    texts: list[str]
    details: dict[str, Json] = attrs.field(factory=dict)


@attrs.define
class Content:
    entities: dict[str, Node] = attrs.field(factory=dict)
    relations: dict[str, Relation] = attrs.field(factory=dict)


@attrs.define
class GraphFile:
    """The lines to write back, without their "\\n". A deleted line is `None`.

    Attributes:
        odd: Whether writing these lines would change more than the write asks for.
        foreign: What the file looks like, if not a graph.
        dropped: The unknown keys of the lines that the last write deleted, by record key.
        has_conflict: Whether it has git's conflict marks.
        disputed: Each entity's name with a text that only some of its repeated lines have.
    """

    lines: list[bytes | None] = attrs.field(factory=list)
    entity_lines: dict[str, int] = attrs.field(factory=dict)
    relation_lines: dict[str, int] = attrs.field(factory=dict)
    encoding: str = "utf-8"
    line_end: bytes = b""
    ends_in_newline: bool = True
    odd: bool = False
    foreign: str | None = None
    damaged: list[Piece] = attrs.field(factory=list)
    problems: list[str] = attrs.field(factory=list)
    oddities: list[str] = attrs.field(factory=list)
    dropped: dict[str, Json] = attrs.field(factory=dict)
    has_conflict: bool = False
    disputed: set[tuple[str, ...]] = attrs.field(factory=set)

    def encode(self, record: Json) -> bytes:
        return records.dumps(record).encode() + self.line_end

    def unknown_keys(self, at: int | None) -> Json:
        """What other programs have added to the record on a line."""
        record = {} if at is None else STRICT.decode((self.lines[at] or b"{}").decode())
        return {name: value for name, value in record.items() if name not in _KNOWN}

    def damaged_lines(self) -> list[bytes]:
        """Damaged text in UTF-8 like the rest, and bytes that are not text exactly as they were."""
        lines = []
        for piece in self.damaged:
            # UTF-8 that was appended to a UTF-16 file decodes without error, but to no ASCII.
            understood = is_text(piece.text) and any(map(str.isascii, piece.text))
            lines.append(original_bytes(piece.text, "utf-8" if understood else self.encoding))
        return lines

    def render(self) -> bytes:
        lines = [line for line in self.lines if line is not None]
        if self.ends_in_newline and lines:
            lines.append(b"")
        return b"\n".join(lines)


def line_numbers(numbers: list[int]) -> str:
    numbers = list(dict.fromkeys(numbers))
    return f"line{'s' * (len(numbers) > 1)} {listed([str(number) for number in numbers])}"


def parse(data: bytes, name: str) -> tuple[GraphFile, Content]:
    """Never fails on content, except for a line past the size limit. `name` is for messages."""
    if looks_like := foreign.by_magic(data):
        return GraphFile(foreign=looks_like), Content()
    text = decode_keeping_bytes(data)
    parser = _Parser(name)
    file = parser.file
    file.encoding = encoding_of(data)
    file.line_end = b"\r" if text[: text.find("\n") + 1].endswith("\r\n") else b""
    file.ends_in_newline = text.endswith("\n") or not text
    for piece in scan(text):
        parser.take(piece)
    del text
    parser.merge_repeats()
    if parser.conflicts:
        where, file.has_conflict = line_numbers(parser.conflicts), True
        file.problems.append(f"{name} has merge conflict markers at {where}; both sides are kept.")
    if file.damaged:
        where = line_numbers([piece.line for piece in file.damaged])
        undecoded = [piece.line for piece in file.damaged if not is_text(piece.text)]
        cause = f" The text at {line_numbers(undecoded)} is {NOT_TEXT}." if undecoded else ""
        file.problems.append(
            f"{name} is damaged at {where}; the next write moves that text to {name}.unreadable."
            + cause
        )
    if not file.entity_lines and not file.relation_lines:
        file.foreign = foreign.by_content(parser.unknown, [piece.text for piece in file.damaged])
    file.odd = file.render() != data
    if file.odd:
        file.ends_in_newline = True
    return file, parser.content


class _Parser:
    def __init__(self, name: str) -> None:
        self._name = name
        self.file = GraphFile()
        self.content = Content()
        self.unknown: list[Json] = []
        self.conflicts: list[int] = []
        # By the place of a record's first line: the later records that repeat it.
        self._repeats: dict[int, list[Json]] = {}
        self._repeated_texts: dict[str, list[list[str]]] = {}

    def take(self, piece: Piece) -> None:
        if len(piece.text) > LINE_BYTES and "\n" not in piece.text:
            raise StoreError(
                f"Line {piece.line} of {self._name} is over {LINE_BYTES >> 20} MB. "
                "Split that entity, or move the line out of the file."
            )
        value = piece.value
        if not piece.readable:
            if _CONFLICT.fullmatch(piece.text):
                self.conflicts.append(piece.line)
            else:
                self.file.damaged.append(piece)
        elif value is None:
            self.file.lines.append(piece.text.encode())
        elif (
            piece.whole_line
            and type(value) is dict
            and len(value) == 4
            and records.is_standard(value)
        ):
            self._add(piece, value, piece.text.encode(), {})
        elif too_deep(value):
            self.file.damaged.append(piece)
        else:
            for item, implied in records.unwrap(value):
                self._take_odd(piece, item, implied)

    def _take_odd(self, piece: Piece, item: object, implied: str) -> None:
        as_written = piece.text.encode() if piece.whole_line and item is piece.value else None
        try:
            record, details = records.standardise(item, implied)
        except records.UnreadableError:
            self.file.damaged.append(
                piece if as_written else piece._replace(text=records.dumps(item))
            )
            return
        assert isinstance(item, dict)
        if record is None:
            self.unknown.append(item)
            self.file.lines.append(as_written or self.file.encode(item))
        else:
            keep = as_written if records.is_standard(item) else None
            self._add(piece, record, keep or self.file.encode(record), details)

    def _add(self, piece: Piece, record: Json, line: bytes, details: dict[str, Json]) -> None:
        clean = storable if b"\\u" in line else str
        file, content = self.file, self.content
        if record["type"] == "relation":
            subject, type_, object_ = map(
                clean, (record["from"], record["relationType"], record["to"])
            )
            relation = Relation(subject=subject, type=type_, object=object_)
            at = file.relation_lines.setdefault(relation.key, len(file.lines))
            content.relations[relation.key] = relation
        else:
            name, texts = clean(record["name"]), list(map(clean, record["observations"]))
            at = file.entity_lines.setdefault(name, len(file.lines))
            node = content.entities.setdefault(name, Node(clean(record["entityType"]), []))
            if at == len(file.lines):
                node.texts = list(dict.fromkeys(texts))
            else:
                self._repeated_texts.setdefault(name, []).append(texts)
            node.details.update(details)
        if at == len(file.lines):
            # A lone surrogate would make the next server's answers invalid, so a write mends it.
            broken = clean is storable and _SURROGATE.search(
                text := json.dumps(record, ensure_ascii=False)
            )
            file.lines.append(file.encode(json.loads(storable(text))) if broken else line)
            return
        file.oddities.append(
            f"Line {piece.line} of {self._name} repeats an earlier {record['type']}."
        )
        self._repeats.setdefault(at, []).append(record)

    def merge_repeats(self) -> None:
        """Join each entity's repeated lines, in one pass: a file may have a line per fact."""
        file, merged_texts = self.file, {}
        for name, later in self._repeated_texts.items():
            node = self.content.entities[name]
            in_all = set(node.texts).intersection(*later)
            node.texts = list(dict.fromkeys(chain(node.texts, *later)))
            file.disputed.update((name, text) for text in node.texts if text not in in_all)
            merged_texts[file.entity_lines[name]] = node.texts
        for at, repeats in self._repeats.items():
            earlier = STRICT.decode((file.lines[at] or b"").decode())
            merged = dict(earlier)
            for key, value in chain.from_iterable(record.items() for record in repeats):
                merged.setdefault(key, value)
            if at in merged_texts:
                merged["observations"] = merged_texts[at]
            if merged != earlier:
                file.lines[at] = file.encode(merged)
