"""LangGraph: a `BaseStore` that lasts, and that searches without an embedding model."""

from leangraph._extras import require

require("langchain", "langgraph")

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, takewhile
from typing import Any, cast

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from leangraph._graph import checks
from leangraph._graph.graph import StoredGraph
from leangraph._model import Fact
from leangraph._search.passages import touched_on
from leangraph.errors import InputError
from leangraph.integrations import _filters, _items
from leangraph.integrations._access import Memory
from leangraph.integrations._run_config import access_to, namespace_of
from leangraph.protocols import Graph

__all__ = ["LeangraphStore"]


class LeangraphStore(BaseStore):
    """LangGraph's long-term store, kept in a leangraph memory.

    As in `InMemoryStore`, the reads of a batch see what was there before it. Its writes then
    commit as one Change, or not at all. Items do not expire.

    Args:
        memory: A Graph or an AsyncGraph; or Namespaces, for a separate store for each end user.
        fields: The JSON paths whose text a query can match, unless a `put` gives its own `index`.
            By default, the whole value.
    """

    def __init__(self, memory: Memory, *, fields: Sequence[str] | None = None) -> None:
        self._access = access_to(memory, items=True)
        self._fields = None if fields is None else checks.strings(fields, "fields")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self._access.run(namespace_of(self._access), partial(self._batch, list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        return await self._access.arun(
            namespace_of(self._access),
            partial(self._batch, ops),
            writes=any(isinstance(op, PutOp) for op in ops),
        )

    def _batch(self, ops: list[Op], graph: Graph) -> list[Result]:
        results = [_read(graph, op) for op in ops]
        if puts := {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}:
            with graph.transaction() as tx:
                for op in puts.values():
                    _items.write(tx, op, self._fields)
        return results


def _read(graph: Graph, op: Op) -> Result:
    validate_op_namespace(op)
    if isinstance(op, PutOp):
        if op.ttl is not None:
            raise NotImplementedError("LeangraphStore has no TTL. Leave ttl as None.")
        return None
    if isinstance(op, GetOp):
        fact = _items.find(graph, op.namespace, op.key)
        return Item(**fields) if fact and (fields := _items.fields_of(fact)) else None
    if not isinstance(op, SearchOp | ListNamespacesOp):
        raise InputError(f"{type(op).__name__} is not a store operation.")
    checks.whole(op.limit, "limit")
    checks.whole(op.offset, "offset")
    page = slice(op.offset, op.offset + op.limit)
    if isinstance(op, ListNamespacesOp):
        return _namespaces(graph, op)[page]
    return (_ranked(graph, op) if op.query and op.query.strip() else _listed(graph, op))[page]


def _passing(
    scored: Iterable[tuple[Fact, float | None]],
    prefix: Sequence[str],
    wanted: dict[str, Any] | None = None,
) -> list[SearchItem]:
    test = _filters.fields_test(wanted or {})
    return [
        SearchItem(**fields, score=score)
        for fact, score in scored
        if (fields := _items.fields_of(fact))
        and fields["namespace"][: len(prefix)] == tuple(prefix)
        and test(fields["value"])
    ]


def _under(graph: Graph, prefix: Sequence[str]) -> list[SearchItem]:
    """Every item under a prefix, oldest first."""
    facts = graph.facts(tag=_items.prefix_tag(prefix), limit=None).items
    return _passing(((fact, None) for fact in reversed(facts)), prefix)


def _listed(graph: Graph, op: SearchOp) -> list[SearchItem]:
    """In `InMemoryStore`'s order: namespace by namespace, oldest first."""
    test = _filters.fields_test(op.filter or {})
    groups: dict[tuple[str, ...], list[SearchItem]] = {}
    for item in _under(graph, op.namespace_prefix):
        groups.setdefault(item.namespace, []).append(item)
    return [item for item in chain(*groups.values()) if test(item.value)]


def _ranked(graph: Graph, op: SearchOp) -> list[SearchItem]:
    tag, wanted = _items.prefix_tag(op.namespace_prefix), op.offset + op.limit
    limit = max(wanted, 10)
    while True:
        # With a cutoff, a strong hit that fails the filter would hide weaker ones that pass it.
        recall = partial(graph.recall, limit=limit, kind=_items.INDEXED, tag=tag, cutoff=0)
        found = touched_on(op.query or "", recall, cast("StoredGraph", graph)._view.reading)
        scored = ((hit.fact, hit.score) for hit in found.hits if hit.fact.state == "current")
        items = _passing(scored, op.namespace_prefix, op.filter)
        # The Graph cannot filter by value, so ask for more until enough have passed.
        if len(items) >= wanted or len(found.hits) < limit:
            return items
        limit *= 8


def _namespaces(graph: Graph, op: ListNamespacesOp) -> list[tuple[str, ...]]:
    conditions = op.match_conditions or ()
    prefix = next((c.path for c in conditions if c.match_type == "prefix"), ())
    literal = tuple(takewhile(lambda label: label != "*", prefix))
    known = {item.namespace for item in _under(graph, literal)}
    fitting = (name for name in known if all(_filters.fits(name, c) for c in conditions))
    return sorted({name[: op.max_depth] for name in fitting})
