"""Pydantic AI, the OpenAI Agents SDK and Google ADK, each held to the same promises.

Every run is the framework's real loop. Its model makes the given calls, and then says "Done."
Each framework is imported by the test that uses it, because that takes seconds.
"""

import asyncio
from dataclasses import dataclass, field

import pytest

from leangraph import InputError, NotFoundError
from leangraph.integrations import Namespaces

DRINK = ("recall", {"query": "drink"})


@pytest.fixture
def location(new_location):
    """One store is enough for an adapter, which sees only the Graph."""
    return new_location("jsonl")


@dataclass
class Seen:
    """The system prompt and the messages of each model call, and what the framework then holds."""

    systems: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    state: str = ""


async def pydantic_ai(users, user, text, calls=(), scope=None):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from leangraph.integrations.pydantic_ai import LeangraphMemory

    seen, steps = Seen(), iter([*(ToolCallPart(*call) for call in calls), TextPart("Done.")])

    def model(messages, info):
        seen.systems.append(info.instructions)
        seen.messages.append(str([message.parts for message in messages]))
        return ModelResponse([next(steps)])

    memory = LeangraphMemory(users, keep_messages=True, scope=scope)
    agent = Agent(FunctionModel(model), instructions="Be brief.", capabilities=[memory])
    result = await agent.run(text, deps={"user_id": user})
    seen.state = str([message.parts for message in result.all_messages()])
    return seen


async def openai_agents(users, user, text, calls=(), scope=None):
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message, function_call

    from leangraph.integrations.openai_agents import LeangraphMemory

    steps = [[function_call(*call, call_id=str(n))] for n, call in enumerate(calls)]
    model = ScriptedModel([*steps, [assistant_message("Done.")]])
    memory = LeangraphMemory(users, scope=scope)
    agent = Agent(name="a", model=model, instructions="Be brief.", tools=memory.tools())
    config = RunConfig(call_model_input_filter=memory.input_filter, tracing_disabled=True)
    result = await Runner.run(agent, text, context={"user_id": user}, run_config=config)
    await memory.keep(result)
    systems = [call.system_instructions for call in model.calls]
    return Seen(systems, [str(call.input) for call in model.calls], str(result.to_input_list()))


async def google_adk(users, user, text, calls=()):
    from google.adk.agents import LlmAgent
    from google.adk.models.base_llm import BaseLlm
    from google.adk.models.llm_response import LlmResponse
    from google.adk.runners import Runner
    from google.adk.sessions import InMemorySessionService
    from google.genai import types

    from leangraph.integrations.google_adk import LeangraphMemoryService, LeangraphToolset

    parts = (types.Part.from_function_call(name=name, args=args) for name, args in calls)
    seen, steps = Seen(), iter([*parts, types.Part(text="Done.")])

    def shown(contents):
        return str([content.model_dump(exclude_none=True) for content in contents])

    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            seen.systems.append(llm_request.config.system_instruction)
            seen.messages.append(shown(llm_request.contents))
            yield LlmResponse(content=types.ModelContent(next(steps)))

    tools = [LeangraphToolset(users)]
    agent = LlmAgent(name="a", model=Model(model="m"), instruction="Be brief.", tools=tools)
    sessions, who = InMemorySessionService(), {"user_id": user, "session_id": "s"}
    runner = Runner(app_name="app", agent=agent, session_service=sessions)
    await sessions.create_session(app_name="app", **who)
    async for _ in runner.run_async(new_message=types.UserContent(text), **who):
        pass
    session = await sessions.get_session(app_name="app", **who)
    for _ in range(2):
        await LeangraphMemoryService(users).add_session_to_memory(session)
    seen.state = shown(event.content for event in session.events if event.content)
    return seen


@pytest.fixture(params=[pydantic_ai, openai_agents, google_adk])
def run(request):
    return request.param


