import pytest

import leangraph
from leangraph.tools import Toolbox


@pytest.fixture
def graph():
    return leangraph.open(":memory:")


def agent(graph, *scopes, tools="graph,notes,engram,history"):
    toolbox = Toolbox(tools, scope=scopes, isolate=bool(scopes))

    def call(tool, **arguments):
        reply = toolbox.call(graph, tool, arguments)
        assert not reply.is_error, reply.text
        return reply.text

    return call


def entity(name, *facts, type="service", **more):
    return {"name": name, "entityType": type, "observations": list(facts), **more}


def scopes(graph):
    return {fact.text: fact.scope for fact in graph.facts(limit=None)}


READS = [
    ("recall", {"query": "backend runs"}),
    ("search_nodes", {"query": "backend"}),
    ("open_nodes", {"names": ["backend"]}),
    ("memory_search", {"query": "backend runs"}),
    ("memory_context", {"query": "what the backend runs on"}),
    ("memory_list", {}),
]


@pytest.mark.parametrize(("tool", "arguments"), [*READS, ("history", {})])
def test_two_projects_each_have_a_backend(graph, tool, arguments):
    shop, blog = agent(graph, "project:shop"), agent(graph, "project:blog")
    shop("create_entities", entities=[entity("backend", "runs on Django")])
    answer = blog("create_entities", entities=[entity("backend", "runs on Rails")])
    assert "Django" not in answer
    assert "Rails" in blog(tool, **arguments)
    assert "Django" not in blog(tool, **arguments)
    if tool != "history":
        assert "Django" in blog(tool, **arguments, scope="*")
        assert "Rails" not in blog(tool, **arguments, scope="project:shop")


def test_the_index_and_the_resource_leave_out_other_projects(graph):
    agent(graph, "project:shop")("create_entities", entities=[entity("till", "prints receipts")])
    assert "till" not in agent(graph, "project:blog")("read_graph")
    assert "till" in agent(graph, "project:blog")("read_graph", scope="*")
    toolbox = Toolbox(scope="project:blog", isolate=True)
    assert "till" not in toolbox.read(graph, "memory://knowledge-graph")


def test_the_reference_toolset_is_never_scoped(graph):
    graph.remember("prints receipts", entity="till", scope="project:shop")
    blog = agent(graph, "project:blog", tools="reference")
    blog("create_entities", entities=[entity("feed", "is Atom")])
    assert "receipts" in blog("read_graph")
    assert scopes(graph)["is Atom"] == "global"


def test_what_is_about_the_user_or_marked_global_follows_them(graph):
    shop = agent(graph, "project:shop")
    entities = [
        entity("default_user", "Is called Ada", "Owns this repo", type="person"),
        entity("User", "has an email column", type="model"),
        entity("laptop", "runs Debian", scope="global"),
        entity("till", "The user prefers short answers", "The user can void a sale"),
    ]
    shop("create_entities", entities=entities)
    additions = [
        {"entityName": "default_user", "contents": ["Speaks Portuguese"]},
        {"entityName": "default_user", "contents": ["Reviews on Fridays"], "scope": "project"},
        {"entityName": "till", "contents": ["is sold as a product"], "scope": "global"},
    ]
    shop("add_observations", observations=additions)
    shop("remember", content="Tabs, never spaces", category="preference")
    shop("memory_add", text="Squash merges in this repo", kind="preference")
    shop("remember", content="Owns a bicycle", entity="me")
    shop("remember", content="opens at nine", entity="till")
    assert {text for text, scope in scopes(graph).items() if scope == "project:shop"} == {
        "Owns this repo",
        "has an email column",
        "The user can void a sale",
        "Reviews on Fridays",
        "Squash merges in this repo",
        "opens at nine",
    }
    opened = agent(graph, "project:blog")("open_nodes", names=["default_user", "laptop"])
    assert all(word in opened for word in ("Ada", "Portuguese", "Debian"))


def test_a_project_adds_to_an_entity_that_exists_and_creates_a_missing_one(graph):
    shop = agent(graph, "project:shop")
    for fact in ("runs on Django", "listens on 8080"):
        shop("create_entities", entities=[entity("backend", fact)])
    answer = shop("add_observations", observations=[{"entityName": "backnd", "contents": ["x"]}])
    assert "Did you mean: backend?" in answer
    assert [fact.entity for fact in graph.facts()] == ["backnd", "backend", "backend"]


@pytest.mark.parametrize("project", [(), ("project:shop",)])
@pytest.mark.parametrize("tools", ["graph", "reference"])
def test_a_name_given_twice_in_one_batch_keeps_both_lists(graph, project, tools):
    entities = [entity("ledger", "one"), entity("mailer", "two"), entity("ledger", "three")]
    agent(graph, *project, tools=tools)("create_entities", entities=entities)
    assert {fact.text for fact in graph.facts(entity="ledger")} == {"one", "three"}


def test_notes_under_an_earlier_scope_are_read_with_or_without_isolation(graph):
    graph.remember("Receipts print through the spooler", scope="project:till")
    for isolate in (False, True):
        toolbox = Toolbox("engram", scope=["project:a/till", "project:till"], isolate=isolate)
        assert "spooler" in toolbox.call(graph, "memory_search", {"query": "receipts"}).text
