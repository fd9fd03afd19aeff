"""The PostgreSQL store. Importing it needs the extra `postgres`."""

from leangraph._stores.postgres.store import PostgresStore

__all__ = ["PostgresStore"]
