"""Writes a graph out in one of four formats."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from leangraph._formats import engram, lossless, markdown, reference
from leangraph._model import Fact, Record, new_id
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
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}; got {format!r:.40}.")

    def records() -> Iterator[Record]:
        for count, record in enumerate(graph.records(), 1):
            if progress and count % _REPORT_EVERY == 0:
                progress(count)
            hidden = isinstance(record, Fact) and record.state == "archived"
            if archived or format == "lossless" or not hidden:
                yield record

    lines = (f"{line}\n".encode() for line in FORMATS[format](records()))
    if not isinstance(file, str | os.PathLike):
        file.writelines(lines)
        return
    path = Path(file).expanduser()
    if path.exists() and Path(graph.location).exists() and path.samefile(graph.location):
        raise InputError(f"{path} is the store itself. Export to another file.")
    with replacing(path) as stream:
        stream.writelines(lines)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes a file's place when the block ends, keeping links and mode."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{new_id()}.tmp")
    try:
        with staged.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, staged)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        staged.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        staged.unlink(missing_ok=True)
