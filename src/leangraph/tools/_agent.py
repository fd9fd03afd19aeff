"""The `agent` toolset, for coding agents. Its descriptions are all that teaches a model to save."""

from contextlib import suppress

import attrs

from leangraph._graph import checks
from leangraph._model import MESSAGE, Fact
from leangraph._search.prompts import asks_to_resume
from leangraph._text.credentials import redacted
from leangraph._text.display import label, listed, one_line, quoted
from leangraph.errors import InputError, LeangraphError, NotFoundError
from leangraph.protocols import Graph
from leangraph.tools._arguments import arg
from leangraph.tools._shapes import CITES, given
from leangraph.tools._tool import ALL_SCOPES, Context, tool

_ID_OR_PART = "id, or a unique part of its text"


@attrs.frozen(kw_only=True)
class Recall:
    query: str = ""
    kind: str | None = arg("rule, preference or pending", default=None)
    scope: str | None = arg("*: all projects", default=None)
    offset: int = 0
    limit: int = arg(default=10, listed=False)
    max_tokens: int = arg(default=600, listed=False)


@tool(read_only=True)
def recall(context: Context, args: Recall) -> object:
    """Search saved decisions, rules and fixes. Use it before asking the user about earlier work."""
    found = context.reading(args.scope).recall(
        args.query,
        limit=args.limit,
        offset=args.offset,
        max_tokens=args.max_tokens,
        **given(args, "kind"),
    )
    context.used(*(hit.fact.id for hit in found.hits))
    if context.past is None or args.kind or args.offset:
        return found
    texts = [] if found else [f"{found}\n`past` may find it in earlier conversations."]
    if asks_to_resume(args.query):
        texts = [f"{found}\n`past` tells how the last conversation ended."]
        with suppress(LeangraphError):  # `past` reports it.
            ending = context.past(args.query, None, False, 0)
            texts.insert(0, f"{found}\n{ending}" if found or found.omitted else ending)
    return next((t for t in texts if context.graph.count_tokens(t) <= args.max_tokens), found)


@attrs.frozen(kw_only=True)
class Past:
    query: str = arg("Empty: list the latest", default="")
    around: str | None = arg("An excerpt's reference, to read on", default=None)
    scope: str | None = arg("*: all projects, only if asked", default=None)
    offset: int = arg(default=0, listed=False)


@tool(read_only=True)
def past(context: Context, args: Past) -> object:
    """Search this project's earlier conversations with any coding agent: what was asked, answered
    and run. "where were we?" gives how the last one ended."""
    assert context.past is not None
    if args.scope not in (None, "", "project", context.scope, ALL_SCOPES):
        raise InputError('scope must be "*" for all projects, or left out for this one.')
    checks.paging(None, offset=args.offset)
    return context.past(args.query, args.around, args.scope == ALL_SCOPES, args.offset)


@attrs.frozen(kw_only=True)
class Remember:
    text: str = arg(also=("content",))
    kind: str | None = arg(
        "rule: a correction, or what must or must not be done. preference: the user's own habit "
        "or taste. pending: unfinished work. Default: fact",
        default=None,
    )
    when: str | None = arg("A few words naming the tasks it matters in", default=None)
    before: list[str] | None = arg(
        "If a rule is about a command or path: the wrong actions, to be stopped. Such as "
        "'git push --force', 'edit:api/gen/**'",
        default=None,
    )
    cites: list[str] | None = arg("Its code, as path:line", default=None, also=CITES)
    replaces: str | None = arg(f"An outdated fact's {_ID_OR_PART}", default=None)
    scope: str | None = arg(
        "'global' for the user's own habits, which hold in every project", default=None
    )
    share: bool = arg("Only if asked: commit it for the team", default=False)
    entity: str | None = None


@tool()
def remember(context: Context, args: Remember) -> object:
    """Save one short statement for later sessions. Call it at once when the user corrects you or
    states a lasting wish, and when you leave work unfinished. No secrets."""
    details = given(args, "kind", "when", "before", "cites", "entity")
    if args.replaces:
        # A reworded rule must go on holding.
        old = _named(context.graph, args.replaces)
        kept = given(old, "kind", "when", "before", "pinned", "importance", "tags")
        details = {**kept, **details, "replaces": old.id}
    elif args.before:
        details.setdefault("kind", "rule")
    scope = context.named_scope(args.scope) or (None if args.replaces else context.scope)
    view = context.writing(context.graph, args.scope, args.share)
    return context.did(view.remember(args.text, scope=scope, **details))


@attrs.frozen(kw_only=True)
class Forget:
    fact: str = arg(f"Its {_ID_OR_PART}", also=("id", "text"))


@tool(destructive=True)
def forget(context: Context, args: Forget) -> object:
    """Delete a fact that is no longer true, or pending work once it is done."""
    return context.did(context.graph.forget(_named(context.graph, args.fact).id))


def _named(graph: Graph, id_or_part: str) -> Fact:
    """The one fact that has this id, this text, or this part of a text."""
    if not (part := id_or_part.strip()):
        raise InputError(f"Give the fact's {_ID_OR_PART}.")
    with suppress(NotFoundError):
        return graph.get(part)
    for archived in (False, True):
        having = graph.facts(containing=part, archived=archived, limit=None)
        found = [f for f in having if f.kind != MESSAGE and _plain(part) in _plain(f.text)]
        found = [fact for fact in found if _plain(fact.text) == _plain(part)] or found
        if len(found) > 1:
            options = [
                f"{label(f.id)} ({label(f.layer or f.scope)}) {quoted(f.text, 60)}" for f in found
            ]
            raise InputError(
                f"{len(found):,} facts hold that: {listed(options, 5)}. Give one's id."
            )
        if found:
            return found[0]
    raise NotFoundError(f"No fact holds {quoted(redacted(part), 60)}. Find its words with recall.")


def _plain(text: str) -> str:
    return " ".join(one_line(text).casefold().split())


TOOLS = (recall, remember, forget, past)
