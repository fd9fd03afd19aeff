"""What the SQLite and PostgreSQL stores share: everything but connections and locks.

Each statement reads one table by its primary key, and conditions are combined in `index.py`. This
leaves the query planner no bad choice, even during an import, when it has no statistics yet.
docs/architecture.md describes the tables.
"""
