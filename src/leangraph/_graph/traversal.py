"""Traversal of links between facts and of relations between entities."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from leangraph._graph import checks, lookup
from leangraph._graph.view import View
from leangraph._model import ANY_STATE, Entity, Fact, Link, Relation
from leangraph._text.display import counted, label
from leangraph.protocols._where import Where
from leangraph.results import Listing, Step
from leangraph.results import _browsing as browsing
from leangraph.results._lines import entity_line, fact_text, relation_line

E = TypeVar("E", Link, Relation)

_REACHED = 5_000


def linked(
    view: View, fact_id: str, depth: int, type: str | None, max_tokens: int | None
) -> Listing[Step]:
    types = None if type is None else (checks.string(type, "type"),)
    with view.reading() as reader:
        steps = _walk(
            lookup.need_fact(reader, fact_id).id,
            depth,
            lambda ids: reader.scan(Where(Link, ends=ids, types=types)),
            lambda ids: {f.id: f for f in reader.scan(Where(Fact, keys=ids, states=ANY_STATE))},
        )
    return _steps(counted(len(steps), "linked fact"), steps, max_tokens)


def related(
    view: View, entity: str, depth: int, type: str | None, max_tokens: int | None
) -> Listing[Step]:
    types = None if type is None else (checks.string(type, "type"),)
    with view.reading() as reader:
        steps = _walk(
            lookup.entity_to_read(reader, entity).name,
            depth,
            lambda names: reader.scan(Where(Relation, entities=names, types=types)),
            lambda names: {e.name: e for e in reader.scan(Where(Entity, entities=names))},
        )
    return _steps(counted(len(steps), "related entity", "related entities"), steps, max_tokens)


def _walk(
    start: str,
    depth: int,
    edges: Callable[[set[str]], Iterable[E]],
    nodes: Callable[[set[str]], dict[str, Fact | Entity]],
) -> list[Step]:
    checks.whole(depth, "depth", 1, 100)
    steps: list[Step] = []
    seen, frontier = {start}, {start}
    for level in range(1, depth + 1):
        reached: dict[str, E] = {}
        for edge in edges(frontier):
            ends = (
                (edge.source, edge.target)
                if isinstance(edge, Link)
                else (edge.subject, edge.object)
            )
            reached.update({end: edge for end in ends if end not in seen and end not in reached})
        found = nodes(set(reached))
        steps += [
            Step(node=found[k], edge=e, depth=level) for k, e in reached.items() if k in found
        ]
        seen.update(reached)
        frontier = set(found)
        if not frontier or len(steps) > _REACHED:
            break
    return steps


def _steps(heading: str, steps: list[Step], max_tokens: int | None) -> Listing[Step]:
    checks.paging(max_tokens)

    def line(step: Step) -> str:
        indent = "  " * (step.depth - 1)
        if isinstance(step.edge, Link) and isinstance(step.node, Fact):
            edge = f"{label(step.edge.source)} -{label(step.edge.type)}-> {label(step.edge.target)}"
            return f"{indent}- {edge}: {fact_text(step.node)}"
        assert isinstance(step.edge, Relation)
        assert isinstance(step.node, Entity)
        return f"{indent}- {entity_line(step.node)}: {relation_line(step.edge)}"

    heading += ":" if steps else "."
    return browsing.listing(heading, steps, line, max_tokens=max_tokens, fetch="raise max_tokens")
