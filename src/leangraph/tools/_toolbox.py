"""Chooses toolsets, and runs their tools on a Graph."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from urllib.parse import unquote

import attrs

from leangraph._graph import checks
from leangraph._model import GLOBAL
from leangraph._text.display import as_json, one_line, quoted, storable
from leangraph._text.tokens import counting_with
from leangraph.errors import InputError, LeangraphError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results._page import Page
from leangraph.tools import (
    _agent,
    _arguments,
    _engram,
    _graph,
    _history,
    _notes,
    _paths,
    _reference,
)
from leangraph.tools._tool import AskPast, Context, Reply, Resource, Tool

_TOOLSETS = {
    "agent": _agent.TOOLS,
    "graph": _graph.TOOLS,
    "reference": _reference.TOOLS,
    "notes": _notes.TOOLS,
    "engram": _engram.TOOLS,
    "history": _history.TOOLS,
}
TOOLSETS = tuple(_TOOLSETS)
_WARNINGS_REMEMBERED = 1_000


class Toolbox:
    """The tools of some toolsets. One Toolbox can serve any number of graphs and threads.

    Args:
        toolsets: Names from `TOOLSETS`, as a list or separated by commas.
        read_only: Leave out every tool that can write.
        scope: The default scope for notes. Of several, notes go to the first.
        isolate: Keep the tools to `scope`: writes go there unless they name another, and reads see
            it and `global`. Without a `scope`, reads see `global`, and a write must name its scope.
        share: Offer the argument `share`, for a graph that was opened with a `team`.
        search_limit: The default `limit` of `search_nodes`.
        open_ui: Shows a graph to the user and returns the link. `visualize` needs it.
        past: Answers from the user's earlier conversations. The tool `past` needs it.
        hide_paths: Keep the store's location, and the host's other paths, out of answers,
            errors, warnings and resources. Stored text is not changed.
    """

    def __init__(
        self,
        toolsets: str | Iterable[str] = "graph",
        *,
        read_only: bool = False,
        scope: str | Sequence[str] | None = None,
        isolate: bool = False,
        share: bool = False,
        search_limit: int = 10,
        open_ui: Callable[[Graph], str] | None = None,
        past: AskPast | None = None,
        hide_paths: bool = False,
    ) -> None:
        names = [n.strip() for n in ",".join(checks.strings(toolsets, "toolsets")).split(",")]
        checks.strings(() if scope is None else scope, "scope")
        checks.whole(search_limit, "search_limit")
        checks.callback(open_ui, "open_ui")
        checks.callback(past, "past")
        for name in names:
            if name not in _TOOLSETS:
                raise InputError(f"No toolset {quoted(name)}. Choose from: {', '.join(TOOLSETS)}.")
        for one, other in combinations(dict.fromkeys(names), 2):
            tools = {*_TOOLSETS[one], *_TOOLSETS[other]}
            if len({tool.name for tool in tools}) < len(tools):
                raise InputError(f"The {one} and {other} toolsets share tool names. Choose one.")
        chosen = (tool for name in names for tool in _TOOLSETS[name])
        self._tools = {tool.name: tool for tool in chosen if tool.read_only or not read_only}
        if open_ui is None:
            self._tools.pop(_notes.visualize.name, None)
        if past is None:
            self._tools.pop(_agent.past.name, None)
        self._names, self._read_only = names, read_only
        self._scopes = tuple(filter(None, [scope] if isinstance(scope, str) else scope or ()))
        self._share = share
        omitted = () if share else ("share",)
        self._offered = tuple(attrs.evolve(t, omitted=omitted) for t in self._tools.values())
        self._isolate, self._search_limit, self._open_ui = isolate, search_limit, open_ui
        self._past, self._hide_paths = past, hide_paths
        self._warned: set[tuple[str, str]] = set()

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self._offered

    @property
    def resources(self) -> tuple[Resource, ...]:
        return (_reference.KNOWLEDGE_GRAPH, *(_engram.RESOURCES if "engram" in self._names else ()))

    def call(self, graph: Graph, name: str, arguments: object = None) -> Reply:
        """Run a tool. Bad input is an error Reply for the model to read, never an exception.

        `arguments` is a mapping, or the JSON text of one.
        """
        tool = self._tools.get(name)
        if tool is None:
            why = "This memory is read-only. " if self._read_only else ""
            text = f"No tool {quoted(str(name), 60)}. {why}The tools are: {', '.join(self._tools)}."
            return Reply(text=text, is_error=True)
        try:
            return self._run(graph, tool, arguments)
        except LeangraphError as error:
            shown = _paths.hide_in_error(error, graph.location) if self._hide_paths else error
            text = shown.reason if tool.read_only else shown.write_report()
            return Reply(text=storable(text), is_error=True)

    def read(self, graph: Graph, uri: str) -> str:
        """A resource's JSON."""
        try:
            return as_json(self._resource(graph, uri), indent=2)
        except LeangraphError as error:
            if self._hide_paths:
                raise _paths.hide_in_error(error, graph.location) from None
            raise

    def _view(self, graph: Graph) -> Graph:
        return graph.using(scope=self._scopes or GLOBAL) if self._isolate else graph

    def _resource(self, graph: Graph, uri: str) -> object:
        graph = self._view(graph)
        for resource in self.resources:
            start, template, _ = resource.uri.partition("{")
            if uri.startswith(start) if template else uri == start:
                value = resource._reader(graph, unquote(uri.removeprefix(start)))
                if self._hide_paths and isinstance(value, dict) and "location" in value:
                    return {**value, "location": _paths.HIDDEN}
                return value
        raise NotFoundError(f"No resource {quoted(uri)}.")

    def _run(self, graph: Graph, tool: Tool, arguments: object) -> Reply:
        is_reference = tool in _reference.TOOLS
        args = _arguments.parse(tool._arguments, arguments, strict=not is_reference)
        # The reference server's answers have no way to say that they touched the repository.
        graph = graph.using(share=False) if is_reference else graph
        context = Context(
            graph=self._view(graph),
            whole=graph,
            scopes=self._scopes,
            isolated=self._isolate,
            may_share=self._share,
            search_limit=self._search_limit,
            ids="notes" in self._names or "engram" in self._names,
            revisions="history" in self._names,
            counts_uses=not self._read_only,
            open_ui=self._open_ui,
            past=self._past,
        )
        # Programs parse the JSON that some tools answer with, so it gets no warning in front.
        notice = ""
        if not is_reference and tool is not _engram.memory_get:
            budget = getattr(args, "max_tokens", None)
            notice = self._new_warnings(graph, budget) if tool.read_only or budget else ""
            if notice and budget:
                args = attrs.evolve(args, max_tokens=budget - graph.count_tokens(notice))
        with counting_with(graph.count_tokens):
            result = tool._handler(context, args)
        if isinstance(result, Reply):
            return result
        if not tool.read_only and not hasattr(args, "max_tokens"):
            notice = self._new_warnings(graph, None)
        text = _paths.hide_in_answer(str(result), graph.location) if self._hide_paths else result
        return Reply(text=storable(f"{notice}{text}"))

    def _new_warnings(self, graph: Graph, budget: int | None) -> str:
        """The store's warnings that this Toolbox has not passed on yet, if there is room."""
        try:
            fresh = [w for w in graph.warnings() if (graph.location, w) not in self._warned]
        except LeangraphError:
            return ""
        if not fresh or (budget is not None and budget < 100):
            return ""
        if len(self._warned) > _WARNINGS_REMEMBERED:
            self._warned.clear()
        self._warned.update((graph.location, warning) for warning in fresh)
        text = " ".join(fresh)
        if self._hide_paths:
            text = _paths.hide_in_message(text, graph.location)
        return Page(budget and budget // 2).text(f"Warning: {one_line(text)}") + "\n"
