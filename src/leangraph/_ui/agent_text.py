"""What an agent is told, word for word. Looking never counts as a use of a fact."""

from functools import cache
from typing import Any

from leangraph._hooks.conversation import for_prompt
from leangraph._model import GLOBAL
from leangraph._project.identity import Project
from leangraph._text.display import listed
from leangraph._text.tokens import estimate_tokens
from leangraph.errors import InputError
from leangraph.protocols import Graph
from leangraph.tools import TOOLSETS, Toolbox


def _scopes_of(project: str, here: Project) -> tuple[str, ...]:
    """The scopes that a project's agent reads. Only the server's own has known earlier ones."""
    return here.scopes if project == here.scope else (project,)


@cache
def search_tools() -> dict[str, list[str]]:
    """For each toolset that has any, the tools that need only a query."""
    found = {
        toolset: [
            tool.name
            for tool in Toolbox(toolset, read_only=True).tools
            if tool.input_schema.get("required") == ["query"]
        ]
        for toolset in TOOLSETS
    }
    return {toolset: names for toolset, names in found.items() if names}


def _with_cost(text: object) -> dict[str, Any]:
    return {"text": str(text), "tokens": estimate_tokens(str(text))}


def answer(
    graph: Graph,
    here: Project,
    /,
    *,
    query: str,
    tool: str = "recall",
    toolset: str = "graph",
    project: str | None = None,
) -> dict[str, Any]:
    """The text of a tool's default call. Without a project, it covers all of them."""
    if toolset not in search_tools():
        raise InputError(f"toolset must be one of: {listed(list(search_tools()))}.")
    if tool not in search_tools()[toolset]:
        raise InputError(f"tool must be {' or '.join(search_tools()[toolset])}.")
    scopes = None if project is None else _scopes_of(project, here)
    toolbox = Toolbox(toolset, read_only=True, scope=scopes, isolate=scopes is not None)
    return _with_cost(toolbox.call(graph, tool, {"query": query}))


def brief(graph: Graph, here: Project, /, *, project: str = GLOBAL) -> dict[str, Any]:
    return _with_cost(graph.using(scope=_scopes_of(project, here)).brief())


def context(
    graph: Graph, here: Project, /, *, prompt: str, project: str = GLOBAL
) -> dict[str, Any]:
    """The hook's block for a prompt, in a conversation that was given only the brief so far."""
    view = graph.using(scope=_scopes_of(project, here))
    given = [hit.fact.id for hit in view.brief().hits]
    return _with_cost(for_prompt(view, prompt, given))
