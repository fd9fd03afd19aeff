"""The `history` toolset."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import attrs

from leangraph._model import GLOBAL, Change, Edit, Fact, Link
from leangraph.errors import InputError
from leangraph.results import History as Changes
from leangraph.results import _browsing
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
    before: int | None = arg("Only changes older than this revision", default=None)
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
    read = partial(graph.history, entity=entity, fact=fact, session=args.session)
    found = read(before=args.before, limit=args.limit, max_tokens=args.max_tokens)
    if not context.isolated or not found.changes:
        return found
    own = list(islice(_changes_in({*context.scopes, GLOBAL}, read, args.before), args.limit + 1))
    return _browsing.history(own[: args.limit], len(own) > args.limit, "", args.max_tokens)


def _changes_in(
    scopes: set[str], read: Callable[..., Changes], before: int | None
) -> Iterator[Change]:
    """The Changes that touch these scopes, newest first, without their other edits."""

    def is_own(edit: Edit) -> bool:
        if isinstance(edit.record, Fact):
            return edit.record.scope in scopes
        made_in = () if isinstance(edit.record, Link) else edit.record.scopes
        return not made_in or not scopes.isdisjoint(made_in)

    while changes := read(before=before, limit=200).changes:
        for change in changes:
            own = tuple(filter(is_own, change.edits))
            if len(own) == len(change.edits):
                yield change
            elif not all(isinstance(edit.record, Link) for edit in own):
                yield attrs.evolve(change, edits=own, size=len(own))
        before = changes[-1].revision


@attrs.frozen(kw_only=True)
class Undo:
    revision: int | None = arg("The change's number", default=None)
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
