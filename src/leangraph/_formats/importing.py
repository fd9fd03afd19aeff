"""Takes files of any known format into a graph."""

import io
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import attrs

from leangraph._formats import claude_memory
from leangraph._formats.fields import Item
from leangraph._formats.files import user_path
from leangraph._formats.json_files import JsonReader
from leangraph._formats.markdown import export, folders
from leangraph._formats.markdown.blocks import has_layout
from leangraph._formats.markdown.reimport import Reimport
from leangraph._graph import checks
from leangraph._limits import DOCUMENT_BYTES
from leangraph._model import Record
from leangraph._project.ignored import is_ignored
from leangraph._stores.jsonl import foreign
from leangraph._stores.jsonl.file_names import Layout
from leangraph._stores.jsonl.foreign import SQLITE_MAGIC
from leangraph._stores.jsonl.lean_archive import archive_files
from leangraph._text.decoding import decode, decode_keeping_bytes
from leangraph._text.display import counted, listed, one_line, quoted
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Loaded

File = str | os.PathLike[str] | BinaryIO

_Progress = Callable[[int], None] | None

_CHUNK = 1 << 20
_NAMED = 30
_PREAMBLE = re.compile(r"\A(?:\s*(?:#|//|```).*)*+")
_OPENS_AS_JSON = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{"]|\]\s*$|$))')
_JSON_LINE = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)
_NUMBERED = re.compile(r"Record (\d+)")
_READABLE = (
    "Import reads leangraph exports, the files of the reference server, memory-lean, engram and "
    "mem0, claude-memory's database, and Markdown"
)


def import_from(
    graph: Graph,
    *files: File,
    scope: str | None = None,
    dry_run: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Loaded:
    """Take in files as one Change. Their formats are detected, and a repeat adds nothing.

    A record that cannot be taken is named in `.problems`, and the others are taken. A file that
    gives nothing but problems raises `InputError`, and then nothing is written.

    A Markdown file that was imported before is followed: the facts of the lines that it no longer
    has are retired, in the same Change.

    A view that shares refuses the files that git ignores.

    Args:
        files: Paths of files or of folders of Markdown, or streams open for reading bytes.
        scope: The scope of every record whose file states none. By default, the view's own.
        progress: Called now and then with the count of records so far.
    """
    checks.graph(graph)
    reading = _Reading(graph, scope)
    for file in files:
        if not isinstance(file, str | os.PathLike):
            checks.having(file, "read", "Each file", "a path or a stream")
        reading.add(file)
    reading.reimport.compare(graph)
    with closing(reading.records()) as records:
        load = partial(_load_with_edits, reading.reimport) if reading.reimport.has_edits else _load
        loaded = load(graph, records, dry_run, progress)
    problems = (*reading.problems, *reading.placed(loaded.problems))
    lines = [str(loaded).partition("\n")[0], *reading.remarks(dry_run)]
    lines += [f"Not taken: {problem}" for problem in problems]
    return attrs.evolve(loaded, text="\n".join(map(one_line, lines)), problems=problems)


class _DryRunError(Exception):
    """Rolls a transaction back."""


def _load(graph: Graph, records: Iterator[Record], dry_run: bool, progress: _Progress) -> Loaded:
    return graph.load(records, dry_run=dry_run, progress=progress)


def _load_with_edits(
    reimport: Reimport, graph: Graph, records: Iterator[Record], dry_run: bool, progress: _Progress
) -> Loaded:
    """Only edits need a transaction, which holds the whole import in memory."""
    with suppress(_DryRunError), graph.transaction() as transaction:
        revision = reimport.apply(transaction)
        loaded = _load(transaction, records, dry_run, progress)
        if dry_run:
            raise _DryRunError
    return loaded if dry_run else attrs.evolve(loaded, revision=loaded.revision or revision)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Puts a file's name into the errors from reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot import {name}: {str(error).rstrip('.')}.") from None
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {name}.") from None
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or name}: {error.strerror or error}."
        ) from None


