"""The Graph implementation. Every rule about what may be stored, and how it ranks, is here."""

import functools
from collections.abc import Callable
from typing import Any

from leangraph._graph.bulk import Bulk
from leangraph._graph.entities import EntityWrites
from leangraph._graph.history import Histories
from leangraph._graph.interrupts import interruptible
from leangraph._graph.learning import Learning
from leangraph._graph.traversal import Traversal
from leangraph._graph.upkeep import Upkeep
from leangraph._text.tokens import counting_with
from leangraph.protocols import Graph


class StoredGraph(Learning, EntityWrites, Upkeep, Traversal, Histories, Bulk):
    """The `Graph` protocol over any Store. The protocol documents each method."""


def _with_own_counter(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(graph: StoredGraph, /, *args: Any, **kwargs: Any) -> Any:
        with counting_with(graph._counter):
            return method(graph, *args, **kwargs)

    return call


def _publish_methods() -> None:
    """Give each method the protocol's docstring and signature, and make it safe to interrupt."""
    for name, declared in vars(Graph).items():
        if name.startswith("_"):
            continue
        own = getattr(StoredGraph, name)
        if isinstance(declared, property):
            setattr(StoredGraph, name, property(interruptible(own.fget), doc=declared.__doc__))
        else:
            if "max_tokens" in declared.__annotations__:
                own = _with_own_counter(own)
            setattr(StoredGraph, name, functools.wraps(declared)(interruptible(own)))


_publish_methods()
