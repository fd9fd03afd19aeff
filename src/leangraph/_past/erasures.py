"""What the user erased. The list is a file of its own, so that it outlasts a damaged index."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import attrs

from leangraph._past import database


@attrs.define
class Erasures:
    """What must not be indexed again.

    Attributes:
        sessions: The clients' ids of erased conversations.
        messages: Digests of their messages, which a resumed conversation may have copied.
        until: When everything was last erased.
        size: The length of the list in bytes.
    """

    sessions: set[str] = attrs.Factory(set)
    messages: set[int] = attrs.Factory(set)
    until: float | None = None
    size: int = 0


def _path() -> Path:
    return database.folder() / "erased.jsonl"


def size() -> int:
    return _path().stat().st_size if _path().exists() else 0


def load() -> Erasures:
    data = _path().read_bytes() if size() else b""
    erased = Erasures(size=len(data))
    for line in data.splitlines():
        with suppress(ValueError, TypeError):  # A kill can leave half a line.
            sessions, messages, until = json.loads(line)
            erased.sessions.update(sessions)
            erased.messages.update(messages)
            if until:
                erased.until = max(until, erased.until or until)
    return erased


def add(sessions: Iterable[str], messages: Iterable[int] = (), until: float | None = None) -> None:
    database.create(_path())
    with _path().open("ab") as file:
        file.write(b"\n" + json.dumps([list(sessions), list(messages), until]).encode())
        file.flush()
        os.fsync(file.fileno())
