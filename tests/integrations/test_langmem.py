"""LangMem's manager and tools on the LangGraph store, and `learn` with a LangChain model."""

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage

import leangraph
from leangraph.integrations.langgraph import LeangraphStore


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def calling(name, **arguments):
    call = {"name": name, "args": arguments, "id": "1"}
    return Scripted(messages=iter([AIMessage("", tool_calls=[call])]))


def test_langmems_manager_finds_and_updates_an_old_memory_after_a_long_conversation():
    from langmem import create_memory_store_manager
    from langmem.knowledge.extraction import MemoryStoreManager

    store = LeangraphStore(leangraph.open(":memory:"))

    def manage(model, *messages):
        manager = create_memory_store_manager(model, store=store, namespace=("memories", "ana"))
        return manager.invoke({"messages": list(messages)})

    manage(calling("Memory", content="Ana lives in Oslo"), HumanMessage("I live in Oslo."))
    [item] = store.search(("memories",))
    for number in range(30):
        value = {"kind": "Memory", "content": {"content": f"Shelf {number} is full"}}
        store.put(("memories", "ana"), str(number), value)

    story = " ".join(f"Then came stop{number}." for number in range(900))
    patch = {"op": "replace", "path": "/content", "value": "Ana lives in Porto"}
    known_as = MemoryStoreManager._stable_id(item)
    model = calling("PatchDoc", json_doc_id=known_as, planned_edits="moved", patches=[patch])
    manage(model, HumanMessage(f"{story} I left Oslo for Porto. {story}"))
    assert store.get(item.namespace, item.key).value["content"] == {"content": "Ana lives in Porto"}


def test_langchains_messages_and_models_are_taken_as_they_are():
    graph, chat = (
        leangraph.open(":memory:"),
        [HumanMessage("I ski.", id="m1"), AIMessage("Nice.", id="m2")],
    )
    said = [(fact.entity, fact.source.ref) for fact in graph.add_messages(chat)]
    assert said == [("user", "m1"), ("assistant", "m2")]
    model = Scripted(messages=iter(['{"add": [{"entity": "user", "text": "skis"}]}']))
    assert [fact.text for fact in graph.learn(chat, model)] == ["skis"]
