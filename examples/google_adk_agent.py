"""A Google ADK agent that remembers each user's earlier sessions. Needs the extra `google-adk`.

The agent loop is real. The model is scripted, so no API key is needed.
"""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types

from leangraph.integrations import Namespaces
from leangraph.integrations.google_adk import LeangraphMemoryService, LeangraphToolset


class ScriptedModel(BaseLlm):
    """Answers a question with what the user said in the memory that comes with it."""

    async def generate_content_async(self, llm_request, stream=False):
        lines = "\n".join(part.text for part in llm_request.contents[-1].parts).splitlines()
        said = [line for line in lines if line.startswith("- [message] user")]
        text = (" ".join(said) or "I don't know.") if lines[-1].endswith("?") else "Noted."
        yield LlmResponse(
            content=types.ModelContent(text),
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=0, candidates_token_count=0
            ),
        )


# For a real one:
# model = "gemini-2.5-flash"
model = ScriptedModel(model="scripted")


async def keep_the_session(callback_context):
    await callback_context.add_session_to_memory()


async def run(path, user, text):
    """Each run is a new session, and starts from nothing but the files."""
    with Namespaces(path) as users:
        agent = LlmAgent(
            name="assistant",
            model=model,
            tools=[LeangraphToolset(users, "notes")],
            after_agent_callback=keep_the_session,
        )
        runner = Runner(
            app_name="shop",
            agent=agent,
            session_service=InMemorySessionService(),
            memory_service=LeangraphMemoryService(users),
        )
        session = await runner.session_service.create_session(app_name="shop", user_id=user)
        message = types.UserContent(text)
        async for event in runner.run_async(
            user_id=user, session_id=session.id, new_message=message
        ):
            if event.is_final_response() and event.content:
                print(f"{user}: {text}\nagent: {event.content.parts[0].text}")


print("The model is scripted. See `model =` in this file to use a real one.")
with TemporaryDirectory() as folder:
    path = Path(folder, "memory.jsonl")
    asyncio.run(run(path, "alice", "I am allergic to peanuts."))
    asyncio.run(run(path, "alice", "What am I allergic to?"))
    asyncio.run(run(path, "bob", "What am I allergic to?"))
