"""`open(also=…)`: several stores read as one."""

import pytest

import leangraph
from leangraph import HybridSearcher, InputError, NotFoundError
from leangraph._graph.draft import everything
from leangraph._stores.layers import SPAN, LayeredReader, Part
from leangraph._stores.memory import MemoryStore
from leangraph.testing._reading import check_everything
from leangraph.testing._samples import add, conditions, in_order, varied


@pytest.fixture
def handbook(graph):
    graph.create_entity("billing", "team", ["refunds take five days", "invoices go out monthly"])
    return graph


@pytest.fixture
def ada(handbook):
    with leangraph.open(":memory:", also=[handbook]) as graph:
        yield graph


def test_layers_answer_as_one_reader():
    stores, records = (MemoryStore(), MemoryStore()), varied(1)
    add(stores[0], *records[::2])
    add(stores[1], *records[1::2])
    with stores[0].read() as top, stores[1].read() as below:
        reader = LayeredReader([Part(top, None, 0), Part(below, "below", -SPAN)])
        shown = in_order(everything(reader))
        assert {record.key for record in shown} == {record.key for record in records}
        check_everything(reader, shown, conditions(shown, 1, 100))


def test_reads_cover_every_layer_and_say_which_a_fact_is_from(ada):
    ada.remember("asked for a refund today", entity="billing")
    name = ada.layers[1]
    assert {hit.fact.layer for hit in ada.recall("refund").hits} == {name, None}
    for answer in (
        ada.recall("refund"),
        ada.context("refund days"),
        ada.open_entities(["billing"]),
    ):
        assert f"({name}) refunds take five days" in str(answer)
    assert (ada.stats().entities, ada.stats().facts, ada.entity("billing").type) == (1, 3, "team")
    with ada.transaction() as tx:
        assert len(tx.facts()) == 3


def test_a_fact_that_two_layers_have_is_shown_once(ada):
    own = ada.remember("refunds take five days", entity="billing").fact
    assert [hit.fact for hit in ada.recall("refunds").hits] == [own]
    assert ada.stats().facts == 2


def test_a_layer_is_only_read_and_stays_open(ada, handbook):
    before = list(handbook.records())
    ada.add_facts("billing", ["is slow"])
    ada.remember("likes tea", entity="ada")
    ada.relate("ada", "writes_to", "billing")
    with pytest.raises(NotFoundError, match="cannot be changed here"):
        ada.forget(handbook.facts().items[0].id)
    ada.close()
    assert list(handbook.records()) == before


def test_a_change_to_a_layer_shows_at_once(ada, handbook):
    version = ada.version()
    handbook.remember("chargebacks cost extra", entity="billing")
    assert ada.recall("chargebacks").hits
    assert ada.version() != version


def test_graphs_that_share_a_layer_embed_it_once(handbook):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return [["refund" in text or "money" in text, 0.1] for text in texts]

    for n in range(3):
        with leangraph.open(":memory:", searcher=HybridSearcher(embed), also=[handbook]) as graph:
            graph.remember(f"wants refund {n}")
            found = {hit.fact.text for hit in graph.recall("money").hits}
            assert {f"wants refund {n}", "refunds take five days"} <= found
    assert embedded.count("invoices go out monthly") == 1


def test_a_location_can_be_a_layer(tmp_path):
    with leangraph.open(tmp_path / "handbook.db") as handbook:
        handbook.remember("refunds take five days")
    with leangraph.open(tmp_path / "users.db", namespace="ada", also=[handbook.location]) as graph:
        assert [fact.layer for fact in graph.facts()] == ["handbook"]
    with pytest.raises(InputError, match="must be a list"):
        leangraph.open(":memory:", also=handbook.location)
