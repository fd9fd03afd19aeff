"""Tools for a model's own API, with no framework."""

from collections.abc import Callable, Mapping
from typing import Any

from leangraph.errors import InputError
from leangraph.integrations._access import Access, Memory, Toolsets, toolbox_of
from leangraph.protocols import Graph


class FunctionTools:
    """Tool definitions in each provider's format, and the means to run the model's calls.

    Args:
        memory: A Graph, an AsyncGraph, or Namespaces.
        toolsets: Names from `leangraph.tools.TOOLSETS`, or a `Toolbox`.
    """

    def __init__(self, memory: Memory, toolsets: Toolsets = "graph") -> None:
        self._access = Access(memory, "Pass namespace=… with the tool call.")
        self._toolbox = toolbox_of(toolsets)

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
        return self._access.run(namespace, self._job(call))

    async def arun(self, call: object, *, namespace: str | None = None) -> str:
        """`run`, for asyncio."""
        name, _ = _parts(call)
        writes = any(tool.name == name and not tool.read_only for tool in self._toolbox.tools)
        return await self._access.arun(namespace, self._job(call), writes=writes)

    def _job(self, call: object) -> Callable[[Graph], str]:
        name, arguments = _parts(call)
        return lambda graph: self._toolbox.call(graph, name, arguments).text

    def _definitions(self, schema_key: str) -> list[dict[str, Any]]:
        return [
            {"name": tool.name, "description": tool.description, schema_key: tool.input_schema}
            for tool in self._toolbox.tools
        ]


def _field(value: object, name: str) -> object:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _parts(call: object) -> tuple[str, object]:
    inner = _field(call, "function") or _field(call, "custom") or call
    name, arguments = _field(inner, "name"), _field(inner, "arguments")
    if not isinstance(name, str):
        raise InputError(
            f"This {type(call).__name__} is not a tool call: it names no tool. Pass one item of "
            "message.tool_calls, a function_call item, or a tool_use block."
        )
    return name, _field(inner, "input") if arguments is None else arguments
