"""What every answer can do: print short, turn into JSON, iterate, and be false when empty."""

import json

import pytest

import leangraph


@pytest.fixture
def memory(tmp_path):
    graph = leangraph.open(":memory:", root=tmp_path)
    for number in range(12):
        graph.remember(f"port {number} " + "is open " * 20, entity="shop", occurred_at="2026-03-02")
    return graph


def reads(graph, word):
    return [
        *(graph.recall(word), graph.context(word), graph.search_entities(word)),
        *(graph.facts(containing=word), graph.open_entities([word.replace("port", "shop")])),
        graph.history(session=graph.session if word == "port" else word),
    ]


def test_an_answer_is_the_sequence_of_its_items(memory):
    assert all(answer and answer[0] is next(iter(answer)) for answer in reads(memory, "port"))
    found = memory.recall("port", limit=3)
    assert (tuple(found), len(found)) == (found.hits, 3)
    assert not any([*reads(memory, "zebra"), memory.check()])


def test_an_answer_that_is_only_relations_is_true(memory):
    memory.create_entity("Sam", "person")
    memory.relate("Sam", "manages", "shop")
    found = memory.recall("Sam manages")
    assert (bool(found), found.hits, found.relations[0].object) == (True, (), "shop")


def test_a_writes_answer_is_true_even_if_nothing_had_to_change(memory):
    assert all([memory.add_facts("shop", []), memory.dedupe(threshold=1), memory.load([])])
    assert [fact.text for fact in memory.add_facts("shop", ["a", "b"])] == ["a", "b"]


def test_answers_have_short_reprs_and_turn_into_json(memory):
    answers = [*reads(memory, "port"), memory.remember("x" * 999), memory.doctor(), memory.brief()]
    for answer in (*answers, memory.stats(), answers[0][0], answers[2][0], answers[4][0]):
        assert len(repr(answer)) < 250
        assert json.loads(answer.to_json()) == answer.to_dict()
    data = answers[0].to_dict()
    assert data["text"] == str(answers[0])
    assert data["hits"][0]["fact"]["occurred_at"] == "2026-03-02T00:00:00+00:00"
