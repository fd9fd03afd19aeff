import sqlite3
from contextlib import closing

import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, new_location):
    return new_location(request.param)


@pytest.fixture
def sql(location, request):
    """Runs a statement behind the store's back."""

    def run(statement):
        if "://" in location:
            return request.getfixturevalue("postgres").sql(statement, url=location)
        with closing(sqlite3.connect(location, isolation_level=None)) as connection:
            if ";" in statement:
                return connection.executescript(statement)
            return connection.execute(statement).fetchall()

    return run
