"""Edits to clients' files. All are worked out before any is written."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import attrs

from leangraph._formats.files import back_up, write_after_backup
from leangraph._text.decoding import encoding_of
from leangraph.errors import InputError

T = TypeVar("T")

_BYTE_ORDER_MARK = "\ufeff"


@attrs.define
class _File:
    path: Path
    encoding: str
    mark: str
    old: str
    new: str
    parts: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class Saved:
    """What became of a file. `parts` names what changed in it, or else what was checked."""

    path: Path
    parts: tuple[str, ...]
    changed: bool
    backup: Path | None = None


class ConfigFiles:
    def __init__(self) -> None:
        self._files: dict[Path, _File] = {}

    def read(self, path: Path, reader: Callable[[str], T]) -> T:
        """What `reader` makes of the file's text, with the edits so far."""
        try:
            return reader(self._file(path).new)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} was left alone, because it cannot be read: {error}. "
                "Fix the file, or change it by hand."
            ) from None

    def edit(self, path: Path, part: str, change: Callable[[str], str]) -> None:
        text = self.read(path, change)
        file = self._file(path)
        file.new, file.parts = text, [*file.parts, part]

    def save(self, *, delete_emptied: bool) -> Iterator[Saved]:
        """Write each changed file, after a backup."""
        edited = [file for file in self._files.values() if file.parts]
        for file in edited:
            if file.new != file.old and file.old:
                file.path.open("r+b").close()  # Fail now, before any file has changed.
        for file in edited:
            changed, backup = file.new != file.old, None
            if changed and delete_emptied and not file.new and not file.path.is_symlink():
                backup = back_up(file.path)
                _delete(file.path)
            elif changed:
                text = file.new or ("{}\n" if file.path.suffix.startswith(".json") else "")
                backup = write_after_backup(file.path, (file.mark + text).encode(file.encoding))
            parts = tuple(dict.fromkeys(file.parts))
            yield Saved(path=file.path, parts=parts, changed=changed, backup=backup)

    def _file(self, path: Path) -> _File:
        # Two names may lead to one file, as CLAUDE.md and AGENTS.md often do.
        if (real := path.resolve()) not in self._files:
            data = path.read_bytes() if path.exists() else b""
            text = data.decode(encoding := encoding_of(data))
            mark = _BYTE_ORDER_MARK * text.startswith(_BYTE_ORDER_MARK)
            text = text.removeprefix(mark)
            self._files[real] = _File(path, encoding, mark, text, text)
        return self._files[real]


def _delete(path: Path) -> None:
    """Delete a file, and the folders that this leaves empty, below the home or working folder."""
    path.unlink()
    tops = {Path.home(), Path.cwd()}
    with suppress(OSError):
        for folder in path.parents:
            if folder in tops or tops.isdisjoint(folder.parents):
                break
            folder.rmdir()
