"""Stores that others wrote keep working, whatever the library adds."""

import runpy
from datetime import UTC, datetime

import leangraph
from leangraph import Fact
from leangraph._stores.filtering import with_all_filters
from leangraph.protocols import Where
from tests.support import ROOT


def test_the_library_applies_what_a_store_does_not(tmp_path):
    example = runpy.run_path(ROOT / "examples" / "custom_store.py")
    snapshot, scan = example["Snapshot"], example["Snapshot"].scan
    snapshot.scan = lambda self, where, **how: scan(
        self, Where(where.of, states=where.states), **how
    )
    store = example["JsonStore"](tmp_path / "memory.json")
    graph = leangraph.open(store)
    old = graph.remember("deploys on Fridays", entity="shop", occurred_at="2020-01-01").fact
    graph.remember("deploys by hand", entity="app", tags=["ops"])
    assert [hit.fact.entity for hit in graph.recall("deploys", tag="ops").hits] == ["app"]
    with store.read() as reader:
        early = Where(Fact, until=datetime(2021, 1, 1, tzinfo=UTC))
        assert list(with_all_filters(reader).scan(early, limit=1, reverse=True)) == [old]
