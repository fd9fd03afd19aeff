import io
import json
from pathlib import Path

import pytest

import leangraph


@pytest.fixture
def graph(tmp_path):
    """Formats do not depend on the store. A test for every store takes `location`."""
    with leangraph.open(tmp_path / "memory.jsonl") as graph:
        yield graph


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def take(graph):
    """Import bytes, text, or JSON values as lines."""

    def take(*values, **options):
        lines = [v if isinstance(v, str | bytes) else json.dumps(v) for v in values]
        data = b"\n".join(line.encode() if isinstance(line, str) else line for line in lines)
        return leangraph.import_from(graph, io.BytesIO(data), **options)

    return take


@pytest.fixture
def texts(graph):
    """The current facts' texts by entity."""

    def texts():
        found = {}
        for record in graph.records(current=True):
            if isinstance(record, leangraph.Entity):
                found[record.name] = []
            elif isinstance(record, leangraph.Fact):
                found[record.entity].append(record.text)
        return found

    return texts
