"""Maps MCP requests onto a Toolbox, on the SDK's low-level server."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import anyio
import mcp_types as types
from anyio import to_thread
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

import leangraph
from leangraph.tools import Tool, Toolbox
from leangraph_mcp._memories import Memories, Memory
from leangraph_mcp._pipes import pipes
from leangraph_mcp._updates import POLL_SECONDS

Request = ServerRequestContext[Any]
_JSON = "application/json"


class Caller(NamedTuple):
    """What a request may reach, and the session that its writes are recorded under."""

    memory: Memory
    toolbox: Toolbox
    session: str
    name: str | None = None


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=False
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        annotations=hints,
    )


def _agent(request: Request, owner: str | None) -> str:
    client = request.session.client_params
    names = (owner, client.client_info.name[:60] if client else None)
    return " ".join(" via ".join(filter(None, names)).split())[:120] or "mcp"


class _Handlers:
    def __init__(self, identify: Callable[[Request], Caller]) -> None:
        self._identify = identify

    async def list_tools(self, request: Request, _: object) -> types.ListToolsResult:
        caller = self._identify(request)
        caller.memory.warm_up()
        return types.ListToolsResult(tools=[_described(tool) for tool in caller.toolbox.tools])

    async def call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        memory, toolbox, session, owner = self._identify(request)
        memory.warm_up()
        writes = any(tool.name == params.name and not tool.read_only for tool in toolbox.tools)
        graph = (
            memory.graph.using(agent=_agent(request, owner), session=session)
            if writes
            else memory.graph
        )
        reply = await to_thread.run_sync(
            toolbox.call,
            graph,
            params.name,
            params.arguments,
            limiter=memory.writers if writes else None,
        )
        if writes:
            await memory.updates.check()
        result = types.CallToolResult(
            content=[types.TextContent(type="text", text=reply.text)], is_error=reply.is_error
        )
        if reply.data is not None:
            result.structured_content = reply.data
        return result

    async def list_resources(self, request: Request, _: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(uri=r.uri, name=r.name, description=r.description, mime_type=_JSON)
                for r in self._identify(request).toolbox.resources
                if "{" not in r.uri
            ]
        )

    async def list_templates(
        self, request: Request, _: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(
                    uri_template=r.uri, name=r.name, description=r.description, mime_type=_JSON
                )
                for r in self._identify(request).toolbox.resources
                if "{" in r.uri
            ]
        )

    async def read_resource(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        memory, toolbox, *_ = self._identify(request)
        try:
            text = await to_thread.run_sync(toolbox.read, memory.graph, params.uri)
        except leangraph.LeangraphError as error:
            unknown = isinstance(error, leangraph.NotFoundError)
            code = types.INVALID_PARAMS if unknown else types.INTERNAL_ERROR
            raise MCPError(code, str(error), {"uri": params.uri}) from error
        contents = types.TextResourceContents(uri=params.uri, text=text, mime_type=_JSON)
        return types.ReadResourceResult(contents=[contents])

    async def subscribe(
        self, request: Request, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        memory, _, session, _ = self._identify(request)
        await memory.updates.subscribe(session, params.uri, request.session)
        return types.EmptyResult()

    async def unsubscribe(
        self, request: Request, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        memory, _, session, _ = self._identify(request)
        memory.updates.unsubscribe(session, params.uri)
        return types.EmptyResult()

    async def listen(
        self, request: Request, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        return await self._identify(request).memory.updates.listen(request, params)


def make_server(
    memories: Memories, instructions: str | None, identify: Callable[[Request], Caller]
) -> Server[None]:
    async def watch() -> None:
        while True:
            await anyio.sleep(POLL_SECONDS)
            for memory in memories.in_use():
                await memory.updates.check()

    @asynccontextmanager
    async def lifespan(_: Server[None]) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            yield
            tasks.cancel_scope.cancel()

    handlers = _Handlers(identify)
    return Server(
        "leangraph",
        version=leangraph.__version__,
        instructions=instructions,
        lifespan=lifespan,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_subscribe_resource=handlers.subscribe,
        on_unsubscribe_resource=handlers.unsubscribe,
        on_subscriptions_listen=handlers.listen,
    )


def serve_stdio(memories: Memories, instructions: str | None) -> None:
    caller = Caller(memories.default, memories.toolboxes[False], memories.default.graph.session)
    server = make_server(memories, instructions, lambda _: caller)
    server.middleware.clear()  # The SDK's default is OpenTelemetry, and we have no telemetry.

    async def run() -> None:
        async with stdio_server(*pipes()) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
