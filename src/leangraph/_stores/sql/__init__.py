"""What the SQLite and PostgreSQL stores share: everything but connections and locks.

Each statement reads one table by its primary key, and conditions are combined in `index.py`. So
no query planner can choose badly, not even in the middle of an import, when it has no statistics.
docs/stores.md describes the tables.
"""
