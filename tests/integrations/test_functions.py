import json
from uuid import UUID

import jsonschema
import pytest
from anthropic.types import ToolParam, ToolUseBlock
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageFunctionToolCall
from openai.types.responses import FunctionToolParam, ResponseFunctionToolCall
from pydantic import TypeAdapter

from leangraph import InputError
from leangraph.integrations import AsyncGraph, FunctionTools
from leangraph.tools import TOOLSETS, Toolbox

QUERY = {"query": "invoices"}
RECALL = {"name": "recall", "arguments": json.dumps(QUERY)}
DRINK = {"name": "recall", "arguments": '{"query": "drink"}'}
SDK_CALLS = [
    ChatCompletionMessageFunctionToolCall(id="1", type="function", function=RECALL),
    ResponseFunctionToolCall(call_id="1", type="function_call", **RECALL),
    ToolUseBlock(id="1", type="tool_use", name="recall", input=QUERY),
]


@pytest.fixture
def location(new_location):
    """One store is enough for an adapter, which sees only the Graph."""
    return new_location("jsonl")


@pytest.mark.parametrize("toolset", TOOLSETS)
def test_definitions_are_of_the_types_that_the_sdks_declare(graph, toolset):
    tools = FunctionTools(graph, toolset)
    for definitions, declared in (
        (tools.openai(), ChatCompletionFunctionToolParam),
        (tools.openai_responses(), FunctionToolParam),
        (tools.anthropic(), ToolParam),
    ):
        assert len(definitions) == len(Toolbox(toolset).tools)
        # Validation drops the keys that a type does not declare.
        checked = TypeAdapter(list[declared]).validate_python(definitions)
        assert [d.keys() for d in checked] == [d.keys() for d in definitions]
    for tool, chat, messages in zip(
        Toolbox(toolset).tools, tools.openai(), tools.anthropic(), strict=True
    ):
        assert chat["function"]["parameters"] == messages["input_schema"] == tool.input_schema
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)


@pytest.mark.parametrize("call", SDK_CALLS, ids=lambda call: call.type)
async def test_a_call_runs_as_the_sdks_object_or_as_a_dict(shop, call):
    answer = "## billing\n- invoices are numbered by year"
    assert FunctionTools(shop).run(call) == answer
    assert await FunctionTools(AsyncGraph(shop)).arun(call.model_dump()) == answer


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"name": "recal", "arguments": "{}"}, "The tools are: recall"),
        ({"name": "recall", "arguments": '{"query": "cut sho'}, "not valid"),
        ({"name": "recall", "arguments": ""}, "query is missing"),
        ({"name": "rename_entity", "input": {"name": "biling", "newName": "b"}}, "billing"),
    ],
)
def test_a_models_mistake_is_text(shop, call, message):
    assert message in FunctionTools(shop).run(call)


def test_what_is_no_tool_call_is_the_programs_mistake(graph):
    with pytest.raises(InputError, match="not a tool call"):
        FunctionTools(graph).run({"type": "text", "text": "hello"})


def test_a_toolbox_sets_which_tools_there_are(shop):
    tools = FunctionTools(shop, Toolbox(read_only=True))
    delete = {"name": "delete_entities", "input": {"entityNames": ["billing"]}}
    assert (tools.handles(RECALL), tools.handles(delete)) == (True, False)
    assert "read-only" in tools.run(delete)
    assert shop.entity("billing")


async def test_calls_can_be_part_of_an_async_transaction(graph):
    async with AsyncGraph(graph).transaction() as tx:
        for text in ("one", "two"):
            await FunctionTools(tx, "notes").arun({"name": "remember", "input": {"content": text}})
    assert (graph.stats().facts, graph.revision) == (2, 1)


def test_the_model_cannot_choose_the_namespace(users):
    call = {"name": "recall", "input": {"query": "drink", "namespace": "alice"}}
    assert "unknown key" in FunctionTools(users).run(call, namespace="bob")


@pytest.mark.parametrize("namespace", [None, "", True, 1.0, ["alice"]])
def test_a_missing_or_odd_namespace_is_never_a_shared_one(users, namespace):
    with pytest.raises(InputError, match=r"whose memory|must be text"):
        FunctionTools(users).run(DRINK, namespace=namespace)


@pytest.mark.parametrize("user_id", [0, 42, UUID(int=7)])
def test_a_numeric_id_is_the_namespace_of_its_text(users, user_id):
    with users.open(str(user_id)) as graph:
        graph.remember("favourite drink is water")
    assert "water" in FunctionTools(users).run(DRINK, namespace=user_id)


def test_a_namespace_is_not_silently_ignored_by_a_single_graph(graph):
    with pytest.raises(InputError, match="use Namespaces"):
        FunctionTools(graph).run(DRINK, namespace="alice")


def test_a_location_is_not_a_memory():
    with pytest.raises(InputError, match=r"leangraph\.open"):
        FunctionTools("memory.jsonl")