class _Reading:
    """Markdown files are read when they are added, and all others while their records load."""

    def __init__(self, graph: Graph, scope: str | None) -> None:
        self._scope = graph.scope if scope is None else checks.name(scope, "scope")
        self._shares = graph.shares
        self._joins_users = scope is not None
        self._user: str | None = None
        self._sources: list[tuple[str, Iterator[Item]]] = []
        # One line for each record: far smaller than a list of strings.
        self._places = io.BytesIO()
        self._notes: list[str] = []
        self._left_out: Counter[str] = Counter()
        self.problems: list[str] = []
        self.reimport = Reimport(self._scope)

    def add(self, file: File) -> None:
        if not isinstance(file, str | os.PathLike):
            if isinstance(opened := getattr(file, "name", None), str) and Path(opened).is_file():
                with _naming(opened):
                    self._check_shareable(Path(opened))
            self._sources.append(("the input", self._items(file)))
            return
        with _naming(name := os.fspath(file)):
            if (path := user_path(file)).is_dir():
                self._add_folder(name, path)
            else:
                self._add_file(name, path)

    def _check_shareable(self, path: Path) -> None:
        if self._shares and is_ignored(path):
            raise InputError(
                f"git ignores {path.name}, so it must stay out of the repository's memory. "
                "Import it without sharing"
            )

    def _check_user(self, user: str) -> None:
        """mem0 keeps its users apart, and everyone who reads a scope reads all of it."""
        self._user = self._user or user
        if user != self._user and not self._joins_users:
            raise InputError(
                f"the import has the memories of several users, {quoted(self._user)} and "
                f"{quoted(user)}. Import each user's into a namespace of its own, or name the "
                "scope that is to hold them all"
            )

    def _add_folder(self, name: str, folder: Path) -> None:
        notes, skipped = folders.contents(folder)
        self.reimport.add_folder(folder)
        for path in notes:
            try:
                with _naming(str(path)):
                    self._add_file(str(path), path)
            except InputError as error:
                self.problems.append(str(error))
        if not notes:
            self._notes.append(f"There are no Markdown files in {name}.")
        if skipped:
            names = [path.relative_to(folder).as_posix() for path in skipped]
            self._notes.append(f"Left out of {name}: {listed(names, _NAMED)}.")

    def _add_file(self, name: str, path: Path) -> None:
        self._check_shareable(path)
        if self.reimport.has_file(path):
            return
        items = self._items(path)
        if path.is_file() and _is_markdown_file(path):
            with path.open("rb") as stream:
                text = _markdown_text(iter(partial(stream.read, _CHUNK), b""))
            if (exported := export.items(text, self._scope)) is not None:
                items = iter(exported)
            else:
                note = list(self._note_items(text, path))
                self.reimport.add_file(path, note)
                items = self.reimport.items(path, note)
        self._sources.append((name, items))

    def _note_items(self, text: str, path: Path | None) -> Iterator[Item]:
        from leangraph._formats.markdown import notes  # Its libraries are slow to import.

        return notes.items(text, path.name if path else None, self._scope)

    def records(self) -> Generator[Record]:
        for name, items in self._sources:
            with _naming(name):
                yield from self._of_file(items, name, f" of {name}" if self._sources[1:2] else "")

    def remarks(self, dry_run: bool) -> Iterator[str]:
        """What the user should know besides the counts and the problems."""
        if retired := self.reimport.retired:
            texts = listed([quoted(fact.text, 60) for fact in retired], 3)
            verb = "Would retire" if dry_run else "Retired"
            yield f"{verb} {counted(len(retired), 'fact')} that the files no longer state: {texts}."
        yield from self._notes
        if self._left_out:
            parts = [
                what + (f" ({n:,} times)" if n > 1 else "") for what, n in self._left_out.items()
            ]
            yield f"Left out: {listed(parts, _NAMED)}."

    def placed(self, problems: Sequence[str]) -> Iterator[str]:
        """The Graph's problems, each with its place in the file instead of a record's number."""
        wanted = {int(match[1]) for problem in problems if (match := _NUMBERED.match(problem))}
        self._places.seek(0)
        places = {n: place for n, place in enumerate(self._places, 1) if n in wanted}
        for problem in problems:
            match = _NUMBERED.match(problem)
            yield places[int(match[1])].decode()[:-1] + problem[match.end() :] if match else problem

    def _of_file(self, items: Iterator[Item], name: str, suffix: str) -> Iterator[Record]:
        taken, earlier = False, len(self.problems)
        for place, records, problem, left_out in items:
            self._left_out.update(left_out)
            if problem:
                self.problems.append(f"{place}{suffix}: {problem}.")
            self._places.write(f"{one_line(place + suffix)}\n".encode() * len(records))
            taken = taken or bool(records)
            yield from records
        if not taken and len(self.problems) > earlier:
            raise InputError(f"no record in it can be read. {self.problems[earlier]} {_READABLE}")
        if not taken:
            self._notes.append(f"There are no records in {name}.")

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
                yield from claude_memory.items(path, self._scope)
            elif _is_json(start, path):
                if path and Layout(path).journal.exists():
                    self._notes.append(
                        f"{path.name} is a leangraph store, and this read only its texts. "
                        "`leangraph export` also gives its ids, tags, links and archive."
                    )
                for archive in archive_files(path) if path and self._shares else ():
                    self._check_shareable(archive)
                yield from JsonReader(path, self._scope, self._check_user).items(chunks)
            else:
                text = _markdown_text(chunks)
                yield from export.items(text, self._scope) or self._note_items(text, path)


def _markdown_text(chunks: Iterator[bytes]) -> str:
    data = b"".join(islice(chunks, DOCUMENT_BYTES // _CHUNK + 1))
    if len(data) > DOCUMENT_BYTES:
        raise InputError(f"it is over the limit of {DOCUMENT_BYTES >> 20} MB")
    return decode(data, "it")


def _is_markdown_file(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(_CHUNK)
    return not start.startswith(SQLITE_MAGIC) and not _is_json(start, path)


def _is_json(start: bytes, path: Path | None) -> bool:
    """Whether a text file is JSON, or else Markdown. Anything else is refused."""
    if looks_like := foreign.by_magic(start):
        raise InputError(f"it is {looks_like.partition('. ')[0]}. {_READABLE}")
    text = decode_keeping_bytes(start)
    if _OPENS_AS_JSON.match(text):
        return True
    if path and folders.is_markdown(path):
        return False
    if not text.strip():
        return True
    if not any(char in text[:4_096] for char in "\0\x01\x02"):
        is_named_json = path is not None and "json" in path.suffix.lower()
        if (rest := _PREAMBLE.sub("", text)).strip() and _OPENS_AS_JSON.match(rest):
            return True
        if has_layout(text) and not (is_named_json and _JSON_LINE.search(text)):
            return False
        if _JSON_LINE.search(text):
            return True
    raise InputError(f"its format is not known. {_READABLE} (name such a file *.md)")
