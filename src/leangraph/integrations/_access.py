"""How every adapter reaches the right graph, and what the adapters say alike."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeAlias, TypeVar
from uuid import UUID

import attrs

from leangraph._graph.conversation import field
from leangraph._model import Fact, is_notes
from leangraph.errors import InputError
from leangraph.integrations._async_graph import AsyncGraph
from leangraph.integrations._namespaces import Namespaces
from leangraph.protocols import Graph
from leangraph.results import Hit
from leangraph.tools import Reply, Toolbox

T = TypeVar("T")
Memory: TypeAlias = Graph | AsyncGraph | Namespaces
Toolsets: TypeAlias = str | Iterable[str] | Toolbox


class Access:
    """Runs calls on one graph, or on the graph of the namespace that each call names.

    `advice` tells the developer how to name one; `{key}` in it stands for `Namespaces.key`.
    """

    def __init__(self, memory: Memory, advice: str) -> None:
        if not isinstance(memory, AsyncGraph | Namespaces):
            if not hasattr(memory, "recall"):
                raise InputError(
                    "memory must be a Graph from leangraph.open(location), an AsyncGraph or "
                    f"Namespaces; got {type(memory).__name__}."
                )
            memory = AsyncGraph(memory)
        self._memory, self._advice = memory, advice
        self.key = memory.key if isinstance(memory, Namespaces) else None

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy their components. A copy must reach the same memory.
        return self

    def run(self, namespace: object, call: Callable[[Graph], T]) -> T:
        name = self._name(namespace)
        if isinstance(self._memory, AsyncGraph):
            return self._memory._call(call)
        with self._memory.open(name) as graph:
            return call(graph)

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


def toolbox_of(toolsets: Toolsets) -> Toolbox:
    """An adapter's tools. Their answers go to a model, so they never show the server's paths."""
    if not isinstance(toolsets, Toolbox):
        return Toolbox(toolsets, hide_paths=True)
    toolbox = copy.copy(toolsets)
    toolbox._hide_paths = True
    return toolbox


def retrieved(graph: Graph, query: str, limit: int, **filters: Any) -> tuple[Hit, ...]:
    """A retriever's hits. A chain may well ask with no text, as for a message that is an image."""
    if isinstance(query, str) and not query.strip():
        return ()
    return graph.recall(query, limit=limit, **filters).hits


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
