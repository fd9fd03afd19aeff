"""Files that belong to the user."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from leangraph._model import new_id
from leangraph._stores import disk
from leangraph.errors import InputError


def user_path(path: str | os.PathLike[str]) -> Path:
    """With ~ expanded. `Path.expanduser` would raise for a name such as "~notes.md"."""
    if "://" in os.fspath(path):
        raise InputError("That is a URL, not a file. A store's location goes after --store.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A stream whose content takes a file's place when the block ends, keeping links and mode.

    `mode` is for a file that is new.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{new_id()}.tmp")
    try:
        with open(staged, "xb", opener=partial(os.open, mode=mode)) as stream:
            if path.exists():
                shutil.copymode(path, staged)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        disk.rename(staged, path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        staged.unlink(missing_ok=True)


def back_up(path: Path) -> Path:
    """Copy a file to where neither git nor another account sees it, because it may hold a token."""
    folder = Path.home() / ".leangraph" / "config-backups"
    for private in (folder.parent, folder):
        private.mkdir(0o700, parents=True, exist_ok=True)
    disk.ignore_in_git(folder)  # A home folder can be a repository too.
    name = "-".join(part.lstrip(".") for part in path.absolute().parts[1:][-3:])[-60:]
    names = (folder / f"{name}.{number}.bak" for number in count(1))
    backup = next(name for name in names if not name.exists())
    backup.touch(0o600, exist_ok=False)
    shutil.copyfile(path, backup)
    return backup


def write_after_backup(path: Path, content: bytes) -> Path | None:
    """Replace a file, and return where its old content is. No earlier backup is overwritten."""
    backup = None
    if path.exists():
        # Fail if the file is read-only: the rename below would replace it regardless.
        path.open("r+b").close()
        backup = back_up(path)
    with replacing(path) as stream:
        stream.write(content)
    return backup
