"""Takes files of any known format into a graph."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import attrs

from leangraph._formats import claude_memory, markdown
from leangraph._formats.fields import Item
from leangraph._formats.files import user_path
from leangraph._formats.json_files import JsonReader
from leangraph._graph import checks
from leangraph._model import GLOBAL, Record
from leangraph._stores.jsonl import foreign
from leangraph._stores.jsonl.foreign import SQLITE_MAGIC
from leangraph._stores.jsonl.layout import Layout
from leangraph._text.decoding import decode, decode_keeping_bytes
from leangraph._text.display import one_line
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Loaded

File = str | os.PathLike[str] | BinaryIO

_CHUNK = 1 << 20
_PREAMBLE = re.compile(r"\A(?:\s*(?:#|//|```).*)*+")
_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{"]|\]\s*$|$))')
_JSON_LINE = re.compile(r'^\s*\{\s*"', re.MULTILINE)
_NUMBERED = re.compile(r"Record (\d+)")
_READABLE = (
    "Import reads leangraph exports, the files of the reference server, memory-lean and engram, "
    "claude-memory's database, and Markdown"
)


def import_from(
    graph: Graph,
    *files: File,
    scope: str = GLOBAL,
    dry_run: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Loaded:
    """Take in files as one Change. Their formats are detected, and a repeat adds nothing.

    A record that cannot be taken is named in `.problems`, and the others are taken. A file that
    gives nothing but problems raises `InputError`, and then nothing is written.

    Args:
        files: Paths, or streams open for reading bytes.
        scope: The scope of Markdown notes.
        progress: Called now and then with the count of records so far.
    """
    reading = _Reading(checks.name(scope, "scope"))
    with closing(reading.records(files)) as records:
        loaded = graph.load(records, dry_run=dry_run, progress=progress)
    problems = (*reading.problems, *reading.placed(loaded.problems))
    lines = [str(loaded).partition("\n")[0], *reading.notes]
    lines += [f"Not taken: {problem}" for problem in problems]
    return attrs.evolve(loaded, text="\n".join(map(one_line, lines)), problems=problems)


class _Reading:
    def __init__(self, scope: str) -> None:
        self._scope = scope
        # One line for each record: far smaller than a list of strings.
        self._places = io.BytesIO()
        self.problems: list[str] = []
        self.notes: list[str] = []

    def records(self, files: Sequence[File]) -> Generator[Record]:
        for file in files:
            name = os.fspath(file) if isinstance(file, str | os.PathLike) else "the input"
            try:
                yield from self._of_file(file, name, f" of {name}" if len(files) > 1 else "")
            except InputError as error:
                raise InputError(f"Cannot import {name}: {str(error).rstrip('.')}.") from None
            except FileNotFoundError:
                raise NotFoundError(f"There is no file {name}.") from None
            except OSError as error:
                raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None

    def placed(self, problems: Sequence[str]) -> Iterator[str]:
        """The Graph's problems, each with its place in the file instead of a record's number."""
        wanted = {int(match[1]) for problem in problems if (match := _NUMBERED.match(problem))}
        self._places.seek(0)
        places = {n: place for n, place in enumerate(self._places, 1) if n in wanted}
        for problem in problems:
            match = _NUMBERED.match(problem)
            yield places[int(match[1])].decode()[:-1] + problem[match.end() :] if match else problem

    def _of_file(self, file: File, name: str, suffix: str) -> Iterator[Record]:
        taken, earlier = False, len(self.problems)
        for place, records, problem in self._items(file):
            if problem:
                self.problems.append(f"{place}{suffix}: {problem}.")
            self._places.write(f"{one_line(place + suffix)}\n".encode() * len(records))
            taken = taken or bool(records)
            yield from records
        if not taken and len(self.problems) > earlier:
            raise InputError(f"no record in it can be read. {self.problems[earlier]} {_READABLE}")
        if not taken:
            self.notes.append(f"There are no records in {name}.")

    def _items(self, file: File) -> Iterator[Item]:
        path, stream = None, file
        with ExitStack() as stack:
            if isinstance(stream, str | os.PathLike):
                path = user_path(stream)
                stream = stack.enter_context(path.open("rb"))
            start = stream.read(_CHUNK)
            if not isinstance(start, bytes):
                raise InputError('it is open for text. Open it with "rb"')
            chunks = chain([start], iter(partial(stream.read, _CHUNK), b""))
            if start.startswith(SQLITE_MAGIC):
                if path is None or not path.is_file():
                    path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "memory.db"
                    with path.open("wb") as spooled:
                        spooled.writelines(chunks)
                yield from claude_memory.items(path)
            elif _is_json(start, path):
                if path and Layout(path).journal.exists():
                    self.notes.append(
                        f"{path.name} is a leangraph store, and this read only its texts. "
                        "`leangraph export` also gives its ids, tags, links and archive."
                    )
                yield from JsonReader(path).items(chunks)
            else:
                text = decode(b"".join(chunks), "it")
                yield from markdown.items(text, path.name if path else None, self._scope)


def _is_json(start: bytes, path: Path | None) -> bool:
    """Whether a text file is JSON, or else Markdown. Anything else is refused."""
    if looks_like := foreign.by_magic(start):
        raise InputError(f"it is {looks_like.partition('. ')[0]}. {_READABLE}")
    text = decode_keeping_bytes(start)
    if not text.strip() or _OPENS_AS_JSON.match(text):
        return True
    if path and path.suffix.lower() in (".md", ".markdown", ".mdc"):
        return False
    if not any(char in text[:4_096] for char in "\0\x01\x02"):
        is_named_json = path is not None and "json" in path.suffix.lower()
        if (rest := _PREAMBLE.sub("", text)).strip() and _OPENS_AS_JSON.match(rest):
            return True
        if markdown.looks_like_markdown(text) and not (is_named_json and _JSON_LINE.search(text)):
            return False
        if _JSON_LINE.search(text):
            return True
    raise InputError(f"its format is not known. {_READABLE} (name such a file *.md)")
