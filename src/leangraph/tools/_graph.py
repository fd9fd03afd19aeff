"""The `graph` toolset. Its definitions are sent with every request, so every word counts."""

from itertools import chain

import attrs

from leangraph.errors import NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Outcome
from leangraph.tools import _shapes
from leangraph.tools._arguments import arg
from leangraph.tools._observations import add_observations, create_entities, replace_observation
from leangraph.tools._tool import Context, each, if_found, summary, tool


@attrs.frozen(kw_only=True)
class Search:
    query: str
    limit: int | None = None
    offset: int = 0
    scope: str | None = None
    max_tokens: int = 400


@tool(read_only=True)
def search_nodes(context: Context, args: Search) -> object:
    """Search memory with plain words. Returns entities with their best facts."""
    limit = context.search_limit if args.limit is None else args.limit
    return context.reading(args.scope).search_entities(
        args.query, limit=limit, offset=args.offset, max_tokens=args.max_tokens
    )


@attrs.frozen(kw_only=True)
class Recall:
    query: str
    limit: int = 10
    offset: int = 0
    scope: str | None = arg("*: all projects", default=None)
    kind: str | None = arg(default=None, also=("category",))
    tag: str | None = None
    since: str | None = None
    until: str | None = None
    max_tokens: int = 400


@tool(read_only=True)
def recall(context: Context, args: Recall) -> object:
    """Get the facts that answer a question, grouped by entity. Try this first."""
    found = context.reading(args.scope).recall(
        args.query,
        limit=args.limit,
        offset=args.offset,
        max_tokens=args.max_tokens,
        ids=context.ids,
        **_shapes.given(args, "kind", "tag", "since", "until"),
    )
    context.used(*(hit.fact.id for hit in found.hits))
    return found


@attrs.frozen(kw_only=True)
class Open:
    names: list[str] = arg(also=("name",))
    related: bool = arg("Put related rules and pending work first", default=False)
    query: str | None = arg("Only facts matching this", default=None)
    offset: int = 0
    scope: str | None = None
    max_tokens: int = 2_000


@tool(read_only=True)
def open_nodes(context: Context, args: Open) -> object:
    """Read entities' facts and relations."""
    if not args.names:
        return "names is empty. Give the names of entities to open."
    return context.reading(args.scope).open_entities(
        args.names,
        related=args.related,
        query=args.query,
        offset=args.offset,
        max_tokens=args.max_tokens,
    )


@attrs.frozen(kw_only=True)
class Index:
    entityType: str | None = None
    offset: int = 0
    scope: str | None = None
    max_tokens: int = 800


@tool(read_only=True)
def read_graph(context: Context, args: Index) -> object:
    """Index of entity names by type, without facts."""
    return context.reading(args.scope).index(
        type=args.entityType or None, offset=args.offset, max_tokens=args.max_tokens
    )


@attrs.frozen(kw_only=True)
class Relations(_shapes.Relations):
    scope: str | None = None
    share: bool = False


@tool()
def create_relations(context: Context, args: Relations) -> object:
    """Relate existing entities, in active voice (depends_on)."""

    def relate(tx: Graph, edge: _shapes.Edge) -> Outcome:
        return context.writing(tx, args.scope, args.share).relate(
            edge.from_, edge.relationType, edge.to
        )

    return summary(context, each(context.graph, "relations", args.relations, relate))


@tool(destructive=True)
def delete_observations(context: Context, args: _shapes.Deletions) -> object:
    """Delete facts by exact text or a unique part (8+ characters)."""

    def delete(tx: Graph, deletion: _shapes.Deletion) -> list[Outcome | NotFoundError]:
        # All are found before any is deleted, so that a deletion cannot make a part unique.
        found = [
            if_found(tx.find_fact, deletion.entityName, text) for text in deletion.observations
        ]
        missing = {str(error): error for error in found if isinstance(error, NotFoundError)}
        ids = [fact.id for fact in found if not isinstance(fact, NotFoundError)]
        return [*([tx.forget(*ids)] if ids else []), *missing.values()]

    return summary(context, chain(*each(context.graph, "deletions", args.deletions, delete)))


@tool(destructive=True)
def delete_entities(context: Context, args: _shapes.EntityNames) -> object:
    """Delete entities with their facts and relations."""

    def delete(tx: Graph, name: str) -> Outcome | NotFoundError:
        return if_found(tx.delete_entity, name)

    return summary(context, each(context.graph, "entityNames", args.entityNames, delete))


@tool(destructive=True)
def delete_relations(context: Context, args: _shapes.Relations) -> object:
    """Delete relations."""

    def delete(tx: Graph, edge: _shapes.Edge) -> Outcome | NotFoundError:
        return if_found(tx.unrelate, edge.from_, edge.relationType, edge.to)

    return summary(context, each(context.graph, "relations", args.relations, delete))


@attrs.frozen(kw_only=True)
class Rename:
    name: str
    newName: str


@tool(destructive=True)
def rename_entity(context: Context, args: Rename) -> object:
    """Rename an entity with all that it has."""
    return context.did(context.graph.update_entity(args.name, new_name=args.newName))


@attrs.frozen(kw_only=True)
class Archive:
    entityName: str
    query: str | None = None
    restore: list[str] | None = arg("Facts to restore", default=None)
    offset: int = 0
    max_tokens: int = 800


@tool()
def archived_observations(context: Context, args: Archive) -> object:
    """List or restore an entity's archived facts."""
    if args.restore:

        def restore(tx: Graph, text: str) -> Outcome:
            return tx.restore(tx.find_fact(args.entityName, text, archived=True).id)

        return summary(context, each(context.graph, "restore", args.restore, restore))
    return context.graph.facts(
        entity=args.entityName,
        containing=args.query,
        archived=True,
        limit=args.max_tokens,
        offset=args.offset,
        max_tokens=args.max_tokens,
    )


TOOLS = (
    recall,
    search_nodes,
    open_nodes,
    read_graph,
    create_entities,
    create_relations,
    add_observations,
    replace_observation,
    delete_observations,
    delete_entities,
    delete_relations,
    rename_entity,
    archived_observations,
)
