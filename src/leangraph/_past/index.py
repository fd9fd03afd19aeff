"""The index of earlier conversations: one SQLite file that follows the clients' transcripts."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import attrs

from leangraph import _limits
from leangraph._clients.transcripts import Transcript, read, transcripts
from leangraph._past import database, erasures
from leangraph._past.database import is_enabled, set_enabled
from leangraph._past.projects import in_project, storable
from leangraph._past.writing import Writer
from leangraph.errors import StoreError

__all__ = ["Index", "Indexed", "in_project", "is_enabled", "set_enabled"]

# Other processes see what is committed, and a kill loses only the rest.
_COMMIT_SECONDS = 0.5
_RETRY_SECONDS = 0.01
# No file has this stamp, so each update tries the file again.
_UNREADABLE = "unreadable"


@attrs.frozen(kw_only=True)
class Indexed:
    """What an update did.

    Attributes:
        files: How many new or changed transcripts it read to their end.
        messages: How many messages it added.
        conversations: How many the index now has, in all projects.
        complete: False if time ran out, or another process held the lock throughout.
        empty: The transcripts that have never given anything, although a person drove them.
    """

    files: int = 0
    messages: int = 0
    conversations: int = 0
    complete: bool = True
    empty: tuple[Path, ...] = ()


class Index:
    """The user's index, for use in a `with` block. While it is turned off, it is empty.

    `db` has the tables of `database.py`. Reading it never waits for a writer.
    """

    db: sqlite3.Connection

    def __init__(self) -> None:
        self._enabled = is_enabled()
        with _explained():
            try:
                self._connect()
            except sqlite3.DatabaseError as error:
                if not database.is_damage(error):
                    raise
                database.remove()
                self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.db.close()
        if database.is_damage(error):
            with _explained():
                database.remove()
            raise StoreError(
                "The index of conversations was damaged. Try again, and it will be rebuilt."
            ) from error

    def update(
        self,
        *,
        seconds: float | None = None,
        progress: Callable[[int, int], object] | None = None,
        first: Path | None = None,
    ) -> Indexed:
        """Read what is new in the clients' transcripts, the newest first.

        Args:
            seconds: When to stop, even within a file. The next update goes on from there.
            progress: Gets the bytes done and the bytes in all, if there is anything to read.
            first: A transcript to read before the others.
        """
        if not self._enabled:
            return Indexed()
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        with self._writing():
            try:
                return self._update(deadline, progress, first)
            except sqlite3.DatabaseError as error:
                if not database.is_damage(error):
                    raise
                self._start_again()
                return self._update(deadline, progress, first)

    def erase(self, session: str) -> bool:
        """Erase a conversation for good, with its copies in resumed ones. False if unknown."""
        self.update()
        with self._erasing() as run:
            found = run("SELECT message FROM occurrences WHERE session = ?", (storable(session),))
            if messages := [message for (message,) in found]:
                erasures.add([session], messages)
        return bool(messages)

    def erase_all(self) -> int:
        """Erase all that was said until now for good, indexed or not. Gives the number indexed."""
        with self._erasing() as run:
            erasures.add((), until=time.time())
            count = self._count()
            erasures.add(session for (session,) in run("SELECT DISTINCT session FROM occurrences"))
        return count

    def _connect(self, *, for_erasing: bool = False) -> None:
        path = database.location() if self._enabled or for_erasing else None
        end = time.monotonic() + _limits.LOCK_SECONDS
        while True:
            try:
                self.db = database.connect(path)
            except sqlite3.OperationalError as error:
                # Two first uses can meet, and SQLite does not wait to change the journal's mode.
                if not database.is_busy(error) or time.monotonic() > end:
                    raise
                time.sleep(_RETRY_SECONDS)
            else:
                return

    def _start_again(self) -> None:
        self.db.close()
        database.remove()
        self._connect(for_erasing=True)

    def _count(self) -> int:
        [(count,)] = self.db.execute("SELECT count(DISTINCT session) FROM conversations")
        return int(count)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with _explained():
            try:
                yield
            finally:
                self.db.rollback()

    def _lock(self, writer: Writer, deadline: float) -> bool:
        """Begin a transaction, and carry out the erasures that are listed but not done."""
        run = self.db.execute
        deadline = min(deadline, time.monotonic() + _limits.LOCK_SECONDS)
        while not self.db.in_transaction:
            if time.monotonic() >= deadline:
                return False
            try:
                run("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if not database.is_busy(error):
                    raise
                time.sleep(_RETRY_SECONDS)
        if writer.erased.size != erasures.size():
            writer.erased = erasures.load()
        if self._erased_size() != writer.erased.size:
            writer.remove_erased()
            run("REPLACE INTO erased VALUES (1, ?)", (writer.erased.size,))
        return True

    def _erased_size(self) -> int:
        [(size,)] = self.db.execute("SELECT coalesce(max(size), 0) FROM erased")
        return int(size)

    @contextmanager
    def _erasing(self) -> Iterator[Callable[..., sqlite3.Cursor]]:
        with self._writing():
            self.db.close()
            self._connect(for_erasing=True)
            if not self._is_sound():
                self._start_again()
            writer, run = Writer(self.db), self.db.execute
            if not self._lock(writer, math.inf):
                raise StoreError(f"Another program is holding {database.location()}. Try again.")
            yield run
            self._lock(writer, math.inf)
            self.db.commit()
            run(f"PRAGMA busy_timeout = {_limits.LOCK_SECONDS * 1000:.0f}")
            run("VACUUM")
            [(blocked, _, _)] = run("PRAGMA wal_checkpoint(TRUNCATE)")
            self.db.close()
            self._connect()
            if blocked:
                raise StoreError(
                    f"Erased, but the text stays in {database.location()} while another program"
                    " is reading that file. Close the program, and erase again."
                )

    def _is_sound(self) -> bool:
        try:
            return self.db.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        except sqlite3.DatabaseError as error:
            if not database.is_damage(error):
                raise
            return False

    def _update(
        self, deadline: float, progress: Callable[[int, int], object] | None, first: Path | None
    ) -> Indexed:
        run, writer = self.db.execute, Writer(self.db)
        found: dict[tuple[str, bytes], Transcript] = {}
        for one in sorted(transcripts(), key=lambda t: (t.path == first, t.modified), reverse=True):
            found.setdefault(_key(one), one)
        stamps = {row[:2]: row[2] for row in run("SELECT client, name, stamp FROM transcripts")}
        changed = [one for key, one in found.items() if stamps.get(key) != _stamp(one)]
        total, done, files = sum(one.size for one in changed), 0, 0
        if self._erased_size() != erasures.size():
            self._lock(writer, deadline)
        committed, turn = time.monotonic(), _COMMIT_SECONDS
        while files < len(changed) and time.monotonic() < deadline and self._lock(writer, deadline):
            if self._read(writer, changed[files], min(deadline, time.monotonic() + turn)):
                done, files, turn = done + changed[files].size, files + 1, _COMMIT_SECONDS
            else:
                turn *= 2  # Finding the place in a compressed file can take a whole turn.
            if time.monotonic() >= committed + _COMMIT_SECONDS:
                self.db.commit()
                committed = time.monotonic()
            if progress:
                progress(done, total)
        self.db.commit()
        empty = run(
            "SELECT client, name FROM transcripts WHERE empty AND stamp IS NOT NULL"
            " AND NOT coalesce(json_extract(state, '$.skipped'), 0)"
        )
        return Indexed(
            files=files,
            messages=writer.added,
            conversations=self._count(),
            complete=files == len(changed),
            empty=tuple(found[key].path for key in empty if key in found),
        )

    def _read(self, writer: Writer, transcript: Transcript, deadline: float) -> bool:
        """Read on in a transcript, and say whether its end was reached."""
        run = self.db.execute
        run("INSERT OR IGNORE INTO transcripts (client, name) VALUES (?, ?)", _key(transcript))
        [(number, stamp, saved, empty)] = run(
            "SELECT id, stamp, state, empty FROM transcripts WHERE client = ? AND name = ?",
            _key(transcript),
        )
        if stamp == _stamp(transcript):
            return True  # Another process read it while this one waited.
        state, stamp, is_kept = json.loads(saved), _stamp(transcript), True
        try:
            for said in read(transcript._replace(deadline=deadline), state):
                if state.pop("restarted", False):
                    writer.drop(number)
                is_kept = writer.add(number, transcript.client, said, state.get("project"))
                empty = False
                if time.monotonic() >= deadline:
                    break
        except OSError:
            stamp = _UNREADABLE
        else:
            stamp = stamp if time.monotonic() < deadline else None
        if (state.pop("restarted", False) or state.get("skipped")) and not empty:
            writer.drop(number)
        writer.set_title(number, state)
        if state.get("skipped"):
            state = {"skipped": True}
        elif stamp and not is_kept:
            state = {}  # It names the erased conversation's folder and branch.
        run(
            "UPDATE transcripts SET stamp = ?, state = ?, empty = ? WHERE id = ?",
            (stamp, json.dumps(state), empty, number),
        )
        return stamp is not None


def _key(transcript: Transcript) -> tuple[str, bytes]:
    return transcript.client, os.fsencode(transcript.name)


def _stamp(transcript: Transcript) -> str:
    return f"{transcript.size} {transcript.modified}"


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"Cannot use the index of conversations in {database.folder()}: {error}."
            " Check the folder's permissions and the free disk space."
        ) from error
