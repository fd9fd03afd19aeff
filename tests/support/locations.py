"""The fixtures that run a test on every store."""

import pytest

import leangraph


@pytest.fixture(params=["memory", "jsonl"])
def location(request, tmp_path):
    """An empty store's location."""
    return ":memory:" if request.param == "memory" else str(tmp_path / f"memory.{request.param}")


@pytest.fixture
def graph(location):
    with leangraph.open(location) as graph:
        yield graph
