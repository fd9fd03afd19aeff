"""The index's file and tables, and the switch that turns the index off."""

import os
import sqlite3
from pathlib import Path

from leangraph._open import DEFAULT_NAMESPACE
from leangraph._settings import Settings
from leangraph.errors import StoreError

_VERSION = 1
# Times are seconds since 1970.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS transcripts (
    id INTEGER PRIMARY KEY, client TEXT NOT NULL, name BLOB NOT NULL,
    stamp TEXT,  -- The size and time of the file when it was last read to its end.
    state TEXT NOT NULL DEFAULT '{{}}',  -- The reader's, as JSON.
    empty INTEGER NOT NULL DEFAULT 1,
    UNIQUE (client, name)
);
-- A session that moves to another project has a row for each project.
CREATE TABLE IF NOT EXISTS conversations (
    id INTEGER PRIMARY KEY, client TEXT NOT NULL, session TEXT NOT NULL, project TEXT NOT NULL,
    folder TEXT NOT NULL, branch TEXT, title TEXT, started REAL, ended REAL,
    repository TEXT NOT NULL DEFAULT '',  -- The working tree that held the folder, if any did.
    transcript INTEGER,
    UNIQUE (session, client, project)
);
CREATE INDEX IF NOT EXISTS conversations_by_transcript ON conversations (transcript);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, conversation INTEGER NOT NULL, number INTEGER NOT NULL,
    role TEXT NOT NULL, time REAL, text TEXT NOT NULL,
    part INTEGER NOT NULL DEFAULT 0,  -- 0 starts a message. Its parts, joined, are its text.
    message INTEGER,  -- The message's digest.
    UNIQUE (conversation, number)
);
-- Each place where a message was read. Only the first one has its passages.
CREATE TABLE IF NOT EXISTS occurrences (
    message INTEGER, transcript INTEGER, session TEXT, PRIMARY KEY (message, transcript, session)
) WITHOUT ROWID;
-- One row: how many bytes of the list of erasures have been carried out.
CREATE TABLE IF NOT EXISTS erased (id INTEGER PRIMARY KEY, size INTEGER NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS passages_fts USING fts5 (
    text, content=passages, content_rowid=id, tokenize='porter unicode61'
);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


def folder() -> Path:
    return Path(os.path.expanduser("~")) / ".leangraph" / "past"  # noqa: PTH111


def location() -> Path:
    return folder() / "index.db"


def create(path: Path) -> None:
    """Make a file of our folder if it is missing, for its owner alone."""
    # Closing a second descriptor of an open database would release SQLite's locks on it.
    if not path.exists():
        for parent in (path.parent.parent, path.parent):
            parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)


def is_enabled() -> bool:
    """Whether conversations may be indexed and searched."""
    return not os.path.lexists(folder() / "off")


def is_offered(settings: Settings) -> bool:
    """Another namespace is another person's memory, and the conversations are this user's."""
    return settings.namespace == DEFAULT_NAMESPACE and is_enabled()


def set_enabled(enabled: bool) -> None:
    """Turn the index on or off, for every program of this user. Nothing is erased."""
    switch = folder() / "off"
    try:
        if enabled:
            switch.unlink(missing_ok=True)
        else:
            create(switch)
    except OSError as error:
        raise StoreError(f"Cannot change {switch}: {error.strerror}.") from error


def connect(path: Path | None) -> sqlite3.Connection:
    """Open the index at a path, or an empty one in memory."""
    if path:
        create(path)
    db = sqlite3.connect(path or ":memory:", timeout=0.02, isolation_level=None)
    try:
        [(version,)] = db.execute("PRAGMA user_version")
        if version > _VERSION:
            raise StoreError(f"A newer leangraph wrote {path}. Upgrade this one.")
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        if not version:
            db.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")
    except BaseException:
        db.close()
        raise
    return db


def remove() -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{location()}{suffix}").unlink(missing_ok=True)


def is_damage(error: BaseException | None) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_busy(error: BaseException) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
