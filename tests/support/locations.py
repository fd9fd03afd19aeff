"""The fixtures that run a test on every store."""

from itertools import count

import pytest

import leangraph
from tests.support import unavailable
from tests.support.postgres import NOT_INSTALLED, Cluster, server_programs

KINDS = ["memory", "jsonl", "sqlite", "postgres"]


@pytest.fixture(scope="session")
def postgres():
    """A running cluster, with pgvector if it is installed. Tests share it, so none may stop it."""
    if not server_programs():
        unavailable(NOT_INSTALLED)
    with Cluster() as cluster:
        # In `public`, where every test's schema can see it.
        if cluster.has_pgvector():
            cluster.sql("CREATE EXTENSION vector")
        yield cluster


@pytest.fixture
def new_location(request, tmp_path):
    """A function from one of KINDS to an empty store's location."""
    numbers = count()

    def new(kind):
        if kind == "postgres":
            return request.getfixturevalue("postgres").new_location()
        name = f"memory{next(numbers) or ''}.{kind}"
        return ":memory:" if kind == "memory" else str(tmp_path / name)

    return new


@pytest.fixture(params=KINDS)
def location(request, new_location):
    """An empty store's location."""
    return new_location(request.param)


@pytest.fixture
def graph(location):
    with leangraph.open(location) as graph:
        yield graph
