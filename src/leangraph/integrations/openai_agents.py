"""The OpenAI Agents SDK: memory tools, and an input filter for the brief and each turn's facts."""

from leangraph._extras import require

require("openai-agents", "agents")

from typing import Any

from agents import FunctionTool, HandoffInputData, RunResult, RunResultStreaming
from agents import Tool as AgentTool
from agents.handoffs import nest_handoff_history
from agents.run_config import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from leangraph.integrations._access import Access, Memory, Toolsets, toolbox_of
from leangraph.integrations._prompting import Prompting, informed, joined
from leangraph.tools import Tool, Toolbox

__all__ = ["LeangraphMemory"]


def _messages(items: list[Any]) -> list[Any]:
    """The messages among a run's items. A hand-over may have folded all items into one."""
    folded = HandoffInputData(input_history=tuple(items), pre_handoff_items=(), new_items=())
    unfolded: Any = nest_handoff_history(folded, history_mapper=list).input_history
    return [item for item in unfolded if "role" in item and "content" in item]


class LeangraphMemory:
    """Long-term memory for an agent.

    With Namespaces, the run's `context` names the user, in a field or key such as `user_id`.

    Args:
        memory: A Graph, an AsyncGraph, or Namespaces.
        max_tokens: The budget for the brief and the turn's facts together.
        limit: The most facts to pick for a turn.
        scope: Tools and kept messages write to this scope, and the model sees it and `global`.
    """

    def __init__(
        self, memory: Memory, *, max_tokens: int = 400, limit: int = 8, scope: str | None = None
    ) -> None:
        self._access = Access(memory, "Run the agent with a context that has {key}.")
        self._prompting = Prompting(max_tokens=max_tokens, limit=limit, scope=scope)

    def tools(self, toolsets: Toolsets = "graph") -> list[AgentTool]:
        """For `Agent(tools=…)`. A bad call's message goes to the model."""
        toolbox = toolbox_of(toolsets, self._prompting.scope)
        return [self._tool(toolbox, tool) for tool in toolbox.tools]

    async def input_filter(self, data: CallModelData[Any]) -> ModelInputData:
        """For `RunConfig(call_model_input_filter=…)`.

        The brief follows the instructions, and the turn's facts go in front of the user's last
        message. Neither enters the run's items or its session.
        """
        given = data.model_data
        brief, block = await self._access.arun(
            self._access.named_by(data.context),
            lambda graph: self._prompting.blocks(graph, _messages(given.input)),
            writes=False,
        )
        brief, items = informed(brief, block, given.input)
        return ModelInputData(input=items, instructions=joined(given.instructions, brief) or None)

    async def keep(
        self, result: RunResult | RunResultStreaming, *, session: str | None = None
    ) -> None:
        """Keep a finished run's conversation, by `Graph.add_messages`."""
        await self._access.arun(
            self._access.named_by(result.context_wrapper.context),
            lambda graph: self._prompting.keep(graph, _messages(result.to_input_list()), session),
            writes=True,
        )

    def _tool(self, toolbox: Toolbox, tool: Tool) -> FunctionTool:
        async def run(context: ToolContext[Any], arguments: str) -> str:
            user = self._access.named_by(context.context)
            return (await self._access.acall(user, toolbox, tool.name, arguments or None)).text

        # Strict mode would make the model fill in every optional argument.
        return FunctionTool(
            tool.name, tool.description, tool.input_schema, run, strict_json_schema=False
        )
