"""The `reference` toolset: the reference server's answers, for programs that parse them."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import attrs

from leangraph._formats.reference import Json, to_reference
from leangraph._graph.lookup import is_same_name
from leangraph._model import Fact, Relation
from leangraph._text.display import as_json, one_line, storable
from leangraph.errors import NotFoundError
from leangraph.protocols import Graph
from leangraph.tools import _shapes
from leangraph.tools._tool import Context, Reply, Resource, each, if_found, tool


def _unlimited(context: Context) -> Graph:
    lifted = attrs.evolve(
        context.graph.limits, fact_chars=None, facts_per_entity=None, note_chars=None
    )
    return context.writing(context.graph, None, False).using(limits=lifted)


def _add_new(tx: Graph, name: str, texts: Iterable[str]) -> list[str]:
    """A repeat would become the latest statement, but the reference server leaves it in place."""
    known = {r.text for r in tx.records(current=True, entity=name) if isinstance(r, Fact)}
    new = dict.fromkeys(text for text in map(storable, texts) if text not in known)
    return [fact.text for fact in tx.add_facts(name, new).facts]


def _json(value: Any, key: str = "") -> Reply:
    text = as_json(value, indent=2)
    return Reply(text=text, data={key: value} if key else value)


def _deleted(what: str, asked: int, missing: list[str]) -> Reply:
    message = f"{what} deleted successfully"
    if missing:
        message = f"Deleted {asked - len(missing)} of {asked} {what.lower()}. {' '.join(missing)}"
    return Reply(text=message, data={"success": True, "message": message})


def _missing(results: list[object]) -> list[str]:
    return [str(result) for result in results if isinstance(result, NotFoundError)]


def _subgraph(graph: Graph, keep: Callable[[Json], bool]) -> Reply:
    whole = to_reference(graph.records(current=True))
    entities = [entity for entity in whole["entities"] if keep(entity)]
    names = {entity["name"] for entity in entities}
    relations = [r for r in whole["relations"] if r["from"] in names or r["to"] in names]
    return _json({"entities": entities, "relations": relations})


@tool()
def create_entities(context: Context, args: _shapes.Entities) -> object:
    """Create entities in the knowledge graph. Names that exist are skipped."""

    created: dict[str, Json] = {}

    def create(tx: Graph, new: _shapes.NewEntity) -> None:
        name, texts = storable(new.name), new.observations or ()
        if name in created:
            created[name]["observations"] += _add_new(tx, name, texts)
        elif (known := tx.entity(name)) is None or not is_same_name(known.name, name):
            outcome = tx.create_entity(name, new.entityType, texts)
            created[name] = {
                "name": name,
                "entityType": storable(new.entityType),
                "observations": [fact.text for fact in outcome.facts],
            }

    each(_unlimited(context), "entities", args.entities, create)
    return _json(list(created.values()), "entities")


@tool()
def create_relations(context: Context, args: _shapes.Relations) -> object:
    """Create relations between existing entities, in active voice. Duplicates are skipped."""

    def relate(tx: Graph, edge: _shapes.Edge) -> Json | None:
        subject, type_, object_ = map(storable, (edge.from_, edge.relationType, edge.to))
        added = tx.relate(subject, type_, object_).revision
        return {"from": subject, "to": object_, "relationType": type_} if added else None

    created = each(_unlimited(context), "relations", args.relations, relate)
    return _json(list(filter(None, created)), "relations")


@tool()
def add_observations(context: Context, args: _shapes.Additions) -> object:
    """Add observations to existing entities."""

    def add(tx: Graph, addition: _shapes.Addition) -> Json:
        texts = _add_new(tx, addition.entityName, addition.contents)
        return {"entityName": storable(addition.entityName), "addedObservations": texts}

    return _json(each(_unlimited(context), "observations", args.observations, add), "results")


@tool(destructive=True)
def delete_entities(context: Context, args: _shapes.EntityNames) -> object:
    """Delete entities and the relations that touch them."""

    def delete(tx: Graph, name: str) -> object:
        result = if_found(tx.delete_entity, name)
        for dangling in list(tx.records(current=True, entity=name)):
            # What is left may be the repository's, which these tools do not change.
            if isinstance(dangling, Relation):
                if_found(tx.unrelate, dangling.subject, dangling.type, dangling.object)
        return result

    names = list(dict.fromkeys(args.entityNames))
    return _deleted(
        "Entities", len(names), _missing(each(context.graph, "entityNames", names, delete))
    )


@tool(destructive=True)
def delete_observations(context: Context, args: _shapes.Deletions) -> object:
    """Delete observations from entities, by their exact text."""

    def delete(tx: Graph, deletion: _shapes.Deletion) -> list[str]:
        records = tx.records(current=True, entity=deletion.entityName)
        ids = {record.text: record.id for record in records if isinstance(record, Fact)}
        texts = list(map(storable, deletion.observations))
        tx.forget(*(ids[text] for text in texts if text in ids))
        name = storable(deletion.entityName)
        return [one_line(f'No observation "{t}" on "{name}".') for t in texts if t not in ids]

    missing = list(chain(*each(context.graph, "deletions", args.deletions, delete)))
    return _deleted("Observations", sum(len(d.observations) for d in args.deletions), missing)


@tool(destructive=True)
def delete_relations(context: Context, args: _shapes.Relations) -> object:
    """Delete relations from the knowledge graph."""

    def delete(tx: Graph, edge: _shapes.Edge) -> object:
        return if_found(tx.unrelate, edge.from_, edge.relationType, edge.to)

    edges = list(dict.fromkeys(args.relations))
    return _deleted(
        "Relations", len(edges), _missing(each(context.graph, "relations", edges, delete))
    )


@tool(read_only=True)
def read_graph(context: Context, args: _shapes.Nothing) -> object:
    """Read the whole knowledge graph."""
    return _json(to_reference(context.graph.records(current=True)))


@attrs.frozen(kw_only=True)
class Search:
    query: str


@tool(read_only=True)
def search_nodes(context: Context, args: Search) -> object:
    """Find the entities whose name, type or observations contain the query."""
    part = args.query.lower()

    def holds(entity: Json) -> bool:
        texts = (entity["name"], entity["entityType"], *entity["observations"])
        return any(part in text.lower() for text in texts)

    return _subgraph(context.graph, holds)


@attrs.frozen(kw_only=True)
class Open:
    names: list[str]


@tool(read_only=True)
def open_nodes(context: Context, args: Open) -> object:
    """Read entities by name, with the relations that touch them."""
    names = set(args.names)
    return _subgraph(context.graph, lambda entity: entity["name"] in names)


TOOLS = (
    create_entities,
    create_relations,
    add_observations,
    delete_entities,
    delete_observations,
    delete_relations,
    read_graph,
    search_nodes,
    open_nodes,
)

KNOWLEDGE_GRAPH = Resource(
    uri="memory://knowledge-graph",
    name="knowledge-graph",
    description="Every entity with its current facts, and every relation.",
    reader=lambda graph, _: to_reference(graph.records(current=True)),
)
