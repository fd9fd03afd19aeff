"""The `notes` toolset: claude-memory's tools. Argument names follow its table's columns."""

from contextlib import suppress

import attrs

from leangraph._model import Source
from leangraph._search.similarity import NEAR_DUPLICATE
from leangraph.errors import LeangraphError
from leangraph.results import Correction
from leangraph.results._lines import hint_line
from leangraph.results._page import Page
from leangraph.tools._arguments import arg
from leangraph.tools._graph import recall
from leangraph.tools._shapes import SHARE, Budget, Id, Nothing, Validity
from leangraph.tools._tool import Context, split_tags, tool


@attrs.frozen(kw_only=True)
class Remember(Validity):
    content: str = arg("One statement that makes sense on its own", also=("text",))
    category: str = arg("Such as fact, decision, preference", default="fact", also=("kind",))
    tags: list[str] | None = None
    importance: int = arg("1 to 5", default=3)
    pinned: bool = False
    entity: str | None = arg("What it is about, if it is not a loose note", default=None)
    scope: str | None = arg('Default: this project; "global" for all', default=None)
    replaces: str | None = arg("The id of a memory that this makes outdated", default=None)
    share: bool = arg(SHARE, default=False)
    source_project: str | None = None
    source_session: str | None = None
    source_file: str | None = None


@tool()
def remember(context: Context, args: Remember) -> object:
    """Store something worth knowing later. The answer names similar memories."""
    source = Source(project=args.source_project, session=args.source_session, file=args.source_file)
    scope = context.note_scope(args.scope, is_placed=bool(args.entity or args.replaces))
    saved = context.writing(context.graph, args.scope, args.share).remember(
        args.content,
        entity=args.entity or None,
        kind=args.category,
        tags=split_tags(args.tags) or (),
        scope=scope,
        importance=args.importance,
        pinned=args.pinned,
        source=source,
        replaces=args.replaces or None,
        **args.validity(),
    )
    # claude-memory also names the memories that say nearly the same.
    twins = []
    with suppress(LeangraphError):
        if saved.created and not saved.corrections:
            found = context.graph.similar(saved.fact.id, limit=3, threshold=NEAR_DUPLICATE)
            twins = [Correction(fact=saved.fact, older=hit.fact) for hit in found]
    return context.did(saved) + hint_line(twins)


@attrs.frozen(kw_only=True)
class Update(Id, Validity):
    content: str | None = arg(default=None, also=("text",))
    category: str | None = arg(default=None, also=("kind",))
    tags: list[str] | None = None
    importance: int | None = arg("1 to 5", default=None)
    pinned: bool | None = None
    scope: str | None = None
    clear: list[str] | None = arg("Fields to unset, such as expires_at", default=None)


@tool(destructive=True)
def update_memory(context: Context, args: Update) -> object:
    """Change a memory in place."""
    return context.did(
        context.graph.update(
            args.id,
            text=args.content,
            kind=args.category,
            tags=split_tags(args.tags),
            importance=args.importance,
            pinned=args.pinned,
            scope=context.named_scope(args.scope),
            clear=args.clear or (),
            **args.validity(),
        )
    )


@tool(destructive=True)
def forget(context: Context, args: Id) -> object:
    """Delete a memory and its links."""
    return context.did(context.graph.forget(args.id))


@tool(read_only=True)
def list_categories(context: Context, args: Budget) -> object:
    """Count memories by category (kind), scope and tag, and say how they are searched."""
    return context.graph.stats(max_tokens=args.max_tokens)


@attrs.frozen(kw_only=True)
class Relate:
    source_id: str = arg(also=("source", "from", "from_id"))
    target_id: str = arg(also=("target", "to", "to_id"))
    relation_type: str = arg(
        "related, supersedes, caused_by, contradicts, supports or depends_on",
        default="related",
        also=("type", "relation"),
    )


@tool()
def relate(context: Context, args: Relate) -> object:
    """Link two memories. A superseded memory is no longer recalled."""
    return context.did(context.graph.link(args.source_id, args.relation_type, args.target_id))


@attrs.frozen(kw_only=True)
class FindRelated(Id):
    depth: int = 1
    relation_type: str | None = arg(default=None, also=("type",))
    limit: int = arg("How many similar memories", default=5)
    max_tokens: int = 800


@tool(read_only=True)
def find_related(context: Context, args: FindRelated) -> object:
    """Follow a memory's links, then list the memories that are like it."""
    graph, budget = context.graph, args.max_tokens
    share = budget - budget // 3
    linked = graph.linked(args.id, depth=args.depth, type=args.relation_type, max_tokens=share)
    left = max(budget - context.graph.count_tokens(f"{linked}\n"), 1)
    return Page(budget).text(
        f"{linked}\n{graph.similar(args.id, limit=args.limit, max_tokens=left)}"
    )


@attrs.frozen(kw_only=True)
class Consolidate:
    threshold: float = arg("Least similarity, 0 to 1", default=0.85)
    cross_scope: bool = False
    max_tokens: int = 800


@tool(read_only=True)
def consolidate(context: Context, args: Consolidate) -> object:
    """List groups of near-duplicate memories, to merge."""
    return context.graph.duplicates(**attrs.asdict(args))


@attrs.frozen(kw_only=True)
class Merge:
    ids: list[str] = arg(also=("memory_ids",))
    content: str | None = arg(
        "Default: the first one's", default=None, also=("text", "merged_content")
    )


@tool(destructive=True)
def merge(context: Context, args: Merge) -> object:
    """Combine memories into one that keeps all their tags and links."""
    return context.did(context.graph.merge(args.ids, text=args.content))


# Not read-only: the page that it opens can edit the memory.
@tool()
def visualize(context: Context, args: Nothing) -> object:
    """Open the memory in the user's browser."""
    assert context.open_ui is not None
    return f"The memory is open at {context.open_ui(context.graph)}"


TOOLS = (
    remember,
    recall,
    update_memory,
    forget,
    list_categories,
    relate,
    find_related,
    consolidate,
    merge,
    visualize,
)
