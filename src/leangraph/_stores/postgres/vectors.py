"""Embeddings in pgvector, so that each text is embedded once for all hosts.

These tables are a cache outside the migrations: they are made when first needed, since the
extension may come later than the schema, and can be dropped when unused.
"""

import heapq
import math
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from operator import mul
from typing import TypeVar

import attrs

from leangraph._model import ANY_STATE, Fact
from leangraph._stores.postgres.database import PostgresDatabase, has_table
from leangraph._stores.postgres.hnsw import MOST_NEIGHBOURS, Hnsw, cosine
from leangraph._stores.sql import labels
from leangraph._stores.sql.session import Namespace, Session, batches, namespace_query
from leangraph.errors import StoreError
from leangraph.protocols import Reader
from leangraph.protocols._terms import WHEN, digest, embedded_text, texts_embedded_as
from leangraph.protocols._where import Where

T = TypeVar("T")

_TABLES = (
    """CREATE TABLE leangraph_vectors (
        namespace {key}, model {key}, digest {key}, text text NOT NULL,
        vector {extension}.vector NOT NULL, PRIMARY KEY (namespace, model, digest)
    ) {options}""",
    """CREATE TABLE leangraph_embedded (
        namespace {key}, model {key}, revision {int}, PRIMARY KEY (namespace, model)
    )""",
)
_IN_SCOPE = "WHERE namespace = ? AND model = ?"
_EXTENSION = """SELECT extnamespace::regnamespace::text FROM pg_extension
    WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')"""
# With a digest after it, one of these is a label of each fact that is embedded as that text.
_TEXT_LABELS = labels.in_partitions(
    labels.STATES.values(), [labels.TEXT, labels.TERM + labels.short(WHEN)]
)
_HAS_DIGEST = f"label IN ({', '.join(['? || digest'] * len(_TEXT_LABELS))})"
_BATCH = 2_000
# Finding one more neighbour takes about as long as scoring this many facts.
_NEIGHBOUR_COST = 2
_EDITS_FOLLOWED = 10_000
_EVERY_FACT = Where(Fact, states=ANY_STATE)


