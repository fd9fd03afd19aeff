"""Stores that others wrote keep working, whatever the library adds."""

import runpy
from datetime import UTC, datetime

import pytest

import leangraph
from leangraph import Fact
from leangraph._stores.filtering import with_all_filters
from leangraph.protocols import Where
from leangraph.testing import StoreConformance
from tests.support import ROOT, first_release_store


class TestFirstReleaseStore(StoreConformance):
    @pytest.fixture
    def store(self, tmp_path):
        return first_release_store.JsonStore(tmp_path / "memory.json")


def test_a_first_release_store_reopens_with_its_history(tmp_path):
    def opened():
        return leangraph.open(first_release_store.JsonStore(tmp_path / "memory.json"))

    one, other = (opened().remember(text, entity="shop").fact for text in ("kept", "a secret"))
    opened().merge([one.id, other.id])
    opened().purge(one.id)
    assert "a secret" not in (tmp_path / "memory.json").read_text("utf-8")


def test_the_library_applies_what_a_store_does_not(tmp_path):
    example = runpy.run_path(ROOT / "examples" / "custom_store.py")
    snapshot, scan = example["Snapshot"], example["Snapshot"].scan
    snapshot.filters = ()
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
