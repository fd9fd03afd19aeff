"""Sends many statements in one round trip, through libpq's pipeline mode.

psycopg's own pipeline cannot send a statement and leave its answer to be read later.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import psycopg
from psycopg.abc import PQGen
from psycopg.adapt import Transformer
from psycopg.pq import DiagnosticField, ExecStatus, PipelineStatus, TransactionStatus
from psycopg.pq.abc import PGresult
from psycopg.waiting import Wait

from leangraph._stores.postgres.link import WatchedConnection
from leangraph._stores.sql.session import Rows

_MOST_PREPARED = 200


class Statement(NamedTuple):
    """SQL with `$1` for its first value, and the values in PostgreSQL's text form."""

    sql: bytes
    values: tuple[bytes, ...] = ()


COMMIT, ROLLBACK = Statement(b"COMMIT"), Statement(b"ROLLBACK")


def as_text(value: object) -> bytes:
    """A number, a string, or a list of either."""
    if isinstance(value, list):
        if value and isinstance(value[0], str):
            if '"' in (whole := "".join(value)) or "\\" in whole:
                value = [item.replace("\\", "\\\\").replace('"', '\\"') for item in value]
            value = '{"' + '","'.join(value) + '"}'
        else:
            value = "{" + ",".join(map(str, value)) + "}"
    text = str(value).encode()
    if b"\0" in text:  # libpq would drop the rest without a word.
        raise psycopg.DataError("text cannot hold NUL")
    return text


class PipelinedConnection(WatchedConnection):
    """Use psycopg's own methods on it only while no answer is unread.

    Attributes:
        prepares: Whether statements may be prepared. Behind a pooler they may not, because the
            next transaction can run on another of the server's connections.
    """

    prepares = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._names: dict[bytes, bytes] = {}
        self._numbers = count()
        # For each answer that is due: the SQL that it prepares, if any, and whether it is wanted.
        self._due: deque[tuple[bytes | None, bool]] = deque()
        self._ending = self._midway = False
        self._loader = Transformer()

    @property
    def needs_rollback(self) -> bool:
        is_idle = self.pgconn.transaction_status == TransactionStatus.IDLE
        return self._midway or self.closed or not (self._ending or is_idle)

    def exchange(self, statements: Iterable[Statement]) -> list[Rows]:
        """The rows of each statement. The first that fails raises, and the rest are not run."""
        self._enter()
        self._ending = False
        self._enqueue(statements, wanted=True)
        self.wait(self._flush())
        return self.wait(self._receive())

    def end(self, statements: Sequence[Statement]) -> None:
        """Send a transaction's last statements and its commit, and do not wait for the outcome."""
        self._enter()
        if statements:
            # These go apart, so that the transaction ends even if one of them fails.
            self._enqueue(statements, wanted=False)
        self._enqueue([COMMIT], wanted=False)
        self.wait(self._flush())
        self._ending, self._midway = True, False

    def drain(self) -> None:
        """Wait for the server to finish what `end` sent."""
        if self._due:
            self._enter()
            self.wait(self._receive())

    def _enter(self) -> None:
        if self._midway:  # Nothing can tell which answer belongs to which statement any more.
            self.close()
            raise psycopg.OperationalError("an earlier statement was interrupted")
        self._midway = True

    def _enqueue(self, statements: Iterable[Statement], *, wanted: bool) -> None:
        pgconn = self.pgconn
        if pgconn.pipeline_status == PipelineStatus.OFF:
            pgconn.enter_pipeline_mode()
        for sql, values in statements:
            # `end` prepares nothing, because nobody would learn in time that this had failed.
            name = self._names.get(sql)
            if name is None and wanted and self.prepares and len(self._names) < _MOST_PREPARED:
                name = self._names[sql] = b"leangraph_%d" % next(self._numbers)
                self._due.append((sql, True))
                pgconn.send_prepare(name, sql)
            self._due.append((None, wanted))
            if name is None:
                pgconn.send_query_params(sql, values)
            else:
                pgconn.send_query_prepared(name, values)
        self._due.append((None, False))
        pgconn.pipeline_sync()

    def _flush(self) -> PQGen[None]:
        while self.pgconn.flush():
            yield Wait.RW
            self.pgconn.consume_input()  # The server may be waiting to send, too.

    def _receive(self) -> PQGen[list[Rows]]:
        pgconn, found = self.pgconn, []
        failure = None
        while self._due:
            while pgconn.is_busy():
                if (yield Wait.R):
                    pgconn.consume_input()
            result = pgconn.get_result()
            if result is None:
                if self.closed:
                    raise failure or psycopg.OperationalError("the connection is lost")
                continue
            (prepared, wanted), status = self._due.popleft(), result.status
            if prepared and status != ExecStatus.COMMAND_OK:
                del self._names[prepared]
            if status == ExecStatus.FATAL_ERROR and wanted:
                failure = failure or _error_in(result)
            elif wanted and not prepared:
                found.append(self._rows_in(result) if status == ExecStatus.TUPLES_OK else [])
        pgconn.exit_pipeline_mode()
        self._midway = False
        if failure:
            raise failure
        return found

    def _rows_in(self, result: PGresult) -> Rows:
        if not result.ntuples:
            return []
        self._loader.set_pgresult(result)
        return self._loader.load_rows(0, result.ntuples, tuple)


def _error_in(result: PGresult) -> psycopg.Error:
    kind: type[psycopg.Error] = psycopg.OperationalError
    with suppress(KeyError):
        kind = psycopg.errors.lookup((result.error_field(DiagnosticField.SQLSTATE) or b"").decode())
    message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    return kind(message.decode(errors="replace"))