def open_vectors(database: PostgresDatabase, key: str, model: str) -> "PgVectors | None":
    """`None` if the server lacks pgvector, or this role may not set it up."""
    with database.reading() as session:
        if session and _has_tables(session):
            found = session.run(_EXTENSION)
            return PgVectors(database, key, model, found[0][0]) if found else None
    try:
        with database.unlocked_write() as session:
            if not session.run("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
                return None
            database.lock_schema(session)
            session.run("CREATE EXTENSION IF NOT EXISTS vector")
            if not (found := session.run(_EXTENSION)):
                return None
            if not _has_tables(session):
                for statement in _TABLES:
                    session.run(statement.format(**session.column_types, extension=found[0][0]))
            session.commit()
    except StoreError:
        with database.reading():  # This raises if the real cause is an unreachable server.
            return None
    return PgVectors(database, key, model, found[0][0])


def hold_off_additions(session: Session, key: str) -> None:
    """Wait for the vectors that are being added, and let later ones wait for this commit."""
    session.run("SELECT pg_advisory_xact_lock(?)", _lock_of(key))


def _lock_of(key: str) -> int:
    return int.from_bytes(b"lgvc") << 32 | zlib.crc32(key.encode())


def drop_unused(session: Session, key: str, namespace: int) -> None:
    """Delete the vectors of texts that no fact has any more."""
    hold_off_additions(session, key)
    if _has_tables(session):
        # OFFSET keeps this a look-up by key for each vector, where a join might compare all pairs.
        session.run(
            "DELETE FROM leangraph_vectors WHERE namespace = ? AND NOT EXISTS ("
            "SELECT 1 FROM leangraph_postings WHERE namespace = ? "
            f"AND {_HAS_DIGEST} OFFSET 0)",
            *(key, namespace, *_TEXT_LABELS),
        )


def _has_tables(session: Session) -> bool:
    return has_table(session, "leangraph_vectors")


class PgVectors:
    def __init__(self, database: PostgresDatabase, key: str, model: str, extension: str) -> None:
        self._database, self._extension = database, extension
        # What could not be saved, as on a replica. It is replaced whole, since threads read it.
        self._unsaved: Mapping[str, Sequence[float]] = {}
        self._scope = (key, labels.short(model))
        self._index = Hnsw(database, *self._scope, extension)

    def missing(self, reader: Reader) -> Collection[str]:
        texts: dict[str, None] = {}
        with self._database.reading() as session:
            assert session is not None
            rows = session.run(f"SELECT revision FROM leangraph_embedded {_IN_SCOPE}", *self._scope)
            covered = rows[0][0] if rows else 0
            for facts in batches(_changed_since(reader, covered), _BATCH):
                wanted = {digest(text): text for text in map(embedded_text, facts)}
                statement = f"SELECT digest FROM leangraph_vectors {_IN_SCOPE} AND digest IN ?"
                for (saved,) in session.run(statement, *self._scope, list(wanted)):
                    del wanted[saved]
                texts.update(dict.fromkeys(wanted.values()))
        if not texts and reader.revision > covered:
            with suppress(StoreError), self._database.best_effort_write() as session:
                assert session is not None
                conflict = "(namespace, model) DO UPDATE SET revision = excluded.revision"
                session.insert("leangraph_embedded", [(*self._scope, reader.revision)], conflict)
                session.commit()
        self._unsaved = {text: v for text, v in self._unsaved.items() if text in texts}
        return [text for text in texts if text not in self._unsaved]

    def add(self, vectors: Mapping[str, Sequence[float]]) -> None:
        key = self._scope[0]
        rows = [
            (*self._scope, t, _literal(v), digest(t), key, *_TEXT_LABELS)
            for t, v in sorted(vectors.items())
        ]
        try:
            with self._database.unlocked_write() as session:
                # Either a purge has committed and its text is left out, or it will see these rows.
                session.run("SELECT pg_advisory_xact_lock_shared(?)", _lock_of(key))
                session.run_each(
                    "INSERT INTO leangraph_vectors "
                    f"SELECT ?, ?, digest, ?, ?::{self._extension}.vector "
                    "FROM (SELECT ?::text AS digest) AS given WHERE EXISTS ("
                    "SELECT 1 FROM leangraph_postings WHERE namespace = "
                    f"(SELECT id FROM leangraph_namespaces WHERE name = ?) AND {_HAS_DIGEST}) "
                    "ON CONFLICT DO NOTHING",
                    rows,
                )
                session.commit()
        except StoreError:
            self._unsaved = {**self._unsaved, **vectors}

    def get(self, texts: Collection[str]) -> Mapping[str, Sequence[float]]:
        statement = (
            f"SELECT text, vector::real[] FROM leangraph_vectors {_IN_SCOPE} AND digest IN ?"
        )
        with self._database.reading() as session:
            assert session is not None
            saved = dict(session.run(statement, *self._scope, list(map(digest, texts))))
        return saved | {text: v for text, v in self._unsaved.items() if text in texts}

    def nearest(
        self, reader: Reader, vector: Sequence[float], where: Where[Fact], limit: int
    ) -> Sequence[tuple[Fact, float]]:
        found = {pair[0].id: pair for pair in self._nearest_saved(reader, vector, where, limit)}
        if unsaved := self._unsaved:
            for fact, own in _paired(_having(reader, where, unsaved), unsaved):
                found[fact.id] = fact, sum(map(mul, vector, own))
        return _best(list(found.values()), limit)

    def _nearest_saved(
        self, reader: Reader, vector: Sequence[float], where: Where[Fact], limit: int
    ) -> Sequence[tuple[Fact, float]]:
        select = f"SELECT text, {cosine(self._extension)} FROM leangraph_vectors {_IN_SCOPE}"
        values = (_literal(vector), *self._scope)
        with self._database.reading(self._scope[0]) as session:
            assert session is not None
            # If many facts pass the filter, look among the nearest texts. Otherwise score them all.
            passing, facts = reader.count(where), self._size(session)
            most = math.ceil(2 * limit * facts / max(passing, 1))
            worthwhile = passing / _NEIGHBOUR_COST
            indexed = most < worthwhile and self._index.is_ready(session, facts, len(vector))
            while most < worthwhile:
                if indexed := indexed and most <= MOST_NEIGHBOURS:
                    cosines = self._index.nearest(session, values[0], most)
                else:
                    cosines = dict(session.run(f"{select} ORDER BY 2 DESC LIMIT ?", *values, most))
                found = _paired(_having(reader, where, cosines), cosines)
                if len(found) >= limit or (len(cosines) < most and not indexed):
                    return _best(found, limit)
                most *= 8
            found = []
            for some in batches(reader.scan(where), _BATCH):
                digests = [digest(embedded_text(fact)) for fact in some]
                cosines = dict(session.run(f"{select} AND digest IN ?", *values, digests))
                found = _best([*found, *_paired(some, cosines)], limit)
            return found

    def _size(self, session: Session) -> int:
        """How many facts the namespace has. A Reader may show only one project's."""
        rows = session.run(namespace_query(), self._scope[0])
        counts = Namespace(*rows[0]).counts if rows else {}
        return max(sum(counts.get(partition, 0) for partition in labels.STATES.values()), 1)


def _changed_since(reader: Reader, revision: int) -> Iterable[Fact]:
    changes = list(reader.changes(after=revision, limit=_EDITS_FOLLOWED)) if revision else []
    unbroken = revision and len(changes) >= reader.revision - revision
    if not unbroken or sum(change.size for change in changes) > _EDITS_FOLLOWED:
        return reader.scan(_EVERY_FACT)
    keys = {edit.record.key for change in changes for edit in reader.edits(change.revision)}
    return reader.scan(attrs.evolve(_EVERY_FACT, keys=keys))


def _having(reader: Reader, where: Where[Fact], embedded: Iterable[str]) -> Iterable[Fact]:
    texts = texts_embedded_as(embedded)
    wanted = texts if where.texts is None else texts.intersection(where.texts)
    return reader.scan(attrs.evolve(where, texts=wanted))


def _paired(facts: Iterable[Fact], by_text: Mapping[str, T]) -> list[tuple[Fact, T]]:
    return [(fact, by_text[text]) for fact in facts if (text := embedded_text(fact)) in by_text]


def _best(found: list[tuple[Fact, float]], limit: int) -> list[tuple[Fact, float]]:
    return heapq.nlargest(limit, found, key=lambda pair: pair[1])


def _literal(vector: Sequence[float]) -> str:
    return f"[{','.join(f'{part:.9g}' for part in vector)}]"
