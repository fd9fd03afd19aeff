"""The commands and arguments that scripts written for engram rely on."""

import json

import pytest

from leangraph.tools import Toolbox


@pytest.fixture
def fact(memory):
    return memory.remember("Releases go out on Mondays", scope="project:other").fact


def test_a_star_reads_every_scope(cli, memory, fact):
    assert cli("ls", "-q") == ""
    assert cli("ls", "-q", "--scope", "*") == f"{fact.id}\n"
    assert fact.text in cli("find", "releases", "--scope", "*")
    toolbox = Toolbox("engram", scope="project:shop")
    asked = {"query": "releases", "scope": "*"}
    assert fact.text in toolbox.call(memory, "memory_search", asked).text
    assert fact.text in toolbox.call(memory, "memory_context", asked).text
    assert fact.text in toolbox.call(memory, "memory_list", {"scope": "*"}).text
    assert fact.text in toolbox.read(memory, "engram://scope/*")


@pytest.mark.parametrize("command", ["delete", "forget"])
def test_a_fact_is_edited_and_deleted_under_engrams_names(cli, memory, fact, command):
    cli("edit", fact.id, "--text", "Releases go out on Fridays")
    assert memory.get(fact.id).text == "Releases go out on Fridays"
    cli(command, fact.id, "-y")
    assert memory.stats().facts == 0


def test_add_takes_its_text_and_its_agent_as_options(cli, memory):
    id_ = cli.json("--agent", "codex", "add", "--text", "Use pnpm", "--source", "chat")["id"]
    stored = json.loads(Toolbox("engram").call(memory, "memory_get", {"id": id_}).text)
    assert (stored["text"], stored["agent"], stored["source"]) == ("Use pnpm", "codex", "chat")
    assert memory.history().changes[0].agent == "codex"
    assert "once" in cli.fails(2, "add", "Use npm", "--text", "Use yarn")


def test_show_and_list_explain_print_facts_in_full(cli, fact):
    assert cli("show", fact.id) == cli("get", fact.id) == cli("list", "--all-scopes", "--explain")
    assert "No entity" in cli.fails(3, "show", "nothing")


@pytest.mark.parametrize("prompt", ["", "the capital of Peru"])
def test_inject_prints_json_on_a_miss_too(cli, fact, prompt):
    answer = cli.json("inject", input=prompt)
    assert (answer["hits"], answer["text"]) == ([], "")


@pytest.mark.parametrize("word", ["word ", "词语", "</b> "])
@pytest.mark.parametrize(("max_chars", "max_tokens"), [(120, None), (None, 50)])
def test_a_hit_too_long_for_the_block_is_cut_short(memory, word, max_chars, max_tokens):
    memory.remember("zebra " + word * 200)
    block = str(memory.context("zebra", max_chars=max_chars, max_tokens=max_tokens))
    assert block.startswith("<memory>\n- [fact] zebra ")
    assert block.endswith("…\n</memory>")
    assert len(block) <= (max_chars or 4 * max_tokens)
