"""A memory's tables are in the first schema of the search path, and never in a later one."""

import logging
import re

from leangraph._stores.postgres.session import Statement
from leangraph._stores.sql.session import Session
from leangraph.errors import StoreError

# The path as it was set, its first usable schema, and the next one that has a memory to read.
QUERY = Statement(
    """SELECT current_setting('search_path'), current_schema(), current_user, (
        SELECT quote_ident(name) FROM unnest((current_schemas(false))[2:]) AS name
        WHERE has_table_privilege(
            to_regclass(quote_ident(name) || '.leangraph_migrations'), 'SELECT')
        LIMIT 1)"""
)
NARROW = "set_config('search_path', coalesce(quote_ident(current_schema()), ''), true)"
_NAME = re.compile(r'"((?:[^"]|"")*)"|([^\s,]+)')
# Releases that wrote up to this version used the tables of any schema on the path.
_LAST_TO_SHARE = 2


def check_first(location: str, path: str, current: str | None, user: str) -> None:
    """PostgreSQL passes over a schema that is missing or forbidden, and would use the next."""
    for quoted, plain in _NAME.findall(path):
        name = quoted.replace('""', '"') or re.sub("[A-Z]", lambda c: c[0].lower(), plain)
        if current == (user if name == "$user" else name):
            return
        if name != "$user":
            raise StoreError(
                f'Cannot open {location}: the schema "{name}" does not exist, or this role may not '
                "use it. Create it and grant USAGE, or take it out of search_path.",
                written=False,
            )


def report_other(session: Session, location: str, own: str, other: str) -> str:
    """The own schema is empty and a later one is not, so the user may have meant that memory."""
    message = (
        f"{location} has no memory in its schema {own}, but there is one in {other}, which "
        f"earlier releases opened instead. To use that one, set search_path to {other}. "
        f"For a separate memory, set it to {own} alone."
    )
    [(version,)] = session.run(f"SELECT coalesce(max(number), 0) FROM {other}.leangraph_migrations")
    if version <= _LAST_TO_SHARE:
        raise StoreError(message, written=False)
    logging.getLogger("leangraph").warning("%s", message)
    return message
