"""LangChain: tools, a retriever, and middleware that puts relevant facts in the prompt.

Each takes a Graph, or Namespaces to choose a memory from each run's config or context.
"""

from leangraph._extras import require

require("langchain", "langchain", "langgraph")

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, ToolException
from pydantic import BaseModel

from leangraph.integrations._access import (
    Access,
    Memory,
    Toolsets,
    described,
    passage,
    retrieved,
    toolbox_of,
)
from leangraph.integrations._prompting import Prompting, before_content, joined
from leangraph.integrations._run_config import access_to, namespace_of
from leangraph.integrations._schemas import arguments_model
from leangraph.protocols import Graph
from leangraph.tools import Tool, Toolbox

__all__ = ["LeangraphMiddleware", "LeangraphRetriever", "memory_tools"]


def memory_tools(
    memory: Memory, toolsets: Toolsets = "graph", *, scope: str | None = None
) -> list[BaseTool]:
    """The tools of some toolsets, or of a `Toolbox`. A bad call's message goes to the model.

    With a `scope`, they write to it, and see only it and `global`.
    """
    access, toolbox = access_to(memory), toolbox_of(toolsets, scope)
    return [_MemoryTool(access, toolbox, tool) for tool in toolbox.tools]


class _MemoryTool(BaseTool):
    _access: Access
    _toolbox: Toolbox
    _tool: Tool

    def __init__(self, access: Access, toolbox: Toolbox, tool: Tool) -> None:
        # Given a plain schema, LangChain validates nothing and leaves that to the Toolbox.
        super().__init__(
            name=tool.name,
            description=tool.description,
            args_schema=tool.input_schema,
            handle_tool_error=True,
        )
        self._access, self._toolbox, self._tool = access, toolbox, tool

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return arguments_model(self._tool)

    def _run(self, /, **arguments: Any) -> str:
        return self._access.run(namespace_of(self._access), partial(self._call, arguments))

    async def _arun(self, /, **arguments: Any) -> str:
        call, writes = partial(self._call, arguments), not self._tool.read_only
        return await self._access.arun(namespace_of(self._access), call, writes=writes)

    def _call(self, arguments: dict[str, Any], graph: Graph) -> str:
        reply = self._toolbox.call(graph, self._tool.name, arguments)
        if reply.is_error:
            raise ToolException(reply.text)
        return reply.text


class LeangraphRetriever(BaseRetriever):
    """The `k` most relevant facts as Documents; fewer if fewer are relevant.

    `k` and the filters, which are those of `Graph.recall`, can also be given to `invoke`.
    """

    k: int = 4
    entity: str | None = None
    scope: str | None = None
    kind: str | None = None
    tag: str | None = None
    _access: Access

    def __init__(self, memory: Memory, **fields: Any) -> None:
        super().__init__(**fields)
        self._access = access_to(memory)

    # BaseRetriever does not pass the config on, and the namespace is in it.

    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return super().invoke(input, config, namespace=namespace_of(self._access, config), **kwargs)

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        namespace = namespace_of(self._access, config)
        return await super().ainvoke(input, config, namespace=namespace, **kwargs)

    def _get_relevant_documents(
        self, query: str, *, namespace: object = None, **options: Any
    ) -> list[Document]:
        return self._access.run(namespace, partial(self._documents, query, options))

    async def _aget_relevant_documents(
        self, query: str, *, namespace: object = None, **options: Any
    ) -> list[Document]:
        call = partial(self._documents, query, options)
        return await self._access.arun(namespace, call, writes=False)

    def _documents(self, query: str, options: dict[str, Any], graph: Graph) -> list[Document]:
        names = ("entity", "scope", "kind", "tag")
        filters = {name: options.get(name, getattr(self, name)) for name in names}
        return [
            Document(
                passage(hit.fact),
                id=hit.fact.id,
                metadata={**described(hit.fact), "score": hit.score},
            )
            for hit in retrieved(graph, query, options.get("k", self.k), **filters)
        ]


class LeangraphMiddleware(AgentMiddleware[Any, Any, Any]):
    """Gives the model the brief, and the facts that bear on the user's last message.

    The brief ends the system message, and changes only when the memory does. The turn's facts go
    in front of the user's last message. Neither enters the agent's state.

    Args:
        memory: A Graph, an AsyncGraph, or Namespaces.
        max_tokens: The budget for the brief and the turn's facts together.
        limit: The most facts to pick for a turn.
        scope: Show only this scope's facts and global ones, and keep messages in it. Give
            `memory_tools` the same one.
        keep_messages: Whether each turn is kept, by `Graph.add_messages`. The run's
            `thread_id` is its session.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        max_tokens: int = 400,
        limit: int = 8,
        scope: str | None = None,
        keep_messages: bool = False,
    ) -> None:
        self._prompting = Prompting(max_tokens=max_tokens, limit=limit, scope=scope)
        self._access, self._keep_messages = access_to(memory), keep_messages

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        namespace = namespace_of(self._access)
        response = handler(self._access.run(namespace, partial(self._informed, request)))
        if turn := self._turn_to_keep(request, response):
            self._access.run(namespace, partial(self._keep, turn))
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        namespace, call = namespace_of(self._access), partial(self._informed, request)
        response = await handler(await self._access.arun(namespace, call, writes=False))
        if turn := self._turn_to_keep(request, response):
            await self._access.arun(namespace, partial(self._keep, turn), writes=True)
        return response

    def _informed(self, request: ModelRequest[Any], graph: Graph) -> ModelRequest[Any]:
        brief, block = self._prompting.blocks(graph, request.messages)
        if brief:
            system = request.system_message or SystemMessage("")
            content: str | list[Any]
            if isinstance(system.content, str):
                content = joined(system.content, brief)
            else:
                content = [*system.content, {"type": "text", "text": brief}]
            request = request.override(
                system_message=system.model_copy(update={"content": content})
            )
        messages, at = list(request.messages), _last_human(request.messages)
        if block and at is not None:
            content = before_content(block, messages[at].content)
            messages[at] = messages[at].model_copy(update={"content": content})
            request = request.override(messages=messages)
        return request

    def _turn_to_keep(
        self, request: ModelRequest[Any], response: ModelResponse[Any]
    ) -> list[BaseMessage]:
        """Only the last turn: a history that a caller sends again gets new ids each time.

        It is kept after every model call, because a tool, a limit or an interrupt may end the turn,
        and a summary may replace the user's message before the last call.
        """
        start = _last_human(request.messages)
        if not self._keep_messages or start is None:
            return []
        while start and isinstance(request.messages[start - 1], HumanMessage):
            start -= 1
        return [*request.messages[start:], *response.result]

    def _keep(self, turn: list[BaseMessage], graph: Graph) -> None:
        thread = ensure_config().get("configurable", {}).get("thread_id")
        self._prompting.keep(graph, turn, None if thread is None else str(thread))


def _last_human(messages: Sequence[BaseMessage]) -> int | None:
    places = (at for at, message in enumerate(messages) if isinstance(message, HumanMessage))
    return max(places, default=None)
