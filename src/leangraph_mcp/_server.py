"""Maps MCP requests onto a Toolbox, on the SDK's low-level server."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

import anyio
import mcp_types as types
from anyio import to_thread
from anyio.abc import TaskGroup
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

import leangraph
from leangraph.tools import Reply, Tool, Toolbox
from leangraph_mcp._folders import ASK_FOR_PROJECT
from leangraph_mcp._memories import Memories, Memory
from leangraph_mcp._order import RequestOrder

T = TypeVar("T")
Request = ServerRequestContext[TaskGroup]
_log = logging.getLogger("leangraph")
_JSON = "application/json"
_PROJECT = {"type": "string", "description": "Absolute path of the folder that you work in"}
_CORRECTIONS = types.Prompt(
    name="corrections", description="Propose rules from your corrections in earlier conversations"
)


class Caller(NamedTuple):
    """What a request may reach, and the session that its writes are recorded under."""

    memory: Memory
    read_only: bool
    session: str
    name: str | None = None
    token: str = ""
    # HTTP requests travel on separate connections, so only stdio has an order to keep.
    order: RequestOrder | None = None

    @property
    def definitions(self) -> Toolbox:
        return self.memory.definitions(self.read_only)

    def read(self, uri: str) -> str:
        toolbox, graph = self.memory.current(self.read_only)
        return toolbox.read(graph, uri)

    def turn(self, *, writes: bool = False) -> AbstractAsyncContextManager[None]:
        return self.order.turn(writes=writes) if self.order else nullcontext()

    async def run(self, work: Callable[[], T], *, writes: bool = False) -> T:
        """Do work on the graph in a thread, when it is this request's turn."""
        try:
            async with self.turn(writes=writes):
                limiter = self.memory.writers if writes else None
                return await to_thread.run_sync(work, limiter=limiter)
        except leangraph.LeangraphError:
            raise
        except Exception as error:
            # The SDK would send the exception's text, which may hold a path.
            _log.exception("A request failed.")
            reason = "The server failed. Its log has the cause."
            raise MCPError(types.INTERNAL_ERROR, reason) from error


def _mcp_tool(tool: Tool, *, with_project: bool) -> types.Tool:
    schema = tool.input_schema
    if with_project:
        schema.setdefault("properties", {})["project"] = _PROJECT
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=False
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=schema,
        annotations=hints,
    )


def _result(reply: Reply) -> types.CallToolResult:
    result = types.CallToolResult(
        content=[types.TextContent(type="text", text=reply.text)], is_error=reply.is_error
    )
    if reply.data is not None:
        result.structured_content = reply.data
    return result


def _agent_name(request: Request, token_name: str | None) -> str:
    """Who the history says made a write, such as "ci via claude-code"."""
    client = request.session.client_params
    names = (token_name, client.client_info.name[:60] if client else None)
    return " ".join(" via ".join(filter(None, names)).split())[:120] or "mcp"


