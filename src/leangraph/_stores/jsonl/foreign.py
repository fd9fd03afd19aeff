"""Says what a file is when it is not a graph, so that a write never destroys it."""

from collections.abc import Sequence
from typing import Any

from leangraph._text.decoding import NOT_TEXT

_IMPORT = "Pick another path for the store, then run `leangraph import` on this file."
_ELSEWHERE = "Pick another path for the store."
SQLITE_MAGIC = b"SQLite format 3\0"
_MAGIC = {
    SQLITE_MAGIC: (
        "a SQLite database. A leangraph database needs a name that ends in .db; "
        f"if it is claude-memory's: {_IMPORT}"
    ),
    b"PK\x03\x04": f"a zip archive or an office document. {_ELSEWHERE}",
    b"\x1f\x8b": "a gzip archive. Unpack it first.",
    b"%PDF": f"a PDF. {_ELSEWHERE}",
    b"\x89PNG": f"an image. {_ELSEWHERE}",
    b"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` first.",
}


def by_magic(data: bytes) -> str | None:
    return next((what for magic, what in _MAGIC.items() if data.startswith(magic)), None)


def by_content(unknown: Sequence[Any], damaged: Sequence[str]) -> str | None:
    """For a file with no entity or relation, given its other records and unreadable lines."""
    if any("text" in record and ("id" in record or "kind" in record) for record in unknown):
        return f"an engram store. {_IMPORT}"
    if any("leangraph" in record for record in unknown):
        return f"a leangraph export or journal. {_IMPORT}"
    if any(
        kind == "_document" or not kind.startswith("_")
        for kind in (str(r.get("type")) for r in unknown)
    ):
        return f"JSON of some other kind. {_ELSEWHERE}"
    lines = [text for text in damaged if text.strip("\0")]
    # The remains of a graph line, even of a single one, are damage to a graph.
    if not lines or any(
        text.startswith(('{"type"', '{"name"')) or '"entityType"' in text for text in lines
    ):
        return None
    if any(char in text for text in lines[:20] for char in "\0\x01\x02\ufffd"):
        return f"a binary file: it is {NOT_TEXT}. {_ELSEWHERE}"
    if lines[0].startswith(("#", "- ", "* ")):
        return f"Markdown notes. {_IMPORT}"
    if any(all(mark in text for text in lines[-5:]) for mark in ",;\t"):
        return f"a CSV table. {_ELSEWHERE}"
    return f"plain text. {_ELSEWHERE}"
