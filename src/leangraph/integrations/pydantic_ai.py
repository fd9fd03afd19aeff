"""Pydantic AI: a capability that gives an agent memory tools, the brief and each turn's facts."""

from leangraph._extras import require

require("pydantic-ai", "pydantic_ai")

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeGuard

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext
from pydantic_ai import Tool as AgentTool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    RetryPromptPart,
    SpeechPart,
    TextContent,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from leangraph.integrations._access import Access, Memory, Toolsets, toolbox_of
from leangraph.integrations._prompting import Prompting, joined
from leangraph.tools import Tool

__all__ = ["LeangraphMemory", "as_messages"]


def as_messages(messages: Iterable[ModelMessage], *, prompt: object = None) -> list[dict[str, Any]]:
    """Pydantic AI's messages in the form that `Graph.add_messages` and `Graph.learn` take.

    Give the run's `prompt` if it was sent together with the results of deferred tools. Nothing
    else tells it from their text.
    """
    found: list[dict[str, Any]] = []
    for message in messages:
        for part in message.parts:
            if _is_the_users(part, message, prompt):
                items = [part.content] if isinstance(part.content, str) else part.content
                items = [item.content if isinstance(item, TextContent) else item for item in items]
                said = [item for item in items if isinstance(item, str)]
                found.append({"role": "user", "content": said, "created_at": part.timestamp})
            elif isinstance(part, TextPart):
                time = message.timestamp
                found.append({"role": "assistant", "content": part.content, "created_at": time})
            elif isinstance(part, SpeechPart):
                said_at = message.timestamp
                found.append(
                    {"role": part.speaker, "content": part.transcript, "created_at": said_at}
                )
    return found


def _is_the_users(part: object, message: ModelMessage, prompt: object) -> TypeGuard[UserPromptPart]:
    """`ToolReturn.content` is a UserPromptPart too, in the request that has the tools' results."""
    if not isinstance(part, UserPromptPart):
        return False
    results = [p for p in message.parts if isinstance(p, ToolReturnPart | RetryPromptPart)]
    return not results or part.content == prompt


class LeangraphMemory(AbstractCapability[Any]):
    """Long-term memory for an agent. Pass it in `Agent(…, capabilities=[…])`.

    The brief follows the agent's instructions, and the turn's facts go in front of the user's last
    message. With Namespaces, the run's `deps` name the user, in a field or key such as `user_id`.

    Args:
        memory: A Graph, an AsyncGraph, or Namespaces.
        toolsets: Names from `leangraph.tools.TOOLSETS`, a `Toolbox`, or `None` for no tools.
        max_tokens: The budget for the brief and the turn's facts together.
        limit: The most facts to pick for a turn.
        scope: Tools and kept messages write to this scope, and the model sees it and `global`.
        keep_messages: Whether each run's conversation is kept, by `Graph.add_messages`.
    """

    def __init__(
        self,
        memory: Memory,
        toolsets: Toolsets | None = "graph",
        *,
        max_tokens: int = 400,
        limit: int = 8,
        scope: str | None = None,
        keep_messages: bool = False,
    ) -> None:
        self._access = Access(memory, "Run the agent with deps that have {key}.")
        self._toolbox = None if toolsets is None else toolbox_of(toolsets, scope)
        self._prompting = Prompting(max_tokens=max_tokens, limit=limit, scope=scope)
        self._keep_messages = keep_messages

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open memory cannot be built from an agent's spec."""

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if self._toolbox is None:
            return None
        return FunctionToolset([self._tool(tool) for tool in self._toolbox.tools])

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        said = as_messages(request_context.messages, prompt=ctx.prompt)
        brief, block = await self._access.arun(
            self._access.named_by(ctx.deps),
            lambda graph: self._prompting.blocks(graph, said),
            writes=False,
        )
        parameters = request_context.model_request_parameters
        if brief:
            parts = [*(parameters.instruction_parts or ()), InstructionPart(brief, dynamic=True)]
            parameters = replace(parameters, instruction_parts=parts)
        messages = _with_block(request_context.messages, block, ctx.prompt)
        return replace(request_context, messages=messages, model_request_parameters=parameters)

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        if self._keep_messages:
            said = as_messages(result.new_messages(), prompt=ctx.prompt)
            await self._access.arun(
                self._access.named_by(ctx.deps),
                lambda graph: self._prompting.keep(graph, said, ctx.conversation_id),
                writes=True,
            )
        return result

    def _tool(self, tool: Tool) -> AgentTool[Any]:
        async def run(ctx: RunContext[Any], /, **arguments: Any) -> str:
            assert self._toolbox is not None
            user = self._access.named_by(ctx.deps)
            reply = await self._access.acall(user, self._toolbox, tool.name, arguments)
            if reply.is_error:
                raise ToolFailed(reply.text)
            return reply.text

        return AgentTool.from_schema(
            run, tool.name, tool.description, tool.input_schema, takes_ctx=True
        )


def _with_block(messages: list[ModelMessage], block: str, prompt: object) -> list[ModelMessage]:
    """A copy with the block in front of the user's last words. The run's history stays as it is."""
    for at, message in reversed(list(enumerate(messages))) if block else ():
        if not isinstance(message, ModelRequest):
            continue
        parts = list(message.parts)
        for place, part in reversed(list(enumerate(parts))):
            if _is_the_users(part, message, prompt):
                said = part.content
                content = joined(block, said) if isinstance(said, str) else [block, *said]
                parts[place] = replace(part, content=content)
                return [*messages[:at], replace(message, parts=parts), *messages[at + 1 :]]
    return messages
