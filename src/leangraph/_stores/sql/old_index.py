"""Reads a namespace whose index an older tokeniser made, when the store cannot be written."""

from leangraph._stores.sql.reader import SqlReader
from leangraph._stores.sql.session import Namespace, Session
from leangraph._stores.tables import Tables
from leangraph.protocols._where import all_classes


def load_tables(session: Session, namespace: Namespace) -> Tables:
    """All the records. Listing them needs no terms, so the old index serves for that."""
    stored = SqlReader(session, namespace)
    return Tables(record for where in all_classes() for record in stored.scan(where))


class InMemoryIndexReader(SqlReader):
    """Takes records and terms from `tables`, and history and uses from the database."""

    def __init__(self, session: Session, namespace: Namespace, tables: Tables) -> None:
        super().__init__(session, namespace)
        for name in ("scan", "locate", "count", "tally", "frequencies", "terms"):
            setattr(self, name, getattr(tables, name))
