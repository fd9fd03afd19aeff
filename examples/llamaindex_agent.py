"""A LlamaIndex agent with memory tools and a memory block. Needs the extra `llamaindex`.

The agent loop is real. The model is scripted, so no API key is needed.
"""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import Memory

import leangraph
from leangraph.integrations.llamaindex import LeangraphMemoryBlock, LeangraphToolSpec


def script(messages, **_):
    """Stores a statement, and answers a question with the facts in its system prompt."""
    last = messages[-1]
    if last.role == "tool":
        return ChatMessage("Noted.", role="assistant")
    if last.content.endswith("?"):
        facts = [line for line in messages[0].content.splitlines() if line.startswith("- ")]
        return ChatMessage(" ".join(facts) or "I don't know.", role="assistant")
    arguments = {"content": last.content}
    call = ToolCallBlock(tool_call_id="1", tool_name="remember", tool_kwargs=arguments)
    return ChatMessage(role="assistant", blocks=[call])


# For a real one, with Anthropic from llama_index.llms.anthropic:
# model = Anthropic(model="claude-sonnet-4-5")
model = MockFunctionCallingLLM(response_generator=script)


async def run(path, text):
    """Each run starts from nothing but the file."""
    with leangraph.open(path) as graph:
        agent = FunctionAgent(tools=LeangraphToolSpec(graph, "notes").to_tool_list(), llm=model)
        memory = Memory.from_defaults(memory_blocks=[LeangraphMemoryBlock(graph)])
        print(f"user: {text}\nagent: {await agent.run(text, memory=memory)}")


print("The model is scripted. See `model =` in this file to use a real one.")
with TemporaryDirectory() as folder:
    asyncio.run(run(Path(folder, "memory.jsonl"), "I am allergic to peanuts."))
    asyncio.run(run(Path(folder, "memory.jsonl"), "What am I allergic to?"))
