"""What an agent is told, word for word. Looking is not logged, and is not a use of a fact."""

import time
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from leangraph._hooks.conversation import for_action, for_prompt, for_start, invitation
from leangraph._model import GLOBAL
from leangraph._past.asking import Past
from leangraph._past.database import is_offered
from leangraph._project.identity import Project, find_project
from leangraph._text.display import listed
from leangraph._text.tokens import estimate_tokens
from leangraph._ui.hooks import Hook, Hooks
from leangraph._workspace import Workspace
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Found, Hit
from leangraph.tools import TOOLSETS, Toolbox

_LATEST = 20


class Source(NamedTuple):
    """What the page was opened on, and the hooks that read it."""

    memory: Workspace | Graph
    here: Project
    hooks: Hooks

    def open(self, project: str) -> AbstractContextManager[tuple[Graph, Hook]]:
        _check_text(project=project)
        return self.hooks.open(self.memory, self.here, project)


@cache
def search_tools() -> dict[str, list[str]]:
    """For each toolset that has any, the tools that need only a query."""
    found = {
        toolset: [
            tool.name
            for tool in Toolbox(toolset, read_only=True).tools
            if tool.input_schema.get("required") == ["query"] or tool.name == "recall"
        ]
        for toolset in TOOLSETS
    }
    return {toolset: names for toolset, names in found.items() if names}


def _with_cost(text: object) -> dict[str, Any]:
    return {"text": str(text), "tokens": estimate_tokens(str(text))}


def _check_text(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, str):
            raise InputError(f"{name} must be text.")


def answer(
    graph: Graph,
    source: Source,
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
    if project is None:
        return _with_cost(Toolbox(toolset, read_only=True).call(graph, tool, {"query": query}))
    with source.open(project) as (view, hook):
        past, scopes = None, source.here.scopes if project == source.here.scope else (project,)
        if hook.settings and hook.folder:
            scopes = find_project(hook.folder).scopes
            past = Past(hook.folder, time.time()) if is_offered(hook.settings) else None
        toolbox = Toolbox(toolset, read_only=True, scope=scopes, isolate=True, past=past)
        return _with_cost(toolbox.call(view, tool, {"query": query}))


def _brief(view: Graph, hook: Hook) -> Found[Hit]:
    if hook.settings and hook.folder:
        return for_start(view, hook.settings, hook.folder, "preview", hook.brief_tokens)
    return view.brief(max_tokens=hook.brief_tokens)


def brief(_: Graph, source: Source, /, *, project: str = GLOBAL) -> dict[str, Any]:
    with source.open(project) as (view, hook):
        return _with_cost(_brief(view, hook))


def context(_: Graph, source: Source, /, *, prompt: str, project: str = GLOBAL) -> dict[str, Any]:
    """What the hook adds to a prompt, in a conversation that was given only the brief so far."""
    _check_text(prompt=prompt)
    with source.open(project) as (view, hook):
        given = [hit.fact.id for hit in _brief(view, hook).hits]
        blocks = [for_prompt(view, prompt, given), invitation(prompt) if hook.remind else ""]
    return _with_cost("\n".join(filter(None, map(str, blocks))))


def stop(
    _: Graph, source: Source, /, *, command: str = "", path: str = "", project: str = GLOBAL
) -> dict[str, Any]:
    """The hook's refusal of a command, or of an edit to a path from the project's root."""
    _check_text(command=command, path=path)
    with source.open(project) as (view, _hook):
        return _with_cost(for_action(view, command, [path] if path else []))


def hooks(graph: Graph, source: Source, /, *, project: str = GLOBAL) -> dict[str, Any]:
    """The options of a project's hook, and the latest answers of all hooks on this store."""
    memory, known = source.memory, source.hooks
    entries = known.log(memory)
    projects = list(known.folders(entries)) if isinstance(memory, Workspace) else []
    latest = [entry for entry in reversed(entries) if entry.tokens][:_LATEST]
    texts: dict[str, str] = {}
    # Another project's team facts can be read only through its folder.
    with source.open(project) as (view, hook):
        for fact_id in {fact_id for entry in latest for fact_id in entry.facts}:
            for reader in (view, graph):
                with suppress(NotFoundError):
                    texts[fact_id] = reader.get(fact_id).text
    return {
        "reads_hooks": hook.settings is not None,
        "is_sample": bool(known.sample),
        "folder": hook.folder and str(hook.folder),
        "client": hook.client,
        "semantic": bool(hook.settings and hook.settings.semantic),
        "brief_tokens": hook.brief_tokens,
        "projects": projects,
        "lately": [
            {
                **entry._asdict(),
                "time": datetime.fromtimestamp(entry.time, UTC).isoformat(),
                "facts": [texts.get(fact_id) for fact_id in entry.facts],
            }
            for entry in latest
        ],
    }
