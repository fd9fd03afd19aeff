"""What an adapter's model must not reach: other scopes, and the items of a LangGraph store."""

import re

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

import leangraph
from leangraph import InputError
from leangraph.integrations import FunctionTools, Namespaces, langchain
from leangraph.integrations.langgraph import LeangraphStore
from leangraph.tools import TOOLSETS, Toolbox

ALICE, ITEM = ("memories", "alice"), "notes:store/memories/alice/health"
OVEN = {"entities": [{"name": "oven", "entityType": "tool", "observations": ["runs hot"]}]}


def answers(memory, fact, **options):
    """Make each toolset look for a fact and try to change it. Returns all that a model is told."""
    name, told = fact.entity, []
    calls = [
        *(
            (tool, {"query": "pregnant tea"})
            for tool in ("recall", "search_nodes", "memory_search")
        ),
        *((tool, {}) for tool in ("read_graph", "history", "memory_stats", "memory_list")),
        ("recall", {"query": "pregnamt"}),
        ("recall", {"query": "where were we?"}),
        ("open_nodes", {"names": [name, name[:-1]]}),
        ("history", {"entity": name}),
        ("history", {"fact": fact.id}),
        ("history", {"as_of": "1", "entity": name}),
        *((tool, {"id": fact.id}) for tool in ("memory_get", "memory_delete", "forget")),
        ("memory_update", {"id": fact.id, "content": "changed"}),
        ("remember", {"content": "replaced", "replaces": fact.id}),
        ("undo", {"revision": 1}),
        ("add_observations", {"observations": [{"entityName": name, "contents": ["added"]}]}),
        ("delete_entities", {"entityNames": [name]}),
    ]
    for toolset in TOOLSETS:
        tools = FunctionTools(memory, toolset, **options)
        told += [(call, tools.call(*call)) for call in calls if tools.handles({"name": call[0]})]
    told.append(("prompt", str(tools.prepare([{"role": "user", "content": "Who is expecting?"}]))))
    retriever = langchain.LeangraphRetriever(memory, **options)
    return [*told, ("retriever", str(retriever.invoke("pregnant tea")))]


def telling(told, pattern):
    return [(call, text) for call, text in told if re.search(pattern, text)]


def test_under_a_scope_nothing_reads_or_changes_anothers_fact(graph):
    fact = graph.using(scope="agent:doctor").remember("Alice is pregnant", entity="chart").fact
    graph.remember("tea is at four")
    told = answers(graph, fact, scope="agent:cook")
    assert telling(told, "tea is at four")
    assert telling(told, "is pregnant") == []
    assert graph.get(fact.id) == fact


@pytest.mark.parametrize("toolsets", ["graph", "reference", Toolbox("graph")])
def test_under_a_scope_every_kind_of_tool_writes_to_it(toolsets):
    from leangraph.integrations.llamaindex import LeangraphToolSpec

    graphs = plain, chain, index = [leangraph.open(":memory:") for _ in range(3)]
    FunctionTools(plain, toolsets, scope="cook").call("create_entities", OVEN)
    tools = {tool.name: tool for tool in langchain.memory_tools(chain, toolsets, scope="cook")}
    tools["create_entities"].invoke(OVEN)
    LeangraphToolSpec(index, toolsets, scope="cook").to_tool_list(["create_entities"])[0](**OVEN)
    assert [fact.scope for graph in graphs for fact in graph.facts()] == ["cook"] * 3


def test_a_typing_error_is_corrected_only_to_a_word_of_the_scope(graph):
    graph.remember("Alice is pregnant", scope="doctor")
    doctor, cook = (FunctionTools(graph, scope=scope) for scope in ("doctor", "cook"))
    assert "Alice is pregnant" in doctor.call("recall", {"query": "pregnamt"})
    assert "pregnant" not in cook.call("recall", {"query": "pregnamt"})


def test_an_adapter_and_its_toolbox_must_agree_on_the_scope():
    with pytest.raises(InputError, match="Leave the scope out"):
        FunctionTools(leangraph.open(":memory:"), Toolbox(scope="doctor"), scope="cook")


def test_only_the_store_reads_or_changes_an_item(graph):
    store = LeangraphStore(graph)
    store.put(ALICE, "health", {"text": "Alice is pregnant"})
    [fact] = graph.facts()
    store.put(ALICE, "gone", {"text": "Alice is pregnant"})
    store.delete(ALICE, "gone")
    graph.remember("tea is at four")
    told = answers(graph, fact)
    assert telling(told, "tea is at four")
    assert telling(told, "is pregnant|alice/gone") == []
    assert telling([one for one in told if ITEM not in str(one[0])], "(?i)alice") == []
    as_a_scope = answers(graph, fact, scope=fact.scope)
    assert telling(as_a_scope, "is pregnant") == []
    assert list(graph.facts(entity=ITEM)) == [fact]
    assert [item.key for item in store.search(ALICE, query="pregnant")] == ["health"]


@pytest.mark.parametrize("word", ["pregnant", "pregnamt", "health", "healht"])
def test_an_answer_does_not_give_away_that_an_item_has_a_word(graph, word):
    graph.remember("tea is at four")
    tools = FunctionTools(graph)
    before = tools.call("recall", {"query": word})
    LeangraphStore(graph).put(ALICE, "health", {"text": "Alice is pregnant"})
    assert tools.call("recall", {"query": word}) == before


def test_items_neither_show_in_a_search_by_meaning_nor_crowd_facts_out(location):
    searcher = leangraph.HybridSearcher(DeterministicFakeEmbedding(size=8))
    with leangraph.open(location, searcher=searcher) as graph:
        graph.remember("tea is at four", scope="store/berlin/shop")
        for number in range(30):
            LeangraphStore(graph).put(ALICE, str(number), {"text": "tea"})
        found = langchain.LeangraphRetriever(graph).invoke("text: tea")
    assert [document.page_content for document in found] == ["tea is at four"]


def test_the_items_of_a_shared_layer_reach_no_user():
    shared = leangraph.open(":memory:")
    shared.remember("tea is at four")
    LeangraphStore(shared).put(ALICE, "health", {"text": "Alice takes tea"})
    with Namespaces(":memory:", also=[shared]) as users:
        answer = FunctionTools(users).call("recall", {"query": "tea"}, namespace="bob")
    assert ("four" in answer, "Alice" in answer) == (True, False)
