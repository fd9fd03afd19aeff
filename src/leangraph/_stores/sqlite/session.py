"""One SQLite transaction."""

import json
import sqlite3
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from leangraph._stores.sql.session import ENDED, Rows
from leangraph.errors import StoreError


class SqliteSession:
    row_lock = ""  # A writer has the whole file.
    column_types: Mapping[str, str] = MappingProxyType(
        {
            "serial": "INTEGER PRIMARY KEY",
            "int": "INTEGER NOT NULL",
            "key": "TEXT NOT NULL",
            "options": "WITHOUT ROWID",
        }
    )

    def __init__(
        self,
        connection: sqlite3.Connection,
        version: int,
        explain: Callable[[Exception], StoreError],
    ) -> None:
        self.connection: sqlite3.Connection | None = connection
        self.version = version
        self._explain = explain

    def run(self, statement: str, *values: object) -> Rows:
        statement = statement.replace("IN ?", "IN (SELECT value FROM json_each(?))")
        bound = [json.dumps(v, ensure_ascii=False) if isinstance(v, list) else v for v in values]
        return self._call(sqlite3.Connection.execute, statement, bound)

    def run_each(self, statement: str, rows: Rows) -> None:
        if rows:
            self._call(sqlite3.Connection.executemany, statement, rows)

    def insert(self, table: str, rows: Rows, on_conflict: str = "") -> None:
        if rows:
            statement = f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})"
            self.run_each(statement + (on_conflict and f" ON CONFLICT {on_conflict}"), rows)

    def commit(self) -> None:
        self.run("COMMIT")

    def _call(self, method: Callable[..., sqlite3.Cursor], statement: str, values: Any) -> Rows:
        if self.connection is None:
            raise StoreError(ENDED)
        try:
            return method(self.connection, statement, values).fetchall()
        except (sqlite3.Error, UnicodeEncodeError) as error:
            # SQLite may have rolled back by itself, and would then commit each later statement.
            self.connection = None
            raise self._explain(error) from error
