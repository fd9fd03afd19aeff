"""An agent of the OpenAI Agents SDK with a memory for each user. Needs the extra `openai-agents`.

The agent loop is real. The model is scripted, so no API key is needed.
"""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from agents import Agent, RunConfig, Runner
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from leangraph.integrations import Namespaces
from leangraph.integrations.openai_agents import LeangraphMemory


def script(call):
    """Stores a statement, and answers a question with the facts in its instructions."""
    last = call.input[-1]
    if last.get("type") == "function_call_output":
        return [assistant_message("Noted.")]
    if last["content"].endswith("?"):
        facts = [line for line in call.system_instructions.splitlines() if line.startswith("- ")]
        return [assistant_message(" ".join(facts) or "I don't know.")]
    return [function_call("remember", {"content": last["content"]}, call_id="1")]


# For a real one:
# model = "gpt-5"
model = ScriptedModel([ModelStep.respond(script)] * 4)


async def run(path, user, text):
    """Each run starts from nothing but the files."""
    with Namespaces(path) as users:
        memory = LeangraphMemory(users)
        agent = Agent(
            name="assistant",
            model=model,
            instructions="Remember what the user tells you about themselves.",
            tools=memory.tools("notes"),
        )
        config = RunConfig(call_model_input_filter=memory.input_filter, tracing_disabled=True)
        result = await Runner.run(agent, text, context={"user_id": user}, run_config=config)
    print(f"{user}: {text}\nagent: {result.final_output}")


print("The model is scripted. See `model =` in this file to use a real one.")
with TemporaryDirectory() as folder:
    path = Path(folder, "memory.jsonl")
    asyncio.run(run(path, "alice", "I am allergic to peanuts."))
    asyncio.run(run(path, "alice", "What am I allergic to?"))
    asyncio.run(run(path, "bob", "What am I allergic to?"))
