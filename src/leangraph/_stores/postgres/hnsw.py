"""pgvector's approximate index, which each large namespace gets for each of its models.

It is built in the background and blocks no write. Until it is ready, searches are exact.
"""

import logging
import threading
import time

import psycopg
from psycopg import sql

from leangraph._model import derived_id
from leangraph._stores.postgres.database import PostgresDatabase
from leangraph._stores.sql.session import Session

LEAST_FACTS = 20_000
# Past this many neighbours, the index is no quicker than an exact search.
MOST_NEIGHBOURS = 20_000
_MOST_DIMENSIONS = 4_000
_NARROWEST, _WIDEST = 400, 1_000
_RETRY_SECONDS = 600
_IS_VALID = "SELECT 1 FROM pg_index WHERE indexrelid = to_regclass(?) AND indisvalid"
# A search that goes on past its first candidates came with pgvector 0.8. The lock is that of
# another build, or of a vacuum.
_MAY_BUILD = """SELECT 1 FROM pg_class, pg_extension
    WHERE pg_class.oid = 'leangraph_vectors'::regclass AND pg_has_role(relowner, 'USAGE')
    AND NOT pg_is_in_recovery()
    AND extname = 'vector' AND string_to_array(extversion, '.')::int[] >= '{0,8}'
    AND NOT EXISTS (
        SELECT 1 FROM pg_locks WHERE relation = pg_class.oid AND mode = 'ShareUpdateExclusiveLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
"""
# Half precision halves the index. It only finds the neighbours: their cosines are exact.
_CREATE = sql.SQL(
    "CREATE INDEX CONCURRENTLY {0} ON leangraph_vectors USING hnsw "
    "((vector::{1}.halfvec({2})) {1}.halfvec_ip_ops) WHERE namespace = {3} AND model = {4}"
)


def cosine(extension: str) -> str:
    """SQL for a row's cosine with a given vector. `extension` is pgvector's schema, quoted."""
    return f"-(vector OPERATOR({extension}.<#>) ?::{extension}.vector)"


class Hnsw:
    def __init__(self, database: PostgresDatabase, key: str, model: str, extension: str) -> None:
        self._extension = extension
        self._database, self._scope = database, (key, model)
        self._name = f"leangraph_hnsw_{derived_id(key, model)}"
        self._is_valid = False
        self._next_build = 0.0

    def is_ready(self, session: Session, facts: int, dimensions: int) -> bool:
        """Whether to search the index. If one is due, this starts to build it."""
        if facts < LEAST_FACTS or dimensions > _MOST_DIMENSIONS:
            return False
        self._is_valid = self._is_valid or bool(session.run(_IS_VALID, self._name))
        is_due = not self._is_valid and time.monotonic() >= self._next_build
        if is_due and session.run(_MAY_BUILD):
            self._next_build = time.monotonic() + _RETRY_SECONDS
            threading.Thread(target=self._build, args=(dimensions,), daemon=True).start()
        return self._is_valid

    def nearest(self, session: Session, vector: str, most: int) -> dict[str, float]:
        """About the `most` nearest texts, with their cosines. `vector` is in pgvector's form."""
        settings = {
            "hnsw.ef_search": min(max(2 * most, _NARROWEST), _WIDEST),
            "hnsw.iterative_scan": "relaxed_order",
            "hnsw.max_scan_tuples": 20 * MOST_NEIGHBOURS,
            "hnsw.scan_mem_multiplier": 16,
            # The index is partial, so only a plan made for these values can use it.
            "plan_cache_mode": "force_custom_plan",
            "enable_sort": "off",
        }
        for name, value in settings.items():
            session.run(f"SET LOCAL {name} = {value}")
        half = f"{self._extension}.halfvec({vector.count(',') + 1})"
        rows = session.run(
            f"SELECT text, {cosine(self._extension)} FROM leangraph_vectors "
            "WHERE namespace = ? AND model = ? "
            f"ORDER BY vector::{half} OPERATOR({self._extension}.<#>) ?::{half} LIMIT ?",
            *(vector, *self._scope, vector, most),
        )
        session.run("SET LOCAL enable_sort = on")
        return dict(rows)

    def _build(self, dimensions: int) -> None:
        name = sql.Identifier(self._name)
        try:
            with self._database.connect() as connection:
                is_valid = connection.execute(_IS_VALID.replace("?", "%s"), [self._name]).fetchall()
                if not is_valid and connection.execute(_MAY_BUILD).fetchall():
                    # A build that was cut short leaves an invalid index.
                    connection.execute(sql.SQL("DROP INDEX CONCURRENTLY IF EXISTS {}").format(name))
                    extension = sql.SQL(self._extension)
                    connection.execute(_CREATE.format(name, extension, dimensions, *self._scope))
        except psycopg.Error as error:
            logging.getLogger("leangraph").warning(
                "Search by meaning in %s stays exact, because its index could not be built: %s",
                *(self._database.location, error),
            )
