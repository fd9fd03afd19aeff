"""What every adapter tells the model unasked, seen through `FunctionTools.prepare`."""

import pytest

from leangraph import estimate_tokens
from leangraph.integrations import FunctionTools

DINNER = [{"role": "user", "content": "what should I cook tonight?"}]


@pytest.fixture
def location():
    return ":memory:"


def test_a_memory_that_fits_is_given_whole_whatever_is_asked(graph):
    graph.remember("has two cats", entity="user")
    graph.add_messages([{"role": "user", "content": "Peanuts make me ill."}])
    brief, [message] = FunctionTools(graph).prepare(DINNER)
    assert "two cats" in brief
    assert message["content"] == (
        "<memory>\n- [message] user: Peanuts make me ill.\n</memory>\n\nwhat should I cook tonight?"
    )
    assert DINNER[0]["content"] == "what should I cook tonight?"


def test_what_the_model_can_see_already_is_not_repeated(crowded):
    chat = [{"role": "user", "content": "I cook on Sundays."}, *DINNER]
    for session in "ab":
        crowded.add_messages(chat, session=session)
    assert str(FunctionTools(crowded).prepare(chat)).count("Sundays") == 1
    assert "Sundays" in FunctionTools(crowded).prepare(DINNER)[1][0]["content"]


@pytest.mark.parametrize("budget", [1, 25, 60, 400])
def test_the_brief_and_the_turn_share_one_budget(crowded, budget):
    asked = [{"role": "user", "content": "deploy the spare parts"}]
    brief, [message] = FunctionTools(crowded, max_tokens=budget, limit=50).prepare(asked)
    block = message["content"].removesuffix(asked[0]["content"]).strip()
    assert estimate_tokens(brief) + estimate_tokens(block) <= budget
    assert ("deploy" in block) == (budget > 1)


def test_a_pin_is_always_there_and_only_once(crowded):
    crowded.remember("allergic to peanuts", entity="user", pinned=True)
    for text in ("what should I cook?", "peanuts"):
        prepared = FunctionTools(crowded).prepare([{"role": "user", "content": text}])
        assert "allergic to peanuts" in prepared[0]
        assert str(prepared).count("allergic") == 1


@pytest.mark.parametrize("part", ["text", "input_text"])
def test_the_facts_stay_with_the_question_while_tools_run(crowded, part):
    chat = [
        {"role": "user", "content": [{"type": part, "text": "and invoices?"}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1"}]},
        {"role": "user", "content": [{"type": "tool_result", "content": "42"}]},
    ]
    _, messages = FunctionTools(crowded).prepare(chat)
    assert messages[1:] == chat[1:]
    assert messages[0]["content"][0]["type"] == part
    assert "numbered by year" in messages[0]["content"][0]["text"]


async def test_a_tool_is_called_by_its_name(shop):
    tools, answer = FunctionTools(shop), "## billing\n- invoices are numbered by year"
    assert tools.call("recall", {"query": "invoices"}) == answer
    assert await tools.acall("recall", '{"query": "invoices"}') == answer
    assert "No tool" in tools.call("recal")
