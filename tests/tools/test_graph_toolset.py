import json

import pytest

import leangraph
from leangraph.tools import TOOLSETS, Toolbox


@pytest.fixture
def graph():
    graph = leangraph.open(":memory:")
    graph.create_entity("api", "service", ["listens on port 8080", "listens on IPv6 too"])
    graph.create_entity("db", "service")
    return graph


@pytest.fixture
def call(graph):
    return lambda tool, arguments=None: Toolbox("graph,history").call(graph, tool, arguments)


def test_the_thirteen_definitions_are_small():
    tools = [
        {"name": t.name, "description": t.description, "inputSchema": t.input_schema}
        for t in Toolbox().tools
    ]
    assert len(tools) == 13
    assert len(json.dumps(tools, separators=(",", ":"))) <= 5_200


@pytest.mark.parametrize("toolset", TOOLSETS)
def test_schemas_use_nothing_that_clients_reject(toolset):
    def check(schema):
        assert schema.keys() <= {"type", "properties", "required", "items", "description"}
        assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
        for part in (
            [schema["items"]]
            if schema["type"] == "array"
            else schema.get("properties", {}).values()
        ):
            check(part)

    for tool in Toolbox(toolset).tools:
        assert tool.description
        check(tool.input_schema)


@pytest.mark.parametrize(
    "arguments",
    [
        {"observations": '[{"entityName": "db", "contents": ["[WIP] a fact"]}]'},
        {"observations": {"entityName": "db", "contents": "[WIP] a fact"}},
        {"observations": [{"entity_name": "db", "contents": '["[WIP] a fact"]'}]},
        '{"observations": [{"entityName": "db", "observations": ["[WIP] a fact\\n"]}]}',
    ],
)
def test_harmless_slips_are_accepted(graph, call, arguments):
    assert not call("add_observations", arguments).is_error
    assert [fact.text for fact in graph.facts(entity="db")] == ["[WIP] a fact"]


def test_numbers_as_text_nulls_and_no_arguments_are_accepted(call):
    assert "api" in call("search_nodes", {"query": 8080, "limit": "5", "max_tokens": None}).text
    assert "8080" in call("open_nodes", {"names": "api", "related": "true"}).text
    assert "api (2)" in call("read_graph").text


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("search_nodes", {}, "query is missing; give text"),
        ("search_nodes", {"query": " "}, "query is empty"),
        ("search_nodes", {"query": "x", "limit": "many"}, "limit must be a whole number"),
        ("search_nodes", {"query": "x", "limit": 0}, "limit must be a whole number from 1"),
        ("search_nodes", {"query": "x", "limt": 3}, 'unknown key "limt"'),
        ("recall", {"query": "x", "max_tokens": -1}, "max_tokens must be"),
        ("open_nodes", {"names": [None]}, "names[0] must be text, not null"),
        ("open_nodes", {"names": '["a", '}, "names looks like JSON but is not valid"),
        ("open_nodes", {"names": ["a"] * 50_001}, "over 50,000 items"),
        ("open_nodes", [1], "must be an object"),
        ("create_entities", {"entities": [{"name": "a"}]}, "entities[0].entityType is missing"),
        ("create_entities", {"entities": "[" * 100_000}, "not valid"),
        (
            "create_relations",
            {"relations": [{"to": "db", "relationType": "x"}]},
            "relations[0].from is missing",
        ),
        (
            "replace_observation",
            {"entityName": "api", "old": "listens on", "text": "x"},
            "longer part",
        ),
        ("rename_entity", {"name": "api", "newName": "db"}, "exists"),
        ("undo", {}, "either revision or session"),
        ("no_such_tool", {}, "The tools are: recall"),
    ],
)
def test_bad_input_names_the_argument_and_writes_nothing(graph, call, tool, arguments, message):
    reply = call(tool, arguments)
    assert reply.is_error
    assert message in reply.text
    assert graph.revision == 2


def test_a_batch_with_bad_items_names_them_all_and_writes_nothing(graph, call):
    additions = [
        {"entityName": "db", "contents": ["fine"]},
        {"entityName": "apj", "contents": ["fine"]},
        {"entityName": "db", "contents": ["fine", "x" * 412, "a\nb"]},
    ]
    assert call("add_observations", {"observations": additions}).text.splitlines() == [
        'observations[1]: No entity "apj".',
        'observations[2]: Fact 2 of "db" has 412 characters; the limit is 300. '
        "Split it, or keep the detail in the repo.",
        'Fact 3 of "db" spans several lines. Make each line a fact of its own.',
        "Nothing was written.",
    ]
    assert graph.revision == 2


def test_writes_say_what_they_did_skipped_and_could_not_find(call):
    added = call(
        "add_observations",
        {"observations": [{"entityName": "api", "contents": ["y" * 200, "listens on IPv6 too"]}]},
    )
    assert (
        added.text == "api: added 1 fact. Skipped 1 already there. "
        "1 over 150 characters; aim for less. (change #3)"
    )
    deleted = call(
        "delete_observations",
        {"deletions": [{"entityName": "api", "observations": ["port 8080", "never said"]}]},
    )
    assert 'Deleted 1 fact: "listens on port 8080".' in deleted.text
    assert 'No fact of "api" matches "never said"' in deleted.text
    assert call("delete_entities", {"entityNames": ["db", "ghost"]}).text.splitlines() == [
        "Deleted db with 0 facts and 0 relations.",
        'No entity "ghost". (change #5)',
    ]
    edge = {"from": "api", "to": "db", "relationType": "uses"}
    assert call("delete_relations", {"relations": [edge]}).text == "No relation api -uses-> db."


def test_archived_facts_are_listed_filtered_and_restored(graph, call):
    graph.add_facts("db", [f"2026-01-{n + 1:02}: backup {n} ran" for n in range(17)])
    assert call("archived_observations", {"entityName": "db"}).text.count("\n- ") == 2
    assert (
        "backup 1" not in call("archived_observations", {"entityName": "db", "query": "01-01"}).text
    )
    call("archived_observations", {"entityName": "db", "restore": ["backup 0 ran"]})
    assert graph.stats().archived == 1


def test_history_undo_and_the_past_are_tools(call):
    call(
        "replace_observation",
        {"entityName": "api", "old": "port 8080", "text": "listens on port 9090"},
    )
    assert call("history", {"entity": "api", "fact": "port 9090"}).text.startswith("#3 ")
    assert "8080" in call("history", {"entity": "api", "as_of": 2}).text
    call("undo", {"revision": "3"})
    assert "8080" in call("open_nodes", {"names": ["api"]}).text


def test_toolsets_are_checked_and_can_be_read_only():
    for names in ("graph,reference", "grpah", ""):
        with pytest.raises(leangraph.InputError):
            Toolbox(names)
    tools = Toolbox("graph,notes,engram,history", read_only=True).tools
    assert tools
    assert all(tool.read_only for tool in tools)
