"""LlamaIndex: a tool spec, a retriever and a memory block.

Each takes a Graph, or Namespaces. With Namespaces, the namespace is the one given as `namespace`,
or else the value of `Namespaces.key` in the running workflow's `ctx.store`.
"""

from leangraph._extras import require

require("llamaindex", "llama_index.core")

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import attrs
from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock
from llama_index.core.memory import BaseMemoryBlock, InsertMethod
from llama_index.core.memory import Memory as ChatMemory
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.tools import FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec
from llama_index.core.workflow import Context
from pydantic import BaseModel, Field
from workflows.errors import WorkflowRuntimeError

from leangraph._text.tokens import estimate_tokens
from leangraph.errors import InputError
from leangraph.integrations._access import (
    Access,
    Memory,
    Toolsets,
    described,
    passage,
    retrieved,
    toolbox_of,
)
from leangraph.integrations._prompting import Prompting
from leangraph.integrations._schemas import arguments_model
from leangraph.protocols import Graph
from leangraph.tools import Reply, Tool, Toolbox

__all__ = ["LeangraphMemoryBlock", "LeangraphRetriever", "LeangraphToolSpec", "chat_memory"]

T = TypeVar("T")


class _WorkflowAccess:
    """Access to the graph of a fixed namespace, or of the running workflow's."""

    def __init__(self, memory: Memory, namespace: str | None) -> None:
        advice = 'Call `await ctx.store.set("{key}", …)` before the run, or pass namespace=….'
        self._access, self._namespace = Access(memory, advice), namespace

    def run(self, call: Callable[[Graph], T]) -> T:
        return self._access.run(
            asyncio_run(self._find()) if self._must_find else self._namespace, call
        )

    async def arun(self, call: Callable[[Graph], T], *, writes: bool = False) -> T:
        namespace = await self._find() if self._must_find else self._namespace
        return await self._access.arun(namespace, call, writes=writes)

    @property
    def _must_find(self) -> bool:
        return self._namespace is None and self._access.key is not None

    async def _find(self) -> object:
        try:
            context = Context.get_step_context()
        except WorkflowRuntimeError:
            return None
        return await context.store.get(str(self._access.key), default=None)


