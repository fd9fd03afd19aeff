"""opencode's conversations, in opencode.db. It also holds credentials, which are never selected."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from leangraph._clients.folders import from_variable
from leangraph._clients.touched_files import command_of
from leangraph._clients.transcripts.records import (
    Record,
    Said,
    State,
    Transcript,
    files,
    mapping,
    mappings,
    note,
    said,
    text_of,
    unplaced,
)
from leangraph._clients.transcripts.revisions import unread

CLIENT = "opencode"
# The tables of sessions and of their content. opencode 2 leaves those of opencode 1 in place.
_TABLES = {"session": "part", "session_v2": "session_message"}
_PARTS = """
    SELECT m.time_created, m.data, p.data FROM message m JOIN part p ON p.message_id = m.id
    WHERE m.session_id = ? ORDER BY m.time_created, m.id, p.id
"""
_MESSAGES = "SELECT time_created, type, data FROM session_message WHERE session_id = ? ORDER BY seq"


def transcripts() -> Iterator[Transcript]:
    """A conversation's size is its number of rows."""
    folder = from_variable("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
    own = folder / from_variable("OPENCODE_DB", Path("opencode.db"))
    for file in files(CLIENT, sorted({own, *folder.glob("opencode*.db")})):
        try:
            with _opened(file.path) as database:
                sessions = {
                    f"{file.name}#{session}": (updated / 1000, size)
                    for table in _session_tables(database)
                    for session, updated, size in database.execute(
                        "SELECT s.id, max(s.time_updated, coalesce(max(c.time_updated), 0)), "
                        f"count(c.id) FROM {table} s LEFT JOIN {_TABLES[table]} c "
                        "ON c.session_id = s.id GROUP BY s.id"
                    )
                }
        except OSError:
            yield file  # Reading it gives the error, which must not hide the other clients.
        else:
            yield from (
                Transcript(CLIENT, name, file.path, *rest) for name, rest in sessions.items()
            )


def read(transcript: Transcript, state: State) -> Iterator[Said]:
    session = transcript.name.rpartition("#")[2]
    about = {**unplaced(transcript), "session": session}
    items: list[Said] = []
    with _opened(transcript.path) as database:
        for table in reversed(_session_tables(database)):
            query = f"SELECT parent_id, directory, title FROM {table} WHERE id = ?"
            if row := database.execute(query, [session]).fetchone():
                if row[0]:
                    state["skipped"] = True
                    return
                note(about, cwd=row[1], title=row[2])
                items = list(_from_parts(database, about)) if table == "session" else []
                items = items or list(_from_messages(database, about))
            if items:
                break
    title = about.get("title", "")
    yield from unread(items, state, "" if title.startswith("New session - ") else title)


def _from_parts(database: sqlite3.Connection, about: State) -> Iterator[Said]:
    for created, header, part in database.execute(_PARTS, [about["session"]]):
        message = _parsed(header)
        about["time"] = created / 1000
        if message.get("summary") is not True:  # A user's message has an object under this key.
            yield from _part(message.get("role"), _parsed(part), about)


def _from_messages(database: sqlite3.Connection, about: State) -> Iterator[Said]:
    if "session_message" not in _tables(database):
        return
    for created, kind, data in database.execute(_MESSAGES, [about["session"]]):
        message = _parsed(data)
        about["time"] = created / 1000
        if kind == "user":
            yield from said(about, "user", text_of(message.get("text")))
        elif kind == "assistant":
            for part in mappings(message.get("content")):
                yield from _part(kind, part, about)


def _part(role: object, part: Record, about: State) -> list[Said]:
    if part.get("type") == "tool":
        tool, arguments = (
            part.get("tool") or part.get("name"),
            mapping(part.get("state")).get("input"),
        )
        return said(about, "command", command_of(str(tool), mapping(arguments)))
    if part.get("type") != "text" or part.get("synthetic") or part.get("ignored"):
        return []
    return said(about, "user" if role == "user" else "assistant", text_of(part.get("text")))


def _parsed(data: str) -> Record:
    with suppress(TypeError, ValueError, RecursionError):
        return mapping(json.loads(data))
    return {}


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def _session_tables(database: sqlite3.Connection) -> list[str]:
    if found := sorted(_tables(database) & _TABLES.keys()):
        return found
    raise sqlite3.DatabaseError("it has no table of sessions")


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    # Without a log, opencode is not running, and even a read-only connection would create one.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(
            sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, timeout=0.1)
        ) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        raise OSError(f"{path} cannot be read: {error}") from error
