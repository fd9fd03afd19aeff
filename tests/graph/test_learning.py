"""Turning a conversation into facts, with a scripted model."""

import asyncio
import json
from types import SimpleNamespace

import pytest

import leangraph
from leangraph import ConflictError, InputError
from leangraph.integrations import AsyncGraph

CHAT = [{"role": "user", "content": "I moved to Porto, sold my bike, and went vegan."}]
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
ADD = {"add": [{"entity": "user", "kind": "preference", "text": "is vegan"}]}


def replying(reply, prompts=None):
    def model(prompt):
        if prompts is not None:
            prompts.append(prompt)
        return reply if isinstance(reply, str) else json.dumps(reply)

    return model


def texts(graph):
    return sorted(fact.text for fact in graph.facts())


def with_profile(graph):
    graph.remember("lives in Oslo", entity="user", pinned=True, key="city")
    graph.remember("owns a bike", entity="user")
    return graph


@pytest.fixture
def memory():
    return with_profile(leangraph.open(":memory:"))


def test_one_call_adds_replaces_and_retires_as_one_change(graph):
    with_profile(graph)
    prompts = []
    plan = {**ADD, "replace": [{"number": "1", "text": "lives in Porto"}], "retire": [2]}
    answer = graph.learn(CHAT, replying(f"Sure!\n```json\n{json.dumps(plan)}\n```", prompts))
    [prompt] = prompts
    assert '{"number": 1, "entity": "user", "text": "lives in Oslo"}' in prompt
    assert CHAT[0]["content"] in prompt
    assert str(answer) == "Added 1 fact, replaced 1 and retired 1."
    assert texts(graph) == ["is vegan", "lives in Porto"]
    assert (answer.facts[0].pinned, answer.facts[0].fact_key) == (True, "city")
    assert (answer.revision, graph.history().changes[0].action) == (3, "learn")
    graph.undo(answer.revision)
    assert texts(graph) == ["lives in Oslo", "owns a bike"]


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot help with that.",
        '{"add": [{"text": "cut sho',
        {"facts": ["is vegan"]},
        {"add": "is vegan"},
        {"add": [{"entity": "user"}]},
        {"add": [*ADD["add"], {"text": 3}]},
        {"add": [*ADD["add"], {"entity": "user", "text": "long " * 99}]},
        {"add": [*ADD["add"], {"text": f"token {TOKEN}"}], "retire": [1]},
        *({**ADD, "retire": [number]} for number in (0, -1, 3, True, None, "all")),
    ],
)
def test_a_bad_reply_writes_nothing(memory, reply):
    with pytest.raises(InputError, match=r"(?s)model's reply.*Nothing was written") as caught:
        memory.learn(CHAT, replying(reply))
    assert memory.revision == 2
    assert TOKEN not in str(caught.value)


def test_the_model_is_shown_only_related_facts_that_it_may_change():
    shared, prompts = leangraph.open(":memory:"), []
    shared.remember("the Porto shop sells a bike")
    graph = with_profile(leangraph.open(":memory:", also=[shared]).using(scope="project:a"))
    graph.remember("sold a bike everywhere", scope="global")
    graph.remember("rents a bike in Porto", scope="project:other")
    graph.add_messages([{"role": "user", "content": "My bike is blue."}])
    with graph.transaction() as tx:
        unrelated = [tx.remember(f"shelf {n} is full").fact for n in range(50)]
    chat = [*CHAT, {"role": "user", "content": f"my key is {TOKEN}"}]
    with pytest.raises(InputError, match="not shown"):
        graph.using(scope="project:a").learn(chat, replying({"retire": [unrelated[0].id]}, prompts))
    assert "owns a bike" in prompts[0]
    assert not any(
        word in prompts[0] for word in ("shelf", "blue", "sells", "rents", "everywhere", TOKEN)
    )


def test_a_fact_that_changes_while_the_model_answers_is_left_alone(memory):
    def model(prompt):
        memory.update(memory.find_fact("user", "owns a bike").id, text="owns two bikes")
        return json.dumps({**ADD, "retire": [2]})

    with pytest.raises(ConflictError, match="changed while"):
        memory.learn(CHAT, model)
    assert texts(memory) == ["lives in Oslo", "owns two bikes"]


def test_nothing_new_is_no_change(memory):
    assert memory.learn(CHAT, replying({})).revision is None
    assert memory.learn([], pytest.fail).revision is None


@pytest.mark.parametrize("method", ["invoke", "complete"])
def test_a_frameworks_model_is_taken_as_it_is(memory, method):
    model = SimpleNamespace(**{method: lambda prompt: SimpleNamespace(text=json.dumps(ADD))})
    assert [fact.text for fact in memory.learn(CHAT, model)] == ["is vegan"]


async def test_an_async_model_lets_others_write_and_a_cancelled_call_writes_nothing(memory):
    graph, asked, go_on = AsyncGraph(memory), asyncio.Event(), asyncio.Event()

    async def model(prompt):
        asked.set()
        await go_on.wait()
        return json.dumps(ADD)

    learning = asyncio.create_task(graph.learn(CHAT, model))
    await asked.wait()
    await graph.remember("written meanwhile")
    learning.cancel()
    await asyncio.wait([learning])
    go_on.set()
    assert len((await graph.learn(CHAT, model)).facts) == 1
    with pytest.raises(InputError, match="AsyncGraph"):
        memory.learn(CHAT, model)


def test_a_learned_fact_names_its_messages_so_that_both_can_be_erased(graph):
    chat = [
        {"role": "user", "content": "Hello."},
        {"role": "user", "content": "I went vegan. " + "It is a long story. " * 20, "id": "m2"},
        {"role": "user", "content": "No vegan cheese, though."},
    ]
    hello, *kept = graph.add_messages(chat, session="monday").facts
    [fact] = graph.learn(chat, replying({"add": [{"text": "is vegan", "from": [2, 3]}]})).facts
    assert list(fact.metadata["message_ids"]) == ["m2"]
    assert list(fact.metadata["message_facts"]) == [piece.id for piece in kept]
    for target in (fact.id, *fact.metadata["message_facts"]):
        graph.purge(target)
    assert texts(graph) == [hello.text]


@pytest.mark.parametrize("named", [None, [], [1, 9], "1"])
def test_a_fact_keeps_every_message_that_it_may_have_come_from(named):
    memory = leangraph.open(":memory:")
    add = {"add": [{"text": "is vegan", "from": named}]}
    for ids, reply in (
        ("ab", add),
        ("c", add),
        ("d", {"replace": [{"number": 1, "text": "eats eggs"}]}),
    ):
        memory.learn([{**CHAT[0], "id": one} for one in ids], replying(reply))
    [fact] = memory.facts()
    assert (fact.text, list(fact.metadata["message_ids"])) == ("eats eggs", list("abcd"))
