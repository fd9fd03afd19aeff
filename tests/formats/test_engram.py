import io
import json
from datetime import UTC, datetime

import pytest

import leangraph


def exported(graph, **options):
    leangraph.export_to(graph, stream := io.BytesIO(), format="engram", **options)
    return [json.loads(line) for line in stream.getvalue().splitlines()]


@pytest.fixture
def memories(samples):
    return [json.loads(line) for line in (samples / "engram.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("layout", ["lines", "array", "document"])
def test_memories_come_back_out_as_they_went_in(graph, take, memories, layout):
    whole = memories if layout == "array" else {"memories": memories}
    take(*(memories if layout == "lines" else [json.dumps(whole, indent=2)]))
    assert exported(graph) == memories


def test_ids_times_and_supersede_links_survive(graph, take, memories):
    take(*memories)
    old = graph.get("mk1a0001aaaa")
    assert old.created_at == datetime(2025, 10, 9, 8, 53, 20, 123_000, UTC)
    assert [(link.source, link.type) for link in graph.links(old.id)] == [
        ("mk1a0002bbbb", "supersedes")
    ]
    assert [hit.fact.id for hit in graph.recall("deploys").hits] == ["mk1a0002bbbb"]


def test_a_hand_edited_memory_is_understood(graph, take):
    edited = {"tags": "a, b", "importance": "9", "createdAt": "2026-03-02T10:00:00Z", "mood": "ok"}
    take({"id": 7, "text": "edited", "kind": " Decision", **edited})
    fact = graph.get("7")
    assert (fact.kind, fact.tags, fact.importance) == ("decision", ("a", "b"), 5)
    assert (fact.created_at.hour, fact.metadata) == (10, {"mood": "ok"})


def test_a_copied_line_with_other_words_is_a_second_memory(graph, take, memories):
    for _ in range(2):
        take(memories[2], {**memories[2], "text": "reworded"})
    assert graph.stats().facts == 2


def test_a_bad_item_of_an_array_is_named(take, memories):
    bad = [{"id": "x", "kind": "fact"}, {"text": "a", "createdAt": "01/02/2024"}]
    assert take([memories[2], *bad]).problems == (
        "Line 1, item 2: it has no text.",
        "Line 1, item 3: its createdAt is neither an ISO time nor a Unix time.",
    )


def test_what_engram_has_no_field_for_becomes_a_tag(graph):
    graph.load([leangraph.Fact(id="a", entity="ledger", text="append only", kind="rule")])
    graph.archive(graph.remember("old").fact.id)
    [memory] = exported(graph)
    assert (memory["kind"], memory["tags"], memory["createdAt"]) == ("fact", ["ledger", "rule"], 0)
    assert len(exported(graph, archived=True)) == 2
