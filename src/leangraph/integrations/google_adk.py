"""Google's Agent Development Kit: a memory service, and a toolset.

ADK names a user in every call, so both take Namespaces. Each user id is a namespace, and each app
is the scope `app:NAME` in it.
"""

from leangraph._extras import require

require("google-adk", "google.adk")

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions import Session
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from leangraph._graph import checks
from leangraph._model import Fact, is_notes
from leangraph.errors import InputError
from leangraph.integrations._access import Access, Toolsets, described, retrieved, toolbox_of
from leangraph.integrations._namespaces import Namespaces
from leangraph.integrations._prompting import Prompting
from leangraph.protocols import Graph
from leangraph.protocols._terms import time_of
from leangraph.tools import Tool, Toolbox

__all__ = ["LeangraphMemoryService", "LeangraphToolset", "as_messages"]

T = TypeVar("T")


def as_messages(events: Iterable[Event]) -> list[dict[str, Any]]:
    """A session's events in the form that `Graph.add_messages` and `Graph.learn` take."""
    return [
        {
            "role": "user" if event.author == "user" else "model",
            "content": _texts(event.content),
            "name": event.author,
            "id": event.id,
            "created_at": event.timestamp,
        }
        for event in events
        if event.content and not event.partial and not _is_passed_on(event)
    ]


def _is_passed_on(event: Event) -> bool:
    """ADK gives the user's role to a tool's text, and to what a workflow hands to a node."""
    if event.author == "user":
        return bool(event.node_info.path)
    return event.content is not None and event.content.role == "user"


def _texts(content: types.Content) -> list[str]:
    return [part.text for part in content.parts or () if part.text and not part.thought]


def _scope_of(app: str) -> str:
    return f"app:{app}"


class _Users:
    def __init__(self, users: Namespaces) -> None:
        if not isinstance(users, Namespaces):
            raise InputError(
                "ADK keeps each user's memory apart, so this takes Namespaces(location); "
                f"got {type(users).__name__}."
            )
        self._access = Access(users, "Run the agent with a user_id.")

    async def run(self, app: str, user: str, call: Callable[[Graph], T], *, writes: bool) -> T:
        return await self._access.arun(
            user, lambda graph: call(graph.using(scope=_scope_of(app))), writes=writes
        )


class LeangraphMemoryService(BaseMemoryService):
    """For `Runner(memory_service=…)`. It serves ADK's own `load_memory` and `preload_memory`.

    Args:
        users: The memories, one for each user id.
        limit: The most facts that a search returns.
    """

    def __init__(self, users: Namespaces, *, limit: int = 8) -> None:
        checks.whole(limit, "limit", 1)
        self._users, self._limit = _Users(users), limit

    async def add_session_to_memory(self, session: Session) -> None:
        """Keep what was said. Adding a session again adds only its new events."""
        await self.add_events_to_memory(
            app_name=session.app_name,
            user_id=session.user_id,
            events=session.events,
            session_id=session.id,
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        said = [{**message, "metadata": custom_metadata} for message in as_messages(events)]
        await self._users.run(
            app_name, user_id, lambda g: g.add_messages(said, session=session_id), writes=True
        )

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Save each entry as a note, in one Change."""

        def save(graph: Graph) -> None:
            with graph.transaction() as tx:
                for entry in memories:
                    tx.remember(
                        "\n".join(_texts(entry.content)),
                        occurred_at=entry.timestamp,
                        metadata={**(custom_metadata or {}), **entry.custom_metadata},
                    )

        await self._users.run(app_name, user_id, save, writes=True)

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        hits = await self._users.run(
            app_name, user_id, lambda graph: retrieved(graph, query, self._limit), writes=False
        )
        return SearchMemoryResponse(memories=[_entry(hit.fact) for hit in hits])

    async def delete_memory(
        self, *, app_name: str, user_id: str, memory_id: str | None = None
    ) -> None:
        """Delete one fact, by the id that a search gave. `Namespaces.erase` erases a user."""
        fact_id = checks.string(memory_id, "memory_id")
        await self._users.run(app_name, user_id, lambda g: g.forget(fact_id), writes=True)


def _entry(fact: Fact) -> MemoryEntry:
    time = time_of(fact)
    return MemoryEntry(
        id=fact.id,
        content=types.Content(role="user", parts=[types.Part(text=fact.text)]),
        author=None if is_notes(fact.entity) else fact.entity,
        timestamp=time.isoformat() if time else None,
        custom_metadata=described(fact),
    )


class LeangraphToolset(BaseToolset):
    """For `Agent(tools=[…])`: memory tools, the brief, and each turn's facts.

    The brief follows the instruction, and the turn's facts go in front of the user's last message.

    Args:
        users: The memories, one for each user id.
        toolsets: Names from `leangraph.tools.TOOLSETS`, a `Toolbox`, or `None` for no tools.
        max_tokens: The budget for the brief and the turn's facts together.
        limit: The most facts to pick for a turn.
    """

    def __init__(
        self,
        users: Namespaces,
        toolsets: Toolsets | None = "graph",
        *,
        max_tokens: int = 400,
        limit: int = 8,
    ) -> None:
        super().__init__()
        self._users = _Users(users)
        self._prompting = Prompting(max_tokens=max_tokens, limit=limit, scope=None)
        box = None if toolsets is None else toolbox_of(toolsets, None)
        if box and box._scopes:
            raise InputError("Each ADK app has its own scope. Leave the scope out of the Toolbox.")
        self._tools = [_MemoryTool(self._users, box, tool) for tool in box.tools] if box else []

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        return list(self._tools)

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        contents = llm_request.contents
        events = as_messages(tool_context.session.events)
        own = [m["content"] for m in events if m["role"] == "user" and m["content"]]
        # Hand-overs, instructions and tools' text come as the user too. The session tells which.
        places = [at for at, c in enumerate(contents) if c.role == "user" and _texts(c) in own]
        said: list[Any] = [c for at, c in enumerate(contents) if c.role == "model" or at in places]
        said += [{"role": "user", "content": texts} for texts in own[-1:]]
        brief, block = await self._users.run(
            tool_context.session.app_name,
            tool_context.user_id,
            lambda graph: self._prompting.blocks(graph, said),
            writes=False,
        )
        if brief:
            llm_request.append_instructions([brief])
        if block and places:
            parts = [types.Part(text=block), *(contents[places[-1]].parts or ())]
            contents[places[-1]] = types.Content(role="user", parts=parts)
        elif block:
            llm_request.append_instructions([block])


class _MemoryTool(BaseTool):
    def __init__(self, users: _Users, toolbox: Toolbox, tool: Tool) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self._users, self._toolbox, self._tool = users, toolbox, tool

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name,
            description=self.description,
            parameters_json_schema=self._tool.input_schema,
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> dict[str, str]:
        app = tool_context.session.app_name
        toolbox = toolbox_of(self._toolbox, _scope_of(app))
        reply = await self._users.run(
            app,
            tool_context.user_id,
            lambda graph: toolbox.call(graph, self._tool.name, args),
            writes=not self._tool.read_only,
        )
        return {"error" if reply.is_error else "result": reply.text}