class LeangraphToolSpec(BaseToolSpec):
    """The tools of some toolsets, or of a `Toolbox`. A bad call's message goes to the model.

    With a `scope`, they write to it, and see only it and `global`.
    """

    def __init__(
        self,
        memory: Memory,
        toolsets: Toolsets = "graph",
        *,
        scope: str | None = None,
        namespace: str | None = None,
    ) -> None:
        self._access = _WorkflowAccess(memory, namespace)
        self._toolbox = toolbox_of(toolsets, scope)
        self._tools = {tool.name: tool for tool in self._toolbox.tools}
        self.spec_functions = list(self._tools)

    def get_fn_schema_from_fn_name(
        self, fn_name: str, spec_functions: list[SPEC_FUNCTION_TYPE] | None = None
    ) -> type[BaseModel]:
        return arguments_model(self._tool(fn_name))

    def get_metadata_from_fn_name(
        self, fn_name: str, spec_functions: list[SPEC_FUNCTION_TYPE] | None = None
    ) -> ToolMetadata:
        schema = self.get_fn_schema_from_fn_name(fn_name)
        return ToolMetadata(self._tool(fn_name).description, fn_name, schema)

    def to_tool_list(
        self,
        spec_functions: list[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: dict[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        given = func_to_metadata_mapping or {}
        return [
            _MemoryTool(
                self._access,
                self._toolbox,
                tool,
                given.get(tool.name) or self.get_metadata_from_fn_name(tool.name),
            )
            for tool in map(self._tool, spec_functions or self.spec_functions)
        ]

    def _tool(self, name: SPEC_FUNCTION_TYPE) -> Tool:
        if not isinstance(name, str) or name not in self._tools:
            raise InputError(f"No tool {name!r}. The tools are: {', '.join(self._tools)}.")
        return self._tools[name]


class _MemoryTool(FunctionTool):
    def __init__(
        self, access: _WorkflowAccess, toolbox: Toolbox, tool: Tool, metadata: ToolMetadata
    ) -> None:
        def run(**arguments: Any) -> Reply:
            return access.run(lambda graph: toolbox.call(graph, tool.name, arguments))

        async def arun(**arguments: Any) -> Reply:
            return await access.arun(
                lambda graph: toolbox.call(graph, tool.name, arguments), writes=not tool.read_only
            )

        super().__init__(fn=run, async_fn=arun, metadata=metadata)

    def call(self, *args: Any, **kwargs: Any) -> ToolOutput:
        return _flagged(super().call(*args, **kwargs))

    async def acall(self, *args: Any, **kwargs: Any) -> ToolOutput:
        return _flagged(await super().acall(*args, **kwargs))


def _flagged(output: ToolOutput) -> ToolOutput:
    output.is_error = output.raw_output.is_error
    return output


class LeangraphRetriever(BaseRetriever):
    """The most relevant facts as nodes. The filters are those of `Graph.recall`."""

    def __init__(
        self,
        memory: Memory,
        *,
        similarity_top_k: int = 4,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        namespace: str | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self.similarity_top_k = similarity_top_k
        self._access = _WorkflowAccess(memory, namespace)
        self._filters = {"entity": entity, "scope": scope, "kind": kind, "tag": tag}

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self._access.run(partial(self._nodes, query_bundle.query_str))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await self._access.arun(partial(self._nodes, query_bundle.query_str))

    def _nodes(self, query: str, graph: Graph) -> list[NodeWithScore]:
        nodes = []
        for hit in retrieved(graph, query, self.similarity_top_k, **self._filters):
            metadata = described(hit.fact)
            # Otherwise LlamaIndex puts every key in the prompt, at several times the fact's cost.
            node = TextNode(
                id_=hit.fact.id,
                text=passage(hit.fact),
                metadata=metadata,
                excluded_llm_metadata_keys=list(metadata),
                excluded_embed_metadata_keys=list(metadata),
            )
            nodes.append(NodeWithScore(node=node, score=hit.score))
        return nodes


class LeangraphMemoryBlock(BaseMemoryBlock[str]):
    """Gives a `Memory` the brief and the facts for the user's last message, within `max_tokens`.

    A Memory puts a block's text in one place. `chat_memory` puts the two apart, so that the start
    of the prompt can be cached. What the user said in messages that leave short-term memory is
    kept, unless `accept_short_term_memory` is false.
    """

    name: str = "leangraph"
    max_tokens: int = Field(default=400, gt=0)
    limit: int = Field(default=8, gt=0)
    scope: str | None = None
    _access: _WorkflowAccess
    _with_brief: bool = True

    def __init__(self, memory: Memory, *, namespace: str | None = None, **fields: Any) -> None:
        super().__init__(**fields)
        self._access = _WorkflowAccess(memory, namespace)

    @property
    def _prompting(self) -> Prompting:
        return Prompting(max_tokens=self.max_tokens, limit=self.limit, scope=self.scope)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        brief, block = await self._access.arun(lambda g: self._prompting.blocks(g, messages or []))
        # Memory writes its own <memory> tags.
        texts = (brief, block) if self._with_brief else (block,)
        return "\n".join(line for text in texts for line in text.split("\n")[1:-1])

    async def _aput(self, messages: list[ChatMessage]) -> None:
        if said := [message for message in messages if message.role == MessageRole.USER]:
            session = said[0].additional_kwargs.get("session_id")
            await self._access.arun(lambda g: self._prompting.keep(g, said, session), writes=True)

    async def atruncate(self, content: str, tokens_to_truncate: int) -> str | None:
        """Drop whole facts, from the end."""
        lines = content.split("\n") if content else []
        while lines and tokens_to_truncate > 0:
            tokens_to_truncate -= estimate_tokens(lines.pop())
        return "\n".join(lines) or None


class _Brief(ChatMessage):
    """The brief, until `_Memory` moves it into the first message of the user."""


class _Memory(ChatMemory):
    """ReActAgent discards a system message that opens the history, so the brief cannot be one."""

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        messages = await super().aget(input, **block_kwargs)
        if not messages or not isinstance(messages[0], _Brief):
            return messages
        brief, *messages = messages
        for at, message in enumerate(messages):
            if message.role == MessageRole.USER:
                blocks = [*brief.blocks, *message.blocks]
                messages[at] = message.model_copy(update={"blocks": blocks})
                return messages
        return [*messages, ChatMessage(blocks=brief.blocks, role=MessageRole.USER)]


class _BriefBlock(BaseMemoryBlock[list[ChatMessage]]):
    """A block that gives messages is put before the chat history, whatever the insert method."""

    name: str = "leangraph_brief"
    accept_short_term_memory: bool = False
    _turn: LeangraphMemoryBlock

    def __init__(self, turn: LeangraphMemoryBlock, **fields: Any) -> None:
        super().__init__(**fields)
        self._turn = turn

    async def _aget(
        self, messages: list[ChatMessage] | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        brief = await self._turn._access.arun(self._turn._prompting.brief)
        return (
            [_Brief(blocks=[TextBlock(text=brief.text)], role=MessageRole.SYSTEM)]
            if brief.text
            else []
        )

    async def _aput(self, messages: list[ChatMessage]) -> None:
        """The other block keeps the messages."""


def chat_memory(
    memory: Memory,
    *,
    max_tokens: int = 400,
    limit: int = 8,
    scope: str | None = None,
    namespace: str | None = None,
    **options: Any,
) -> ChatMemory:
    """A `Memory` with the brief in the user's first message, and the turn's facts in the last.

    The arguments are those of `LeangraphMemoryBlock`. `options` go to `Memory.from_defaults`.
    """
    settings = attrs.asdict(Prompting(max_tokens=max_tokens, limit=limit, scope=scope))
    turn = LeangraphMemoryBlock(memory, namespace=namespace, **settings)
    turn._with_brief = False
    blocks: list[Any] = [_BriefBlock(turn), turn, *options.pop("memory_blocks", ())]
    return _Memory.from_defaults(memory_blocks=blocks, insert_method=InsertMethod.USER, **options)
