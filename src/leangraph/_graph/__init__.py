"""The Graph implementation. Every rule about what may be stored, and how it ranks, is here."""

from leangraph._graph.bulk import Bulk
from leangraph._graph.entities import EntityWrites
from leangraph._graph.facts import FactWrites
from leangraph._graph.history import Histories
from leangraph._graph.interrupts import interruptible
from leangraph._graph.reading import Reading
from leangraph._graph.searching import Searching
from leangraph._graph.traversal import Traversal
from leangraph._graph.upkeep import Upkeep
from leangraph.protocols import Graph


class StoredGraph(FactWrites, EntityWrites, Reading, Traversal, Searching, Histories, Upkeep, Bulk):
    """The `Graph` protocol over any Store. The protocol documents each method."""


def _guard_methods() -> None:
    for name, declared in vars(Graph).items():
        if name.startswith("_"):
            continue
        own = getattr(StoredGraph, name)
        if isinstance(declared, property):
            setattr(StoredGraph, name, property(interruptible(own.fget)))
        else:
            setattr(StoredGraph, name, interruptible(own))


_guard_methods()
