"""Turns what was said into rows. The caller holds the index's write lock."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from functools import cache

from leangraph._clients.transcripts import Said, State
from leangraph._past.erasures import Erasures
from leangraph._past.projects import place_of, storable
from leangraph._text.credentials import masked

_PASSAGE = 600
_SHORTEST = 200
_BREAKS = (("\n",), (". ", "? ", "! ", "。"), (" ",))


def passages(text: str) -> Iterator[str]:
    """Cut a text at line ends, or else at the ends of sentences or words. Nothing is left out."""
    start = 0
    while len(text) - start > _PASSAGE:
        end = start + _PASSAGE
        for marks in _BREAKS:
            found = [(text.rfind(mark, start + _SHORTEST, end), len(mark)) for mark in marks]
            if max(found)[0] >= 0:
                end = sum(max(found))
                break
        yield text[start:end]
        start = end
    yield text[start:]


def _digest(*fields: object) -> int:
    data = "\0".join(map(str, fields)).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


class Writer:
    """Adds messages, masked, unless they were erased or are there already."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._place_of = cache(place_of)
        self.erased = Erasures()
        self.added = 0

    def add(self, transcript: int, client: str, said: Said, project: str | None) -> bool:
        """False if the message was erased."""
        run, session = self._db.execute, storable(said.session)
        time = said.time
        if self.erased.until and time <= self.erased.until:
            return False
        text = masked(storable(said.text))
        # A resumed conversation copies messages under a new id, and keeps their times.
        message = _digest(client, time or session, said.cwd, said.role, text)
        if session in self.erased.sessions or message in self.erased.messages:
            return False
        known = run("SELECT 1 FROM occurrences WHERE message = ?", (message,)).fetchone()
        run("INSERT OR IGNORE INTO occurrences VALUES (?, ?, ?)", (message, transcript, session))
        if known:
            return True
        place = self._place_of(said.cwd, project)
        branch = storable(said.branch) if said.branch else None
        [(conversation, last)] = run(
            "INSERT INTO conversations"
            " (client, session, project, folder, repository, branch, transcript, started, ended)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8) ON CONFLICT DO UPDATE SET"
            " branch = coalesce(?6, branch), started = coalesce(min(started, ?8), started, ?8),"
            " ended = coalesce(max(ended, ?8), ended, ?8)"
            " RETURNING id,"
            " (SELECT max(number) FROM passages WHERE conversation = conversations.id)",
            (client, session, *place, branch, transcript, time),
        )
        first = 0 if last is None else last + 1
        for part, passage in enumerate(passages(text)):
            row = run(
                "INSERT INTO passages (conversation, number, role, time, text, part, message)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                (conversation, first + part, said.role, time, passage, part, message),
            ).lastrowid
            run("INSERT INTO passages_fts (rowid, text) VALUES (?, ?)", (row, passage))
        self.added += 1
        return True

    def set_title(self, transcript: int, state: State) -> None:
        """Give the conversation its title, and mask or remove the titles in `state`."""
        titles = {
            key: masked(storable(state.pop(key))) for key in [*state] if key.endswith("title")
        }
        changed = self._db.execute(
            "UPDATE conversations SET title = coalesce(?, title) WHERE transcript = ?",
            (titles.get("title") or None, transcript),
        )
        if changed.rowcount:
            state.update(titles)

    def drop(self, transcript: int) -> None:
        """Remove the messages that no other transcript has."""
        self._db.execute("DELETE FROM occurrences WHERE transcript = ?", (transcript,))
        self._delete("message NOT IN (SELECT message FROM occurrences)")

    def remove_erased(self) -> None:
        run, many = self._db.execute, self._db.executemany
        many("DELETE FROM occurrences WHERE message = ?", zip(self.erased.messages))
        many("DELETE FROM occurrences WHERE session = ?", zip(self.erased.sessions))
        self._delete(
            "message NOT IN (SELECT message FROM occurrences) OR coalesce(time, 0) <= ?",
            (self.erased.until,),
        )
        run("DELETE FROM occurrences WHERE message NOT IN (SELECT message FROM passages)")
        run(
            "UPDATE transcripts SET state = '{}'"
            " WHERE NOT empty AND id NOT IN (SELECT transcript FROM occurrences)"
        )
        # A deleted passage's words stay in the full-text index until its segments are merged.
        run("INSERT INTO passages_fts (passages_fts) VALUES ('optimize')")

    def _delete(self, condition: str, values: Sequence[object] = ()) -> None:
        run = self._db.execute
        run(
            "INSERT INTO passages_fts (passages_fts, rowid, text)"
            f" SELECT 'delete', id, text FROM passages WHERE {condition}",
            values,
        )
        run(f"DELETE FROM passages WHERE {condition}", values)
        run("DELETE FROM conversations WHERE id NOT IN (SELECT conversation FROM passages)")
