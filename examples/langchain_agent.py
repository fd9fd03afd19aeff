"""A LangChain agent with a memory for each user. Needs the extra `langchain`.

The agent loop is real. The model is scripted, so no API key is needed.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from leangraph.integrations import Namespaces
from leangraph.integrations.langchain import LeangraphMiddleware, memory_tools


class ScriptedModel(BaseChatModel):
    """Stores a statement, and answers a question with the facts in its system prompt."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, *args, **kwargs):
        last = messages[-1]
        if last.type == "tool":
            reply = AIMessage("Noted.")
        elif last.text.endswith("?"):
            facts = [line for line in messages[0].text.splitlines() if line.startswith("- ")]
            reply = AIMessage(" ".join(facts) or "I don't know.")
        else:
            call = {"name": "remember", "args": {"content": last.text}, "id": "1"}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


# For a real one, with langchain-anthropic installed:
# model = "anthropic:claude-sonnet-4-5"
model = ScriptedModel()


def run(path, user, text):
    """Each run starts from nothing but the files."""
    with Namespaces(path) as memory:
        agent = create_agent(
            model,
            tools=memory_tools(memory, "notes"),
            middleware=[LeangraphMiddleware(memory)],
            system_prompt="Remember what the user tells you about themselves.",
        )
        config = {"configurable": {"user_id": user}}
        state = agent.invoke({"messages": [HumanMessage(text)]}, config)
    print(f"{user}: {text}\nagent: {state['messages'][-1].text}")


print("The model is scripted. See `model =` in this file to use a real one.")
with TemporaryDirectory() as folder:
    path = Path(folder, "memory.jsonl")
    run(path, "alice", "I am allergic to peanuts.")
    run(path, "alice", "What am I allergic to?")
    run(path, "bob", "What am I allergic to?")
