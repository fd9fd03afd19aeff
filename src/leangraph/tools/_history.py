"""The `history` toolset."""

import attrs

from leangraph.errors import InputError
from leangraph.tools._arguments import arg
from leangraph.tools._tool import Context, tool


@attrs.frozen(kw_only=True)
class History:
    entity: str | None = arg(default=None, also=("entityName", "name"))
    fact: str | None = arg(
        "A fact's id; or with entity, a part of its text", default=None, also=("id",)
    )
    session: str | None = None
    as_of: str | None = arg(
        "A date, time or revision: show the memory as it was then", default=None
    )
    before: str | None = arg("Only changes older than this revision", default=None)
    limit: int = 10
    max_tokens: int = 800


@tool(read_only=True)
def history(context: Context, args: History) -> object:
    """Who changed what and when, newest first: for the whole memory, an entity or a fact."""
    graph, entity, fact = context.graph, args.entity, args.fact
    if args.as_of:
        when = args.as_of.removeprefix("#")
        past = graph.as_of(int(when) if when.isdecimal() and len(when) < 10 else when)
        if entity is None:
            return past.index(max_tokens=args.max_tokens)
        return past.open_entities([entity], max_tokens=args.max_tokens)
    return graph.history(
        entity=entity,
        fact=fact,
        session=args.session,
        before=args.before,
        limit=args.limit,
        max_tokens=args.max_tokens,
    )


@attrs.frozen(kw_only=True)
class Undo:
    revision: str | None = arg("As history gives it", default=None)
    session: str | None = arg("Instead: undo all that this session wrote", default=None)


@tool(destructive=True)
def undo(context: Context, args: Undo) -> object:
    """Reverse a change that history lists. Refused if a later change builds on it."""
    if args.revision is not None and args.session is None:
        return context.did(context.graph.undo(args.revision))
    if args.session is not None and args.revision is None:
        return context.did(context.graph.undo_session(args.session))
    raise InputError("Give either revision or session; history shows both.")


TOOLS = (history, undo)
