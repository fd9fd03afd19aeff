"""File operations that survive a crash, wait for a file in use, and keep a store's permissions.

`access` is the status of the file whose mode and owner a new file takes. With none, it is private.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar
from urllib.parse import quote

from leangraph import _limits

T = TypeVar("T")

STAGED = "staged-"
_BINARY = getattr(os, "O_BINARY", 0)


class Stamp(NamedTuple):
    inode: int
    size: int
    mtime: int
    ctime: int

    def settled(self, now_ns: int) -> bool:
        """Whether a later edit is sure to change this stamp: two clock ticks have passed."""
        tick = 2_000_000_000 if self.mtime % 1_000_000_000 == 0 else 16_000_000
        return all(abs(now_ns - moment) > 2 * tick for moment in (self.mtime, self.ctime))


def stamp(path: Path) -> Stamp | None:
    status = status_of(path)
    return status and Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def status_of(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def when_free(attempt: Callable[[], T]) -> T:
    """Repeat an operation while another program's open file may be what stops it.

    Windows refuses it with the same error as for a lack of permission. So do Windows' drives and
    shares when another system mounts them.
    """
    deadline = time.monotonic() + _limits.HELD_FILE_SECONDS
    while True:
        try:
            return attempt()
        except PermissionError as error:
            if time.monotonic() >= deadline:
                in_use = error.filename2 or error.filename
                error.strerror = f"{error.strerror} (another program may have {in_use} open)"
                raise
        time.sleep(0.02)


def open_descriptor(path: str | Path, flags: int, mode: int = 0o666) -> int:
    """Like `os.open`, but it waits while a Windows program keeps others out of the file."""
    attempt = partial(os.open, path, flags | _BINARY, mode)
    try:
        return attempt()
    except PermissionError:
        needs = os.W_OK if flags & (os.O_WRONLY | os.O_RDWR) else os.R_OK
        if sys.platform != "win32" or Path(path).is_dir() or not os.access(path, needs):
            raise
    return when_free(attempt)


def open_to_read(path: Path) -> BinaryIO:
    return open(path, "rb", opener=open_descriptor)


def read(path: Path) -> bytes:
    """A file's bytes, or none if it is missing."""
    try:
        with open_to_read(path) as file:
            return file.read()
    except FileNotFoundError:
        return b""


def read_without_holding(path: Path) -> bytes:
    """Read a file that its owner may delete at any moment, which Python on Windows prevents."""
    if sys.platform != "win32":
        return path.read_bytes()
    import ctypes
    import msvcrt

    create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    create_file.restype = ctypes.c_ssize_t
    read_data, share_everything, open_existing = 1, 7, 3
    handle = create_file(str(path), read_data, share_everything, None, open_existing, 0, None)
    if handle == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    with open(msvcrt.open_osfhandle(handle, os.O_RDONLY), "rb") as file:  # noqa: PTH123
        return file.read()


def holds(path: Path, data: bytes) -> bool:
    """Whether a file has exactly these bytes. Small reads spare a large allocation."""
    try:
        descriptor = open_descriptor(path, os.O_RDONLY)
    except FileNotFoundError:
        return not data
    try:
        at = 0
        while chunk := os.read(descriptor, 65_536):
            if not data.startswith(chunk, at):
                return False
            at += len(chunk)
        return at == len(data)
    finally:
        os.close(descriptor)


def sqlite_uri(path: Path, options: str = "") -> str:
    """`Path.as_uri` makes the server of a UNC path into the URI's host, which SQLite refuses."""
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"


def staged_path(folder: Path) -> Path:
    return folder / f"{STAGED}{os.urandom(8).hex()}"


def make_folder(path: Path, access: os.stat_result | None) -> None:
    if not path.is_dir():
        make_private_folder(path)
        sync_folder(path.parent)
    match_access(path, access, folder=True)


def make_private_folder(path: Path) -> None:
    """`Path.mkdir` would leave the parents that it makes open to every account."""
    for folder in reversed([path, *takewhile(lambda up: not up.exists(), path.parents)]):
        folder.mkdir(0o700, exist_ok=True)


def ignore_in_git(folder: Path, access: os.stat_result | None = None) -> None:
    """Keep a folder of ours out of any repository that it is in."""
    status = status_of(folder / ".gitignore")
    if not (status and status.st_size):
        write(folder / ".gitignore", [b"*\n"], access, append=True, sync=False)


def match_access(path: Path, access: os.stat_result | None, *, folder: bool = False) -> None:
    """Give a file the mode and owner in `access`, the graph file's status, where permitted."""
    if access is None:
        return
    mode, now = stat.S_IMODE(access.st_mode) & 0o777, path.stat()
    if folder:
        mode |= 0o700 | (mode & 0o044) >> 2 | now.st_mode & stat.S_ISGID
    with suppress(OSError):
        if stat.S_IMODE(now.st_mode) != mode:
            path.chmod(mode)
        if sys.platform != "win32" and (now.st_uid, now.st_gid) != (access.st_uid, access.st_gid):
            os.chown(path, access.st_uid if os.geteuid() == 0 else -1, access.st_gid)


def write(
    path: Path,
    chunks: Iterable[bytes],
    access: os.stat_result | None,
    *,
    append: bool = False,
    sync: bool = True,
    mode: int = 0o600,
) -> None:
    flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else os.O_EXCL)
    descriptor = open_descriptor(path, flags, mode)
    try:
        match_access(path, access)
        for chunk in chunks:
            rest = memoryview(chunk)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        if sync:
            _sync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(
    path: Path, chunks: Iterable[bytes], access: os.stat_result | None, folder: Path
) -> None:
    staged = staged_path(folder)
    try:
        write(staged, chunks, access)
        rename(staged, path)
    finally:
        remove(staged)
    sync_folder(path.parent)


def truncate(path: Path, size: int) -> None:
    with open(path, "r+b", opener=open_descriptor) as file:
        file.truncate(size)
        _sync(file.fileno())


def rename(source: Path, target: Path) -> None:
    when_free(partial(source.replace, target))


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it exists."""
    if path.is_dir():
        _remove_folder(path)
    else:
        when_free(partial(path.unlink, missing_ok=True))


def _remove_folder(path: Path) -> None:
    """Start again if a file came or went in the meantime: readers fill a cache without a lock."""
    import shutil  # Slow to import, and seldom needed.

    deadline = time.monotonic() + _limits.HELD_FILE_SECONDS
    while path.is_dir():
        try:
            when_free(partial(shutil.rmtree, path))
            return
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY) or time.monotonic() >= deadline:
                raise


def sync_folder(path: Path) -> None:
    """Best effort: Windows and some network file systems cannot do it."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync leaves the data in the drive's cache.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
