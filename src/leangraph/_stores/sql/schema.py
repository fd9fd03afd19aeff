"""The tables, as ordered migrations. Never edit one that was released: add the next."""

from leangraph._stores.sql.session import Session
from leangraph.errors import StoreError

MIGRATIONS: list[tuple[str, str]] = [
    (
        "records, index and history",
        """
        CREATE TABLE leangraph_migrations (number INTEGER PRIMARY KEY, name TEXT NOT NULL);
        CREATE TABLE leangraph_chores (name TEXT PRIMARY KEY);
        CREATE TABLE leangraph_namespaces (
            id {serial}, name {key} UNIQUE, revision {int}, last_position {int}, tokeniser {int},
            counts TEXT NOT NULL
        );
        CREATE TABLE leangraph_records (
            namespace {int}, position {int}, entity TEXT NOT NULL, data TEXT NOT NULL,
            PRIMARY KEY (namespace, position)
        ) {options};
        CREATE TABLE leangraph_postings (
            namespace {int}, label {key}, block {int}, members TEXT NOT NULL,
            PRIMARY KEY (namespace, label, block)
        ) {options};
        CREATE TABLE leangraph_terms (
            namespace {int}, term {key}, size {int}, records {int},
            PRIMARY KEY (namespace, term)
        ) {options};
        CREATE TABLE leangraph_trigrams (
            namespace {int}, trigram {key}, size {int}, term {key},
            PRIMARY KEY (namespace, trigram, size, term)
        ) {options};
        CREATE TABLE leangraph_changes (
            namespace {int}, revision {int}, session {key}, data TEXT NOT NULL,
            PRIMARY KEY (namespace, revision)
        ) {options};
        CREATE INDEX leangraph_sessions ON leangraph_changes (session, namespace, revision);
        CREATE TABLE leangraph_edits (
            namespace {int}, revision {int}, number {int}, data TEXT NOT NULL,
            PRIMARY KEY (namespace, revision, number)
        ) {options};
        CREATE TABLE leangraph_mentions (
            namespace {int}, name {key}, revision {int}, number {int},
            PRIMARY KEY (namespace, name, revision, number)
        ) {options};
        CREATE TABLE leangraph_uses (
            namespace {int}, fact {key}, uses {int}, last_use TEXT NOT NULL,
            PRIMARY KEY (namespace, fact)
        ) {options}
        """,
    ),
    # No table changes. The new number makes older releases refuse rows that they cannot read.
    ("more fields in facts and changes", ""),
    # Older releases would merge the facts that have one text in several scopes.
    ("one text in several scopes", ""),
]

VERSION_QUERY = "SELECT coalesce(max(number), 0) FROM leangraph_migrations"


def is_current(version: int, location: str) -> bool:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{location} has schema version {version}, and this leangraph knows only up to "
            f"{len(MIGRATIONS)}. Upgrade leangraph.",
            written=False,
        )
    return version == len(MIGRATIONS)


def is_readable(version: int, location: str) -> bool:
    """Whether the tables are today's, so that a read-only store needs no migration."""
    return is_current(version, location) or not any(script for _, script in MIGRATIONS[version:])


def migrate(session: Session) -> None:
    """Run the pending migrations. The caller must hold the schema's lock, and then commit."""
    for number, (name, script) in enumerate(MIGRATIONS[session.version :], session.version + 1):
        for statement in filter(None, script.format_map(session.column_types).split(";")):
            session.run(statement)
        session.insert("leangraph_migrations", [(number, name)])
        session.version = number
