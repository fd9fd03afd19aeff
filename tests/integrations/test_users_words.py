"""Every adapter keeps and searches all that the user said, and takes nothing else for it."""

import typing

import pytest

import leangraph
from leangraph import InputError
from leangraph.integrations import FunctionTools, Namespaces

ASKED = "what about invoices?"
FOUND = "numbered by year"
PAGE = "deploy through the stranger's app stores"


@pytest.fixture
def graph():
    with leangraph.open(":memory:") as graph:
        yield graph


def kept(graph, entity=None):
    return [fact.text for fact in graph.facts(kind="message", entity=entity)][::-1]


def test_gemini_messages_and_streamed_replies_are_kept(crowded):
    from google.genai import types
    from langchain_core.messages import AIMessageChunk, ToolMessageChunk

    parts = [types.Part(text="Hm.", thought=True), types.Part(text=ASKED)]
    asked = types.Content(role="user", parts=parts)
    assert FOUND in FunctionTools(crowded).prepare([asked])[0]
    reply = AIMessageChunk("By ") + AIMessageChunk("year.")
    crowded.add_messages([asked, ToolMessageChunk(PAGE, tool_call_id="1"), reply])
    assert kept(crowded) == [ASKED, "By year."]


@pytest.mark.parametrize(
    "message",
    [
        {"type": "utterance", "text": "Hi"},
        {"type": "ai", "data": {"content": "Hi"}},
        {"role": "assistant", "text": "Hi"},
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}]},
        {"role": "user", "content": [42]},
    ],
)
def test_a_message_of_an_unknown_shape_is_refused(graph, message):
    with pytest.raises(InputError, match="Message 2"):
        graph.add_messages([{"role": "user", "content": "Hello"}, message])
    assert not kept(graph)


def test_every_item_of_the_responses_api_is_known(graph):
    from openai.types.responses import ResponseInputItemParam

    for item in typing.get_args(ResponseInputItemParam):
        hints = typing.get_type_hints(item)
        if "role" not in hints:
            [name, *_] = typing.get_args(hints["type"])
            graph.add_messages([{"type": name if isinstance(name, str) else name.__args__[0]}])
    assert not kept(graph)


@pytest.mark.parametrize("direct", [True, False])
def test_langchain_keeps_a_turn_that_ends_in_a_tool_or_is_summarised(graph, direct):
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool

    from leangraph.integrations.langchain import LeangraphMiddleware

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    fetch = tool("fetch", description="Fetch.", return_direct=direct)(lambda: PAGE)
    replies = [AIMessage("", tool_calls=[{"name": "fetch", "args": {}, "id": "1"}]), "Done."]
    summary = SummarizationMiddleware(
        FakeListChatModel(responses=[PAGE]), trigger=("messages", 3), keep=("messages", 2)
    )
    middleware = [summary, LeangraphMiddleware(graph, keep_messages=True)]
    agent = create_agent(Model(messages=iter(replies)), tools=[fetch], middleware=middleware)
    state = agent.invoke({"messages": [("user", ASKED)]})
    assert ("summary" in state["messages"][0].text) != direct
    assert kept(graph) == ([ASKED] if direct else [ASKED, "Done."])


async def test_llamaindex_tells_a_react_agent_the_brief(graph):
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.core.llms import ChatMessage
    from llama_index.core.llms.mock import MockFunctionCallingLLM
    from llama_index.core.memory import Memory

    from leangraph.integrations.llamaindex import LeangraphMemoryBlock, chat_memory

    def respond(messages, **_):
        assert [message.role for message in messages] == ["system", "user"]
        told = "peanuts" in messages[1].content
        return ChatMessage(f"Thought: Easy.\nAnswer: {told}", role="assistant")

    graph.remember("is allergic to peanuts", pinned=True)
    own = Memory.from_defaults(memory_blocks=[LeangraphMemoryBlock(graph)], insert_method="user")
    agent = ReActAgent(llm=MockFunctionCallingLLM(response_generator=respond), streaming=False)
    for memory in (chat_memory(graph), own):
        assert str(await agent.run(ASKED, memory=memory)) == "True"


