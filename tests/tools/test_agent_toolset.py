import json

import pytest

import leangraph
from leangraph.tools import Toolbox


@pytest.fixture
def call(graph):
    toolbox = Toolbox("agent", scope="project:shop", isolate=True)

    def call(tool, fails=False, **arguments):
        reply = toolbox.call(graph, tool, arguments)
        assert reply.is_error == fails, reply.text
        return reply.text

    return call


def test_the_definitions_fit_2600_characters_as_a_client_gets_them():
    types = pytest.importorskip("mcp_types")
    from leangraph_mcp._server import _mcp_tool

    toolbox = Toolbox("agent", share=True, past=print)
    tools = [_mcp_tool(tool, with_project=False) for tool in toolbox.tools]
    assert len(tools) == 4
    listed = types.ListToolsResult(tools=tools).model_dump(by_alias=True, exclude_none=True)
    assert len(json.dumps(listed["tools"], separators=(",", ":"))) <= 2_600


def test_a_rule_keeps_its_kind_and_patterns_when_it_is_reworded(graph, call):
    call("remember", text="Never force-push", before="git push --force", when="pushing")
    call("remember", text="Never force-push; use a lease", replaces="never FORCE-push")
    [rule] = graph.facts()
    assert (rule.kind, rule.before, rule.when) == ("rule", ("git push --force",), "pushing")
    assert (rule.scope, "lease" in call("recall", kind="rule")) == ("project:shop", True)


def test_forget_takes_an_id_or_a_part_that_only_one_fact_has(graph, call):
    graph.remember("Add a lock to Paste()", scope="project:blog")
    for text in ("Add a lock to Copy()", "Add a race test to Copy()"):
        call("remember", text=text, kind="pending")
    race, _, _ = graph.facts()
    assert race.id in call("forget", fact="to Copy()", fails=True)
    call("forget", fact="Paste()", fails=True)
    call("forget", fact=" ", fails=True)
    call("forget", fact="a lock")
    call("forget", fact=race.id)
    assert [fact.scope for fact in graph.facts()] == ["project:blog"]


@pytest.mark.parametrize("tool", ["add_observations", "create_entities"])
def test_the_graph_tools_can_say_that_a_fact_is_a_rule(tool):
    graph, more = leangraph.open(":memory:"), {"kind": "rule", "before": ["npm install"]}
    arguments = {
        "add_observations": {"observations": [{"entityName": "a", "contents": ["pnpm"], **more}]},
        "create_entities": {
            "entities": [{"name": "a", "type": "t", "observations": ["pnpm"], **more}]
        },
    }
    Toolbox(scope="project:shop", isolate=True).call(graph, tool, arguments[tool])
    assert [(fact.kind, fact.before) for fact in graph.facts()] == [("rule", ("npm install",))]


@pytest.mark.parametrize("other", ["graph", "notes"])
def test_toolsets_that_share_a_name_cannot_be_combined(other):
    with pytest.raises(leangraph.InputError, match="share tool names"):
        Toolbox(["agent", other])
