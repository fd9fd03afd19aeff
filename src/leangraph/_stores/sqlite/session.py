"""One SQLite transaction."""

import json
import sqlite3
from collections.abc import Callable, Mapping
from itertools import chain
from types import MappingProxyType
from typing import Any

from leangraph._stores.sql.session import ENDED, Rows, batches, outcome_unknown
from leangraph._stores.sqlite.connection import Connection, FileChangedError
from leangraph.errors import StoreError

_ROWS_AT_ONCE = 100


class SqliteSession:
    row_lock = ""  # A writer locks the whole file.
    column_types: Mapping[str, str] = MappingProxyType(
        {
            "serial": "INTEGER PRIMARY KEY",
            "int": "INTEGER NOT NULL",
            "key": "TEXT NOT NULL",
            "options": "WITHOUT ROWID",
        }
    )

    def __init__(
        self, connection: Connection, version: int, explain: Callable[[Exception], StoreError]
    ) -> None:
        self.connection = connection
        self.version = version
        self.ended = False
        self._explain = explain

    def run(self, statement: str, *values: object) -> Rows:
        statement = statement.replace("IN ?", "IN (SELECT value FROM json_each(?))")
        bound = [json.dumps(v, ensure_ascii=False) if isinstance(v, list) else v for v in values]
        return self._run(statement, bound)

    def run_each(self, statement: str, rows: Rows) -> None:
        if rows:
            self._run(statement, rows, many=True)

    def insert(self, table: str, rows: Rows, on_conflict: str = "") -> None:
        # A statement with many rows costs much less for each than a statement with one.
        in_bulk = len(rows) - len(rows) % _ROWS_AT_ONCE
        for part, size in ((rows[:in_bulk], _ROWS_AT_ONCE), (rows[in_bulk:], 1)):
            if part:
                slots = ", ".join([f"({', '.join('?' * len(part[0]))})"] * size)
                conflict = on_conflict and f" ON CONFLICT {on_conflict}"
                values = batches(chain.from_iterable(part), size * len(part[0]))
                self._run(f"INSERT INTO {table} VALUES {slots}{conflict}", values, many=True)

    def commit(self) -> None:
        if self.ended:
            raise StoreError(ENDED, written=False)
        try:
            self.connection.check_file()
        except OSError as error:
            raise self._explain(error) from error
        try:
            self.connection.run("COMMIT")
            if self.connection.is_stale():
                raise FileChangedError
        except (sqlite3.Error, OSError) as error:
            failure = self._explain(error)
            if error_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY):
                raise failure from error
            # After a failed sync, for one, the write may be on the disk all the same.
            raise outcome_unknown(failure.reason) from error

    def _run(self, statement: str, values: Any, *, many: bool = False) -> Rows:
        if self.ended:
            raise StoreError(ENDED, written=False if self.connection.is_writer else None)
        try:
            return self.connection.run(statement, values, many=many)
        except (sqlite3.Error, OSError, UnicodeEncodeError) as error:
            # SQLite may have rolled back by itself, and would then commit each later statement.
            self.ended = True
            raise self._explain(error) from error


def error_code(error: BaseException | None) -> int:
    """SQLite's primary result code, or 0 for any other error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
