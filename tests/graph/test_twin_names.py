"""A name with accents can be composed or decomposed, and looks the same either way."""

import unicodedata

import pytest

import leangraph
from leangraph import Entity, Fact, Relation

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Café 한글") for form in ("NFC", "NFD"))
both_orders = pytest.mark.parametrize(
    ("first", "second"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)], ids=["nfc", "nfd"]
)


def names(graph):
    return [record.name for record in graph.records() if isinstance(record, Entity)]


@both_orders
def test_every_write_reaches_the_one_entity(graph, first, second):
    graph.remember("lists the soups", entity=first)
    graph.remember("lists the cakes", entity=second)
    graph.add_facts(second, ["is printed weekly"])
    graph.add_messages([{"role": "user", "name": second, "content": "Good morning"}])
    assert graph.create_entity(second, "menu").revision is None
    graph.create_entity("shop", "project")
    graph.relate("shop", "has", second)
    assert graph.relate("shop", "has", first).revision is None
    graph.unrelate("shop", "has", second)
    with pytest.raises(leangraph.ConflictError):
        graph.update_entity("shop", new_name=second)
    assert names(graph) == [first, "shop"]
    assert len(graph.facts(entity=second).items) == 4
    graph.delete_entity(second)
    assert names(graph) == ["shop"]


@both_orders
def test_an_import_does_not_make_a_twin(graph, first, second):
    graph.load([Entity(id="", name=first, type="menu"), Fact(id="", entity=second, text="soups")])
    graph.load([Fact(id="", entity=second, text="cakes")])
    graph.load([Relation(subject=second, type="cites", object=second)])
    assert names(graph) == [first]
    assert {fact.entity for fact in graph.facts().items} == {first}
    assert graph.relate(first, "cites", first).revision is None


def test_twins_that_a_store_already_has_stay_apart_until_they_are_merged(graph):
    twins = enumerate((COMPOSED, DECOMPOSED), 1)
    graph.load([Entity(id=f"e{n}", name=name, type="menu", position=n) for n, name in twins])
    assert graph.remember("lists the cakes", entity=DECOMPOSED).fact.entity == DECOMPOSED
    graph.merge_entities(DECOMPOSED, COMPOSED)
    assert names(graph) == [COMPOSED]


def test_a_name_that_differs_by_an_accent_is_another_entity(graph):
    graph.create_entity("Rene", "person")
    graph.create_entity("René", "person")
    assert names(graph) == ["Rene", "René"]
