"""LangChain: tools, a retriever, and middleware that puts relevant facts in the prompt.

Each takes a Graph, or Namespaces to choose a memory from each run's config or context.
"""

from leangraph._extras import require

require("langchain", "langchain", "langgraph")

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.documents import Document
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from pydantic import BaseModel

from leangraph._graph import checks
from leangraph.integrations._access import (
    Access,
    Memory,
    Toolsets,
    described,
    passage,
    retrieved,
    toolbox_of,
)
from leangraph.integrations._run_config import access_to, namespace_of
from leangraph.integrations._schemas import arguments_model
from leangraph.protocols import Graph
from leangraph.tools import Tool, Toolbox

__all__ = ["LeangraphMiddleware", "LeangraphRetriever", "memory_tools"]


def memory_tools(memory: Memory, toolsets: Toolsets = "graph") -> list[BaseTool]:
    """The tools of some toolsets, or of a `Toolbox`. A bad call's message goes to the model."""
    access, toolbox = access_to(memory), toolbox_of(toolsets)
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
    """Ends the system message with the facts that bear on the user's last message.

    The block is made for each model call and never enters the agent's state. If nothing is
    relevant, the prompt is left as it was.

    Args:
        memory: A Graph, an AsyncGraph, or Namespaces.
        max_tokens: The budget for the block.
        limit: The most facts to show.
        scope: Show only this scope's facts and global ones.
    """

    def __init__(
        self, memory: Memory, *, max_tokens: int = 400, limit: int = 8, scope: str | None = None
    ) -> None:
        checks.paging(max_tokens, limit)
        self._access = access_to(memory)
        self._max_tokens, self._limit, self._scope = max_tokens, limit, scope

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        call = partial(self._informed, request)
        return handler(self._access.run(namespace_of(self._access), call))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        call = partial(self._informed, request)
        return await handler(
            await self._access.arun(namespace_of(self._access), call, writes=False)
        )

    def _informed(self, request: ModelRequest[Any], graph: Graph) -> ModelRequest[Any]:
        asked = (m.text for m in reversed(request.messages) if isinstance(m, HumanMessage))
        block = graph.context(
            next(asked, ""), limit=self._limit, max_tokens=self._max_tokens, scope=self._scope
        ).text
        if not block:
            return request
        # It goes last, so that a provider's cache of the fixed prompt stays valid.
        system = request.system_message or SystemMessage("")
        content: str | list[Any]
        if isinstance(system.content, str):
            content = f"{system.content}\n\n{block}" if system.content else block
        else:
            content = [*system.content, {"type": "text", "text": block}]
        return request.override(system_message=system.model_copy(update={"content": content}))
