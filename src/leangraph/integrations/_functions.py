"""Tools for a model's own API, with no framework."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from leangraph._graph import checks
from leangraph._graph.conversation import field
from leangraph.errors import InputError
from leangraph.integrations._access import Access, Memory, Toolsets, toolbox_of
from leangraph.integrations._prompting import Prompting, informed
from leangraph.protocols import Graph


class FunctionTools:
    """Tool definitions in each provider's format, and the means to run the model's calls.

    Args:
        memory: A Graph, an AsyncGraph, or Namespaces.
        toolsets: Names from `leangraph.tools.TOOLSETS`, or a `Toolbox`.
        max_tokens: The budget of `prepare`, for the brief and the turn's facts together.
        limit: The most facts that `prepare` picks for a turn.
        scope: The tools write to this scope. They and `prepare` see only it and `global`.
    """

    def __init__(
        self,
        memory: Memory,
        toolsets: Toolsets = "graph",
        *,
        max_tokens: int = 400,
        limit: int = 8,
        scope: str | None = None,
    ) -> None:
        self._prompting = Prompting(max_tokens=max_tokens, limit=limit, scope=scope)
        self._access = Access(memory, "Pass namespace=… with the tool call.")
        self._toolbox = toolbox_of(toolsets, scope)

    # The lists are of Any so that they type-check as each SDK's own TypedDicts.

    def openai(self) -> list[Any]:
        """`tools=` for OpenAI's Chat Completions API, and the many servers that copy it."""
        return [{"type": "function", "function": f} for f in self._definitions("parameters")]

    def openai_responses(self) -> list[Any]:
        """`tools=` for OpenAI's Responses API."""
        # Strict mode would make the model fill in every optional argument.
        return [{"type": "function", **f, "strict": False} for f in self._definitions("parameters")]

    def anthropic(self) -> list[Any]:
        """`tools=` for Anthropic's Messages API."""
        return self._definitions("input_schema")

    def handles(self, call: object) -> bool:
        """Whether a call is for one of these tools, in an agent that has others too."""
        name, _ = _parts(call)
        return any(tool.name == name for tool in self._toolbox.tools)

    def run(self, call: object, *, namespace: str | None = None) -> str:
        """Run a tool call, and return the text to send back. A model's mistake is text too.

        Args:
            call: An OpenAI tool call or function call, or an Anthropic `tool_use` block, as the
                SDK's object or as a dict.
            namespace: Whose memory to use. Required with Namespaces.
        """
        return self.call(*_parts(call), namespace=namespace)

    async def arun(self, call: object, *, namespace: str | None = None) -> str:
        """`run`, for asyncio."""
        return await self.acall(*_parts(call), namespace=namespace)

    def call(self, name: str, arguments: object = None, *, namespace: str | None = None) -> str:
        """Run a tool by its name. `arguments` is a mapping, or the JSON text of one."""
        name = checks.string(name, "name")
        return self._access.run(namespace, lambda g: self._toolbox.call(g, name, arguments)).text

    async def acall(
        self, name: str, arguments: object = None, *, namespace: str | None = None
    ) -> str:
        """`call`, for asyncio."""
        name = checks.string(name, "name")
        return (await self._access.acall(namespace, self._toolbox, name, arguments)).text

    def prepare(
        self, messages: Sequence[Any], *, namespace: str | None = None
    ) -> tuple[str, list[Any]]:
        """Get the brief, to end the system prompt with, and the messages to send.

        The messages are a copy, with the turn's facts in front of the user's last words.
        """
        return self._access.run(namespace, partial(self._prepared, messages))

    async def aprepare(
        self, messages: Sequence[Any], *, namespace: str | None = None
    ) -> tuple[str, list[Any]]:
        """`prepare`, for asyncio."""
        return await self._access.arun(namespace, partial(self._prepared, messages), writes=False)

    def _prepared(self, messages: Sequence[Any], graph: Graph) -> tuple[str, list[Any]]:
        if not isinstance(messages, list | tuple):
            raise InputError(f"messages must be a list, not {type(messages).__name__}.")
        return informed(*self._prompting.blocks(graph, messages), messages)

    def _definitions(self, schema_key: str) -> list[dict[str, Any]]:
        return [
            {"name": tool.name, "description": tool.description, schema_key: tool.input_schema}
            for tool in self._toolbox.tools
        ]


def _parts(call: object) -> tuple[str, object]:
    inner = field(call, "function") or field(call, "custom") or call
    name, arguments = field(inner, "name"), field(inner, "arguments")
    if not isinstance(name, str):
        raise InputError(
            f"This {type(call).__name__} is not a tool call: it names no tool. Pass one item of "
            "message.tool_calls, a function_call item, or a tool_use block."
        )
    return name, field(inner, "input") if arguments is None else arguments
