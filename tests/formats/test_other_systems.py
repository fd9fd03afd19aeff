import json

import pytest

import leangraph

MEMORY = {
    "id": "m1",
    "memory": "Likes tea",
    "user_id": "ada",
    "categories": ["food"],
    "run_id": "r",
}


@pytest.mark.parametrize("value", [MEMORY, [MEMORY], {"results": [MEMORY]}, {"memories": [MEMORY]}])
def test_mem0s_memories_become_facts_about_their_user(graph, take, value):
    assert not take(value).problems
    fact = graph.get("m1")
    assert (fact.entity, fact.text, fact.tags, fact.session) == ("ada", "Likes tea", ("food",), "r")
    assert take(value).revision is None


def test_mem0s_relations_come_along(graph, take):
    edge = {"source": "ada", "relationship": "likes", "target": "tea"}
    assert '"next"' in str(take({"results": [MEMORY], "relations": [edge], "next": "page 2"}))
    assert (graph.stats().relations, graph.stats().entities) == (1, 2)


def test_relations_inside_an_entity_come_along_and_the_rest_is_named(graph, take):
    edges = [{"to": "b", "type": "uses", "weight": 1}, {"source": "c", "relation": "owns"}, "d"]
    loaded = take({"name": "a", "entityType": "app", "colour": "red", "relations": edges})
    found = [(r.subject, r.object) for r in graph.records() if isinstance(r, leangraph.Relation)]
    assert found == [("a", "b"), ("c", "a")]
    assert all(part in str(loaded) for part in ('"colour"', '"weight"', "relation 3"))


@pytest.mark.parametrize(
    "archive",
    [
        "## archived 2026-01-01-101010 from entity `my app`\n- on Go\n  for orders\n",
        "## over cap 2026-01-01 10:10:10 from `old name`\r\n- on Go\r\nfor orders\r\n",
        "- on Go for orders\n",
    ],
)
def test_every_form_of_memory_leans_archive_is_read(graph, tmp_path, archive):
    (folder := tmp_path / "old" / "archive").mkdir(parents=True)
    line = {"type": "entity", "name": "my app", "entityType": "app", "observations": []}
    (path := folder.with_name("memory.jsonl")).write_text(json.dumps(line))
    (folder / "my_app.md").write_bytes(archive.encode())
    (folder / "nobody.md").write_text("- lost")
    assert "nobody.md" in str(leangraph.import_from(graph, path))
    with leangraph.open(path) as opened:
        for each in (graph, opened):
            assert [fact.text for fact in each.facts(archived=True)] == ["on Go for orders"]
