"""Lets a tool call pass without opening the memory, if the hook is sure to have nothing to say.

It decides from a `Watchlist`, which `watching.py` saves. Every tool call waits for this module's
imports, so it must not import attrs or the stores.
"""

import json
import marshal
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from hashlib import sha256, shake_256
from pathlib import Path
from typing import NamedTuple

from leangraph import __version__
from leangraph._clients import events
from leangraph._clients.events import Event, Moment
from leangraph._text.actions import may_match

# No stamp covers a file that a git config includes, or the config of a local clone's origin.
KEPT_SECONDS = 600
_VARIABLES = ("LEANGRAPH_", "MEMORY_", "GIT_", "XDG_CONFIG_HOME", "SUDO_UID")
_MARK = b"leangraph"

Stamps = list[tuple[str, tuple[int, int, int, int]]]


class Watchlist(NamedTuple):
    """What could make the hook speak in one folder.

    Attributes:
        store: The store's name in the log.
        patterns: Those of every fact's `before`.
        cited: The `real_name` of each cited file, with the ids of the facts that cite it.
    """

    store: str
    patterns: list[str]
    cited: dict[str, list[str]]


class Sources(NamedTuple):
    """What a watchlist was made from: `files`, and all that is in `folders` but `ignored`."""

    files: list[str]
    folders: list[str]
    ignored: str

    def stamps(self) -> Stamps:
        return [
            (name, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            for name, status in self._statuses()
        ]

    def _statuses(self) -> Iterator[tuple[str, os.stat_result]]:
        for file in self.files:
            with suppress(FileNotFoundError, NotADirectoryError):
                status = os.stat(file)  # noqa: PTH116
                # A mere read of SQLite makes an empty WAL.
                if status.st_size or not file.endswith("-wal"):
                    yield file, status
        for folder in self.folders:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.path != self.ignored:
                        yield entry.name, entry.stat(follow_symlinks=False)


def passes(client: str, data: bytes) -> bool:
    """Whether this is a tool call that needs no answer. If so, it has been logged."""
    payload = json.loads(data)
    dialect = events.spoken_by_sender(events.DIALECTS[client], payload)
    event = events.read_event(dialect, payload)
    if event is None or not is_for_watchlist(event) or not (watched := load(event.folder)):
        return False
    edits = list(map(str, event.edits))
    if event.moment is Moment.BEFORE_TOOL and any(
        may_match(pattern, event.command, edits) for pattern in watched.patterns
    ):
        return False
    if dialect.only_refuses(event.moment):
        return True
    from leangraph._hooks import log  # The answers above save the import of sqlite3.

    if event.conversation == log.TRIAL:
        return False
    citing = {fact for file in event.files for fact in watched.cited.get(real_name(file), ())}
    with closing(log.HookLog(watched.store)) as hook_log:
        earlier = hook_log.without_steps(event.conversation)
        if log.lacks_brief(earlier) or citing - log.given_facts(earlier):
            return False
        folder = str(event.folder)
        hook_log.add(log.Entry(time.time(), dialect.name, event.conversation, folder, event.step))
    return True


def is_for_watchlist(event: Event) -> bool:
    is_tool_call = event.moment in (Moment.BEFORE_TOOL, Moment.TOOL)
    return is_tool_call and bool(event.conversation)


def real_name(file: Path) -> str:
    return os.path.normcase(os.path.realpath(str(file).replace("\\", "/")))


def load(folder: Path) -> Watchlist | None:
    """The folder's watchlist, unless something that it was made from has changed."""
    with suppress(OSError, ValueError, TypeError), file_of(folder).open("rb") as file:
        if 0 <= time.time() - os.fstat(file.fileno()).st_mtime < KEPT_SECONDS:
            stamps = Sources(*json.loads(file.readline())).stamps()
            if (body := _masked(file.read(), stamps)).startswith(_MARK):
                return Watchlist(*json.loads(body.removeprefix(_MARK)))
    return None


def encode(watched: Watchlist, sources: Sources, stamps: Stamps) -> bytes:
    body = _masked(_MARK + json.dumps(watched).encode(), stamps)
    return json.dumps(sources).encode() + b"\n" + body


def _masked(data: bytes, stamps: Stamps) -> bytes:
    """Mask or unmask. The stamps are not saved, so a list is unreadable after a write or purge."""
    # From version 3 on, marshal can give other bytes for an equal value.
    mask = shake_256(marshal.dumps(stamps, 2)).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))


def file_of(folder: Path) -> Path:
    """There is a list for each folder, and for each way in which the hook is started."""
    started = [__version__, sys.argv[1:], str(Path.cwd()), real_name(folder), str(folder)]
    key = ascii([started, sorted(_variables())])
    return Path.home() / ".leangraph" / "watchlists" / sha256(key.encode()).hexdigest()[:32]


def _variables() -> list[tuple[str, str]]:
    """Our variables, and any other that the store's location may name."""
    variables = list(os.environ.items())
    ours = [value for name, value in variables if name.startswith(_VARIABLES)]
    text = " ".join([*sys.argv[1:], *ours]).upper()
    named = text if "$" in text or "%" in text else ""
    return [(n, v) for n, v in variables if n.startswith(_VARIABLES) or n.upper() in named]
