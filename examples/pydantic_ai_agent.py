"""A Pydantic AI agent with a memory for each user. Needs the extra `pydantic-ai`.

The agent loop is real. The model is scripted, so no API key is needed.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from leangraph.integrations import Namespaces
from leangraph.integrations.pydantic_ai import LeangraphMemory


def script(messages, info):
    """Stores a statement, and answers a question with the facts in its instructions."""
    last = messages[-1].parts[-1]
    if last.part_kind == "tool-return":
        return ModelResponse([TextPart("Noted.")])
    if last.content.endswith("?"):
        facts = [line for line in info.instructions.splitlines() if line.startswith("- ")]
        return ModelResponse([TextPart(" ".join(facts) or "I don't know.")])
    return ModelResponse([ToolCallPart("remember", {"content": last.content})])


# For a real one, with anthropic installed:
# model = "anthropic:claude-sonnet-4-5"
model = FunctionModel(script)


@dataclass
class Deps:
    user_id: str


def run(path, user, text):
    """Each run starts from nothing but the files."""
    with Namespaces(path) as users:
        agent = Agent(
            model,
            deps_type=Deps,
            instructions="Remember what the user tells you about themselves.",
            capabilities=[LeangraphMemory(users, "notes")],
        )
        print(f"{user}: {text}\nagent: {agent.run_sync(text, deps=Deps(user)).output}")


print("The model is scripted. See `model =` in this file to use a real one.")
with TemporaryDirectory() as folder:
    path = Path(folder, "memory.jsonl")
    run(path, "alice", "I am allergic to peanuts.")
    run(path, "alice", "What am I allergic to?")
    run(path, "bob", "What am I allergic to?")
