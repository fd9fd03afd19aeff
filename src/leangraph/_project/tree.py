"""Reads a project's files: never outside its folder, and never more of them than allowed."""

import io
import os
import posixpath
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import attrs

from leangraph._text.decoding import decode_keeping_bytes
from leangraph._text.display import storable

LARGEST_FILE = 4_000_000
_MOST_CACHED = 64_000_000
# These hold copies of code, in which a line lives on after it has left the source.
_NOT_SOURCE_TEXT = """
__pycache__ bower_components build coverage dist htmlcov node_modules obj out site-packages
target third_party vendor
"""
_NOT_SOURCE = frozenset(_NOT_SOURCE_TEXT.split())
_CODE_SUFFIXES_TEXT = """
c cc cjs clj cpp cs dart erl ex fs go h hpp hs java jl js jsx kt lua m mjs ml php pl py r rb rs
scala svelte swift ts tsx vue zig
"""
_CODE_SUFFIXES = frozenset(_CODE_SUFFIXES_TEXT.split())
_OWN_TREE = frozenset({".git", "pyvenv.cfg"})
_ASIDE_TEXT = """
__tests__ bench benches benchmark benchmarks doc docs example examples fixtures spec test
testdata tests
"""
_ASIDE = frozenset(_ASIDE_TEXT.split())


@attrs.define
class Allowance:
    """How much a search may still list and read. Unlike a timeout, it is repeatable."""

    entries: int
    files: int
    characters: int

    def top_up(self) -> None:
        """Restore a minimum, so that each search can still look in the likeliest places."""
        self.entries = max(self.entries, 80)
        self.files = max(self.files, 4)
        self.characters = max(self.characters, 100_000)


class Status(NamedTuple):
    size: int
    changed: int


def is_code(path: str) -> bool:
    """Whether a file is a program's source, as opposed to settings, docs or assets."""
    return path.rpartition(".")[2] in _CODE_SUFFIXES


def is_aside(path: str) -> bool:
    """Whether a path is among tests, docs or examples, which often repeat source lines."""
    return not _ASIDE.isdisjoint(path.lower().split("/"))


class Tree:
    """The files under one folder. Paths are relative to it, with forward slashes."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.name = storable(self.root.name)
        self._texts: dict[str, str | None] = {}
        self._cached = 0
        self._statuses: dict[str, Status] = {}
        self._resolved: dict[str, str | None] = {}
        self._listings: dict[str, tuple[list[str], list[str]]] = {}

    def relative(self, path: str) -> str | None:
        """The path from the root, with links resolved, or None if it leads outside the root."""
        if path not in self._resolved:
            self._resolved[path], given = None, self.root / path.replace("\\", "/")
            # Windows would resolve a NUL, and would call on the server that a UNC path names.
            on_a_server = given.drive.startswith("\\") and not given.is_relative_to(self.root)
            if "\0" not in path and not on_a_server:
                with suppress(OSError, ValueError):
                    real = Path(os.path.realpath(given))
                    self._resolved[path] = real.relative_to(self.root).as_posix()
        return self._resolved[path]

    def exists(self, path: str) -> bool:
        inside = self.relative(path)
        return inside is not None and os.access(f"{self.root}/{inside}", os.F_OK)

    def is_folder(self, path: str) -> bool:
        return self.exists(path) and (self.root / path).is_dir()

    def status(self, path: str) -> Status:
        """A file's size and modification time. Both are 0 unless `files_near` listed it."""
        if path not in self._statuses:
            self._statuses[path] = Status(0, 0)
            with suppress(OSError, ValueError):
                found = os.lstat(f"{self.root}/{path}")
                if stat.S_ISREG(found.st_mode):
                    # On Windows, ctime is when the file was created.
                    changed = max(found.st_ctime_ns, found.st_mtime_ns)
                    self._statuses[path] = Status(found.st_size, changed)
        return self._statuses[path]

    def text(self, path: str) -> str | None:
        """A file's text, or None if it is missing, outside, unreadable, binary or too large."""
        inside = self.relative(path)
        return None if inside is None else self._text(inside)

    def listed_text(self, path: str, allowance: Allowance) -> str | None:
        """The text of a file that `files_near` listed, if the allowance covers it."""
        if path not in self._texts:
            if allowance.files <= 0 or (size := self.status(path).size) > allowance.characters:
                return None
            allowance.files -= 1
            allowance.characters -= size
        return self._text(path)

    def _text(self, path: str) -> str | None:
        if path in self._texts:
            return self._texts[path]
        text = self._read(path)
        self._cached += len(text or "")
        if self._cached < _MOST_CACHED:
            self._texts[path] = text
        return text

    def _read(self, path: str) -> str | None:
        if not 0 < self.status(path).size <= LARGEST_FILE:
            return None
        try:
            with io.FileIO(f"{self.root}/{path}") as file:
                text = decode_keeping_bytes(file.readall())
        except OSError:
            return None
        return None if "\0" in text else storable(text)

    def files_near(self, path: str, allowance: Allowance) -> Iterator[str]:
        """Source files, from the folder of `path` outwards, until the allowance is spent.

        Tests, docs and examples come last, and only if `path` is the root or is one of them.
        """
        aside = not path or is_aside(path)
        folder, searched = posixpath.dirname(path), None
        while searched != "":
            listed = folder in self._listings
            if listed or (allowance.entries > 0 and self.relative(folder) == (folder or ".")):
                yield from self._files_under(folder, searched, aside, allowance)
            folder, searched = posixpath.dirname(folder), folder
            if folder == searched:
                return

    def _files_under(
        self, top: str, skip: str | None, aside: bool, allowance: Allowance
    ) -> Iterator[str]:
        first, last = deque([top]), deque[str]()
        while first or (aside and last):
            files, folders = self._listing((first or last).popleft(), top, allowance)
            yield from files
            for folder in folders:
                if folder != skip:
                    (last if is_aside(folder) else first).append(folder)

    def _listing(self, folder: str, top: str, allowance: Allowance) -> tuple[list[str], list[str]]:
        if folder in self._listings:
            return self._listings[folder]
        if allowance.entries <= 0:
            return [], []
        try:
            with os.scandir(f"{self.root}/{folder}") as scan:
                entries = sorted(
                    islice(scan, max(allowance.entries, 200)), key=lambda entry: entry.name
                )
        except OSError:
            entries = []
        # Opening a folder costs about as much as listing ten more names.
        allowance.entries -= len(entries) + 10
        if folder != top and any(entry.name in _OWN_TREE for entry in entries):
            entries = []
        prefix = f"{folder}/" if folder else ""
        listing = (
            [prefix + entry.name for entry in entries if entry.is_file(follow_symlinks=False)],
            [prefix + entry.name for entry in entries if _is_source_folder(entry)],
        )
        self._listings[folder] = listing
        return listing


def _is_source_folder(entry: os.DirEntry[str]) -> bool:
    hidden = entry.name.startswith(".") and entry.name != ".github"
    return entry.is_dir(follow_symlinks=False) and not hidden and entry.name not in _NOT_SOURCE
