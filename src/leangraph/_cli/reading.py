"""Commands that look facts up."""

import attrs

from leangraph._cli.call import Call
from leangraph._cli.command import (
    AS_OF,
    BLOCK_OPTIONS,
    FACT_FILTERS,
    MAX_TOKENS,
    OFFSET,
    SCOPE_OPTIONS,
    arg,
    command,
    flag,
    number,
)
from leangraph._model import GLOBAL, Citation, Fact
from leangraph._past.database import is_offered
from leangraph._search.prompts import asks_to_resume
from leangraph._text.display import LINE_BREAK, as_json, label, one_line
from leangraph._text.tokens import estimate_tokens
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results._lines import record_line, state_name
from leangraph.results._page import more
from leangraph.results._plain import plain

_QUERY = arg("query", "plain words (default: standard input)", nargs="*")
_ID = arg("id", "a fact's id")
_FILTERS = (
    *SCOPE_OPTIONS,
    arg("--entity", "only this entity's facts", metavar="NAME"),
    *FACT_FILTERS,
    OFFSET,
    MAX_TOKENS,
    AS_OF,
)


@command(
    '"how do we deploy" --limit 3 --explain',
    _QUERY,
    number("--limit", "at most this many (default 10)"),
    *_FILTERS,
    flag("--explain", "show each signal's share of the score"),
    flag("--entities", "rank entities, as the search_nodes tool does"),
)
def search(call: Call) -> None:
    """Find the facts that answer a question, best first."""
    args, query = call.args, call.text(call.args.query, "query")
    limit = call.settings.search_limit if args.limit is None else args.limit
    paging = {"limit": limit, "offset": args.offset, "max_tokens": args.max_tokens}
    filters = {"entity": args.entity, **call.filters()}
    if args.entities:
        if any([*filters.values(), args.explain]):
            raise InputError("--entities takes no filter and no --explain. Search facts instead.")
        call.answer(call.browsing().search_entities(query, **paging))
        return
    found = call.scoped().recall(query, explain=args.explain, ids=True, **filters, **paging)
    is_plain = not any(filters.values()) and _reads_the_present(call)
    if is_plain and asks_to_resume(query) and not args.offset:
        from leangraph._cli.past import last_ending

        room = (args.max_tokens or 2_000) - estimate_tokens(f"{found}\n")
        if room >= 100 and (ending := last_ending(call, room)):
            text = f"{found}\n{ending}" if found else ending
            call.answer(attrs.evolve(found, text=text), last_conversation=ending)
            return
    call.answer(found)
    if not found.hits:
        _mention_other_scopes(call)
        if is_plain and not args.json:
            call.note("`leangraph past QUERY` may find it in earlier conversations.")


def _reads_the_present(call: Call) -> bool:
    """Whether the answer is about this project today, so that its conversations belong to it."""
    return not (call.args.as_of or call.args.read_scope) and is_offered(call.settings)


def _mention_other_scopes(call: Call) -> None:
    scopes = call.scopes_to_read()
    if scopes and not call.args.json:
        seen = call.scoped().facts(limit=1).total
        if hidden := call.graph.facts(limit=1).total - seen:
            read = " and ".join(map(label, dict.fromkeys((scopes[0], GLOBAL))))
            call.note(f"Read {read}. --all-scopes adds {hidden:,} more.")


@command('"current task: refactor auth" --max-chars 800', _QUERY, *BLOCK_OPTIONS, AS_OF)
def context(call: Call) -> None:
    """Print the facts that matter to a task as a <memory> block."""
    args = call.args
    found = call.scoped().context(call.text(args.query, "query"), **call.block_options())
    call.answer(found, text=str(found))
    if not found.hits and not args.json:
        call.note("No fact fits; raise the budget." if found.omitted else "Nothing relevant.")


@command("", number("--max-tokens", "the brief's budget", 1_000), *SCOPE_OPTIONS, AS_OF)
def brief(call: Call) -> None:
    """Print what an agent must know before it acts: pins, rules, pending work."""
    if (folder := call.workspace.folder) and _reads_the_present(call):
        from leangraph._past import asking

        found = asking.brief(call.scoped(), folder, call.args.max_tokens)
    else:
        found = call.scoped().brief(max_tokens=call.args.max_tokens)
    call.answer(found, text=str(found))
    if not str(found) and not call.args.json:
        call.note("No fact fits; raise the budget." if found.omitted else "Nothing is stored here.")


