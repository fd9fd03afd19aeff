"""Keeping a conversation."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

import leangraph
from leangraph import InputError

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def user(text, **more):
    return {"role": "user", "content": text, **more}


def bot(text, **more):
    return {"role": "assistant", "content": text, **more}


def kept(graph):
    return list(graph.facts(kind="message", limit=None))[::-1]


def texts(graph):
    return [fact.text for fact in kept(graph)]


@pytest.fixture
def memory():
    return leangraph.open(":memory:")


@pytest.fixture
def next_day(monkeypatch):
    later = datetime.now(UTC) + timedelta(days=1)
    return lambda: monkeypatch.setattr("leangraph._graph.draft.now", lambda: later)


def test_a_conversation_is_one_change_with_speakers_times_and_ids(graph):
    chat = [
        user("I moved to Porto.", id="m1", created_at="2026-03-02T10:00Z", metadata={"app": "web"}),
        bot("How is it?", name="Max", id=2, created_at=1772445660),
    ]
    answer = graph.add_messages(chat, session="chat-1")
    first, second = kept(graph)
    assert (first.entity, first.source.ref, first.metadata) == ("user", "m1", {"app": "web"})
    assert (second.entity, second.source.ref) == ("Max", "2")
    assert second.metadata == {"role": "assistant"}
    assert second.occurred_at - first.occurred_at == timedelta(minutes=1)
    assert (second.session, second.position) == ("chat-1", first.position + 1)
    graph.undo(answer.revision)
    assert (kept(graph), graph.revision) == ([], 2)
    assert len(graph.add_messages(chat, session="chat-1").facts) == 2


def test_only_what_was_said_is_kept(memory):
    answer = memory.add_messages(
        [
            {"role": "system", "content": "Be brief."},
            user([{"type": "text", "text": "Look\nhere"}, {"type": "image_url", "image_url": {}}]),
            bot(None, tool_calls=[{"id": "1"}]),
            {"role": "tool", "content": "42"},
            {"type": "function_call_output", "output": "42"},
            user([{"type": "tool_result", "content": "42"}]),
            user(f"my token is {TOKEN}"),
            SimpleNamespace(role="assistant", content=[SimpleNamespace(type="text", text="A cat")]),
        ]
    )
    assert texts(memory) == ["Look here", "my token is ***", "A cat"]
    assert str(answer) == "Kept 3 messages. Masked secrets in 1."


@pytest.mark.parametrize("session", [None, "chat"])
def test_a_growing_history_adds_only_what_is_new(location, session, next_day):
    history = []
    for number, text in enumerate(["yes", "Sure?", "yes", "Sure?", "yes", "Done."]):
        history.append((bot if number % 2 else user)(text))
        if number == 1:
            next_day()
        with leangraph.open(location) as graph:
            for _ in range(2):
                graph.add_messages(history, session=session)
            assert [text.split()[0] for text in texts(graph)] == [m["content"] for m in history]


def test_the_same_words_on_another_day_are_another_event(location):
    days = ["2026-03-02", "2026-03-09", "2026-03-09T18:00Z"]
    with leangraph.open(location) as graph:
        for number, day in enumerate(days * 2):
            graph.add_messages([user("I ran", created_at=day, metadata={"km": number})])
        facts = kept(graph)
    assert [(f.occurred_at.day, f.metadata["km"]) for f in facts] == [(2, 0), (9, 1), (9, 2)]
    if location != ":memory:":
        with leangraph.open(location) as graph:
            assert kept(graph) == facts


def test_words_without_a_time_are_another_event_on_the_next_day(memory, next_day):
    memory.add_messages([user("I ran"), bot("Well done.")])
    next_day()
    for _ in range(2):
        memory.add_messages([user("I ran"), bot("Again!")])
    assert [text[:5] for text in texts(memory)] == ["I ran", "Well ", "I ran", "Again"]


@pytest.mark.parametrize("text", ["One short sentence. " * 99, "word " * 500, "长" * 999])
def test_a_long_message_is_split_and_loses_nothing(memory, text):
    facts = memory.add_messages([user(f"{text}end", id="m")]).facts
    pieces = [fact.text.partition(" (")[0] for fact in facts]
    assert max(map(len, pieces)) <= 300
    assert "".join(pieces).replace(" ", "") == f"{text}end".replace(" ", "")
    assert {fact.source.ref for fact in facts} == {"m"}


def test_a_forgotten_message_stays_forgotten_when_the_history_comes_again(graph):
    chat = [user("My address is 5 Elm Road."), bot("Noted.")]
    graph.forget(graph.add_messages(chat, session="s").facts[0].id)
    graph.add_messages([*chat, user("Thanks")], session="s")
    assert texts(graph) == ["Noted.", "Thanks"]


def test_upkeep_neither_counts_nor_retires_messages(graph):
    graph.add_messages([user(f"On 2020-01-01 I ran {n % 2} km") for n in range(30)])
    graph.remember("joined on 2020-01-01", entity="user")
    assert graph.remember("likes tea", entity="user").archived == ()
    assert str(graph.compact()).endswith("Archived 0 facts.")
    graph.dedupe()
    assert graph.stats().facts == 32
    assert not graph.doctor().findings


def test_a_fact_with_a_messages_words_is_still_saved(graph):
    chat = [user("I am vegan")]
    graph.add_messages(chat)
    assert graph.remember("I am vegan", entity="user").fact.kind == "fact"
    assert "I am vegan" in str(graph.brief())
    graph.add_messages(chat)
    assert len(kept(graph)) == 1


@pytest.mark.parametrize(
    "bad", [None, 3, "hi", {"content": "hi"}, {"role": "user"}, user(3), user("a", created_at="x")]
)
def test_a_bad_message_is_named_and_nothing_is_written(memory, bad):
    with pytest.raises(InputError, match="Message 2"):
        memory.add_messages([user("fine"), bad])
    assert memory.revision == 0
