"""Reads and replaces the committed files. No link is followed, so nothing outside is touched."""

import os
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from leangraph._stores import disk
from leangraph._stores.team.paths import DELETED, FORMAT, FORMAT_FILE, LOCAL
from leangraph.errors import StoreError

LARGEST_FILE = 1_000_000
# The stamp of a file that changed so recently that a further edit might leave its times alone.
RECENT = ""
_SYNCED_SINGLY = 200
_NO_RECORDS = (LOCAL, "README.md")


class Scan(NamedTuple):
    """The stamp of each file, and the `Folder.outline` from before they were listed."""

    stamps: dict[str, str]
    outline: dict[str, disk.Stamp | None]


class Folder:
    """A `.leangraph` folder. Its files are named by their path in it, with forward slashes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.local = path / LOCAL
        self._staged = self.local / "staged"

    def outline(self, names: Iterable[str]) -> dict[str, disk.Stamp | None]:
        """These folders' stamps. They change when git, or most editors, replace a file."""
        return {name: disk.stamp(self.path / name) for name in names}

    def scan(self) -> Scan:
        now, stamps, outline, folders = time.time_ns(), {}, self.outline([FORMAT_FILE]), [""]
        for folder in folders:
            outline |= self.outline([folder])
            with suppress(FileNotFoundError), os.scandir(self.path / folder) as entries:
                for entry in entries:
                    name = folder + entry.name
                    if name in _NO_RECORDS or _is_a_tools_file(entry.name):
                        continue
                    if folder == f"{DELETED}/":
                        stamps[name] = "any"
                    elif entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK):
                        folders.append(f"{name}/")
                    else:
                        with suppress(FileNotFoundError):
                            stamps[name] = _stamp(entry.stat(follow_symlinks=False), now)
        return Scan(stamps, outline)

    def read(self, name: str) -> bytes:
        """Raises ValueError for what cannot be one of our files. A missing file is empty."""
        path = self.path / name
        try:
            status = path.lstat()
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("it is a link, or a folder that cannot be read")
            if status.st_size > LARGEST_FILE:
                raise ValueError(f"it has more than {LARGEST_FILE:,} bytes")
            return disk.read(path)
        except FileNotFoundError:
            return b""
        except PermissionError:
            raise ValueError("permission is denied") from None

    def check_format(self) -> None:
        with suppress(ValueError):
            if (found := int(self.read(FORMAT_FILE)[:9])) > FORMAT:
                raise StoreError(
                    f"{self.path} has format {found}, and this leangraph reads up to {FORMAT}. "
                    "Upgrade leangraph."
                )

    def prepare_local(self) -> bool:
        """Make the folder that git ignores, and say whether it can be used."""
        if self.local.is_symlink() or _holds_link(self.local):
            return False
        try:
            self.local.mkdir(0o700, exist_ok=True)
            disk.ignore_in_git(self.local)
        except OSError:
            return False
        return os.access(self.local, os.W_OK)

    def stage(self, files: Mapping[str, bytes], state: str) -> None:
        """Write temporary copies, which `settle` moves into place if the index reaches `state`."""
        singly = len(files) <= _SYNCED_SINGLY or not hasattr(os, "sync")
        subfolders = sorted({str(up) for name in files for up in PurePosixPath(name).parents[:-1]})
        for name in subfolders:
            (self.path / name).mkdir(exist_ok=True)
            if (self.path / name).is_symlink() or not os.access(self.path / name, os.W_OK):
                raise StoreError(f"{self.path / name} is a link, or is read-only.", written=False)
            (self._staged / state / name).mkdir(parents=True)
        for name, data in files.items():
            if len(data) > LARGEST_FILE:
                raise StoreError(f"A record may have {LARGEST_FILE:,} bytes.", written=False)
            # These files are committed, so they follow the umask as git's own do.
            sync = singly and bool(data)
            disk.write(self._staged / state / name, [data], None, sync=sync, mode=0o666)
        if not singly:
            os.sync()
        staged = self._staged / state
        for path in (*(staged / name for name in subfolders), staged, self._staged, self.local):
            disk.sync_folder(path)

    def has_staged(self) -> bool:
        return self._staged.exists()

    def settle(self, state: str) -> None:
        """Move into place what was staged for the index's present state, and drop the rest."""
        if not self.has_staged():
            return
        for parent, folders, files in os.walk(self._staged / state):
            target = self.path / Path(parent).relative_to(self._staged / state)
            if target.is_symlink():
                folders.clear()
                continue
            target.mkdir(exist_ok=True)
            for name in files:
                disk.rename(Path(parent, name), target / name)
            if files:
                disk.sync_folder(target)
        disk.remove(self._staged)


def _is_a_tools_file(name: str) -> bool:
    """Whether a tool left this file, such as .gitkeep, .DS_Store or an editor's swap file."""
    if name[0] == ".":
        return name.startswith((".#", "._")) or not name.endswith(".md")
    return name[-1] == "~" or name in ("Thumbs.db", "desktop.ini")


def _holds_link(folder: Path) -> bool:
    """Unlike `Path.rglob`, `os.walk` skips a folder that a writer removes in the meantime."""
    return any(
        Path(parent, name).is_symlink()
        for parent, folders, files in os.walk(folder)
        for name in (*folders, *files)
    )


def _stamp(status: os.stat_result, now: int) -> str:
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    is_old = now - max(stamp[2:]) > 5_000_000_000
    return f"{hash(stamp):x}" if is_old or disk.Stamp(*stamp).settled(now) else RECENT