@command(
    "--kind decision --all-scopes",
    number("--limit", "at most this many", 20),
    *_FILTERS,
    flag("--archived", "the archive instead of current facts"),
    flag("--explain", "show each fact in full, with its times and source"),
)
def list_(call: Call) -> None:
    """List facts with their ids, newest first. With --quiet, only the ids."""
    args = call.args
    options = call.options("entity", "archived", "limit", "offset", "max_tokens")
    found = call.scoped().facts(ids=True, **options, **call.filters())
    if args.quiet:
        call.print("\n".join(one_line(fact.id) for fact in found), found)
        return
    if args.explain and found.total and not args.json:
        call.print("\n".join(line for fact in found for line in _described(fact)), None)
        if (rest := found.total - args.offset - len(found.items)) > 0:
            call.note(more(rest, f"--offset {args.offset + len(found.items)}"))
        return
    call.answer(found)
    if not found.total:
        _mention_other_scopes(call)


@command("3f9a1c07d2b84e", _ID, AS_OF)
def get(call: Call) -> None:
    """Show one fact in full, with its times and links."""
    print_fact(call, call.graph.get(call.args.id))


def print_fact(call: Call, fact: Fact) -> None:
    links = call.graph.links(fact.id)
    lines = [*_described(fact), *map(record_line, links)]
    call.print("\n".join(lines), {**plain(fact), "links": links})


def _beside(call: Call, fact_id: str) -> Graph:
    """The usual view, with the scope of the fact that was asked about."""
    view, scope = call.browsing(), call.graph.get(fact_id).scope
    scopes = call.scopes_to_read()
    return view if not scopes or scope in (GLOBAL, *scopes) else view.using(scope=scope)


def _cited(citation: Citation) -> str:
    return f"{citation.path}:{citation.line}: {citation.text}" if citation.line else citation.path


def _described(fact: Fact) -> list[str]:
    source = attrs.asdict(fact.source) if fact.source else {}
    times = {
        "occurred": fact.occurred_at,
        "expires": fact.expires_at,
        "created": fact.created_at,
        "updated": fact.updated_at,
    }
    fields = {
        "entity": label(fact.entity),
        "state": state_name(fact) + (f" by {fact.superseded_by}" if fact.superseded_by else ""),
        "moved": fact.moved,
        "when": fact.when,
        "before": ", ".join(fact.before),
        "kind": fact.kind,
        "tags": ", ".join(fact.tags),
        "scope": fact.scope,
        "key": fact.fact_key,
        "importance": f"{fact.importance}{', pinned' if fact.pinned else ''}",
        "source": ", ".join(f"{name} {part}" for name, part in source.items() if part),
        "metadata": as_json(fact.metadata) if fact.metadata else "",
        **{name: time.isoformat(" ", "seconds") for name, time in times.items() if time},
    }
    return [
        f"## {label(fact.id)}",
        *(f"    {one_line(line)}" for line in LINE_BREAK.split(fact.text)),
        *(f"{name:<11}{one_line(value)}" for name, value in fields.items() if value),
        *(f"{'cites':<11}{one_line(_cited(citation))}" for citation in fact.cites),
    ]


@command(
    "3f9a1c07d2b84e --threshold 0.5",
    _ID,
    number("--limit", "at most this many", 5),
    number("--threshold", "the least similarity, from 0 to 1", 0.6, float),
    AS_OF,
)
def similar(call: Call) -> None:
    """List the facts that are like one fact: by meaning with --semantic."""
    args = call.args
    call.answer(_beside(call, args.id).similar(args.id, limit=args.limit, threshold=args.threshold))


@command(
    "shop-backend --depth 2",
    arg("start", "a fact's id, or an entity's name", metavar="ID_OR_ENTITY"),
    number("--depth", "how many steps to follow", 1),
    arg("--type", "only edges of this type"),
    *SCOPE_OPTIONS,
    MAX_TOKENS,
    AS_OF,
)
def related(call: Call) -> None:
    """Follow a fact's links or an entity's relations."""
    args = call.args
    options = call.options("depth", "type", "max_tokens")
    try:
        call.answer(_beside(call, args.start).linked(args.start, **options))
    except NotFoundError:
        call.answer(call.browsing().related(args.start, **options))


@command("--json", AS_OF)
def stats(call: Call) -> None:
    """Count what is stored, by state, kind, scope, type and tag."""
    counts = call.graph.stats()
    # engram's manual has scripts read this key.
    call.answer(counts, byKind=counts.kinds)


@command("", AS_OF)
def scopes(call: Call) -> None:
    """List every scope with its count of current facts."""
    counts = call.graph.stats().scopes
    lines = [f"{count:>7,}  {label(scope)}" for scope, count in counts.items()]
    call.print("\n".join(lines) or "No facts yet.", counts)