async def test_the_prompt_starts_alike_and_the_turns_facts_come_with_the_message(run, crowded):
    users = Namespaces(lambda name: crowded._view.store)
    first = await run(users, "ana", "and invoices?", [("read_graph", {})])
    second = await run(users, "ana", "and the app stores?")
    [system] = {*first.systems, *second.systems}
    assert system.index("Be brief.") < system.index("never deploy on a Friday")
    assert all("numbered by year" in messages for messages in first.messages)
    assert "shop-app: deploy" in second.messages[0]
    assert "<memory>" not in first.state + second.state


async def test_concurrent_runs_keep_their_users_apart(run, users):
    calls = [DRINK, ("recall", {"query": "drink", "user_id": "alice"})]
    alice, bob = await asyncio.gather(*(run(users, u, "drink?", calls) for u in ("alice", "bob")))
    assert "oolong" in alice.systems[0]
    assert ("espresso" in bob.state, "unknown key" in bob.state) == (True, True)
    assert ("espresso" in str(alice), "oolong" in str(bob)) == (False, False)


async def test_the_tools_and_the_prompt_keep_to_the_scope(run, users):
    with users.open("bob") as graph:
        graph.using(scope="app:doctor").remember("must not drink grapefruit", entity="diet")
    new = {"name": "oven", "entityType": "tool", "observations": ["runs hot"]}
    calls = [DRINK, ("read_graph", {}), ("create_entities", {"entities": [new]})]
    # ADK's scope is that of its app.
    scope = {} if run is google_adk else {"scope": "app:cook"}
    seen = await run(users, "bob", "drink?", calls, **scope)
    assert ("espresso" in seen.state, "grapefruit" in str(seen)) == (True, False)
    with users.open("bob") as graph:
        assert graph.find_fact("oven", "runs hot").scope.startswith("app:")


async def test_bad_calls_go_back_to_the_model_and_the_agent_goes_on(run, users):
    def add(name):
        return "add_observations", {"observations": [{"entityName": name, "contents": ["skis"]}]}

    seen = await run(users, "bob", "go", [add("bob-profil")] * 3 + [add("bob-profile")])
    assert "Did you mean: bob-profile?" in seen.messages[1]
    with users.open("bob") as graph:
        assert graph.find_fact("bob-profile", "skis")


async def test_a_conversation_is_kept_without_its_tool_traffic_and_comes_back(run, users, location):
    first = await run(users, "carol", "I row on Sundays.", [DRINK])
    assert location not in str(first)
    with users.open("carol") as graph:
        assert [fact.text for fact in graph.facts()] == ["Done.", "I row on Sundays."]
    assert "I row on Sundays." in (await run(users, "carol", "Any plans?")).messages[0]


@pytest.mark.parametrize("run", [pydantic_ai, openai_agents])
async def test_a_run_without_a_user_fails(run, users):
    with pytest.raises(InputError, match="whose memory"):
        await run(users, None, "drink?")


async def test_adks_memory_service_keeps_apps_and_users_apart(users):
    from google.adk.memory.memory_entry import MemoryEntry
    from google.genai import types

    from leangraph.integrations.google_adk import LeangraphMemoryService

    service, who = LeangraphMemoryService(users), {"app_name": "a", "user_id": "bob"}
    entry = MemoryEntry(content=types.UserContent("owns a kayak"), custom_metadata={"n": 1})
    await service.add_memory(memories=[entry], **who)

    async def found(**other):
        return (await service.search_memory(query="kayak", **who | other)).memories

    [memory] = await found()
    assert (memory.content.parts[0].text, memory.custom_metadata["n"]) == ("owns a kayak", 1)
    assert await found(app_name="b") == await found(user_id="alice") == []
    with pytest.raises(NotFoundError):
        await service.delete_memory(memory_id=memory.id, **who | {"app_name": "b"})
    await service.delete_memory(memory_id=memory.id, **who)
    assert await found() == []
    with users.open("bob") as graph, pytest.raises(InputError, match="takes Namespaces"):
        LeangraphMemoryService(graph)
