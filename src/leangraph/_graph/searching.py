"""Reads that rank. They check their arguments, and hand the search to `_search`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import attrs

from leangraph._graph import checks, lookup
from leangraph._graph.citing import checkout_of, marker
from leangraph._graph.filters import Filters, of_kind, where_of
from leangraph._graph.reading import emptiness
from leangraph._graph.view import View
from leangraph._model import Fact
from leangraph._search import prompts
from leangraph._search.brief import brief as brief_of
from leangraph._search.brief import with_role
from leangraph._search.pipeline import Search
from leangraph._search.rendering import explanation
from leangraph._stores.built_in import BuiltInStore
from leangraph._text.display import counted, quoted
from leangraph._text.roles import role_named
from leangraph.errors import InputError
from leangraph.protocols import Reader
from leangraph.results import EntityHit, Found, Hit, Listing
from leangraph.results import _browsing as browsing
from leangraph.results._lines import fact_details, record_line

_BRIEF_TOKENS = 1_000
# Of a longer query, only this many characters are read, from its two ends.
_LONGEST_QUERY = 1_000_000


def warnings(view: View) -> tuple[str, ...]:
    view.check_open()
    status = tuple(filter(None, [view.searcher.status()]))
    # Every tool call asks, so a database is spared a transaction that could find nothing.
    if isinstance(view.store, BuiltInStore) and view.store.never_warns and not view.layered:
        return status
    with view.reading_all() as reader:
        done = view.odd_files.take_notices() if view.odd_files else ()
        return (*reader.warnings(), *done, *status)


def recall(
    view: View,
    query: str,
    limit: int,
    max_tokens: int | None,
    offset: int,
    cutoff: float,
    ids: bool,
    explain: bool,
    filters: Filters,
) -> Found[Hit]:
    checks.paging(max_tokens, limit, offset)
    checks.number(cutoff, "cutoff", 0, 1)
    text = "" if filters.kind and not checks.string(query, "query").strip() else _question(query)
    if prompts.asks_to_resume(text) and not filters.kind:
        found = brief(view, filters.scope, max_tokens or _BRIEF_TOKENS)
        if found.hits:
            return found
    asked = prompts.role_asked_for(text)
    role = asked if filters.kind is None else role_named(checks.string(filters.kind, "kind"))
    with searching(view, text, prepare=bool(text)) as search:
        reader = search.reader
        listed: list[Fact] = []
        where = where_of(view, reader, filters)
        if role and (role == asked or not text or prompts.asks_to_resume(text)):
            listed, _ = with_role(reader, attrs.evolve(where, types=None), role)
        elif not text:
            listed = list(reader.scan(where, reverse=True))
        found = search.recall(
            text or filters.kind or "",
            of_kind(reader, where, filters.kind),
            listed=listed,
            offset=offset,
            limit=limit,
            cutoff=cutoff,
            max_tokens=max_tokens,
            ids=ids,
            explain=explain,
        )
    return _logged(f"recall {quoted(text, 80)}", found)


def brief(view: View, scope: str | None, max_tokens: int | None) -> Found[Hit]:
    checks.paging(max_tokens)
    with view.using(scope=scope).reading() as reader:
        return _logged(
            "brief", brief_of(reader, marker(view), max_tokens, has_code=view.root is not None)
        )


def context(
    view: View,
    query: str,
    limit: int,
    max_tokens: int | None,
    max_chars: int | None,
    strict: bool,
    exclude: Iterable[str],
    citing: Iterable[str],
    filters: Filters,
) -> Found[Hit]:
    checks.paging(max_tokens, limit)
    if max_chars is not None:
        checks.whole(max_chars, "max_chars", 1)
    text = prompts.both_ends(checks.string(query, "query"), _LONGEST_QUERY)
    text = prompts.typed_by_user(text) if strict else text
    text = text if prompts.has_subject(text) else ""
    given, paths = set(checks.strings(exclude, "exclude")), checks.strings(citing, "citing")
    if paths and (checkout := checkout_of(view)):
        paths = [path for path in map(checkout.relative, paths) if path]
    with searching(view, text, prepare=bool(text)) as search:
        found = search.context(
            text,
            of_kind(search.reader, where_of(view, search.reader, filters), filters.kind),
            strict=strict,
            exclude=given,
            citing=paths,
            limit=limit,
            max_chars=max_chars,
            max_tokens=max_tokens,
        )
    return _logged(f"context {quoted(text, 80)}", found)


def search_entities(
    view: View, query: str, limit: int, max_tokens: int | None, offset: int
) -> Found[EntityHit]:
    checks.paging(max_tokens, limit, offset)
    text, fact_chars = _question(query), view.limits.fact_chars or 300
    with searching(view, text) as search:
        return search.entities(
            text, offset=offset, limit=limit, max_tokens=max_tokens, fact_chars=fact_chars
        )


def similar(
    view: View, fact_id: str, limit: int, threshold: float, max_tokens: int | None
) -> Listing[Hit]:
    checks.paging(max_tokens, limit)
    checks.number(threshold, "threshold", 0, 1)
    with view.reading_all() as reader:
        fact = lookup.need_fact(view.in_scope(reader), fact_id)
    with searching(view, facts=[fact.text]) as search:
        hits = search.similar(fact, limit=limit, threshold=threshold)[:limit]
    return browsing.listing(
        counted(len(hits), "similar fact") + (":" if hits else "."),
        hits,
        lambda hit: f"- {hit.score:.0%} {fact_details(hit.fact)}",
        max_tokens=max_tokens,
        fetch="raise max_tokens",
    )


@contextmanager
def searching(
    view: View, query: str = "", facts: Sequence[str] = (), *, prepare: bool = True
) -> Iterator[Search]:
    view.check_open()
    if prepare and not view.transaction:
        view.searcher.prepare(query, facts)
    with view.reading() as reader:
        yield search_of(view, reader)


def search_of(view: View, reader: Reader) -> Search:
    return Search(
        reader=reader,
        searcher=view.searcher,
        today=view.clock.today(),
        marked=marker(view),
        emptiness=lambda: emptiness(view, reader),
    )


def _logged(asked: str, found: Found[Hit]) -> Found[Hit]:
    # Logging is slow to import, and a program that has not imported it cannot have turned it on.
    logging = sys.modules.get("logging")
    if logging and (logger := logging.getLogger("leangraph")).isEnabledFor(logging.DEBUG):
        lines = (f"\n- {record_line(hit.fact)}\n{explanation(hit)}" for hit in found.hits)
        shown = f"{len(found.hits)} shown, {found.omitted} left out"
        logger.debug("%s: %s%s", asked, shown, "".join(lines))
    return found


def _question(query: str) -> str:
    text = prompts.both_ends(checks.string(query, "query"), _LONGEST_QUERY)
    if not text.strip():
        raise InputError("query is empty. Give a few words to look for.")
    return text
