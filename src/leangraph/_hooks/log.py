"""What the hook gave in each conversation, kept in one small SQLite file in the home folder.

It holds no prompt and no fact's text, only ids, so `purge` leaves nothing here.
"""

import json
import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leangraph._clients.events import Moment
from leangraph._text.display import storable

if TYPE_CHECKING:
    from leangraph._settings import Settings

KEPT_DAYS = 30
KEPT_ENTRIES = 20_000
# `setup` and `doctor` try the hook under this conversation's name, which is not recorded.
TRIAL = "leangraph-trial"
_WAIT_SECONDS = 2
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, store, time, client, conversation, folder, moment, tokens, facts
);
CREATE INDEX IF NOT EXISTS by_conversation ON entries (conversation);
CREATE INDEX IF NOT EXISTS by_time ON entries (time);
"""
_COLUMNS = "time, client, conversation, folder, moment, tokens, facts"


class Entry(NamedTuple):
    """One event. `facts` maps the id of each fact that was given to its signals."""

    time: float
    client: str
    conversation: str
    folder: str
    moment: Moment
    tokens: int = 0
    facts: Mapping[str, Mapping[str, float]] = {}


def since_compaction(entries: list[Entry]) -> list[Entry]:
    """The entries from the last compaction on. The model has lost the earlier answers."""
    last = (at for at in reversed(range(len(entries))) if entries[at].moment is Moment.COMPACTION)
    return entries[next(last, 0) :]


def given_facts(entries: list[Entry]) -> set[str]:
    return {fact_id for entry in since_compaction(entries) for fact_id in entry.facts}


def refused_facts(entries: list[Entry]) -> set[str]:
    """The facts that have stopped an action, and that the model still knows of."""
    return given_facts([e for e in entries if e.moment in (Moment.COMPACTION, Moment.REFUSAL)])


def lacks_brief(entries: list[Entry]) -> bool:
    """Whether a compaction took the brief away, and it has not been given again."""
    moments = {entry.moment for entry in since_compaction(entries)}
    return Moment.COMPACTION in moments and Moment.START not in moments


def store_name(settings: "Settings") -> str:
    """A digest, because a location may hold a password."""
    return sha256(repr((settings.store, settings.namespace)).encode()).hexdigest()[:16]


def log_path() -> Path:
    return Path.home() / ".leangraph" / "hooks.db"


class HookLog:
    """The entries of one store. Hooks of any number of processes may use it at once."""

    def __init__(self, store: str, *, on_disk: bool = True) -> None:
        self._store = store
        file = _open_file() if on_disk else None
        self.is_kept = file is not None
        self._db = file or _connect(":memory:")

    def close(self) -> None:
        self._db.close()

    def of(self, conversation: str) -> list[Entry]:
        return self._select("conversation = ?", storable(conversation))

    def without_steps(self, conversation: str) -> list[Entry]:
        """`of`, less the tool calls that got no answer, of which there may be thousands."""
        is_step = f"moment IN ('{Moment.TOOL}', '{Moment.EDIT}') AND facts = '{{}}'"
        return self._select(f"conversation = ? AND NOT ({is_step})", storable(conversation))

    def since(self, start: float) -> list[Entry]:
        return self._select("time >= ?", start)

    def add(self, entry: Entry, *, after: list[Entry] | None = None) -> bool:
        """Add an entry, unless a hook has said something in the conversation since `after`."""
        texts = map(storable, (entry.client, entry.conversation, entry.folder))
        row = (self._store, entry.time, *texts, entry.moment, entry.tokens, json.dumps(entry.facts))
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if after is not None and _spoken(self.of(entry.conversation)) != _spoken(after):
                return False
            insert = f"INSERT INTO entries (store, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            newest = self._db.execute(insert, row).lastrowid or 0
            self._db.execute(
                "DELETE FROM entries WHERE id <= ? OR time < ?",
                (newest - KEPT_ENTRIES, time.time() - KEPT_DAYS * 86_400),
            )
        return True

    def _select(self, condition: str, value: object) -> list[Entry]:
        query = f"SELECT {_COLUMNS} FROM entries WHERE store = ? AND {condition} ORDER BY id"
        entries = map(Entry._make, self._db.execute(query, (self._store, value)))
        return [
            entry._replace(moment=Moment(entry.moment), facts=json.loads(str(entry.facts)))
            for entry in entries
        ]


def _spoken(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.tokens]


def _connect(location: str | Path) -> sqlite3.Connection:
    db = sqlite3.connect(location, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        db.executescript(_SCHEMA)
        db.execute("DELETE FROM entries WHERE id < 0")  # This fails if the file is read-only.
    except sqlite3.Error:
        with closing(db):
            raise
    return db


def _open_file() -> sqlite3.Connection | None:
    """Open the log, or return None if it cannot be written. The hook may then repeat facts."""
    path = log_path()
    with suppress(OSError, sqlite3.OperationalError):
        path.parent.mkdir(0o700, exist_ok=True)
        if not path.exists():
            path.touch(0o600)
        try:
            return _connect(path)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            path.unlink()  # It is damaged, and the next hook starts a new one.
    return None
