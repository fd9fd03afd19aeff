import asyncio
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import create_retriever_tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from leangraph import InputError
from leangraph.integrations import FunctionTools, Namespaces
from leangraph.integrations.langchain import LeangraphMiddleware, LeangraphRetriever, memory_tools
from leangraph.tools import TOOLSETS


@pytest.fixture
def location(new_location):
    """One store is enough for an adapter, which sees only the Graph."""
    return new_location("jsonl")


class Scripted(BaseChatModel):
    """Makes its calls one at a time, and then answers with its system prompt."""

    calls: tuple = ()

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, *args, **kwargs):
        done = sum(isinstance(message, ToolMessage) for message in messages)
        if done < len(self.calls):
            name, args = self.calls[done]
            reply = AIMessage("", tool_calls=[{"name": name, "args": args, "id": str(done)}])
        else:
            reply = AIMessage(messages[0].content if messages[0].type == "system" else "no prompt")
        return ChatResult(generations=[ChatGeneration(message=reply)])


@pytest.fixture(params=["invoke", "ainvoke"])
def run(request):
    def run(runnable, *args, **kwargs):
        result = getattr(runnable, request.param)(*args, **kwargs)
        return asyncio.run(result) if request.param == "ainvoke" else result

    return run


def ask(text):
    return {"messages": [HumanMessage(text)]}


def user(name):
    return {"configurable": {"user_id": name}}


def replies(state):
    return [message for message in state["messages"] if isinstance(message, ToolMessage)]


def drink_agent(users, arguments=None, **options):
    return create_agent(
        Scripted(calls=[("recall", {"query": "drink", **(arguments or {})})]),
        tools=memory_tools(users),
        middleware=[LeangraphMiddleware(users)],
        **options,
    )


@pytest.mark.parametrize("toolset", TOOLSETS)
def test_the_model_sees_each_tool_as_the_toolbox_defines_it(graph, toolset):
    shown = [convert_to_openai_tool(tool) for tool in memory_tools(graph, toolset)]
    assert shown == FunctionTools(graph, toolset).openai()


def test_bad_calls_go_back_to_the_model_and_the_agent_goes_on(shop, run):
    calls = [
        ("recall", {}),
        ("recall", {"query": "x", "self": 1, "run_manager": 2, "config": 3}),
        ("add_observations", {"observations": [{"entityName": "biling", "contents": ["x"]}]}),
        ("add_observations", {"observations": '[{"entityName": "billing", "contents": "in EUR"}]'}),
    ]
    state = run(create_agent(Scripted(calls=calls), tools=memory_tools(shop)), ask("go"))
    assert [reply.status for reply in replies(state)] == ["error", "error", "error", "success"]
    assert "query is missing" in replies(state)[0].text
    assert "Did you mean: billing?" in replies(state)[2].text
    assert shop.find_fact("billing", "in EUR")


def test_a_renamed_tool_still_works(shop):
    tool = memory_tools(shop)[0].model_copy(update={"name": "team_recall"}, deep=True)
    assert "numbered by year" in tool.invoke({"query": "invoices"})


def test_documents_stand_alone_and_carry_their_facts_fields(shop, run):
    [document] = run(LeangraphRetriever(shop, entity="shop-app"), "deploy")
    assert document.page_content == "shop-app: deploy through the app stores"
    assert (shop.get(document.id).entity, document.metadata["ticket"]) == ("shop-app", 7)
    [rule] = run(LeangraphRetriever(shop), "deploy", kind="rule")
    assert rule.page_content == "never deploy on a Friday"
    assert rule.metadata["occurred_at"].startswith("2026-03-02")


@pytest.mark.parametrize("query", ["zebra", " "])
def test_nothing_relevant_is_no_documents(shop, query):
    assert LeangraphRetriever(shop).invoke(query) == []


class Recording(Scripted):
    prompts: list = Field(default_factory=list)

    def _generate(self, messages, *args, **kwargs):
        self.prompts.append(messages)
        return super()._generate(messages, *args, **kwargs)


def test_the_prompt_starts_alike_on_every_turn_and_the_turns_facts_come_last(crowded, run):
    model = Recording(calls=[("read_graph", {})])
    agent = create_agent(
        model,
        tools=memory_tools(crowded),
        system_prompt="Be brief.",
        middleware=[LeangraphMiddleware(crowded)],
    )
    earlier = [HumanMessage("how do we deploy?"), AIMessage("Carefully.")]
    run(agent, {"messages": earlier[:1]})
    asked = HumanMessage([{"type": "text", "text": "and invoices?"}])
    *kept, _ = run(agent, {"messages": [*earlier, asked]})["messages"]
    [system] = {prompt[0].text for prompt in model.prompts}
    assert system.startswith("Be brief.\n\n<memory>\nRules:")
    block = "<memory>\n- [fact] billing: invoices are numbered by year\n</memory>"
    for prompt in model.prompts[2:]:
        assert prompt[1].text == "how do we deploy?"
        assert [part["text"] for part in prompt[3].content] == [block, "and invoices?"]
    assert "<memory>" not in str(kept)


