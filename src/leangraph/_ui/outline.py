"""What the page draws: entities and the edges between them, without any fact's text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, takewhile
from typing import Any

from leangraph._model import Entity, Fact, Link, Record, Relation, entities_of
from leangraph._ui.audience import stores
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph

DRAWN = 2_500
_OVERVIEW = 60
_NEIGHBOURS = 60
_FACTS_STREAMED = 40_000
# The most entities and relations that opening reads to find the best connected ones.
_RANKED = 10_000
_INDEX_TOKENS = 300


@contextmanager
def _records(
    graph: Graph, entity: str | None = None, *, current: bool = True
) -> Iterator[Iterator[Record]]:
    records = graph.records(entity=entity, current=current)
    try:
        yield records
    finally:
        getattr(records, "close", lambda: None)()


def _before_facts(records: Iterable[Record]) -> Iterator[Record]:
    return takewhile(lambda record: isinstance(record, Entity | Relation), records)


def edge(relation: Relation) -> dict[str, str]:
    return {"subject": relation.subject, "type": relation.type, "object": relation.object}


def relations_of(graph: Graph, name: str, *, layers: bool = True) -> list[Relation]:
    """Without `layers`, only those of the store that `graph` writes."""
    with _records(graph, name, current=layers) as records:
        return [record for record in _before_facts(records) if isinstance(record, Relation)]


def opening(graph: Graph) -> dict[str, Any]:
    """The whole graph, or the most connected entities of one that is too large to draw."""
    stats = graph.stats()
    if stats.entities > DRAWN and stats.entities + stats.relations > _RANKED:
        return _sample(graph)
    facts = stats.facts + stats.archived + stats.superseded
    is_whole = stats.entities <= DRAWN and facts + stats.links < _FACTS_STREAMED
    with _records(graph) as records:
        found = list(records if is_whole else _before_facts(records))
    for store in stores(graph) if is_whole and stats.links else ():
        found += (record for record in store.records() if isinstance(record, Link))
    entities = [record for record in found if isinstance(record, Entity)]
    relations = [record for record in found if isinstance(record, Relation)]
    if len(entities) > DRAWN:
        degrees = _degrees(relations)
        entities.sort(key=lambda entity: -degrees[entity.name])
        return _drawing(graph, entities[:_OVERVIEW], relations, partial=True)
    return _drawing(graph, entities, relations, found if is_whole else None, partial=False)


def _sample(graph: Graph) -> dict[str, Any]:
    """The entities that an agent's index starts with, at a cost that is the same at any size."""
    names = [entity.name for entity in graph.index(max_tokens=_INDEX_TOKENS)]
    return part(graph, names=names[:_OVERVIEW])


def part(graph: Graph, *, names: list[str], expand: str | None = None) -> dict[str, Any]:
    """These entities, and the next few neighbours of `expand`. Names that are gone are skipped."""
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError("names must be a list of text.")
    wanted = dict.fromkeys(names)
    if expand is not None:
        ends = dict.fromkeys(end for r in relations_of(graph, expand) for end in entities_of(r))
        fresh = (end for end in ends if end not in wanted)
        wanted.update(dict.fromkeys([*islice(fresh, _NEIGHBOURS), expand]))
    found: dict[str, Record] = {}
    for name in list(wanted)[-DRAWN:]:
        with _records(graph, name) as records:
            found.update((record.key, record) for record in _before_facts(records))
    entities = [record for record in found.values() if isinstance(record, Entity)]
    relations = [record for record in found.values() if isinstance(record, Relation)]
    return _drawing(graph, entities, relations, partial=True)


def _degrees(relations: Iterable[Relation]) -> Counter[str]:
    return Counter(end for relation in relations for end in entities_of(relation))


def _drawing(
    graph: Graph,
    entities: Sequence[Entity],
    relations: Sequence[Relation],
    rest: Sequence[Record] | None = None,
    *,
    partial: bool,
) -> dict[str, Any]:
    """`rest` holds all facts and links. Without it, the store counts and links are not drawn."""
    names = {entity.name for entity in entities}
    owners = {f.id: f.entity for f in rest or () if isinstance(f, Fact) and f.state == "current"}
    counts = Counter(owners.values()) if rest is not None else _counted(graph, names)
    degrees = _degrees(relations)
    links = dict.fromkeys(
        (owners[link.source], link.type, owners[link.target])
        for link in rest or ()
        if isinstance(link, Link) and link.source in owners and link.target in owners
    )
    return {
        "partial": partial,
        "entities": [
            {"id": e.id, "name": e.name, "type": e.type}
            | {"facts": counts[e.name], "relations": degrees[e.name]}
            for e in entities
        ],
        "relations": [edge(r) for r in relations if r.subject in names and r.object in names],
        "links": [{"subject": a, "type": type_, "object": b} for a, type_, b in links if a != b],
    }


def _counted(graph: Graph, names: Iterable[str]) -> Counter[str]:
    counts = Counter[str]()
    for name in names:
        # An entity may have been deleted since it was listed.
        with suppress(NotFoundError):
            counts[name] = graph.facts(entity=name, limit=1).total
    return counts
