import json

import pytest

CHAT = [{"role": "user", "content": "I live in Tromsø."}, {"role": "assistant", "content": "Cold!"}]


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(CHAT, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
        json.dumps({"model": "any", "messages": CHAT}).encode("utf-8-sig"),
        "\n\n".join(map(json.dumps, CHAT)).encode(),
    ],
    ids=["list", "request", "lines"],
)
def test_a_conversation_is_kept_once_from_a_file_or_a_pipe(cli, memory, data):
    (cli.folder / "chat.json").write_bytes(data)
    assert "Kept 2 messages" in cli("add-messages", "chat.json", "--session", "s")
    assert "Skipped 2 already there" in cli("add-messages", "--session", "s", input=data)
    assert [fact.text for fact in memory.facts(session="s")] == ["Cold!", "I live in Tromsø."]


def test_a_file_that_is_cut_short_keeps_nothing(cli, memory):
    cut = "\n".join(map(json.dumps, CHAT))[:-5]
    assert "not JSON" in cli.fails(2, "add-messages", input=cut)
    assert not memory.facts(kind="message")


def test_messages_may_be_pasted_with_their_fence_and_a_comment(cli):
    pasted = f"```json\n// from support\n{json.dumps(CHAT)}\n```\n"
    assert "Kept 2 messages" in cli("add-messages", input=pasted)
