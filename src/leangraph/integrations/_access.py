"""How every adapter reaches the right graph, and what the adapters say alike."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeAlias, TypeVar
from uuid import UUID

import attrs

from leangraph._graph import checks
from leangraph._graph.conversation import field
from leangraph._model import Fact, is_notes
from leangraph._text.display import quoted
from leangraph.errors import InputError
from leangraph.integrations._async_graph import AsyncGraph
from leangraph.integrations._namespaces import Namespaces
from leangraph.integrations._without_items import without_items
from leangraph.protocols import Graph
from leangraph.results import Hit
from leangraph.tools import Reply, Toolbox

T = TypeVar("T")
Memory: TypeAlias = Graph | AsyncGraph | Namespaces
Toolsets: TypeAlias = str | Iterable[str] | Toolbox


class Access:
    """Runs calls on one graph, or on the graph of the namespace that each call names.

    `advice` tells the developer how to name one; `{key}` in it stands for `Namespaces.key`.
    Only with `items` does a call see the items of a `LeangraphStore`.
    """

    def __init__(self, memory: Memory, advice: str, *, items: bool = False) -> None:
        if not isinstance(memory, AsyncGraph | Namespaces):
            if not hasattr(memory, "recall"):
                raise InputError(
                    "memory must be a Graph from leangraph.open(location), an AsyncGraph or "
                    f"Namespaces; got {type(memory).__name__}."
                )
            memory = AsyncGraph(memory)
        self._memory, self._advice, self._items = memory, advice, items
        self.key = memory.key if isinstance(memory, Namespaces) else None

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy their components. A copy must reach the same memory.
        return self

    def run(self, namespace: object, call: Callable[[Graph], T]) -> T:
        memory, name = self._memory, self._name(namespace)
        with memory._borrow() if isinstance(memory, AsyncGraph) else memory.open(name) as graph:
            return call(graph if self._items else without_items(graph))

    async def arun(self, namespace: object, call: Callable[[Graph], T], *, writes: bool) -> T:
        memory, name = self._memory, self._name(namespace)
        threads = memory._threads if isinstance(memory, AsyncGraph) else memory._threads(name)
        # The graph is borrowed in the thread, so that a call that is waiting holds none open.
        return await threads.run(lambda: self.run(namespace, call), writes=writes)

    async def acall(
        self, namespace: object, toolbox: Toolbox, name: str, arguments: object
    ) -> Reply:
        writes = any(tool.name == name and not tool.read_only for tool in toolbox.tools)
        return await self.arun(
            namespace, lambda graph: toolbox.call(graph, name, arguments), writes=writes
        )

    def named_by(self, context: object) -> object:
        """The namespace in a run's context, which is a mapping or an object."""
        return None if self.key is None else field(context, self.key)

    def _name(self, namespace: object) -> str:
        if self.key is None:
            if namespace is not None:
                raise InputError(
                    "A Graph holds one namespace. To choose one for each call, use Namespaces."
                )
            return ""
        # An empty id is nearly always a missing one, and would put strangers in one memory.
        if namespace is None or namespace == "":
            advice = self._advice.replace("{key}", self.key)
            raise InputError(f"This call does not say whose memory to use. {advice}")
        if isinstance(namespace, bool) or not isinstance(namespace, str | int | UUID):
            raise InputError(
                f"{self.key} must be text, a whole number or a UUID, "
                f"not {type(namespace).__name__}."
            )
        return namespace if isinstance(namespace, str) else str(namespace)


def toolbox_of(toolsets: Toolsets, scope: str | None) -> Toolbox:
    """An adapter's tools, kept to its scope.

    Their answers go to a model, so they never show the server's paths.
    """
    toolbox = copy.copy(toolsets) if isinstance(toolsets, Toolbox) else Toolbox(toolsets)
    toolbox._hide_paths = True
    if scope is not None:
        scope = checks.name(scope, "scope")
        if toolbox._scopes and toolbox._scopes[0] != scope:
            raise InputError(
                f"The adapter's scope is {quoted(scope)}, but its Toolbox has "
                f"{quoted(toolbox._scopes[0])}. Leave the scope out of the Toolbox."
            )
        toolbox._scopes, toolbox._isolate = toolbox._scopes or (scope,), True
    return toolbox


def retrieved(graph: Graph, query: str, limit: int, **filters: Any) -> tuple[Hit, ...]:
    """A retriever's hits. A chain may well ask with no text, as for a message that is an image."""
    if isinstance(query, str) and not query.strip():
        return ()
    return graph.using(scope=filters.get("scope")).recall(query, limit=limit, **filters).hits


def passage(fact: Fact) -> str:
    """A fact as text that makes sense away from its entity."""
    return fact.text if is_notes(fact.entity) else f"{fact.entity}: {fact.text}"


def described(fact: Fact) -> dict[str, Any]:
    """The caller's own metadata and the fact's other fields, as JSON data."""
    times = {"occurred_at": fact.occurred_at, "created_at": fact.created_at}
    source = attrs.asdict(fact.source) if fact.source else {}
    return {
        **fact.metadata,
        "entity": fact.entity,
        "kind": fact.kind,
        "tags": list(fact.tags),
        "scope": fact.scope,
        "importance": fact.importance,
        "archived": fact.archived,
        **{name: time.isoformat() for name, time in times.items() if time},
        **{f"source_{part}": value for part, value in source.items() if value is not None},
    }
