"""The `engram` toolset, with engram's argument names and resources."""

import attrs

from leangraph._formats.engram import to_engram
from leangraph._text.display import as_json
from leangraph._text.tokens import clip, cost
from leangraph.protocols import Graph
from leangraph.results._page import Page
from leangraph.results._plain import plain
from leangraph.tools._arguments import arg
from leangraph.tools._shapes import SHARE, Budget, Id, Period, Validity, given
from leangraph.tools._tool import ALL_SCOPES, Context, Resource, split_tags, tool

_KINDS = "fact, preference, decision, task or snippet"


@attrs.frozen(kw_only=True)
class Add(Validity):
    text: str = arg("One statement that makes sense on its own")
    kind: str = arg(_KINDS, default="fact")
    tags: list[str] | None = None
    scope: str | None = arg('Default: this project; "global" for all', default=None)
    importance: int = arg("1 to 5", default=3)
    source: str | None = None
    replaces: str | None = arg("The id of a memory that this makes outdated", default=None)
    share: bool = arg(SHARE, default=False)


def _clamped(importance: int) -> int:
    """The library refuses an importance out of range, but engram takes the nearest valid one."""
    return min(max(importance, 1), 5)


@tool()
def memory_add(context: Context, args: Add) -> object:
    """Save something that will still matter in a later session."""
    scope = context.note_scope(args.scope, is_placed=bool(args.replaces))
    return context.did(
        context.writing(context.graph, args.scope, args.share).remember(
            args.text,
            kind=args.kind,
            tags=split_tags(args.tags) or (),
            scope=scope,
            importance=_clamped(args.importance),
            source=args.source,
            replaces=args.replaces or None,
            **args.validity(),
        )
    )


@attrs.frozen(kw_only=True)
class Scoped(Period):
    scope: str | None = arg("Default: this project. Global memories always count", default=None)
    all_scopes: bool = False

    def graph(self, context: Context) -> Graph:
        return context.reading(ALL_SCOPES if self.all_scopes else self.scope or context.scope)


@attrs.frozen(kw_only=True)
class Search(Scoped):
    query: str
    limit: int = 5
    offset: int = 0
    kind: str | None = None
    include_superseded: bool = False
    max_tokens: int = 400


@tool(read_only=True)
def memory_search(context: Context, args: Search) -> object:
    """Search memories. Returns the best first, with their ids and scores."""
    found = args.graph(context).recall(
        args.query,
        limit=args.limit,
        offset=args.offset,
        kind=args.kind,
        include_superseded=args.include_superseded,
        max_tokens=args.max_tokens,
        ids=True,
        **given(args, "since", "until"),
    )
    context.used(*(hit.fact.id for hit in found.hits))
    return found


@attrs.frozen(kw_only=True)
class Block(Scoped):
    query: str
    limit: int = 8
    max_chars: int = 1_500
    max_tokens: int | None = None


@tool(read_only=True)
def memory_context(context: Context, args: Block) -> object:
    """The memories that matter to a task, as a <memory> block."""
    found = args.graph(context).context(
        args.query,
        limit=args.limit,
        max_chars=args.max_chars,
        max_tokens=args.max_tokens,
        **given(args, "since", "until"),
    )
    why = "No memory fits; raise max_chars." if found.omitted else "Nothing known about that."
    return str(found) or Page(args.max_tokens).text(why)


@attrs.frozen(kw_only=True)
class List(Scoped):
    limit: int = 20
    offset: int = 0
    kind: str | None = None
    tag: str | None = None
    include_superseded: bool = False
    max_tokens: int = 800


@tool(read_only=True)
def memory_list(context: Context, args: List) -> object:
    """List memories, newest first."""
    return args.graph(context).facts(
        kind=args.kind,
        tag=args.tag,
        include_superseded=args.include_superseded,
        limit=args.limit,
        offset=args.offset,
        max_tokens=args.max_tokens,
        ids=True,
        **given(args, "since", "until"),
    )


@attrs.frozen(kw_only=True)
class Get(Id):
    scope: str | None = None
    max_tokens: int = 2_000


@tool(read_only=True)
def memory_get(context: Context, args: Get) -> object:
    """One memory as JSON."""
    memory = to_engram(context.reading(args.scope).get(args.id))
    context.used(args.id)
    page = Page(args.max_tokens)
    # Only the text is shortened, so that the answer is still valid JSON.
    while (over := cost(text := as_json(memory)) - page.room) > 0:
        if not memory["text"]:
            break
        memory["text"] = clip(memory["text"], cost(memory["text"]) - over)
        memory["cut"] = "raise max_tokens for the whole text"
    return page.text(text)


@attrs.frozen(kw_only=True)
class Update(Id, Validity):
    text: str | None = None
    kind: str | None = arg(_KINDS, default=None)
    tags: list[str] | None = None
    scope: str | None = None
    importance: int | None = arg("1 to 5", default=None)
    source: str | None = None
    clear: list[str] | None = arg("Fields to unset, such as expires_at", default=None)


@tool(destructive=True)
def memory_update(context: Context, args: Update) -> object:
    """Change a memory in place."""
    return context.did(
        context.graph.update(
            args.id,
            text=args.text,
            kind=args.kind,
            tags=split_tags(args.tags),
            scope=context.named_scope(args.scope),
            importance=None if args.importance is None else _clamped(args.importance),
            source=args.source,
            clear=args.clear or (),
            **args.validity(),
        )
    )


@tool(destructive=True)
def memory_delete(context: Context, args: Id) -> object:
    """Delete a memory."""
    return context.did(context.graph.forget(args.id))


@tool(read_only=True)
def memory_stats(context: Context, args: Budget) -> object:
    """Totals, counts by kind and scope, and the store's path."""
    return context.graph.stats(max_tokens=args.max_tokens)


TOOLS = (
    memory_add,
    memory_search,
    memory_context,
    memory_list,
    memory_get,
    memory_update,
    memory_delete,
    memory_stats,
)


def _in_scope(graph: Graph, scope: str) -> object:
    facts = graph.facts(scope=None if scope == "*" else scope, limit=None)
    return [to_engram(fact) for fact in facts if scope in ("*", fact.scope)]


RESOURCES = (
    Resource(
        uri="engram://stats",
        name="stats",
        description="Counts for the whole store.",
        reader=lambda graph, _: plain(graph.stats()),
    ),
    Resource(
        uri="engram://scope/{scope}",
        name="scope",
        description="Every current memory in one scope.",
        reader=_in_scope,
    ),
    Resource(
        uri="engram://memory/{id}",
        name="memory",
        description="One memory.",
        reader=lambda graph, id_: to_engram(graph.get(id_)),
    ),
)