def test_a_system_prompts_blocks_are_kept(shop):
    fixed = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    agent = create_agent(
        Scripted(), system_prompt=SystemMessage([fixed]), middleware=[LeangraphMiddleware(shop)]
    )
    first, second = agent.invoke(ask("invoices?"))["messages"][-1].content
    assert first == fixed
    assert "numbered by year" in second["text"]


@pytest.mark.parametrize("asked", ["zebra", "", [{"type": "image", "url": "cat.png"}]])
def test_with_an_empty_memory_the_prompt_is_untouched(graph, asked):
    model = Recording()
    create_agent(model, middleware=[LeangraphMiddleware(graph)]).invoke(ask(asked))
    assert [message.content for message in model.prompts[0]] == [asked]


def test_a_bad_budget_is_refused_at_once(shop):
    with pytest.raises(InputError, match="max_tokens"):
        LeangraphMiddleware(shop, max_tokens=0)


def test_each_turn_is_kept_once_without_its_tool_traffic(users, run):
    agent = create_agent(
        Scripted(calls=[("recall", {"query": "drink"})]),
        tools=memory_tools(users),
        middleware=[LeangraphMiddleware(users, keep_messages=True)],
    )
    config = {"configurable": {"user_id": "carol", "thread_id": 7}}
    run(agent, {"messages": [("user", "I ski.")]}, config)
    run(agent, {"messages": [("user", "I ski."), ("ai", "no prompt"), ("user", "I row.")]}, config)
    with users.open("carol") as graph:
        assert [fact.text for fact in graph.facts(entity="user")] == ["I row.", "I ski."]
        assert [fact.session for fact in graph.facts()] == ["7"] * 4


@dataclass
class Who:
    user_id: str


@pytest.mark.parametrize(
    "naming",
    [{"config": user("bob")}, {"context": Who("bob")}, {"context": {"user_id": "bob"}}],
    ids=["config", "context", "dict context"],
)
def test_the_run_names_the_user(users, run, naming):
    state = run(drink_agent(users), ask("my drink?"), **naming)
    assert "espresso" in replies(state)[0].text
    assert "espresso" in state["messages"][-1].text
    assert "oolong" not in str(state)


async def test_concurrent_runs_of_one_agent_keep_their_users_apart(users):
    agent, names = drink_agent(users), ["alice", "bob"] * 5
    states = await asyncio.gather(*(agent.ainvoke(ask("drink?"), user(name)) for name in names))
    for name, state in zip(names, states, strict=True):
        assert ("oolong" in str(state), "espresso" in str(state)) == (
            name == "alice",
            name == "bob",
        )


@pytest.mark.parametrize("arguments", [{"user_id": "alice"}, {"config": user("alice")}])
def test_the_model_cannot_choose_the_user(users, run, arguments):
    state = run(drink_agent(users, arguments), ask("drink?"), user("bob"))
    assert replies(state)[0].status == "error"
    assert "oolong" not in str(state)


def test_a_run_without_one_clear_user_fails(users, run):
    for runnable, given in (
        (drink_agent(users), ask("drink?")),
        (memory_tools(users)[0], {"query": "drink"}),
        (LeangraphRetriever(users), "drink"),
    ):
        with pytest.raises(InputError, match=r'"configurable": \{"user_id"'):
            run(runnable, given)
    with pytest.raises(InputError, match="differ on user_id"):
        run(drink_agent(users), ask("drink?"), user("bob"), context=Who("alice"))


def test_the_retriever_follows_the_config_however_it_is_called(users, run):
    retriever = LeangraphRetriever(users)
    assert "oolong" in str(run(retriever, "drink", user("alice")))
    assert "espresso" in str(run(retriever | str, "drink", user("bob")))
    alices, bobs = retriever.batch(["drink", "drink"], [user("alice"), user("bob")])
    assert (alices[0].metadata["entity"], bobs[0].metadata["entity"]) == (
        "alice-profile",
        "bob-profile",
    )
    tool = create_retriever_tool(retriever, "look_up", "Look a fact up.")
    agent = create_agent(Scripted(calls=[("look_up", {"query": "drink"})]), tools=[tool])
    assert "espresso" in replies(run(agent, ask("?"), context=Who("bob")))[0].text


def test_the_key_can_be_another():
    teams = Namespaces(":memory:", key="team")
    memory_tools(teams, "notes")[0].invoke({"content": "hi"}, {"configurable": {"team": "red"}})
    with teams.open("red") as graph:
        assert graph.stats().facts == 1