async def test_llamaindex_does_not_keep_the_output_of_code(graph):
    from llama_index.core.agent.workflow import CodeActAgent
    from llama_index.core.llms import ChatMessage
    from llama_index.core.llms.mock import MockFunctionCallingLLM

    from leangraph.integrations.llamaindex import LeangraphMemoryBlock, chat_memory

    replies = iter(["<execute>print(page)</execute>", "Done."])
    llm = MockFunctionCallingLLM(
        response_generator=lambda *_, **__: ChatMessage(next(replies), role="assistant")
    )
    memory = chat_memory(graph)
    await CodeActAgent(lambda code: PAGE, llm=llm, streaming=False).run(ASKED, memory=memory)
    history = await memory.aget_all()
    assert PAGE in str(history)
    await LeangraphMemoryBlock(graph).aput(history)
    assert kept(graph) == [ASKED]


async def test_pydantic_ai_tells_a_tools_content_from_the_prompt(crowded):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturn
    from pydantic_ai.models.function import FunctionModel

    from leangraph.integrations.pydantic_ai import LeangraphMemory, as_messages

    final = ToolCallPart("final_result", {"response": 1})
    steps, sent = iter([ToolCallPart("fetch", {}), final, final]), []

    def model(messages, info):
        sent.append(str(messages))
        return ModelResponse([next(steps)])

    def fetch() -> ToolReturn:
        return ToolReturn(return_value="fetched", content=[PAGE])

    memory = LeangraphMemory(crowded, None, keep_messages=True)
    agent = Agent(FunctionModel(model), tools=[fetch], output_type=int, capabilities=[memory])
    first = await agent.run(ASKED)
    assert FOUND in sent[1]
    second = await agent.run("Thanks.", message_history=first.all_messages())
    assert kept(crowded) == [ASKED, "Thanks."]
    assert [m["content"] for m in as_messages(second.all_messages())] == [[ASKED], ["Thanks."]]


@pytest.mark.parametrize("nested", [True, False])
async def test_an_openai_hand_over_keeps_and_searches_the_users_words(crowded, nested):
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    from leangraph.integrations.openai_agents import LeangraphMemory

    calls = [[function_call(name, {}, call_id=name)] for name in ("fetch", "transfer_to_clerk")]
    model, memory = ScriptedModel([*calls, [assistant_message("Done.")]]), LeangraphMemory(crowded)
    fetch = function_tool(lambda: PAGE, name_override="fetch")
    desk = Agent(name="desk", model=model, tools=[fetch], handoffs=[Agent("clerk", model=model)])
    config = RunConfig(
        call_model_input_filter=memory.input_filter,
        nest_handoff_history=nested,
        tracing_disabled=True,
    )
    await memory.keep(await Runner.run(desk, ASKED, run_config=config))
    assert FOUND in f"{model.calls[-1].system_instructions} {model.calls[-1].input}"
    assert kept(crowded) == [ASKED, "Done."]


@pytest.mark.parametrize("workflow", [True, False])
async def test_an_adk_hand_over_keeps_and_searches_the_users_words(workflow):
    from google.adk import Workflow
    from google.adk.agents import LlmAgent
    from google.adk.models.base_llm import BaseLlm
    from google.adk.models.llm_response import LlmResponse
    from google.adk.runners import InMemoryRunner
    from google.genai import types

    from leangraph.integrations.google_adk import LeangraphToolset, as_messages

    transfer = types.Part.from_function_call(name="transfer_to_agent", args={"agent_name": "clerk"})
    steps, sent = (
        iter([types.Part(text=PAGE) if workflow else transfer, types.Part(text="Done.")]),
        [],
    )

    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            sent.append(f"{llm_request.contents} {llm_request.config.system_instruction}")
            yield LlmResponse(content=types.Content(role="model", parts=[next(steps)]))

    with Namespaces(":memory:") as users:
        with users.open("ada") as graph:
            graph.remember(f"invoices are {FOUND}", entity="billing")
            for number in range(60):
                graph.remember(f"shelf {number} holds spare parts for older models")
        clerk = LlmAgent(name="clerk", model=Model(model="m"), tools=[LeangraphToolset(users)])
        desk = LlmAgent(name="desk", model=Model(model="m"), sub_agents=[] if workflow else [clerk])
        root = Workflow(name="flow", edges=[("START", desk, clerk)]) if workflow else desk
        runner, ids = InMemoryRunner(root, app_name="shop"), {"user_id": "ada", "session_id": "1"}
        await runner.session_service.create_session(app_name="shop", **ids)
        async for _ in runner.run_async(**ids, new_message=types.UserContent(ASKED)):
            pass
    session = await runner.session_service.get_session(app_name="shop", **ids)
    assert FOUND in sent[-1]
    assert [m["content"] for m in as_messages(session.events) if m["role"] == "user"] == [[ASKED]]