class _Handlers:
    def __init__(self, memories: Memories, identify: Callable[[Request], Caller]) -> None:
        self._memories, self._identify = memories, identify

    async def list_tools(self, request: Request, _: object) -> types.ListToolsResult:
        caller, session = self._identify(request), request.session
        caller.memory.warm_up()
        is_told_directly = caller.order and session.can_send_request
        caller.memory.updates.watch_tools(
            request.lifespan_context, session if is_told_directly else None
        )
        with_project = self._memories.lacks_project
        return types.ListToolsResult(
            tools=[_mcp_tool(tool, with_project=with_project) for tool in caller.definitions.tools]
        )

    async def call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        caller, arguments = self._identify(request), dict(params.arguments or {})
        tools = caller.memory.tools[caller.read_only]
        tool = next((tool for tool in tools if tool.name == params.name), None)
        if tool is None:
            refusal = caller.definitions.call(caller.memory.workspace.graph, params.name)
            raise MCPError(types.INVALID_PARAMS, refusal.text)
        project = arguments.pop("project", None) if self._memories.takes_project else None
        if project:
            try:
                caller = caller._replace(memory=self._memories.of_project(project))
            except leangraph.LeangraphError as error:
                return _result(Reply(text=str(error), is_error=True))
        caller.memory.warm_up()

        def work() -> Reply:
            toolbox, graph = caller.memory.current(caller.read_only)
            if not tool.read_only:
                graph = graph.using(agent=_agent_name(request, caller.name), session=caller.session)
            return toolbox.call(graph, tool.name, arguments)

        reply = await caller.run(work, writes=not tool.read_only)
        if not tool.read_only:
            caller.memory.updates.check_soon()
            if reply.is_error and not project and self._memories.lacks_project:
                text = f"{reply.text} To write to a project, {ASK_FOR_PROJECT}."
                reply = Reply(text=text, is_error=True)
        return _result(reply)

    async def list_resources(self, request: Request, _: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(uri=r.uri, name=r.name, description=r.description, mime_type=_JSON)
                for r in self._identify(request).definitions.resources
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
                for r in self._identify(request).definitions.resources
                if "{" in r.uri
            ]
        )

    async def read_resource(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        caller = self._identify(request)
        try:
            text = await caller.run(partial(caller.read, params.uri))
        except leangraph.LeangraphError as error:
            unknown = isinstance(error, leangraph.NotFoundError)
            code = types.INVALID_PARAMS if unknown else types.INTERNAL_ERROR
            raise MCPError(code, str(error), {"uri": params.uri}) from error
        contents = types.TextResourceContents(uri=params.uri, text=text, mime_type=_JSON)
        return types.ReadResourceResult(contents=[contents])

    async def subscribe(
        self, request: Request, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        caller = self._identify(request)
        async with caller.turn(writes=True):
            await caller.memory.updates.subscribe(request, caller.token, caller.session, params.uri)
        return types.EmptyResult()

    async def unsubscribe(
        self, request: Request, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        caller = self._identify(request)
        async with caller.turn(writes=True):
            caller.memory.updates.unsubscribe(caller.token, caller.session, params.uri)
        return types.EmptyResult()

    async def listen(
        self, request: Request, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        return await self._identify(request).memory.updates.listen(request, params)


class _Prompts:
    """The one prompt, whose text `corrections` gives."""

    def __init__(
        self, corrections: Callable[[], str], identify: Callable[[Request], Caller]
    ) -> None:
        self._corrections, self._identify = corrections, identify

    async def list(self, request: Request, _: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_CORRECTIONS])

    async def get(
        self, request: Request, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name != _CORRECTIONS.name:
            raise MCPError(types.INVALID_PARAMS, f"The only prompt is {_CORRECTIONS.name}.")
        try:
            text = await self._identify(request).run(self._corrections)
        except leangraph.LeangraphError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        content = types.TextContent(type="text", text=text)
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


@asynccontextmanager
async def _background_tasks(_: Server[TaskGroup]) -> AsyncIterator[TaskGroup]:
    async with anyio.create_task_group() as tasks:
        yield tasks
        tasks.cancel_scope.cancel()


def make_server(
    memories: Memories,
    instructions: str | None,
    identify: Callable[[Request], Caller],
    corrections: Callable[[], str] | None = None,
) -> Server[TaskGroup]:
    handlers = _Handlers(memories, identify)
    prompts = _Prompts(corrections, identify) if corrections else None
    return Server(
        "leangraph",
        version=leangraph.__version__,
        instructions=instructions,
        lifespan=_background_tasks,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_prompts=prompts.list if prompts else None,
        on_get_prompt=prompts.get if prompts else None,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_subscribe_resource=handlers.subscribe,
        on_unsubscribe_resource=handlers.unsubscribe,
        on_subscriptions_listen=handlers.listen,
    )
