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


def test_the_reference_toolset_keeps_to_the_project_too(graph):
    graph.remember("prints receipts", entity="till", scope="project:shop")
    blog = agent(graph, "project:blog", tools="reference")
    blog("create_entities", entities=[entity("feed", "is Atom")])
    assert "receipts" not in blog("read_graph")
    assert scopes(graph)["is Atom"] == "project:blog"


def test_only_what_is_marked_global_leaves_the_project(graph):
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
    assert {text for text, scope in scopes(graph).items() if scope == "global"} == {
        "runs Debian",
        "is sold as a product",
    }
    opened = agent(graph, "project:blog")("open_nodes", names=["default_user", "laptop"])
    assert ("Debian" in opened, "Ada" in opened) == (True, False)


@pytest.mark.parametrize("tool", ["memory_get", "memory_delete", "forget", "find_related", "undo"])
def test_another_projects_ids_and_revisions_reach_nothing(graph, tool):
    saved = graph.remember("Acme pays well", scope="project:shop")
    arguments = {"revision": saved.revision} if tool == "undo" else {"id": saved.fact.id}
    toolbox = Toolbox("notes,engram,history", scope="project:blog", isolate=True)
    reply = toolbox.call(graph, tool, arguments)
    assert (reply.is_error, "Acme" in reply.text, graph.revision) == (True, False, 1)


def test_share_is_offered_only_where_there_is_a_repositorys_memory(graph):
    def offers(**options):
        return "share" in str(
            [tool.input_schema for tool in Toolbox("graph,notes,engram", **options).tools]
        )

    assert (offers(share=True), offers()) == (True, False)
    assert (
        "leangraph init"
        in Toolbox("engram").call(graph, "memory_add", {"text": "x", "share": True}).text
    )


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
