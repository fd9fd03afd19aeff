"""Writes a graph out in one of four formats."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from leangraph._formats import engram, lossless, reference
from leangraph._formats.files import replacing, user_path
from leangraph._formats.markdown import export as markdown
from leangraph._graph import checks
from leangraph._model import Fact, Record
from leangraph._stores.jsonl.file_names import Layout
from leangraph._stores.jsonl.foreign import SQLITE_MAGIC
from leangraph._stores.jsonl.records import dumps
from leangraph.errors import InputError
from leangraph.protocols import Graph

Format = Literal["lossless", "reference", "engram", "markdown"]

FORMATS: dict[str, Callable[[Iterable[Record]], Iterable[str]]] = {
    "lossless": lambda records: map(dumps, lossless.lines(records)),
    "reference": lambda records: map(dumps, reference.lines(records)),
    "engram": lambda records: map(dumps, engram.memories(records)),
    "markdown": markdown.lines,
}
_REPORT_EVERY = 2_000


def export_to(
    graph: Graph,
    file: str | os.PathLike[str] | BinaryIO,
    *,
    format: Format = "lossless",
    archived: bool = False,
    progress: Callable[[int], None] | None = None,
) -> None:
    """Write one snapshot of the graph, in UTF-8. Only "lossless" keeps every field of every record.

    Args:
        file: A path, which is replaced once the export is whole, or a stream open for bytes.
        archived: Whether the other formats include archived facts.
        progress: Called now and then with the count of records so far.
    """
    checks.graph(graph)
    checks.callback(progress, "progress")
    if not isinstance(file, str | os.PathLike):
        checks.having(file, "writelines", "file", "a path or a stream")
    if checks.string(format, "format") not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}; got {format!r:.40}.")

    def records() -> Iterator[Record]:
        for count, record in enumerate(graph.records(), 1):
            if progress and count % _REPORT_EVERY == 0:
                progress(count)
            hidden = isinstance(record, Fact) and (
                record.retired or (record.state == "archived" and not archived)
            )
            if format == "lossless" or not hidden:
                yield record

    lines = (f"{line}\n".encode() for line in FORMATS[format](records()))
    if not isinstance(file, str | os.PathLike):
        file.writelines(lines)
        return
    path = user_path(file)
    if path.is_file() and (
        _is_a_store(path) or (Path(graph.location).exists() and path.samefile(graph.location))
    ):
        raise InputError(f"{path} is a store, which an export would replace. Name another file.")
    with replacing(path, 0o600) as stream:
        stream.writelines(lines)


def _is_a_store(path: Path) -> bool:
    with path.open("rb") as file:
        is_database = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    return is_database or Layout(path.resolve()).journal.exists()
