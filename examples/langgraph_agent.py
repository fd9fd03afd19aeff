"""A LangGraph agent whose long-term store is leangraph. Needs the extra `langchain`.

The graph and its tool loop are real. The model is scripted, so no API key is needed.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import leangraph
from leangraph.integrations.langgraph import LeangraphStore


@tool
def save(text: str, runtime: ToolRuntime) -> str:
    """Keep something that the user said about themselves."""
    runtime.store.put(("memories",), uuid4().hex, {"text": text})
    return "Saved."


def scripted(messages):
    """Saves a statement, and answers a question with its system prompt."""
    last = messages[-1]
    if last.type == "tool":
        return AIMessage("Noted.")
    if last.text.endswith("?"):
        return AIMessage(messages[0].text)
    return AIMessage("", tool_calls=[{"name": "save", "args": {"text": last.text}, "id": "1"}])


# For a real one, with init_chat_model from langchain.chat_models:
# model = init_chat_model("anthropic:claude-sonnet-4-5").bind_tools([save]).invoke
model = scripted


def think(state, runtime):
    items = runtime.store.search(("memories",), query=state["messages"][0].text, limit=3)
    known = SystemMessage(f"Known about the user: {[item.value['text'] for item in items]}")
    return {"messages": [model([known, *state["messages"]])]}


builder = StateGraph(MessagesState).add_node(think).add_node(ToolNode([save]))
builder.add_edge(START, "think").add_edge("tools", "think")
builder.add_conditional_edges("think", tools_condition)


def run(path, text):
    """Each run starts from nothing but the file."""
    with leangraph.open(path) as memory:
        agent = builder.compile(store=LeangraphStore(memory))
        state = agent.invoke({"messages": [HumanMessage(text)]})
    print(f"user: {text}\nagent: {state['messages'][-1].text}")


print("The model is scripted. See `model =` in this file to use a real one.")
with TemporaryDirectory() as folder:
    run(Path(folder, "memory.jsonl"), "I am allergic to peanuts.")
    run(Path(folder, "memory.jsonl"), "What am I allergic to?")
